import { fail } from "../../shared/errors.ts";
import type { Database } from "../database.ts";
import { feedsOf, isOnNodes, leadingArray, type Stage } from "../dataflow/stages.ts";
import { beginStage, buildFrom } from "../maintenance/build.ts";
import { partsOf } from "../maintenance/parts.ts";
import type { Unbuilt } from "./builds.ts";
import { Steps } from "./steps.ts";

/** Builds a stage of a view that is in the catalog, in short transactions between which batches commit. */
export async function buildOnline(stage: Stage, database: Database): Promise<void> {
  const { builds } = database.context;
  const feeds = feedsOf(stage).map((feed) =>
    isOnNodes(feed) ? feed : fail("internal", "a view reads from the coordinator"),
  );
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
