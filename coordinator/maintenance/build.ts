/** Computing a stage from what it reads: maintenance with whole chunks as the batch. */
import { groupBy, indexes } from "../../shared/collections.ts";
import { concatTables, type Table } from "../../shared/columns/table.ts";
import { blaming } from "../../shared/errors.ts";
import type { NewCopy, Sign } from "../../shared/protocol/messages.ts";
import { fieldsOf } from "../../shared/schema.ts";
import { checkStoredLatitudes } from "../batch/latitudes.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import {
  type Feed,
  type Fold,
  feedsOf,
  isFold,
  isOnNodes,
  joinsOf,
  type Stage,
  type StageOf,
} from "../dataflow/stages.ts";
import { rowsOf } from "../query/read.ts";
import { type PartFilter, roundsOf, scanFeed } from "../query/scan.ts";
import type { Transaction } from "../transaction.ts";
import { anchoredEnd, foldEnd } from "./outlets.ts";
import { mergeFolds, runRound } from "./run-round.ts";
import { deltaOf } from "./store-delta.ts";
import { applyDeltas, noOutcome } from "./wave.ts";

/** How many view chunks a grouped fold has, unless it has no keys. Checkpoints depend on it. */
const BUCKETS = 16;

/** Readies an empty stage. The rows that it will join were not checked against its shapes when they came. */
export async function beginStage(transaction: Transaction, stage: Stage): Promise<void> {
  for (const join of joinsOf(feedsOf(stage))) await checkStoredLatitudes(transaction, join);
  if (stage.kind === "grouped")
    await emptyBuckets(transaction, stage, indexes(stage.spec.keys.length > 0 ? BUCKETS : 1));
}

/** Adds the rows of one of its feeds to a stage: all, or those from some of the feed's parts. */
export async function buildFrom(transaction: Transaction, stage: Stage, feed: Feed, parts?: PartFilter): Promise<void> {
  if (isFold(stage)) return foldIn(transaction, stage, feed, { parts });
  const chunks = transaction.chunksOf(stage.id);
  const rows = rowsOf(transaction, feed, fieldsOf(chunks.schema).length, parts);
  await changeRows(transaction, chunks, rows, 1).catch(blaming(`in ${stage.owner}`));
}

/** Computes some of a fold's chunks again, from as much as the fold has read so far. */
export async function rebuildChunks(transaction: Transaction, fold: Fold, ids: ReadonlySet<number>): Promise<void> {
  for (const id of ids) transaction.viewChunksOf(fold.id).remove(id);
  if (fold.kind === "grouped") await emptyBuckets(transaction, fold, [...ids]);
  for (const [input, feed] of feedsOf(fold).entries()) {
    const unbuilt = transaction.context.builds.unbuilt(fold, input);
    const parts = (id: number): boolean => !unbuilt?.has(id) && (fold.kind === "grouped" || ids.has(id));
    await foldIn(transaction, fold, feed, { parts, buckets: (id) => ids.has(id) });
  }
}

/** Which of a feed's rows go into a fold, and how. */
export interface Folding {
  readonly parts?: PartFilter;
  /** The buckets that take their results. */
  readonly buckets?: PartFilter;
  readonly sign?: Sign;
  /** Whether only the groups that the last merge left stale take theirs. */
  readonly repairing?: boolean;
}

export async function foldIn(transaction: Transaction, fold: Fold, feed: Feed, folding: Folding): Promise<void> {
  const { parts, buckets: isWanted = () => true, sign, repairing } = folding;
  const merges = [{ fold, how: repairing ? "repairing" : "plain" } as const];
  const { source } = feed;
  if (fold.kind === "anchored" && source.kind === "pairs") {
    const how = { probing: repairing ? "stale" : "all", into: anchoredEnd(fold, sign) } as const;
    for (const round of roundsOf(transaction, source.join, how, parts)) {
      await runRound(round);
      await mergeFolds(transaction, merges, round);
    }
  } else if (fold.kind === "grouped" && isOnNodes(feed)) {
    const end = foldEnd(transaction, fold, sign);
    const buckets = end.buckets.map((bucket, id) => (isWanted(id) ? bucket : null));
    const folding = async (): Promise<void> => {
      for await (const _ of scanFeed(transaction, feed, { ...end, buckets }, parts))
        await mergeFolds(transaction, merges);
    };
    await folding().catch(blaming(`in ${fold.owner}`));
  }
}

/** Adds rows to a bag of rows, or takes them away, in slices of bounded size. */
export async function changeRows(
  transaction: Transaction,
  chunks: ChunkSet,
  tables: AsyncIterable<Table>,
  sign: Sign,
): Promise<void> {
  const held: Table[] = [];
  let rows = 0;
  const flush = async (): Promise<void> => {
    const slice = concatTables(held.splice(0));
    rows = 0;
    const delta = await (sign === 1
      ? deltaOf(transaction, chunks, slice)
      : deltaOf(transaction, chunks, undefined, slice));
    await applyDeltas(transaction, [delta], noOutcome());
    await transaction.mergeOwnRuns([chunks.array]);
  };
  for await (const table of tables) {
    held.push(table);
    rows += table.length;
    if (rows >= transaction.settings["batch.slice_rows"]) await flush();
  }
  if (rows > 0) await flush();
}

/** Gives a fold new chunks, each with a new copy on its home. */
export async function addViewChunks(
  transaction: Transaction,
  fold: Fold,
  chunks: readonly ({ readonly id: number; readonly home: number } & Omit<NewCopy, "copy">)[],
): Promise<void> {
  const { job } = transaction;
  const fresh = chunks.map((chunk) => ({ ...chunk, copy: job.nextId() }));
  for (const { id, home, copy } of fresh) transaction.viewChunksOf(fold.id).put({ id, home, copy });
  const byHome = groupBy(fresh, ({ home }) => home);
  await job.callEach("join", byHome, (copies) => ({ deltas: [], adopted: [], copies, joins: [] }));
}

function emptyBuckets(transaction: Transaction, fold: StageOf<"grouped">, ids: readonly number[]): Promise<void> {
  const buckets = ids.map((id) => ({ id, home: id % transaction.job.nodeCount }));
  return addViewChunks(transaction, fold, buckets);
}
