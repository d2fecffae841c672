import type { States } from "../../shared/aggregates/states.ts";
import { sumOf } from "../../shared/collections.ts";
import type { Frame } from "../../shared/columns/frame.ts";
import { allRows } from "../../shared/columns/rows.ts";
import type { FoldPart, ScanSource } from "../../shared/protocol/messages.ts";
import { rowsWanted } from "../indexes/seek.ts";
import { Spillable } from "../memory/spillable.ts";
import { chunkOf } from "../store/chunk.ts";
import type { Loaded } from "../store/run-store.ts";
import type { RowStates } from "../views/anchored-rows.ts";
import { AnchoredRows } from "../views/anchored-rows.ts";
import { bucketRows } from "../views/bucket-rows.ts";
import { changedRows } from "../views/changed-rows.ts";
import type { VersionedStates } from "../views/versioned-states.ts";
import { NO_RUN, type StoredStates, type ViewCopy } from "../views/view-copy.ts";
import type { Reading } from "./reading.ts";

export async function* foldRows(source: ScanSource & { kind: "fold" }, reading: Reading): AsyncGenerator<void> {
  const { runs, copies, job, effort, take, isFull } = reading;
  for await (const [group, loaded] of runs.inSteps(source.parts, (part) => part.chunk, job)) {
    for (const part of group) {
      const copy = part.copy === undefined ? undefined : copies.get(part.copy);
      await Spillable.holding(storedFor(part, copy), job, () => {
        for (const frame of framesOf(source, part, copy, loaded, reading)) {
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
  source: ScanSource & { kind: "fold" },
  { chunk }: FoldPart,
  copy: ViewCopy | undefined,
  loaded: Loaded,
  { job, naming, countOutput }: Reading,
): Frame[] {
  const { spec, stamp, changedOnly } = source;
  // States that are not held were made since the scan asked for them, by a job that it does not see.
  const statesOf = (run: number): VersionedStates | undefined => copy?.storedFor(run)?.peek();
  if (spec.kind === "anchored") {
    const anchored = new AnchoredRows(spec, naming);
    const lives = chunkOf(chunk?.runs.map(loaded) ?? []);
    const changed = changedOnly ? changedRows(spec, lives, copy, job) : undefined;
    const rowStates = lives.map((live, i) => {
      const { table, id } = live.run;
      let states: States | undefined;
      const withStates = (rows: Int32Array): RowStates => {
        if (rows.length > 0) states ??= statesOf(id)?.asOf(stamp);
        return { table, rows, states, groups: rows };
      };
      const wanted =
        changed?.[i] ?? rowsWanted(live, source, (rows) => sumOf(anchored.frames([withStates(rows)]), countOutput));
      return withStates(wanted ?? allRows(table.length));
    });
    return anchored.frames(rowStates);
  }
  if (!copy) return [];
  const bucket = statesOf(NO_RUN);
  const changed = changedOnly && !job.made(copy.id) ? bucket?.changedBy(job.id) : undefined;
  const groups = changed ?? allRows(bucket?.keys.size ?? 0);
  return bucketRows(spec, bucket?.keys, groups, bucket?.asOf(stamp), groups);
}
