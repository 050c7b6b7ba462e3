// Builds the project in the working folder: node sdk/javascript/build.mjs OUTPUT

import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { componentize } from "@bytecodealliance/componentize-js";
import { build } from "esbuild";

const sdk = fileURLToPath(new URL(".", import.meta.url));
const scratch = await mkdtemp(join(tmpdir(), "matchwright-"));
const bundle = join(scratch, "bundle.js");
try {
  // Bundling lets rules import TypeScript, and packages that need nothing of Node's.
  await build({
    entryPoints: [join(sdk, "glue/exports.js")],
    alias: {
      "matchwright:project": resolve(existsSync("rules.ts") ? "rules.ts" : "rules.js"),
      "#matchwright": join(sdk, "matchwright.js"),
    },
    external: ["matchwright:rules/*"],
    bundle: true,
    format: "esm",
    target: "es2022",
    outfile: bundle,
  });
  const { component } = await componentize({
    sourcePath: bundle,
    // As text, because componentize-js's own WebAssembly may have no access to files.
    witWorld: await readFile(join(sdk, "../wit/rules.wit"), "utf8"),
    worldName: "rules",
    disableFeatures: ["http", "fetch-event"],
  });
  await writeFile(process.argv[2] ?? "rules.wasm", component);
} catch (error) {
  // esbuild has shown its own errors, with their lines of source.
  if (!(error instanceof Error && "errors" in error)) console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  await rm(scratch, { recursive: true });
}
