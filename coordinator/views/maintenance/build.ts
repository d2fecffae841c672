/** Computing a stage from what it reads: maintenance with whole chunks as the batch. */

import { groupBy, upTo } from "../../../shared/base/collections.ts";
import { blaming } from "../../../shared/base/errors.ts";
import type { NewCopy } from "../../../shared/wire/protocol/messages.ts";
import { type PartFilter, readFeed } from "../../execution/index.ts";
import { type Aggregation, BUCKETS, type Feed, feedsOf, isAggregation, joinsOf, type Stage } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { aggregateAgain, aggregateInto } from "./aggregate.ts";
import { addRows } from "./change-rows.ts";
import { checkPairs } from "./growth.ts";
import { checkStoredLatitudes } from "./latitudes.ts";

/** Readies an empty stage. The rows that it will join were not checked against its shapes when they came. */
export async function beginStage(transaction: Transaction, stage: Stage): Promise<void> {
  for (const join of joinsOf(feedsOf(stage))) await checkStoredLatitudes(transaction, join);
  if (stage.kind === "materialisation") await checkPairs(transaction, stage).catch(blaming(`in ${stage.owner}`));
  if (stage.kind === "grouped") await emptyBuckets(transaction, stage, upTo(stage.spec.keys.length > 0 ? BUCKETS : 1));
}

/** Adds the rows of one of its feeds to a stage: all, or those from some of the feed's parts. Returns how many of its rows changed. */
export async function buildFrom(
  transaction: Transaction,
  stage: Stage,
  feed: Feed,
  parts?: PartFilter,
): Promise<number> {
  if (isAggregation(stage)) return aggregateInto(transaction, stage, feed, { parts });
  if (stage.kind !== "materialisation") return 0;
  const chunks = transaction.snapshot.chunksOf(stage.id);
  const before = chunks.rows;
  const rows = readFeed(transaction, feed, chunks.width, parts);
  await addRows(transaction, stage, rows).catch(blaming(`in ${stage.owner}`));
  return chunks.rows - before;
}

/** Computes some of an aggregation's chunks again, from as much as the aggregation has read so far. */
export async function rebuildChunks(
  transaction: Transaction,
  aggregation: Aggregation,
  ids: ReadonlySet<number>,
): Promise<void> {
  for (const id of ids) transaction.writes.viewChunksOf(aggregation.id).remove(id);
  if (aggregation.kind === "grouped") await emptyBuckets(transaction, aggregation, [...ids]);
  await aggregateAgain(transaction, aggregation, feedsOf(aggregation), (id) => ids.has(id), false);
}

/** Gives an aggregation new chunks, each with a new copy on its home. */
export async function addViewChunks(
  transaction: Transaction,
  aggregation: Aggregation,
  chunks: readonly ({ readonly id: number; readonly home: number } & Omit<NewCopy, "copy">)[],
): Promise<void> {
  const { job } = transaction;
  const fresh = chunks.map((chunk) => ({ ...chunk, copy: job.nextId() }));
  for (const { id, home, copy } of fresh) transaction.writes.viewChunksOf(aggregation.id).put({ id, home, copy });
  const byHome = groupBy(fresh, ({ home }) => home);
  const noWork = {
    deltas: [],
    borders: [],
    supplies: { columns: [], chunks: [], excerpts: [] },
    adopted: [],
    awaitedBy: [],
    joins: [],
  };
  await job.callEach("join", byHome, (copies) => ({ ...noWork, copies }));
}

function emptyBuckets(transaction: Transaction, aggregation: Aggregation, ids: readonly number[]): Promise<void> {
  const buckets = ids.map((id) => ({ id, home: id % transaction.job.nodeCount }));
  return addViewChunks(transaction, aggregation, buckets);
}
