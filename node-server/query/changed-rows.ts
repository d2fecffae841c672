import type { AnchoredSpec } from "../../shared/compute/plan/aggregation-spec.ts";
import { allRows, concatRows, NO_ROWS } from "../../shared/data/columns/rows.ts";
import type { Job } from "../jobs/index.ts";
import { pointsOf } from "../join/index.ts";
import { type LiveRun, liveRows, rowsDeletedBy } from "../storage/index.ts";
import type { ViewCopy } from "../views/index.ts";

/**
 * For each run of an anchor's chunk, live rows that make up all the groups which `job` has changed. The copy's states
 * must be held.
 */
export function changedRows(
  spec: AnchoredSpec,
  chunk: readonly LiveRun[],
  copy: ViewCopy | undefined,
  job: Job,
): Int32Array[] {
  const changed = chunk.map((live) => {
    const { run, dead } = live;
    // A copy that has moved here does not know what the job did to it before.
    const isNew = job.made(run.id) || (copy !== undefined && job.made(copy.id));
    const states = copy?.storedFor(run.id)?.peek();
    const rows = isNew ? undefined : states ? states.changedBy(job.id) : NO_ROWS;
    return (dead ? rows?.filter((row) => dead[row] === 0) : rows) ?? liveRows(live) ?? allRows(run.table.length);
  });
  if (spec.grouping?.unique !== false) return changed;

  // Rows at one position share a group, which also changes when one of them goes.
  const { runOrder } = spec.join.inputs[spec.side];
  const ownRuns = chunk.filter(({ run }) => job.made(run.id));
  const affected = chunk.map((live, i) => ({
    table: live.run.table,
    rows: concatRows([changed[i], ...ownRuns.map(({ run }) => rowsDeletedBy(run, live))]),
  }));
  const points = pointsOf(affected, runOrder);
  return chunk.map((live) => points.rowsIn(live, runOrder));
}
