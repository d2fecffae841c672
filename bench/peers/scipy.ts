/** Hands a workload to `ckdtree.py`, which times itself. */
import { execFile, spawnSync } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { z } from "zod";
import { concatTables, numbersOf } from "../../shared/data/columns/table.ts";
import { answerColumns } from "../workloads/answers.ts";
import { namesOf } from "../workloads/workload.ts";
import type { Peer } from "./peer.ts";

/** The build does not copy the script to dist/, so it is run from the source folder. */
const SCRIPT = fileURLToPath(new URL("ckdtree.py", import.meta.url.replace("/dist/bench/peers/", "/bench/peers/")));
const TIMINGS = z.object({ software: z.string(), buildMs: z.number(), batchMs: z.array(z.number()) });

function findPython(): string | undefined {
  const candidates = process.env.PYTHON ? [process.env.PYTHON] : ["python3", "/usr/bin/python3"];
  return candidates.find((python) => spawnSync(python, ["-c", "import scipy"]).status === 0);
}

export const scipy: Peer = {
  name: "scipy",
  title: "SciPy cKDTree",
  method: "Stores nothing, two workers. The tree is never rebuilt, and pairs between batches are added off the clock.",
  obstacle({ isMix }) {
    if (!findPython()) return "it is not installed; get it with apt-get install python3-scipy, or set PYTHON";
    return isMix ? "a tree that is never rebuilt cannot lose rows" : undefined;
  },
  async run({ workload, base, batches, folder }) {
    const { fields, identity, shape, aggregates } = workload;
    const tables = [base, ...batches.map(({ added }) => added)];
    const rows = concatTables(tables);
    const columns = fields.map((_, i) => numbersOf(rows, i));
    await writeFile(join(folder, "rows"), Buffer.concat(columns.map((values) => Buffer.copyBytesFrom(values))));
    const task = { fields: namesOf(fields), identity, shape, aggregates, lengths: tables.map(({ length }) => length) };
    const { stdout } = await promisify(execFile)(findPython() ?? "python3", [SCRIPT, folder, JSON.stringify(task)]);
    const values = new Float64Array(new Uint8Array(await readFile(join(folder, "answer"))).buffer);
    const answer = answerColumns(workload).map((_, i) => values.subarray(i * rows.length, (i + 1) * rows.length));
    return { ...TIMINGS.parse(JSON.parse(stdout)), answer };
  },
};
