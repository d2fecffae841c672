import { isDeepStrictEqual } from "node:util";
import { upTo } from "../../shared/base/collections.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { Aggregator } from "../../shared/compute/aggregates/aggregator.ts";
import { Groups } from "../../shared/compute/aggregates/groups.ts";
import { columnsIn, conjunctsOf } from "../../shared/compute/expressions/expression.ts";
import { failAtRow } from "../../shared/compute/plan/naming.ts";
import { applySteps, computingOf, readBy, type Step } from "../../shared/compute/plan/steps.ts";
import { encodeTable } from "../../shared/data/columns/encoding.ts";
import type { Frame } from "../../shared/data/columns/frame.ts";
import { bytesPerRow, sliceRows, type Table } from "../../shared/data/columns/table.ts";
import { TopRows } from "../../shared/data/columns/top-rows.ts";
import { noEffort } from "../../shared/wire/protocol/effort.ts";
import { replyBytesOf } from "../../shared/wire/protocol/memory.ts";
import type { RowsEnd, ScanReply, ScanRequest } from "../../shared/wire/protocol/scans.ts";
import type { Job } from "../jobs/index.ts";
import { AggregationSink, areFull, deliverFrom, pendingOf } from "../views/index.ts";
import { dealingEnding } from "./partitions.ts";
import type { Ending, Reading, Stores } from "./reading.ts";
import { readSource } from "./sources.ts";

/** A reply holds about this many rows at most. A join may find any number, so it waits until they have been taken. */
const ROWS_PER_REPLY = 65_536;
/**
 * So many groups fit the processor's cache, and are sent while the coordinator has nothing else to do. Where a group's
 * rows lie together, that sends little twice. The number doubles whenever the groups had fewer than `ROWS_PER_GROUP`.
 */
const FEW_GROUPS = 16_384;
const ROWS_PER_GROUP = 2.5;
/** Among more jobs than this, even a first step waits for its turn, or a burst of scans would hold up all messages. */
const CROWDED_JOBS = 16;

/**
 * A node's part in a query or a build: reads or joins chunks, filters and projects the rows, and aggregates or orders
 * them.
 */
export async function scan(request: ScanRequest, stores: Stores): Promise<ScanReply> {
  const { source, naming, steps, end } = request;
  const { job } = stores;
  const ending = endingOf(end, job);
  const effort = noEffort();
  const unarranged: number[] = [];
  const stepsOfMatches = withoutKnownFilter(request);
  const take = (stored: Frame, areMatches = false): void => {
    const frame = applySteps(areMatches ? stepsOfMatches : steps, stored);
    if (frame.length > 0) ending.add(frame);
  };
  const takeOrName: Reading["take"] = (stored, areMatches) => {
    try {
      take(stored, areMatches);
    } catch (error) {
      failAtRow(error, naming, stored, (rows) => take(stored.subset(rows)));
    }
  };
  // Groups keep nothing of a vector, and an array's vectors share nothing that is computed.
  const keepsNothing = end.kind === "groups" && source.kind === "array";
  const takeVector: Reading["take"] = keepsNothing ? (...given) => briefly(() => takeOrName(...given)) : takeOrName;
  const isRepair = end.kind === "aggregation" && end.repairing;
  const takeStep = isRepair
    ? (frame: Frame) => pendingOf(job).faults.offer(frame, 0, { name: "a view" }, (rows) => take(rows))
    : takeVector;
  const reading = readSource(source, {
    ...{ ...stores, effort, unarranged, naming },
    columns: columnsReadBy(request),
    placesAt: end.kind === "rows" && end.hasPlaces ? end.width - 1 : undefined,
    computing: computingOf(steps, end),
    take: takeStep,
    isFull: ending.isFull,
    countOutput: (stored) => applySteps(steps, stored).length,
  });

  let step: IteratorResult<void> | undefined;
  const goOn = async (): Promise<ScanReply> => {
    if (job.running.size > CROWDED_JOBS) await job.pause();
    if (!step || !ending.hasRest?.()) step = await reading.next();
    // What goes to other nodes does not reach the coordinator, which then need not hear of each step.
    for (; (end.kind === "aggregation" || end.kind === "partitions") && !step.done; step = await reading.next())
      await ending.take();

    const spent = { ...effort };
    Object.assign(effort, noEffort());
    const taken = await ending.take();
    return {
      ...taken,
      effort: spent,
      unarranged: unarranged.splice(0),
      cursor: step.done && !ending.hasRest?.() ? undefined : job.park(goOn),
    };
  };
  return goOn();
}

