/** Bundles the commands that `main.ts` names. The folder lies as deep as `dist/cli`, so relative paths hold in both. */
import { readFileSync } from "node:fs";
import { bundle } from "../tools/bundle.js";

/** The libraries of many files. The others stay where they are. */
const INSIDE = ["apache-arrow", "hyparquet", "hyparquet-writer", "zod"];

const { dependencies } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
await bundle({
  entryPoints: { run: "cli/run.ts", "split-thread": "formats/csv/split-thread.ts" },
  outdir: "dist/cli-bundle",
  platform: "node",
  mainFields: ["module", "main"],
  splitting: true,
  external: ["#*", ...Object.keys(dependencies).filter((name) => !INSIDE.includes(name))],
});
