import { sumOf, upTo } from "../../shared/base/collections.ts";
import type { States } from "../../shared/compute/aggregates/states.ts";
import { columnsIn } from "../../shared/compute/expressions/expression.ts";
import type { Frame } from "../../shared/data/columns/frame.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import type { AggregationPart } from "../../shared/wire/protocol/messages.ts";
import type { ScanSource } from "../../shared/wire/protocol/scans.ts";
import { Spillable } from "../memory/index.ts";
import { chunkOf, type Loaded } from "../storage/index.ts";
import {
  AnchoredRows,
  bucketRows,
  NO_RUN,
  type RowStates,
  type StoredStates,
  type VersionedStates,
  type ViewCopy,
} from "../views/index.ts";
import { findRows } from "./access.ts";
import { changedRows } from "./changed-rows.ts";
import type { Reading } from "./reading.ts";

export async function* aggregationRows(
  source: ScanSource & { kind: "aggregation" },
  reading: Reading,
): AsyncGenerator<void> {
  const { runs, copies, job, effort, take, isFull } = reading;
  for await (const [group, loaded] of runs.inSteps(source.parts, (part) => part.chunk, job, anchorColumnsOf(source))) {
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

/** The columns of the anchor that are read beside the states. Undefined for all, where rows are paired as they are read. */
function anchorColumnsOf({ spec, seeking }: ScanSource & { kind: "aggregation" }): number[] | undefined {
  if (spec.kind !== "anchored" || !spec.grouping || spec.outer || spec.nearest) return undefined;
  const { rank } = spec.join.inputs[spec.side].runOrder;
  const expressions = [...spec.grouping.keys, ...(spec.keep ? [spec.keep] : [])];
  return [...upTo(rank), ...expressions.flatMap(columnsIn), ...(seeking ? [seeking.column] : [])];
}

/**
 * The states that must be held to read a part. Only the runs that the reader sees are listed, as a batch may meanwhile
 * add states for others, or drop them.
 */
function storedFor({ chunk }: AggregationPart, copy: ViewCopy | undefined): StoredStates[] {
  return (chunk?.runs ?? [NO_RUN]).flatMap((run) => copy?.storedFor(run) ?? []);
}

function framesOf(
  source: ScanSource & { kind: "aggregation" },
  { chunk }: AggregationPart,
  copy: ViewCopy | undefined,
  loaded: Loaded,
  { job, paths, naming, countOutput, unarranged }: Reading,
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
      const asker = {
        countOutput: (rows: Int32Array) => sumOf(anchored.frames([withStates(rows)]), countOutput),
        unarranged,
      };
      const wanted = changed?.[i] ?? findRows(paths, live, source, asker).rows;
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