/** The steps that are left for rows which meet the condition by which the source skips. */
function withoutKnownFilter({ source, steps }: ScanRequest): readonly Step[] {
  const [first, ...rest] = steps;
  const known = source.kind === "array" ? conjunctsOf(source.skipping?.condition) : [];
  return first?.kind === "filter" && isDeepStrictEqual(conjunctsOf(first.condition), known) ? rest : steps;
}

function columnsReadBy({ steps, end, naming }: ScanRequest): number[] {
  const isProjected = !("width" in end) || steps.some(({ kind }) => kind === "project");
  const named = naming?.lists.flat().map(({ index }) => index) ?? [];
  return [...new Set([...readBy(steps, end).flatMap(columnsIn), ...(isProjected ? [] : upTo(end.width)), ...named])];
}

function endingOf(end: ScanRequest["end"], job: Job): Ending {
  const mostBytes = replyBytesOf(job.budget.stepBytes);
  if (end.kind === "rows")
    return end.replyBytes && end.order.length === 0
      ? smallRepliesEnding(end, end.replyBytes)
      : rowsEnding(end, end.replyBytes ?? mostBytes, job);
  if (end.kind === "partitions") return dealingEnding(end, mostBytes, job);
  if (end.kind === "aggregation") {
    const sink = new AggregationSink(end);
    return {
      add: (frame) => sink.add(frame, 1),
      isFull: () => areFull([sink], job),
      take: () => deliverFrom([sink], job).then(() => ({})),
    };
  }
  const aggregator = new Aggregator(end.aggregates);
  let groups = new Groups(aggregator);
  let [rows, mostGroups] = [0, FEW_GROUPS];
  return {
    add(frame) {
      groups.addRows(frame, end.keys);
      rows += frame.length;
    },
    isFull: () => groups.size >= mostGroups || groups.bytes >= mostBytes,
    async take() {
      const { states, size, keys } = groups;
      if (rows < ROWS_PER_GROUP * size) mostGroups *= 2;
      [groups, rows] = [new Groups(aggregator), 0];
      if (size === 0) return {};
      return {
        rows: end.keys.length > 0 ? encodeTable(keys) : undefined,
        states: { ...states, cells: states.cells.subarray(0, size * states.width) },
      };
    },
  };
}

function rowsEnding({ width, order, limit }: RowsEnd, mostBytes: number, job: Job): Ending {
  const first = new TopRows(width, order, limit);
  const enough = order.length === 0 ? Math.min(limit, ROWS_PER_REPLY) : ROWS_PER_REPLY;
  return {
    add: (frame) => first.add(frame),
    isFull: () => first.length >= enough || first.bytes >= mostBytes,
    async take() {
      if (first.length === 0) return {};
      if (order.length > 0) return { rows: encodeTable(await job.inTurns(first.takeSorted())) };
      return { rows: briefly(() => encodeTable(sliceRows(first.takeAll(), 0, limit))) };
    },
  };
}

/** Sends rows in no order, in replies that may be smaller than a vector. */
function smallRepliesEnding({ width, limit }: RowsEnd, replyBytes: number): Ending {
  const first = new TopRows(width, [], limit);
  const rest: Table[] = [];
  return {
    add: (frame) => first.add(frame),
    isFull: () => first.length >= limit || first.bytes >= replyBytes,
    async take() {
      if (first.length > 0) {
        const all = first.takeAll();
        const rows = Math.ceil(replyBytes / bytesPerRow(all));
        for (let from = 0; from < all.length; from += rows) rest.push(sliceRows(all, from, from + rows));
      }
      const next = rest.shift();
      return next ? { rows: encodeTable(next) } : {};
    },
    hasRest: () => rest.length > 0,
  };
}
