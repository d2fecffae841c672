import { fail } from "../../shared/errors.ts";
import { isScattered, planMerge } from "../chunks/merge.ts";
import { rewriteChunks } from "../chunks/rewrite.ts";
import { hasEnoughNodes } from "../cluster/mirrors.ts";
import type { Database } from "../database.ts";
import { feedsOf, isOnNodes, joinsOf, leadingArray, type Stage } from "../dataflow/stages.ts";
import { beginStage, buildFrom } from "../maintenance/build.ts";
import { partOf, partsOf } from "../maintenance/parts.ts";
import type { Unbuilt } from "./builds.ts";
import { Steps } from "./steps.ts";

/** Builds a stage of a view that is in the catalog, in short transactions between which batches commit. */
export async function buildOnline(stage: Stage, database: Database): Promise<void> {
  const { builds } = database.context;
  const feeds = feedsOf(stage).map((feed) =>
    isOnNodes(feed) ? feed : fail("internal", "a view reads from the coordinator"),
  );
  for (const array of new Set(joinsOf(feeds).flatMap(({ arrays }) => arrays))) await mergeScattered(array, database);
  const unbuilt = await database.write(async (transaction) => {
    await beginStage(transaction, stage);
    const all = feeds.map(
      ({ source }): Unbuilt => ({
        array: leadingArray(source),
        parts: new Set(partsOf(transaction, source).map(({ id }) => id)),
      }),
    );
    transaction.onCommit(() => builds.begun.set(stage.id, all));
    return all;
  });

  const steps = new Steps();
  for (const [feedIndex, { parts }] of unbuilt.entries()) {
    const feed = feeds[feedIndex];
    while (parts.size > 0) {
      await database.write(async (transaction) => {
        const left = partsOf(transaction, feed.source).filter(({ id }) => parts.has(id));
        const read = await steps.take(transaction, left, (ids) =>
          buildFrom(transaction, stage, feed, (id) => ids.has(id)),
        );
        transaction.onCommit(() => {
          parts.clear();
          for (const { id } of left) if (!read.has(id)) parts.add(id);
        });
      });
    }
  }
}

/** A large load leaves a run for each slice, and every row would search each of them. */
async function mergeScattered(array: number, database: Database): Promise<void> {
  const steps = new Steps();
  for (let left = [...database.context.catalog.array(array).chunks.keys()]; left.length > 0; ) {
    left = await database.write(async (transaction) => {
      const chunks = transaction.chunksOf(array);
      const scattered = left.flatMap((id) => chunks.find(id) ?? []).filter(isScattered);
      if (scattered.length === 0 || !hasEnoughNodes(transaction)) return [];
      const merged = await steps.take(transaction, scattered.map(partOf), (ids) =>
        rewriteChunks(
          transaction,
          chunks,
          [...ids].map((id) => planMerge(chunks.get(id), 0)),
        ),
      );
      return scattered.flatMap(({ id }) => (merged.has(id) ? [] : id));
    });
  }
}
