import { sumOf, upTo } from "../../shared/base/collections.ts";
import { atOnce, type Stepwise } from "../../shared/base/runtime/stepwise.ts";
import { type States, takeStates } from "../../shared/compute/aggregates/states.ts";
import { columnsIn } from "../../shared/compute/expressions/expression.ts";
import { computingOnStates } from "../../shared/compute/plan/aggregation-spec.ts";
import type { Pace } from "../../shared/compute/plan/pace.ts";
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
  const { runs, copies, job, isFull } = reading;
  const pace = job.paceFor(computingOnStates(source.spec, reading.computing));
  for await (const [group, loaded] of runs.inSteps(source.parts, (part) => part.chunk, job, anchorColumnsOf(source))) {
    for (const part of group) {
      const copy = part.copy === undefined ? undefined : copies.get(part.copy);
      // A batch may change the states during any wait. Heavy steps have a copy, and light ones are all done at once.
      const steps = await Spillable.holding(storedFor(part, copy), job, () => {
        const own = stepsOf(source, part, copy, loaded, reading, pace);
        return pace.isLight ? atOnce(own) : own;
      });
      if (steps) await job.inTurns(steps);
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

function stepsOf(
  source: ScanSource & { kind: "aggregation" },
  { chunk }: AggregationPart,
  copy: ViewCopy | undefined,
  loaded: Loaded,
  { job, paths, naming, effort, take, countOutput, unarranged }: Reading,
  pace: Pace,
): Stepwise<void> {
  const count = (frame: Frame): void => {
    effort.rows += frame.length;
    take(frame);
  };
  const stable = <Part extends Pick<RowStates, "states" | "groups">>(part: Part): Part =>
    pace.isLight || !part.states
      ? part
      : { ...part, states: takeStates(part.states, part.groups), groups: allRows(part.groups.length) };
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
      return stable(withStates(wanted ?? allRows(table.length)));
    });
    return anchored.read(rowStates, pace, count);
  }
  if (!copy) return pace.runAll([], count);
  const bucket = statesOf(NO_RUN);
  const changed = changedOnly && !job.made(copy.id) ? bucket?.changedBy(job.id) : undefined;
  const groups = changed ?? allRows(bucket?.keys.size ?? 0);
  // With no keys, the one row is read whether or not it is among `groups`.
  const read = spec.keys.length > 0 ? groups : allRows(1);
  const { states, groups: places } = stable({ states: bucket?.asOf(stamp), groups: read });
  return pace.runAll(bucketRows(spec, bucket?.keys, groups, states, places), count);
}
