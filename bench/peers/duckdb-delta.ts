/**
 * DuckDB, kept current by delta SQL.
 *
 * One table, `t`, holds the rows and their aggregates, sorted by strip and x. A batch is one transaction. Its pairs
 * with the table go to a temporary table, from which the old rows are updated by rowid and the new ones inserted.
 * Removed rows share that scan, with a weight of −1. Only rows that lose their MIN or MAX are aggregated afresh.
 */
import { timed, timedEach } from "../harness/timing.ts";
import { answerColumns } from "../workloads/answers.ts";
import { namesOf, type Workload } from "../workloads/workload.ts";
import { DUCKDB_VERSION, DuckDb } from "./duckdb.ts";
import { Grid } from "./grid.ts";
import type { Peer } from "./peer.ts";
import { aggregated, carried, merged } from "./sql.ts";

export const duckdbDelta: Peer = {
  name: "duckdb",
  title: "DuckDB, delta SQL",
  method: "Durable, two threads, a hash join on grid cells. It checks no identities.",
  obstacle: () => undefined,
  run: ({ workload, base, batches }) =>
    DuckDb.during(async (database) => {
      const { fields, isMix } = workload;
      const grid = new Grid(workload);
      await database.stage("base", fields, base, grid.derived);
      const transactions: string[] = [];
      for (const [i, { added, removed }] of batches.entries()) {
        await database.stage(`added${i}`, fields, added, grid.derived);
        if (isMix) await database.stage(`removed${i}`, fields, removed);
        const statements = isMix ? changes(workload, `added${i}`, `removed${i}`) : inserts(workload, `added${i}`);
        transactions.push(`BEGIN; ${statements}; COMMIT`);
      }
      const build = `CREATE TABLE t AS ${grid.viewOf("base")} ORDER BY ${grid.order}; CHECKPOINT`;
      const buildMs = await timed(() => database.run(build));
      const batchMs = await timedEach(transactions, (sql) => database.run(sql));
      return { software: DUCKDB_VERSION, buildMs, batchMs, answer: await database.read(answerColumns(workload), "t") };
    }),
};

function inserts(workload: Workload, added: string): string {
  const grid = new Grid(workload);
  return `
    CREATE OR REPLACE TEMP TABLE probes AS ${grid.probesOf(added)};
    CREATE OR REPLACE TEMP TABLE pairs AS
      SELECT a.rid, b.rowid AS old ${carried(workload, "a.", "new_")} ${carried(workload, "b.", "old_")}
      FROM t b JOIN probes a ON ${grid.matches};
    UPDATE t SET ${merged(workload)}
      FROM (SELECT old, ${aggregated(workload, "new_")} FROM pairs GROUP BY old) d WHERE t.rowid = d.old;
    ${insertNewRows(workload, added, "pairs")}`;
}

function changes(workload: Workload, added: string, removed: string): string {
  const grid = new Grid(workload);
  const extremes = workload.aggregates.filter((each) => each.kind !== "count");
  const heldExtreme = extremes.map(({ name, of }) => `a.${of} = b.${name}`).join(" OR ") || "false";
  const stale = grid.probesOf("t", "rowid IN (SELECT old FROM pairs WHERE is_stale)");
  const refresh = `UPDATE t SET ${extremes.map(({ name }) => `${name} = d.${name}`)}
    FROM (${grid.aggregatesOf(stale, "t")}) d WHERE t.rowid = d.rid`;
  // A removed row's values lie within its neighbours' extremes, so merging them in does no harm.
  return `
    CREATE OR REPLACE TEMP TABLE gone AS
      SELECT t.rowid AS old, t.* EXCLUDE (${namesOf(workload.aggregates)}) FROM t SEMI JOIN ${removed} USING (${workload.identity});
    DELETE FROM t WHERE rowid IN (SELECT old FROM gone);
    CREATE OR REPLACE TEMP TABLE probes AS ${grid.probesOf(added)};
    CREATE OR REPLACE TEMP TABLE pairs AS
      SELECT a.rid, a.weight, b.rowid AS old, a.weight < 0 AND (${heldExtreme}) AS is_stale
        ${carried(workload, "a.", "new_")} ${carried(workload, "b.", "old_")}
      FROM t b JOIN (
        SELECT *, 1 AS weight FROM probes UNION ALL SELECT * EXCLUDE (old), -1 FROM (${grid.probesOf("gone")})
      ) a ON ${grid.matches};
    UPDATE t SET ${merged(workload)}
      FROM (SELECT old, ${aggregated(workload, "new_", "sum(weight)")} FROM pairs GROUP BY old) d WHERE t.rowid = d.old;
    ${insertNewRows(workload, added, "pairs WHERE weight > 0")};
    ${extremes.length > 0 ? refresh : ""}`;
}

/** Inserts the batch's rows, with aggregates from their pairs with old rows and with each other. */
function insertNewRows(workload: Workload, added: string, oldPairs: string): string {
  return `
    INSERT INTO t SELECT s.*, n.* EXCLUDE (rid) FROM ${added} s JOIN (
      SELECT rid, ${aggregated(workload, "old_")} FROM (
        SELECT rid ${carried(workload, "old_", "old_")} FROM ${oldPairs}
        UNION ALL
        SELECT a.rid ${carried(workload, "b.", "old_")} FROM probes a JOIN ${added} b ON ${new Grid(workload).matches}
      ) GROUP BY rid
    ) n ON n.rid = s.rowid`;
}
