import { GOLDEN_RATIO } from "../../shared/columns/buckets.ts";
import { frameOf } from "../../shared/columns/frame.ts";
import { allRows, pickRows } from "../../shared/columns/rows.ts";
import { frameOfRows, type Narrowing, rowsWanted } from "../indexes/seek.ts";
import type { LiveRun } from "../store/chunk.ts";
import type { Reading } from "./reading.ts";

/** Hands on those rows of a run that the scan needs, or one in `stride` of them. */
export function readRun(live: LiveRun, narrowing: Narrowing & { readonly stride?: number }, reading: Reading): void {
  const { table, id } = live.run;
  const { seeking, stride } = narrowing;
  const rows = rowsWanted(live, narrowing, (some) => reading.countOutput(frameOf(table, some)));
  const frame = frameOfRows(live, stride ? sampleOf(rows, table.length, stride, id) : rows, seeking);
  reading.effort.rows += frame.length;
  if (frame.length > 0) reading.take(frame);
}

/** One from somewhere in each stride, so that short runs get their share too. */
function sampleOf(rows: Int32Array | undefined, length: number, stride: number, run: number): Int32Array {
  const end = rows?.length ?? length;
  const picks = allRows(Math.ceil(end / stride))
    .map((pick) => (pick + (((run + pick) * GOLDEN_RATIO) % 1)) * stride)
    .filter((place) => place < end);
  return rows ? pickRows(rows, picks) : picks;
}
