import { timedEach } from "../harness/timing.ts";
import { answerColumns } from "../workloads/answers.ts";
import { DUCKDB_VERSION, DuckDb } from "./duckdb.ts";
import { Grid } from "./grid.ts";
import type { Peer } from "./peer.ts";

export const duckdbRecompute: Peer = {
  name: "recompute",
  title: "DuckDB, recomputing",
  method: "Durable, two threads. Each batch is stored, and the whole view is then computed again by the grid join.",
  mostBatches: 2,
  obstacle: () => undefined,
  run: ({ workload, base, batches }) =>
    DuckDb.during(async (database) => {
      const { fields, identity, isMix } = workload;
      const grid = new Grid(workload);
      const columns = answerColumns(workload);
      await database.stage("base", fields, base, grid.derived);
      await database.run(`CREATE TABLE t AS FROM base ORDER BY ${grid.order}; DROP TABLE base; CHECKPOINT`);
      const transactions: string[] = [];
      for (const [i, { added, removed }] of batches.entries()) {
        await database.stage(`added${i}`, fields, added, grid.derived);
        await database.stage(`removed${i}`, fields, removed);
        const isRemoved = identity.map((name) => `t.${name} = r.${name}`).join(" AND ");
        transactions.push(`
          BEGIN;
          ${isMix ? `DELETE FROM t USING removed${i} r WHERE ${isRemoved};` : ""}
          INSERT INTO t FROM added${i};
          CREATE OR REPLACE TABLE v AS SELECT ${columns} FROM (${grid.viewOf("t")});
          COMMIT`);
      }
      const batchMs = await timedEach(transactions, (sql) => database.run(sql));
      return { software: DUCKDB_VERSION, batchMs, answer: await database.read(columns, "v") };
    }),
};
