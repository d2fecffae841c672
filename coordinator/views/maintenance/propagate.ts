/**
 * Incremental maintenance: carries a change to some arrays through all the stages that depend on them.
 *
 * The stages are sorted into levels, and a *propagation* runs one round for each level. For
 * `a JOIN b JOIN c … GROUP BY a.id`, with the materialisation s of the pairs of a and b, a batch to a takes two:
 *
 *     level 0    store Δa, and join it with b    the nodes collect the changes of s
 *     level 1    store Δs, and join it with c    the homes of the buckets merge the results
 *
 * If a materialisation has more changes than fit in one slice, the rest follow in propagations of their own.
 */

import { sumOf } from "../../../shared/base/collections.ts";
import { blaming } from "../../../shared/base/errors.ts";
import type { MergeReply } from "../../../shared/wire/protocol/messages.ts";
import { NO_NODE } from "../../catalog/index.ts";
import {
  aggregationPartsOf,
  type ChunkDelta,
  chunkDeltasOf,
  type Delta,
  gaugeSizes,
  type HeldDelta,
  openedChunkOf,
  planRound,
  Round,
  runAndMerge,
  type Slot,
  slicesOf,
} from "../../execution/index.ts";
import { type Aggregation, anchorOf, type Level, type StageOf, schedule } from "../../sql/index.ts";
import { canLag, mergeOwnRuns, type Transaction } from "../../storage/index.ts";
import { lookFurther } from "./anchored.ts";
import { Reclustering } from "./clusters/reclustering.ts";
import { checkGrowth, checkNewPairs } from "./growth.ts";
import { deltaOf, type TakenChanges, takeChanges } from "./materialisation-delta.ts";
import { intoStage, outletsOf } from "./outlets.ts";
import { firstOutward } from "./outward.ts";
import { repairAggregation } from "./repair.ts";

/** Stores some arrays' changes, and brings every stage that depends on them up to date. */
export async function applyDeltas(
  transaction: Transaction,
  deltas: readonly Delta[],
  /** The arrays whose deltas the callers of this call are still applying. */
  busy: readonly number[] = [],
): Promise<void> {
  // A merge would change the places of the rows that later slices remove.
  const unmerged = [...busy, ...deltas.map(({ chunks }) => chunks.array)];
  for (const slice of slicesOf(deltas, transaction.snapshot)) await propagate(transaction, slice, unmerged);
}

/** Applies one slice. The runs of the arrays that are `unmerged` stay as they are. */
export async function propagate(
  transaction: Transaction,
  slice: readonly (Delta | HeldDelta)[],
  unmerged: readonly number[],
): Promise<void> {
  const propagation = new Propagation(transaction);
  await propagation.run(slice);
  const mergeIdle = (): Promise<void> =>
    mergeOwnRuns(
      transaction,
      [...transaction.writes.touched.keys()].filter((array) => !unmerged.includes(array)),
    );
  const apply = (delta: Delta): Promise<void> => applyDeltas(transaction, [delta], unmerged);
  // The last first, so that a materialisation has all its rows before anything can take one of them back.
  const behind = transaction.snapshot.stages.filter(({ id }) => propagation.behind.has(id));
  for (const stage of behind.reverse().filter((each) => each.kind === "materialisation")) {
    for (let hasMore = true; hasMore; ) {
      await mergeIdle();
      const changes = await takeChanges(transaction, stage);
      await applyChanges(transaction, stage, changes, apply, mergeIdle);
      hasMore = changes.hasMore;
    }
  }
}

/** Has a materialisation gain and lose some rows. `apply` stores a delta, and `tidy` may merge runs. */
export async function applyChanges(
  transaction: Transaction,
  stage: StageOf<"materialisation">,
  { gained, lost }: Pick<TakenChanges, "gained" | "lost">,
  apply: (delta: Delta) => Promise<void>,
  tidy: () => Promise<void>,
): Promise<void> {
  if (!gained && !lost) return;
  if (!stage.clustering)
    return apply(await deltaOf(transaction, transaction.snapshot.chunksOf(stage.id), gained, lost));
  const reclustering = new Reclustering(transaction, stage, stage.clustering, apply, tidy);
  await reclustering.run(gained, lost).catch(blaming(`in ${stage.owner}`));
}

