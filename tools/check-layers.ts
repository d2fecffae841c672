/** Part of `npm run lint`: prints each import that breaks the rules of `layers.ts`. */
import { readdirSync, readFileSync } from "node:fs";
import { sep } from "node:path";
import { faultsIn, PARTS } from "./layers.ts";

const paths = Object.keys(PARTS).flatMap((part) =>
  readdirSync(part, { recursive: true, encoding: "utf8" }).map((name) => `${part}/${name.replaceAll(sep, "/")}`),
);
const sources = new Map(paths.filter((path) => path.endsWith(".ts")).map((path) => [path, readFileSync(path, "utf8")]));
const faults = faultsIn(sources);
console.log(faults.join("\n") || `The imports of ${sources.size} files keep to the layers.`);
process.exitCode = faults.length > 0 ? 1 : 0;
