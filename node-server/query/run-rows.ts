import type { Stepwise } from "../../shared/base/runtime/stepwise.ts";
import type { Pace } from "../../shared/compute/plan/pace.ts";
import { GOLDEN_RATIO } from "../../shared/data/columns/buckets.ts";
import { numberColumn } from "../../shared/data/columns/column.ts";
import { type Frame, frameOf, sideBySide, vectorsOf } from "../../shared/data/columns/frame.ts";
import { allRows, pickRows, sharedRows } from "../../shared/data/columns/rows.ts";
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
  const { paths, unarranged, effort, placesAt, take } = reading;
  const { stride } = options;
  for (const live of lives) {
    const { run } = live;
    const countOutput = (rows: Int32Array): number => reading.countOutput(frameOf(run.table, rows));
    const asker = { countOutput, unarranged, mayTest: !stride };
    const { table, origins, rows: found, testedRows = 0, areMatches } = findRows(paths, live, options, asker);
    const rows = stride ? sampleOf(found, table.length, stride, run.id) : found;
    effort.rows += testedRows;
    let done = 0;
    for (const vector of vectorsOf(table, rows)) {
      const from = done;
      const placeOf = (row: number): number => {
        const own = rows ? rows[from + row] : from + row;
        return live.start + (origins ? origins[own] : own);
      };
      yield;
      const frame =
        placesAt === undefined ? vector : sideBySide(vector, placesAt, placesOf(sharedRows(vector.length), placeOf));
      yield* pace.run(frame, (part) => take(part, areMatches));
      effort.rows += vector.length;
      done += vector.length;
    }
  }
}

/** One column, which is worked out only for the rows that are kept. */
function placesOf(rows: Int32Array, placeOf: (row: number) => number): Frame {
  return {
    length: rows.length,
    column: () => numberColumn(new Float64Array(rows.map(placeOf))),
    subset: (picks) => placesOf(pickRows(rows, picks), placeOf),
  };
}

/** Picks one row from a varying place in each stride, so that even runs shorter than a stride are sampled fairly. */
function sampleOf(rows: Int32Array | undefined, length: number, stride: number, run: number): Int32Array {
  const end = rows?.length ?? length;
  const picks = allRows(Math.ceil(end / stride))
    .map((pick) => (pick + (((run + pick) * GOLDEN_RATIO) % 1)) * stride)
    .filter((place) => place < end);
  return rows ? pickRows(rows, picks) : picks;
}
