import { groupBy, inGroups, sumOf } from "../../shared/collections.ts";
import { fail } from "../../shared/errors.ts";
import type { Database } from "../database.ts";
import { feedsOf, isOnNodes, leadingArray, type Stage } from "../dataflow/stages.ts";
import { beginStage, buildFrom } from "../maintenance/build.ts";
import { type Part, partsOf } from "../maintenance/parts.ts";
import type { Unbuilt } from "./builds.ts";

/** A batch that arrives during a build waits for one step of it. Each step ends with nodes waiting for the last, so long ones are cheaper. */
const STEP_MS = { amidBatches: 300, alone: 1000 };
const FIRST_STEP_ROWS = 32_768;

/** Builds a stage of a view that is in the catalog, in short transactions between which batches commit. */
export async function buildOnline(stage: Stage, database: Database): Promise<void> {
  const { builds, catalog, clock } = database.context;
  const startVersion = catalog.version;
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

  let stepRows = FIRST_STEP_ROWS;
  for (const [feedIndex, { parts }] of unbuilt.entries()) {
    while (parts.size > 0) {
      await database.write(async (transaction) => {
        const startMs = clock.now();
        const left = partsOf(transaction, feeds[feedIndex].source).filter(({ id }) => parts.has(id));
        const step = evenStep(left, Math.min(stepRows, transaction.roundRows));
        const chosen = new Set(step.map(({ id }) => id));
        await buildFrom(transaction, stage, feeds[feedIndex], (part) => chosen.has(part));
        const stepMs = catalog.version === startVersion ? STEP_MS.alone : STEP_MS.amidBatches;
        stepRows = sumOf(step, ({ rows }) => rows) * Math.min(4, stepMs / (clock.now() - startMs));
        transaction.onCommit(() => {
          parts.clear();
          for (const { id } of left) if (!chosen.has(id)) parts.add(id);
        });
      });
    }
  }
}

/** The first of each node's parts, with about `rows` rows in all, so that no node waits long for another. */
function evenStep(parts: readonly Part[], rows: number): Part[] {
  const byHome = [...groupBy(parts, ({ home }) => home).values()];
  return byHome.flatMap((own) => {
    const [first] = inGroups(own, rows / byHome.length, (part) => part.rows);
    return first;
  });
}
