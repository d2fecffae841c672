/** Hands a workload to `ckdtree.py`, which times itself. */
import { z } from "zod";
import { concatTables } from "../../shared/data/columns/table.ts";
import { answerColumns } from "../workloads/answers.ts";
import { namesOf } from "../workloads/workload.ts";
import type { Peer } from "./peer.ts";
import { pythonWith, runScript } from "./python.ts";

const TIMINGS = z.object({ software: z.string(), buildMs: z.number(), batchMs: z.array(z.number()) });

export const scipy: Peer = {
  name: "scipy",
  title: "SciPy cKDTree",
  method: "Stores nothing, two workers. The tree is never rebuilt, and pairs between batches are added off the clock.",
  obstacle({ isMix }) {
    if (!pythonWith("scipy")) return "it is not installed; get it with apt-get install python3-scipy, or set PYTHON";
    return isMix ? "a tree that is never rebuilt cannot lose rows" : undefined;
  },
  async run({ workload, base, batches, folder }) {
    const { fields, identity, shape, aggregates } = workload;
    const tables = [base, ...batches.map(({ added }) => added)];
    const rows = concatTables(tables);
    const task = { fields: namesOf(fields), identity, shape, aggregates, lengths: tables.map(({ length }) => length) };
    const { printed, values } = await runScript("ckdtree.py", folder, rows, JSON.stringify(task));
    const answer = answerColumns(workload).map((_, i) => values.subarray(i * rows.length, (i + 1) * rows.length));
    return { ...TIMINGS.parse(printed), answer };
  },
};
