import { GOLDEN_RATIO } from "../../shared/data/columns/buckets.ts";
import { type Frame, frameOf, vectorsOf } from "../../shared/data/columns/frame.ts";
import { allRows, pickRows } from "../../shared/data/columns/rows.ts";
import type { LiveRun } from "../storage/index.ts";
import { findRows, type Narrowing } from "./access.ts";
import type { Reading } from "./reading.ts";

/** Those rows of a run that the scan needs, or one in `stride` of them. */
export function* vectorsToRead(
  live: LiveRun,
  options: Narrowing & { readonly stride?: number },
  reading: Reading,
): Generator<Frame> {
  const { run } = live;
  const { paths, unarranged } = reading;
  const countOutput = (rows: Int32Array): number => reading.countOutput(frameOf(run.table, rows));
  const { table, rows } = findRows(paths, live, options, { countOutput, unarranged });
  for (const vector of vectorsOf(table, options.stride ? sampleOf(rows, table.length, options.stride, run.id) : rows)) {
    yield vector;
    reading.effort.rows += vector.length;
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
