// Modules that exist only during a build, so that the SDK type-checks without its toolchain.

declare module "matchwright:rules/host@1.0.0" {
  export function log(level: string, text: string): void;
}

declare module "matchwright:project" {
  const rules: import("../matchwright.js").Rules;
  export default rules;
}

declare module "esbuild" {
  export function build(options: object): Promise<unknown>;
}

declare module "@bytecodealliance/componentize-js" {
  export function componentize(options: object): Promise<{ component: Uint8Array }>;
}
