import { GOLDEN_RATIO } from "../../shared/data/columns/buckets.ts";
import { frameOf } from "../../shared/data/columns/frame.ts";
import { allRows, pickRows } from "../../shared/data/columns/rows.ts";
import type { LiveRun } from "../storage/index.ts";
import { findRows, type Narrowing } from "./access.ts";
import type { Reading } from "./reading.ts";

/** Hands on those rows of a run that the scan needs, or one in `stride` of them. */
export function readRun(live: LiveRun, options: Narrowing & { readonly stride?: number }, reading: Reading): void {
  const { table, id } = live.run;
  const { paths, unarranged } = reading;
  const countOutput = (rows: Int32Array): number => reading.countOutput(frameOf(table, rows));
  const found = findRows(paths, live, options, { countOutput, unarranged });
  const frame = options.stride ? frameOf(table, sampleOf(found.rows, table.length, options.stride, id)) : found.frame();
  reading.effort.rows += frame.length;
  if (frame.length > 0) reading.take(frame);
}

/** Picks one row from a varying place in each stride, so that even runs shorter than a stride are sampled fairly. */
function sampleOf(rows: Int32Array | undefined, length: number, stride: number, run: number): Int32Array {
  const end = rows?.length ?? length;
  const picks = allRows(Math.ceil(end / stride))
    .map((pick) => (pick + (((run + pick) * GOLDEN_RATIO) % 1)) * stride)
    .filter((place) => place < end);
  return rows ? pickRows(rows, picks) : picks;
}
