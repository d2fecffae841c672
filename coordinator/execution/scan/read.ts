/**
 * The rows of feeds, brought to the coordinator. As much as can run on the nodes does: steps, partial aggregates, and
 * the first rows of an order.
 */

import { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import { Groups } from "../../../shared/compute/aggregates/groups.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import type { Grouping } from "../../../shared/compute/plan/aggregation-spec.ts";
import { Pace } from "../../../shared/compute/plan/pace.ts";
import { copiesOf } from "../../../shared/compute/plan/repeat.ts";
import { applySteps, computingOf } from "../../../shared/compute/plan/steps.ts";
import { decodeTable, encodeTable } from "../../../shared/data/columns/encoding.ts";
import { type Frame, frameOf, materialize, vectorsOf } from "../../../shared/data/columns/frame.ts";
import { type SortKey, sortedRows } from "../../../shared/data/columns/order.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import { bytesOf, sliceRows, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import { TopRows } from "../../../shared/data/columns/top-rows.ts";
import { replyBytesOf } from "../../../shared/wire/protocol/memory.ts";
import type { RowsEnd, ScanRequest } from "../../../shared/wire/protocol/scans.ts";
import { type Feed, isOnNodes, type NodeSource, type Source } from "../../sql/index.ts";
import { type ChunkSet, inTurns, stepBytesIn, type Transaction } from "../../storage/index.ts";
import { mergedGroups, type PartialGroups } from "./grouping.ts";
import { inOrder } from "./merge-sort.ts";
import { partialGrouping } from "./merged-groups.ts";
import type { PartFilter } from "./parts.ts";
import { scanFeed } from "./scan.ts";

/** What the coordinator puts together, it hands on in tables of at most this many rows. */
const ROWS_PER_TABLE = 65_536;
/** So many first rows of an order are picked out as the rows come. For more, all are sorted. */
const FEW_ROWS = 16_384;

/** Besides a reply from each node, a result holds this many: unpacked, read ahead, encoded, and in the socket. */
const TABLES_IN_FLIGHT = 4;
const SMALL_REPLY_BYTES = 2 ** 16;

type SourceOf<Kind> = Source & { kind: Kind };

/** The first `width` columns of a feed's rows. Rows that are not among the `first` may be left out. */
export async function* readFeed(
  transaction: Transaction,
  feed: Feed,
  width: number,
  parts?: PartFilter,
  first: { order: readonly SortKey[]; limit: number } = { order: [], limit: Infinity },
): AsyncGenerator<Table> {
  if (!isOnNodes(feed)) return yield* readLocally(transaction, feed, { width }, (frame) => materialize(frame, width));
  const end = { kind: "rows", width, ...first } as const;
  // Other scans belong to writers or to upkeep, of which only a few run at once.
  if (transaction.isForClient) return yield* readWithinMemory(transaction, feed, end, parts);
  for await (const { rows } of scanFeed(transaction, feed, end, parts)) if (rows) yield decodeTable(rows);
}

/** Asks for large replies while the coordinator has room to spare for them, and otherwise for small ones. */
async function* readWithinMemory(
  transaction: Transaction,
  feed: Feed<NodeSource>,
  end: RowsEnd,
  parts?: PartFilter,
): AsyncGenerator<Table> {
  const { context, job, snapshot } = transaction;
  const share = context.memory.shareFor(job);
  const tables = job.nodeCount + TABLES_IN_FLIGHT;
  const roomyBytes = tables * replyBytesOf(stepBytesIn(snapshot));
  const isRoomy = share.takeSpare(roomyBytes);
  const replyBytes = isRoomy ? undefined : SMALL_REPLY_BYTES;
  try {
    for await (const { rows } of scanFeed(transaction, feed, { ...end, replyBytes }, parts)) {
      if (!rows) continue;
      if (!isRoomy) await job.whileAlive(context.rota.wait());
      const table = decodeTable(rows);
      const bytes = tables * bytesOf(table);
      if (!isRoomy || bytes > roomyBytes) share.require(bytes, "a result on its way");
      yield table;
    }
  } finally {
    share.release();
  }
}

/** The rows of an array that meet `condition`. */
export function feedWhere({ array, runOrder }: ChunkSet, condition: Expression): Feed {
  return { source: { kind: "array", array, runOrder }, steps: [{ kind: "filter", condition }] };
}

/** What the nodes make of the rows that a source puts together. */
export function endOf(source: SourceOf<"merged" | "sorted">): ScanRequest["end"] {
  if (source.kind === "merged") return { kind: "groups", ...partialGrouping(source) };
  return { kind: "rows", width: source.width, order: source.order, limit: source.offset + source.limit };
}

/** Gives what `take` makes of the feed's rows, which it gets in short steps. It computes what the feed's `end` does. */
async function* readLocally<T>(
  transaction: Transaction,
  { source, steps }: Feed,
  end: Grouping | { readonly width: number },
  take: (frame: Frame) => T,
): AsyncGenerator<T> {
  const { job, context } = transaction;
  const pace = new Pace(computingOf(steps, end), context.clock);
  const made: T[] = [];
  for await (const whole of sourceFrames(transaction, source)) {
    const all = allRows(whole.length);
    for (let from = 0; from < whole.length; from += ROWS_PER_TABLE) {
      const rows = all.subarray(from, from + ROWS_PER_TABLE);
      const working = pace.run(rows.length === whole.length ? whole : whole.subset(rows), (part) => {
        const frame = applySteps(steps, part);
        if (frame.length > 0) made.push(take(frame));
      });
      for (const _ of working) {
        yield* made.splice(0);
        await job.whileAlive(context.rota.wait());
      }
      yield* made.splice(0);
      if (rows.length < whole.length) await job.whileAlive(context.rota.wait());
    }
  }
}

async function* sourceFrames(transaction: Transaction, source: Source): AsyncGenerator<Frame> {
  if (source.kind === "table") yield frameOf(source.table);
  if (source.kind === "merged") yield* mergedGroups(transaction, source, () => partialsOf(transaction, source));
  if (source.kind === "sorted") for await (const table of sorted(transaction, source)) yield frameOf(table);
  if (source.kind === "repeated") yield* repeated(transaction, source);
}

async function* repeated(transaction: Transaction, { feeds, repeat }: SourceOf<"repeated">): AsyncGenerator<Frame> {
  for (const feed of feeds) {
    for await (const table of readFeed(transaction, feed, repeat.column + 1)) {
      for (const copies of copiesOf(repeat, frameOf(table), ROWS_PER_TABLE)) {
        yield copies;
        await transaction.job.whileAlive(transaction.context.rota.wait());
      }
    }
  }
}

async function* partialsOf(transaction: Transaction, source: SourceOf<"merged">): AsyncGenerator<PartialGroups> {
  const { keys, aggregates } = partialGrouping(source);
  const aggregator = new Aggregator(aggregates);
  for (const feed of source.feeds) {
    if (isOnNodes(feed)) {
      yield* scanFeed(transaction, feed, endOf(source));
      continue;
    }
    yield* readLocally(transaction, feed, { keys, aggregates }, (frame) => {
      const groups = new Groups(aggregator);
      groups.addRows(frame, keys);
      return { rows: keys.length > 0 ? encodeTable(groups.keys) : undefined, states: groups.states };
    });
  }
}

async function* sorted(
  transaction: Transaction,
  { feeds, width, order, offset, limit }: SourceOf<"sorted">,
): AsyncGenerator<Table> {
  const end = offset + limit;
  const isFew = end <= FEW_ROWS;
  async function* tables(): AsyncGenerator<Table> {
    for (const feed of feeds) {
      const needsSort = order.length > 0 && !isFew && !isOnNodes(feed);
      for await (const table of readFeed(transaction, feed, width, undefined, { order, limit: end }))
        yield needsSort ? takeRows(table, await inTurns(transaction, sortedRows(table, order))) : table;
    }
  }
  if (order.length === 0) return yield* between(tables(), offset, end);
  if (!isFew) return yield* between(inOrder(transaction, tables(), order), offset, end);

  const first = new TopRows(width, order, end);
  const share = transaction.context.memory.shareFor(transaction.job);
  for await (const table of tables()) {
    for (const vector of vectorsOf(table)) first.add(vector);
    share.require(2 * first.bytes, "a sort");
  }
  if (first.length > 0) yield sliceRows(await inTurns(transaction, first.takeSorted()), offset, end);
  share.release();
}

async function* between(tables: AsyncIterable<Table>, start: number, end: number): AsyncGenerator<Table> {
  let seen = 0;
  for await (const table of tables) {
    yield sliceRows(table, Math.max(0, start - seen), end - seen);
    seen += table.length;
    if (seen >= end) return;
  }
}
