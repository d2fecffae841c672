/**
 * Compiles the kernels into dist/kernels. Beside the WebAssembly it writes what `shared/base/kernels.ts` needs to call
 * them: their signatures in TypeScript's types, and how each uses its parameters.
 */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import asc from "assemblyscript/asc";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const files = readdirSync("kernels")
  .filter((name) => name.endsWith(".ts") && name !== "common.ts")
  .map((name) => `kernels/${name}`);
const flags =
  "-O3 --runtime stub --enable simd --uncheckedBehavior always --noAssert --importMemory --debug --disableWarning 112";
const { error } = await asc.main([...files, "-o", "dist/kernels/kernels.wasm", ...flags.split(" ")], process);
if (error) process.exit(1);

const ARRAYS = { Bytes: "Uint8Array", Ints: "Int32Array", Longs: "BigInt64Array", Doubles: "Float64Array" };
const typeOf = (type) =>
  type.startsWith("Scratch") || /^[iuf]\d+$/.test(type)
    ? "number"
    : type.replace(/\w+<|>/g, "").replace(/\w+/, (name) => ARRAYS[name] ?? (name === "bool" ? "boolean" : name));

const kernels = files
  .flatMap((file) => [...readFileSync(file, "utf8").matchAll(/^export function (\w+)\(([^)]*)\): (\w+)/gm)])
  .map(([, name, list, result]) => ({ name, result, parameters: [...list.matchAll(/(\w+): ([^,]+)/g)] }));
const uses = kernels.map(({ name, parameters }) => [
  name,
  parameters.map(([, , type]) => /^(Out|InOut|Scratch)\b/.exec(type)?.[0] ?? "In"),
]);
const signatures = kernels.map(({ name, parameters, result }) => {
  const list = parameters.map(([, parameter, type]) => `${parameter}: ${typeOf(type)}`);
  return `  ${name}(${list.join(", ")}): ${result === "void" ? result : "number"};\n`;
});
writeFileSync(
  "dist/kernels/compiled.js",
  `export const WASM = new URL("kernels.wasm", import.meta.url);
export const USES = ${JSON.stringify(Object.fromEntries(uses))};
export const kernelsBy = (call) => ({ ${kernels.map(({ name }) => `${name}: (...args) => call("${name}", args)`)} });\n`,
);
writeFileSync(
  "dist/kernels/compiled.d.ts",
  `export const WASM: URL;
export const USES: Record<string, readonly ("In" | "Out" | "InOut" | "Scratch")[]>;
export type Argument = ArrayBufferView | number | boolean | null;
export function kernelsBy(call: (name: string, args: Argument[]) => number): {\n${signatures.join("")}};\n`,
);
