import { sumOf } from "../../shared/base/collections.ts";
import { type Part, partOf, partsOf } from "../execution/index.ts";
import { feedsOf, isAggregation, isOnNodes, joinsOf, leadingArray, type Stage } from "../sql/index.ts";
import {
  type ChunkSet,
  type Context,
  canCut,
  type Database,
  hasEnoughNodes,
  isScattered,
  planMerge,
  rewriteChunks,
  splitDownTo,
  type Transaction,
  type Write,
} from "../storage/index.ts";
import { canDraft, takeDraftedStep } from "./drafted-step.ts";
import { type Builder, type FeedBuild, markRead, partsLeft } from "./feed-build.ts";
import { beginStage, buildFrom } from "./maintenance/build.ts";
import { Overrun, Steps } from "./steps.ts";

/** Smaller chunks would slow every later batch by more than a build can gain. */
const LEAST_SPLIT_ROWS = 2048;

/** Builds a stage of a view that is in the catalog, a few parts at a time, while batches commit. */
export async function buildOnline(stage: Stage, builder: Builder): Promise<void> {
  const { database, write } = builder;
  const { context, turns } = database;
  const { builds } = context;
  const feeds = feedsOf(stage).filter(isOnNodes);
  for (const array of new Set(joinsOf(feeds).flatMap(({ arrays }) => arrays)))
    await mergeScattered(array, context, write);
  const unbuilt = await write(async (transaction) => {
    await beginStage(transaction, stage);
    // A stage of constant rows has no other feed.
    if (feeds.length === 0) await buildFrom(transaction, stage, feedsOf(stage)[0]);
    const all = feeds.map(({ source }) => {
      const parts = partsOf(transaction.snapshot, source);
      const rowsLeft = sumOf(parts, ({ rows }) => rows);
      return { array: leadingArray(source), parts: new Set(parts.map(({ id }) => id)), rowsRead: 0, rowsLeft };
    });
    transaction.writes.onCommit(() => builds.begun.set(stage.id, all));
    return all;
  });

  const steps = new Steps();
  for (const [feedIndex, own] of unbuilt.entries()) {
    const build = { stage, feed: feeds[feedIndex], feedIndex, unbuilt: own };
    while (own.parts.size > 0) {
      if (canDraft(build) && (await takeDraftedStep(build, steps, builder))) continue;
      await untilTaken(() => write((transaction) => takeStep(transaction, build, steps, turns)));
    }
  }
}

async function untilTaken(step: () => Promise<void>): Promise<void> {
  for (;;) {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof Overrun)) throw error;
    }
  }
}

/** Reads the next few parts in a turn. It fails with `Overrun` if it has given way to a small batch. */
async function takeStep(
  transaction: Transaction,
  build: FeedBuild,
  steps: Steps,
  turns: Database["turns"],
): Promise<void> {
  const { snapshot } = transaction;
  const { stage, feed, unbuilt } = build;
  // Any part may have rows for a view chunk that was lost since the last step.
  if (isAggregation(stage)) snapshot.checkWhole(stage);
  const chunks = unbuilt.array === undefined ? undefined : snapshot.chunksOf(unbuilt.array);
  if (chunks && steps.hasOverrun && hasEnoughNodes(snapshot))
    await cutToSize(transaction, chunks, steps, partsLeft(snapshot, build));
  const step = steps.next(transaction, partsLeft(snapshot, build));
  const canShrink = step.length > snapshot.nodeCount || step.some((part) => isDivisible(chunks, part));
  const read = await steps.take(
    transaction,
    step,
    (ids) => buildFrom(transaction, stage, feed, (id) => ids.has(id)),
    () => canShrink && turns.holdsUpSmall(snapshot.claim),
  );
  markRead(transaction, build, read);
}

/** A step reads whole chunks, so those that would make the next one too long are split. */
async function cutToSize(
  transaction: Transaction,
  chunks: ChunkSet,
  steps: Steps,
  left: readonly Part[],
): Promise<void> {
  const rows = Math.max(LEAST_SPLIT_ROWS / 2, steps.rowsEach(transaction.snapshot.nodeCount));
  const large = steps.next(transaction, left).filter((part) => part.rows > 1.5 * rows && isDivisible(chunks, part));
  await splitDownTo(
    transaction,
    chunks,
    large.map(({ id }) => id),
    rows,
  );
}

function isDivisible(chunks: ChunkSet | undefined, { id, rows }: Part): boolean {
  return chunks !== undefined && rows > LEAST_SPLIT_ROWS && canCut(chunks, chunks.get(id));
}

/**
 * Merges an array's runs before a build. Each large batch leaves a run, and every probe would search each of
 * them.
 */
async function mergeScattered(array: number, { catalog }: Context, write: Write): Promise<void> {
  const steps = new Steps();
  for (let left = [...catalog.array(array).chunks.keys()]; left.length > 0; ) {
    left = await write(async (transaction) => {
      const chunks = transaction.snapshot.chunksOf(array);
      const scattered = left.flatMap((id) => chunks.find(id) ?? []).filter(isScattered);
      if (scattered.length === 0 || !hasEnoughNodes(transaction.snapshot)) return [];
      const merged = await steps.take(transaction, steps.next(transaction, scattered.map(partOf)), (ids) => {
        const plans = [...ids].map((id) => planMerge(chunks.get(id), 0));
        return rewriteChunks(transaction, chunks, plans);
      });
      return scattered.flatMap(({ id }) => (merged.has(id) ? [] : id));
    });
  }
}