/** One pass of changes through the stages, a round for each level. Every array takes one delta at most. */
class Propagation {
  /** The ids of the materialisations that have changes left: more than one delta takes, or any if they are clustered. */
  readonly behind = new Set<number>();
  private readonly chunkDeltas = new Map<number, readonly ChunkDelta[]>();

  constructor(private readonly transaction: Transaction) {}

  async run(first: readonly (Delta | HeldDelta)[]): Promise<void> {
    const { snapshot, profile } = this.transaction;
    const changed = first.map(({ chunks }) => chunks.array);
    const levels = schedule(snapshot.stages, changed);
    for (const aggregation of levels.flatMap((level) => level.aggregations))
      if (snapshot.lostChunksOf(aggregation) && !canLag(aggregation, snapshot.stages)) snapshot.checkWhole(aggregation);
    for (const [depth, level] of levels.entries()) {
      const deltas = depth === 0 ? first : await this.takeDeltas(level.materialisations);
      const round = await this.plan(deltas, level);
      const replies = await this.carryOut(
        round,
        level,
        depth === levels.length - 1 && levels.every(({ clustered }) => clustered.length === 0),
      );
      await this.repair(level.aggregations, replies, round);
      await Promise.all(level.aggregations.map((aggregation) => this.emit(aggregation, round)));
      for (const { id } of level.clustered) this.behind.add(id);
      profile.stopwatch.lap("merge");
    }
  }

  private async carryOut(round: Round, level: Level, isLast: boolean): Promise<MergeReply[]> {
    const { snapshot, writes, profile } = this.transaction;
    const merges = level.aggregations.map((aggregation) => {
      const isWatched = outletsOf(snapshot, aggregation.id).length > 0;
      return { aggregation, how: isWatched ? "watched" : "plain" } as const;
    });
    const replies = await runAndMerge(round, merges, isLast && merges.every(({ how }) => how === "plain"));
    for (const { chunks, chunk, chunkDelta, home } of round.slots.values()) {
      if (chunkDelta) writes.putChunk(chunks, { ...chunk, home, runs: [...chunk.runs, chunkDelta.run] });
      else if (home !== chunk.home) writes.putChunk(chunks, { ...chunk, home });
    }
    profile.chunksMoved += movesIn(round);
    profile.stopwatch.lap("transfer");
    return replies;
  }

  private async takeDeltas(materialisations: Level["materialisations"]): Promise<Delta[]> {
    const deltas: Delta[] = [];
    for (const materialisation of materialisations) {
      const { gained, lost, hasMore } = await takeChanges(this.transaction, materialisation);
      const chunks = this.transaction.snapshot.chunksOf(materialisation.id);
      if (gained || lost) deltas.push(await deltaOf(this.transaction, chunks, gained, lost));
      if (hasMore) this.behind.add(materialisation.id);
    }
    return deltas;
  }

  /** Plans the round that stores the deltas, feeds them to the stages that read them, and runs the level's joins. */
  private async plan(deltas: readonly (Delta | HeldDelta)[], { joins }: Level): Promise<Round> {
    const { transaction } = this;
    const { snapshot, profile } = transaction;
    const { stopwatch } = profile;
    const fresh = new Map(deltas.map((delta) => [delta.chunks.array, chunkDeltasOf(delta, transaction)]));
    stopwatch.lap("route");
    const round = new Round(transaction);
    const changed: Slot[] = [];
    for (const array of new Set([...fresh.keys(), ...joins.flatMap(({ join }) => join.arrays)])) {
      const chunkDeltas = fresh.get(array) ?? this.chunkDeltas.get(array) ?? [];
      for (const chunkDelta of chunkDeltas) changed.push(openSlot(chunkDelta, round));
      this.chunkDeltas.set(array, chunkDeltas);
    }
    for (const delta of deltas) round.fresh.set(delta, outletsOf(snapshot, delta.chunks.array));
    for (const { join } of joins) await gaugeSizes(transaction, join, changed);
    for (const join of joins) addJoin(round, join, changed);
    const given = deltas.flatMap((delta) => ("held" in delta ? [] : delta));
    checkGrowth(snapshot, given, changed);
    await checkNewPairs(round);
    planRound(round);
    stopwatch.lap("plan");
    return round;
  }

