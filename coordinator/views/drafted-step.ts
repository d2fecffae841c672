/**
 * A step of a build that joins beside the batches. A reader joins some chunks as they were, and the nodes keep its
 * partial results unmerged, as a *draft*. Batches add to the draft what they change of those chunks' pairs. Only the
 * *swap*, which merges it all, takes a turn:
 *
 *     the step joins chunk 1        the draft has 9,000 pairs
 *     a batch changes chunk 1       it has 9,000 + 40 − 10
 *     the swap                      the states have 9,030, and chunk 1 is built
 *
 * Until the swap the chunks count as unbuilt, so a draft can be dropped at any time.
 */

import { mergeAggregations, type Part, roundsOf, runRound } from "../execution/index.ts";
import { type Aggregation, canFailOnRows, type Feed, isAggregation, type NodeSource } from "../sql/index.ts";
import { BuildDraft, cancellableReader, type Reader, type Transaction } from "../storage/index.ts";
import { type Builder, type FeedBuild, markRead, partsLeft } from "./feed-build.ts";
import { addViewChunks } from "./maintenance/build.ts";
import { intoStage } from "./maintenance/outlets.ts";
import { firstOutward } from "./maintenance/outward.ts";
import { repairAggregation } from "./maintenance/repair.ts";
import type { Steps } from "./steps.ts";

interface Draftable extends FeedBuild {
  readonly stage: Aggregation;
  readonly feed: Feed<Extract<NodeSource, { kind: "pairs" }>>;
}

/** A step that has begun. */
interface Begun {
  readonly reader: Reader;
  readonly draft: BuildDraft;
  readonly step: readonly Part[];
}

/**
 * A stage whose expressions can fail is not drafted. A batch that deletes a failing row would evaluate that row for
 * the draft, and be refused.
 */
export function canDraft(build: FeedBuild): build is Draftable {
  const { stage, feed } = build;
  return isAggregation(stage) && feed.source.kind === "pairs" && !canFailOnRows(stage);
}

/**
 * Returns false if the draft failed or was spoilt. The step must then be taken in a turn, which meets any lasting fault
 * and reports it.
 */
export async function takeDraftedStep(build: Draftable, steps: Steps, builder: Builder): Promise<boolean> {
  const { write } = builder;
  let begun: Begun | undefined;
  try {
    const taken = await write(async (transaction) => {
      begun?.reader.close();
      // An outward search needs the stored states, which batches cannot see in a draft, so this step is not drafted.
      if (build.stage.kind === "anchored" && firstOutward(transaction.snapshot, build.stage)) return undefined;
      begun = await begin(transaction, build, steps, builder);
      await begun.draft.job.callAll("open", null);
      return begun;
    });
    if (!taken) return false;
    const { reader, draft, step } = taken;
    const { transaction: own } = reader;
    builder.request?.attach(own);
    const joining = steps.take(own, step, () => join(own, build, draft));
    if (!(await joining.catch(() => undefined))) return false;
    return await write((transaction) => swap(transaction, build, draft));
  } finally {
    build.unbuilt.draft = undefined;
    begun?.reader.close();
  }
}

/** Picks the next chunks, and opens a reader at the version from which batches add to the draft. */
async function begin(transaction: Transaction, build: Draftable, steps: Steps, builder: Builder): Promise<Begun> {
  const { snapshot, writes } = transaction;
  const { stage, unbuilt } = build;
  const { database, request } = builder;
  snapshot.checkWhole(stage);
  const step = steps.next(transaction, partsLeft(snapshot, build));
  const viewChunks = snapshot.viewChunksOf(stage.id);
  const lacking = stage.kind === "anchored" ? step.filter(({ id }) => !viewChunks.find(id)) : [];
  await addViewChunks(transaction, stage, lacking);
  const targets = stage.kind === "anchored" ? step.flatMap(({ id }) => viewChunks.find(id) ?? []) : viewChunks.all();

  const reader = cancellableReader(database.reader(request?.asking.names), request?.signal);
  reader.transaction.snapshot.settings = snapshot.settings;
  for (const target of targets) reader.transaction.writes.viewChunksOf(stage.id).put(target);
  const draft = new BuildDraft(reader.transaction.job, new Set(step.map(({ id }) => id)), targets);
  writes.onCommit(() => (unbuilt.draft = draft));
  return { reader, draft, step };
}

async function join(reader: Transaction, { stage, feed, feedIndex }: Draftable, draft: BuildDraft): Promise<void> {
  const how = { probing: "all", into: intoStage(reader.snapshot, stage, feedIndex, true) } as const;
  for await (const round of roundsOf(reader, feed.source.join, how, (id) => draft.parts.has(id))) await runRound(round);
}

async function swap(transaction: Transaction, build: Draftable, draft: BuildDraft): Promise<boolean> {
  const { job, snapshot, writes } = transaction;
  const { stage, feed } = build;
  const { arrays, lead } = feed.source.join;
  const viewChunks = writes.viewChunksOf(stage.id);
  const isAsItWas =
    [...draft.parts].every((id) => snapshot.chunksOf(arrays[lead]).find(id)) &&
    draft.targets.every(({ id, copy }) => viewChunks.find(id)?.copy === copy);
  if (!isAsItWas || !draft.isUsable) return false;
  snapshot.checkWhole(stage);

  draft.swappingJob = job;
  await job.callAll("takeDrafts", draft.job.id);
  // Their states change, so they lose their checkpoints.
  for (const { id, home, copy } of draft.targets) viewChunks.put({ id, home, copy });
  const replies = await mergeAggregations(transaction, [{ aggregation: stage, how: "plain" }]);
  const stale = replies.flatMap((reply) => reply.stale);
  await repairAggregation(transaction, stage, stale);
  markRead(transaction, build, draft.parts);
  // The tuning sees only the traces of transactions that commit, so this one takes over the joining.
  job.trace.forks.push(...draft.job.trace.forks);
  return true;
}
