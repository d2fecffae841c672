import { GOLDEN_RATIO } from "../../shared/columns/buckets.ts";
import type { Frame } from "../../shared/columns/frame.ts";
import { frameOf } from "../../shared/columns/frame.ts";
import { allRows, pickRows } from "../../shared/columns/rows.ts";
import type { ScanSource } from "../../shared/protocol/messages.ts";
import { frameOfRows, type Narrowing, rowsWanted } from "../indexes/seek.ts";
import { COPIES, frameByLayout } from "../layouts/copies.ts";
import type { LiveRun } from "../store/chunk.ts";
import type { Reading } from "./reading.ts";

type Options = Narrowing & Pick<ScanSource & { kind: "array" }, "arranged" | "stride">;

/** Hands on those rows of a run that the scan needs, or one in `stride` of them. */
export function readRun(live: LiveRun, options: Options, reading: Reading): void {
  const frame = frameFor(live, options, reading);
  reading.effort.rows += frame.length;
  if (frame.length > 0) reading.take(frame);
}

function frameFor(live: LiveRun, options: Options, { countOutput, unarranged }: Reading): Frame {
  const { table, id } = live.run;
  const { skipping, seeking, arranged, stride } = options;
  if (skipping && arranged?.runs.has(id)) {
    const copy = COPIES.find(live.run, arranged.id);
    if (copy) return frameByLayout(live, skipping, copy);
    unarranged.push(id);
  }
  const rows = rowsWanted(live, options, (some) => countOutput(frameOf(table, some)));
  return frameOfRows(live, stride ? sampleOf(rows, table.length, stride, id) : rows, seeking);
}

/** One from somewhere in each stride, so that short runs get their share too. */
function sampleOf(rows: Int32Array | undefined, length: number, stride: number, run: number): Int32Array {
  const end = rows?.length ?? length;
  const picks = allRows(Math.ceil(end / stride))
    .map((pick) => (pick + (((run + pick) * GOLDEN_RATIO) % 1)) * stride)
    .filter((place) => place < end);
  return rows ? pickRows(rows, picks) : picks;
}
