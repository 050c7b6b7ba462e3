import js from "@eslint/js";
import globals from "globals";

const pages = ["src/dashboard/**/*.js", "examples/clients/browser/*.js"];
// These run inside a rules module, which has the language and a console, and nothing of Node's.
const guests = ["wasm-sdk/**/*.js", "examples/rules/**/*.js"];

export default [
  { ignores: ["**/target/", "**/.venv/", "examples/rules/*/sdk/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { ignores: [...pages, ...guests], languageOptions: { globals: globals.nodeBuiltin } },
  { files: pages, languageOptions: { globals: globals.browser } },
  { files: guests, languageOptions: { globals: { console: "readonly" } } },
];
