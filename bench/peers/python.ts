/** Runs the scripts in this folder. Each reads FOLDER/rows, writes FOLDER/answer, and prints its timings as JSON. */
import { execFile, spawnSync } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { numbersOf, type Table } from "../../shared/data/columns/table.ts";

/** The build does not copy the scripts to dist/, so they are run from the source folder. */
const HERE = import.meta.url.replace("/dist/bench/peers/", "/bench/peers/");

/** An interpreter that has the module, if there is one. */
export function pythonWith(module: string): string | undefined {
  const candidates = process.env.PYTHON ? [process.env.PYTHON] : ["python3", "/usr/bin/python3"];
  return candidates.find((python) => spawnSync(python, ["-c", `import ${module}`]).status === 0);
}

/** Both files hold columns of doubles, end to end. */
export async function runScript(
  script: string,
  folder: string,
  rows: Table,
  task: string,
): Promise<{ printed: unknown; values: Float64Array }> {
  await writeFile(
    join(folder, "rows"),
    Buffer.concat(rows.columns.map((_, i) => Buffer.copyBytesFrom(numbersOf(rows, i)))),
  );
  const args = [fileURLToPath(new URL(script, HERE)), folder, task];
  const { stdout } = await promisify(execFile)(pythonWith("scipy") ?? "python3", args);
  return {
    printed: JSON.parse(stdout),
    values: new Float64Array(new Uint8Array(await readFile(join(folder, "answer"))).buffer),
  };
}
