import { type Frame, frameOf } from "../../shared/columns/frame.ts";
import { allRows } from "../../shared/columns/rows.ts";
import type { Effort } from "../../shared/protocol/effort.ts";
import type { ScanSource } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import { ChunkJoin } from "../join/join-chunks.ts";
import { loadOperands } from "../join/operands.ts";
import { pairsInto } from "../join/results.ts";
import { chunkOf } from "../store/chunk.ts";
import type { Loaded, RunStore } from "../store/run-store.ts";
import { AnchoredRows } from "../views/anchored-rows.ts";
import { bucketRows } from "../views/bucket-rows.ts";
import type { CopyStore } from "../views/copy-store.ts";
import { NO_RUN } from "../views/view-copy.ts";
import { rowsToRead } from "./skip-strips.ts";

interface Reading {
  readonly runs: RunStore;
  readonly copies: CopyStore;
  readonly job: Job;
  /** Counts what is done. */
  readonly effort: Effort;
}

type Take = (frame: Frame) => void;

/** Fetches what a source needs. Each step of the result then gives `take` some more of its rows. */
export async function readSource(source: ScanSource, reading: Reading, take: Take): Promise<Iterator<void>> {
  const { runs, job, effort } = reading;
  if (source.kind === "array") return arrayRows(source, await runs.load(source.chunks, job), effort, take);
  if (source.kind === "fold") {
    const anchors = source.parts.flatMap((part) => part.chunk ?? []);
    return foldRows(source, await runs.load(anchors, job), reading, take);
  }
  const operands = await loadOperands(source.supplies, [], runs, job);
  return new ChunkJoin(source.work, operands, pairsInto(take), job, effort).steps();
}

function* arrayRows(
  { chunks, skipping }: ScanSource & { kind: "array" },
  loaded: Loaded,
  effort: Effort,
  take: Take,
): Generator<void> {
  for (const chunk of chunks) {
    for (const live of chunkOf(chunk.runs.map(loaded))) {
      const frame = frameOf(live.run.table, rowsToRead(live, skipping));
      effort.rows += frame.length;
      if (frame.length > 0) take(frame);
    }
    yield;
  }
}

function* foldRows(
  { spec, stamp, parts, skipping }: ScanSource & { kind: "fold" },
  loaded: Loaded,
  { copies, effort }: Reading,
  take: Take,
): Generator<void> {
  for (const part of parts) {
    const copy = part.copy === undefined ? undefined : copies.get(part.copy);
    let frames: Frame[] = [];
    if (spec.kind === "anchored") {
      const rowStates = chunkOf(part.chunk?.runs.map(loaded) ?? []).map((live) => {
        const { table, id } = live.run;
        const rows = rowsToRead(live, skipping) ?? allRows(table.length);
        return { table, rows, states: rows.length > 0 ? copy?.statesOf(id)?.asOf(stamp) : undefined, groups: rows };
      });
      frames = new AnchoredRows(spec).frames(rowStates);
    } else if (copy) {
      const groups = allRows(copy.keys.size);
      frames = bucketRows(spec, copy, groups, copy.statesOf(NO_RUN)?.asOf(stamp), groups);
    }
    for (const frame of frames) {
      effort.rows += frame.length;
      take(frame);
    }
    yield;
  }
}
