import { numbersOf } from "../../shared/data/columns/table.ts";
import { type Findings, inPercent, type Line, target } from "../harness/report.ts";
import { GENERATED } from "../workloads/generated.ts";
import { BATCHES_PER_BLOCK, onTwins, raceTwins } from "../workloads/twins.ts";

const SIZE = { rows: 2_000_000, batchRows: 20_000 };
const BATCHES = 4 * BATCHES_PER_BLOCK;
const MOST_SLOWDOWN = 0.2;

/** What a layout adds to the batches of the generated workloads. */
export async function joins(): Promise<Findings> {
  const rows: Line[] = [];
  for (const workload of GENERATED) {
    const [last, beforeLast] = workload.fields.map(({ name }) => name).toReversed();
    const layouts = [`SORTED BY (${last})`, `ZORDER (${beforeLast}, ${last})`, "QDTREE"];
    const { batches, rowsAfter } = await workload.input({ ...SIZE, batches: layouts.length * BATCHES });
    const base = rowsAfter(0);
    await onTwins(workload, base, true, async (session) => {
      // A Qd-tree is built from recent queries, so there must be some.
      for (const value of numbersOf(base, workload.fields.length - 1).subarray(0, 32))
        await session.sql(`SELECT COUNT(*) FROM tuned WHERE ${last} < $1`, [value]);
      for (const [turn, layout] of layouts.entries()) {
        await session.sql(`ALTER ARRAY tuned SET LAYOUT ${layout}`);
        const own = batches.slice(turn * BATCHES, (turn + 1) * BATCHES);
        const { plainMs, tunedMs, slowdown } = await raceTwins(session, workload, own);
        target(slowdown <= MOST_SLOWDOWN, `${layout} slows ${workload.name} by ${inPercent(slowdown)}%`);
        rows.push([workload.name, layout, plainMs, tunedMs, inPercent(slowdown)]);
      }
    });
  }
  return {
    title: `The mean of ${BATCHES} batches of ${SIZE.batchRows} rows, into ${SIZE.rows} and growing`,
    columns: ["", "layout", "by position, ms", "in the layout, ms", "slower, %"],
    rows,
  };
}
