import { type Frame, frameOf } from "../../shared/columns/frame.ts";
import { allRows } from "../../shared/columns/rows.ts";
import type { Effort } from "../../shared/protocol/effort.ts";
import type { FoldPart, ScanSource } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import { ChunkJoin } from "../join/join-chunks.ts";
import { Operands } from "../join/operands.ts";
import { pairsInto } from "../join/results.ts";
import { Spillable } from "../memory/spillable.ts";
import { chunkOf } from "../store/chunk.ts";
import type { Loaded, RunStore } from "../store/run-store.ts";
import { AnchoredRows } from "../views/anchored-rows.ts";
import { bucketRows } from "../views/bucket-rows.ts";
import type { CopyStore } from "../views/copy-store.ts";
import type { VersionedStates } from "../views/versioned-states.ts";
import { NO_RUN, type StoredStates, type ViewCopy } from "../views/view-copy.ts";
import { rowsToRead } from "./skip-strips.ts";

interface Reading {
  readonly runs: RunStore;
  readonly copies: CopyStore;
  readonly job: Job;
  /** Counts what is done. */
  readonly effort: Effort;
  take(frame: Frame): void;
  /** Whether `take` has had enough for now. */
  isFull(): boolean;
}

/** Gives `take` the source's rows. Yields whenever that is full, and the caller may then wait for as long as it likes. */
export function readSource(source: ScanSource, reading: Reading): AsyncGenerator<void> {
  if (source.kind === "array") return arrayRows(source, reading);
  return source.kind === "fold" ? foldRows(source, reading) : pairRows(source, reading);
}

async function* arrayRows(
  { chunks, skipping }: ScanSource & { kind: "array" },
  { runs, job, effort, take, isFull }: Reading,
): AsyncGenerator<void> {
  for await (const [group, loaded] of runs.inSteps(chunks, (chunk) => chunk, job)) {
    for (const chunk of group) {
      for (const live of chunkOf(chunk.runs.map(loaded))) {
        const frame = frameOf(live.run.table, rowsToRead(live, skipping));
        effort.rows += frame.length;
        if (frame.length > 0) take(frame);
      }
      if (job.turnIsOver) await job.pause();
      if (chunk !== chunks.at(-1) && isFull()) yield;
    }
  }
}

async function* pairRows(
  { work, supplies }: ScanSource & { kind: "pairs" },
  { runs, job, effort, take, isFull }: Reading,
): AsyncGenerator<void> {
  const operands = new Operands([work], supplies, [], runs, job);
  const join = new ChunkJoin(work, operands, pairsInto(take), job, effort);
  for (const searches of operands.steps()) {
    await operands.bring(searches);
    for (const _ of join.steps(searches)) {
      if (job.turnIsOver) await job.pause();
      if (isFull()) yield;
    }
  }
}

async function* foldRows(
  source: ScanSource & { kind: "fold" },
  { runs, copies, job, effort, take, isFull }: Reading,
): AsyncGenerator<void> {
  for await (const [group, loaded] of runs.inSteps(source.parts, (part) => part.chunk, job)) {
    for (const part of group) {
      const copy = part.copy === undefined ? undefined : copies.get(part.copy);
      await Spillable.holding(storedFor(part, copy), job, () => {
        for (const frame of framesOf(source, part, copy, loaded)) {
          effort.rows += frame.length;
          take(frame);
        }
      });
      if (job.turnIsOver) await job.pause();
      if (part !== source.parts.at(-1) && isFull()) yield;
    }
  }
}

/** Only those of the reader's own runs: a batch may meanwhile give the copy more, or take them away. */
function storedFor({ chunk }: FoldPart, copy: ViewCopy | undefined): StoredStates[] {
  return (chunk?.runs ?? [NO_RUN]).flatMap((run) => copy?.storedFor(run) ?? []);
}

function framesOf(
  { spec, stamp, skipping }: ScanSource & { kind: "fold" },
  { chunk }: FoldPart,
  copy: ViewCopy | undefined,
  loaded: Loaded,
): Frame[] {
  // States that are not held were made since the scan asked for them, by a job that it does not see.
  const statesOf = (run: number): VersionedStates | undefined => copy?.storedFor(run)?.peek();
  if (spec.kind === "anchored") {
    const rowStates = chunkOf(chunk?.runs.map(loaded) ?? []).map((live) => {
      const { table, id } = live.run;
      const rows = rowsToRead(live, skipping) ?? allRows(table.length);
      return { table, rows, states: rows.length > 0 ? statesOf(id)?.asOf(stamp) : undefined, groups: rows };
    });
    return new AnchoredRows(spec).frames(rowStates);
  }
  if (!copy) return [];
  const bucket = statesOf(NO_RUN);
  const groups = allRows(bucket?.keys.size ?? 0);
  return bucketRows(spec, bucket?.keys, groups, bucket?.asOf(stamp), groups);
}