  private async repair(
    aggregations: readonly Aggregation[],
    replies: readonly MergeReply[],
    round: Round,
  ): Promise<void> {
    const { transaction } = this;
    transaction.profile.viewRowsUpdated += sumOf(replies, (reply) => reply.rowsUpdated);
    for (const aggregation of aggregations) {
      const stale = replies.flatMap((reply) => reply.stale).filter((each) => each.aggregation === aggregation.id);
      await repairAggregation(transaction, aggregation, stale);
      const own = round.joins.find(
        ({ anchored, draft }) => anchored?.aggregation === aggregation.id && draft === undefined,
      );
      if (own && aggregation.kind === "anchored") await lookFurther(transaction, aggregation, own);
    }
  }

  /** Has the homes of an aggregation's changed chunks hand the changed rows on. */
  private async emit(aggregation: Aggregation, round: Round): Promise<void> {
    const { job, snapshot } = this.transaction;
    const outlets = outletsOf(snapshot, aggregation.id);
    if (outlets.length === 0) return;
    const anchor = anchorOf(aggregation);
    const withDelta = new Set(anchor === undefined ? [] : this.chunkDeltas.get(anchor)?.map(({ chunk }) => chunk));
    const targets = round.targetsOf(aggregation).map(({ slot }) => slot.chunk.id);
    const ids = anchor === undefined ? undefined : new Set([...withDelta, ...targets]);
    await job.callEach("emit", aggregationPartsOf(snapshot, aggregation, ids), (parts) => ({
      name: aggregation.owner,
      spec: aggregation.spec,
      naming: snapshot.namingOf({ kind: "aggregation", aggregation }),
      parts: parts.map(({ id, copy, chunk }) => ({ id, copy, chunk, hasDelta: withDelta.has(id) })),
      outlets,
    }));
  }
}

/** Has the changes meet the chunks that a stage has read, and those that a step of its build is joining. */
function addJoin(round: Round, { stage, feedIndex, join }: Level["joins"][number], changed: readonly Slot[]): void {
  const { context, job, snapshot, writes } = round.transaction;
  const unread = context.builds.unbuilt(stage, feedIndex);
  const lost = snapshot.lostChunksOf(stage);
  const unbuilt = lost ? new Set([...lost, ...(unread ?? [])]) : unread;
  const outward = stage.kind === "anchored" ? firstOutward(snapshot, stage, changed) : undefined;
  round.addJoin(join, { probing: "delta", unbuilt, outward, into: intoStage(snapshot, stage, feedIndex) }, changed);
  const draft = context.builds.draftOf(stage, feedIndex);
  if (!draft?.isUsable) return;
  const others = { has: (id: number): boolean => !draft.parts.has(id) };
  const into = intoStage(snapshot, stage, feedIndex, true);
  round.addJoin(join, { probing: "delta", unbuilt: others, into, draft: draft.job.id }, changed);
  if (round.joins.at(-1)?.pairs.length === 0) return;
  draft.addingJob = job;
  writes.onCommit(() => (draft.addingJob = undefined));
}

function openSlot(chunkDelta: ChunkDelta, round: Round): Slot {
  const [{ chunks }, chunk] = [chunkDelta.delta, openedChunkOf(chunkDelta)];
  round.transaction.writes.putChunk(chunks, chunk);
  return round.slotOf(chunks, chunk, chunkDelta);
}

function movesIn({ slots, joins }: Round): number {
  const moved = (before: number | undefined, after: number): number =>
    Number((before ?? NO_NODE) !== NO_NODE && before !== after);
  return (
    sumOf(slots.values(), ({ chunk, home }) => moved(chunk.home, home)) +
    sumOf(joins, ({ targets }) => sumOf(targets.values(), ({ before, home }) => moved(before?.home, home)))
  );
}
