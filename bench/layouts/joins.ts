import { upTo } from "../../shared/base/collections.ts";
import { numbersOf } from "../../shared/data/columns/table.ts";
import { onCluster } from "../harness/cluster.ts";
import { type Findings, inPercent, rounded, target } from "../harness/report.ts";
import { HEADLINE } from "../workloads/generated.ts";
import { BATCHES_PER_BLOCK, loadTwins, raceTwins } from "../workloads/twins.ts";

const BATCHES = 4 * BATCHES_PER_BLOCK;
const MOST_SLOWDOWN = 0.2;

/** What a layout adds to the batches of the headline workloads. */
export async function joins(): Promise<Findings> {
  const rows = [];
  for (const workload of HEADLINE) {
    const [last, beforeLast] = workload.fields.map(({ name }) => name).toReversed();
    const layouts = [`SORTED BY (${last})`, `ZORDER (${beforeLast}, ${last})`, "QDTREE"];
    const { batches, rowsAfter } = await workload.input({
      rows: 2_000_000,
      batches: layouts.length * BATCHES,
      batchRows: 20_000,
    });
    const base = rowsAfter(0);
    const results = await onCluster(
      async (session) => {
        await loadTwins(session, workload, base, true);
        // A Qd-tree is built from recent queries, so there must be some.
        for (const value of numbersOf(base, workload.fields.length - 1).subarray(0, 32))
          await session.sql(`SELECT COUNT(*) FROM tuned WHERE ${last} < $1`, [value]);
        const own = [];
        for (const turn of upTo(layouts.length)) {
          await session.sql(`ALTER ARRAY tuned SET LAYOUT ${layouts[turn]}`);
          own.push(await raceTwins(session, workload, batches.slice(turn * BATCHES, (turn + 1) * BATCHES)));
        }
        return own;
      },
      { memory: "3GB" },
    );
    for (const [turn, { plainMs, tunedMs, slowdown }] of results.entries()) {
      target(slowdown <= MOST_SLOWDOWN, `${layouts[turn]} slows ${workload.name} by ${inPercent(slowdown)}%`);
      rows.push([workload.name, layouts[turn], rounded(plainMs, 1), rounded(tunedMs, 1), inPercent(slowdown, 1)]);
    }
  }
  return {
    title: `The mean of ${BATCHES} batches of 20000 rows, into 2000000 and growing`,
    columns: ["", "layout", "by position, ms", "in the layout, ms", "slower, %"],
    rows,
  };
}
