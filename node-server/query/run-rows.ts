import type { Stepwise } from "../../shared/base/runtime/stepwise.ts";
import type { Pace } from "../../shared/compute/plan/pace.ts";
import { GOLDEN_RATIO } from "../../shared/data/columns/buckets.ts";
import { frameOf, vectorsOf } from "../../shared/data/columns/frame.ts";
import { allRows, pickRows } from "../../shared/data/columns/rows.ts";
import type { LiveRun } from "../storage/index.ts";
import { findRows, type Narrowing } from "./access.ts";
import type { Reading } from "./reading.ts";

/** Gives `take` those rows of some runs that the scan needs, or one in `stride` of them. It yields before each step. */
export function* readRuns(
  lives: readonly LiveRun[],
  options: Narrowing & { readonly stride?: number },
  reading: Reading,
  pace: Pace,
): Stepwise<void> {
  const { paths, unarranged, effort, take } = reading;
  const { stride } = options;
  for (const live of lives) {
    const { run } = live;
    const countOutput = (rows: Int32Array): number => reading.countOutput(frameOf(run.table, rows));
    const { table, rows } = findRows(paths, live, options, { countOutput, unarranged });
    for (const vector of vectorsOf(table, stride ? sampleOf(rows, table.length, stride, run.id) : rows)) {
      yield;
      yield* pace.run(vector, take);
      effort.rows += vector.length;
    }
  }
}

/** Picks one row from a varying place in each stride, so that even runs shorter than a stride are sampled fairly. */
function sampleOf(rows: Int32Array | undefined, length: number, stride: number, run: number): Int32Array {
  const end = rows?.length ?? length;
  const picks = allRows(Math.ceil(end / stride))
    .map((pick) => (pick + (((run + pick) * GOLDEN_RATIO) % 1)) * stride)
    .filter((place) => place < end);
  return rows ? pickRows(rows, picks) : picks;
}
