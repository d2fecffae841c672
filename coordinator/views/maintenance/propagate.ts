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
import { union } from "../../../shared/data/geometry/box.ts";
import type { MergeReply } from "../../../shared/wire/protocol/messages.ts";
import { NO_NODE } from "../../catalog/index.ts";
import {
  aggregationPartsOf,
  type ChunkDelta,
  chunkDeltasOf,
  type Delta,
  type HeldDelta,
  planRound,
  Round,
  runAndMerge,
  type Slot,
  slicesOf,
} from "../../execution/index.ts";
import { type Aggregation, anchorOf, type Level, type StageOf, schedule } from "../../sql/index.ts";
import { canLag, mergeOwnRuns, type Transaction } from "../../storage/index.ts";
import { checkGrowth, checkNewPairs } from "./growth.ts";
import { takeDelta } from "./materialisation-delta.ts";
import { intoStage, outletsOf } from "./outlets.ts";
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
  // The deepest first, so that a materialisation has all its rows before anything can take one of them back.
  for (const materialisation of propagation.behind.toReversed()) {
    for (let hasMore = true; hasMore; ) {
      const idle = [...transaction.writes.touched.keys()].filter((array) => !unmerged.includes(array));
      await mergeOwnRuns(transaction, idle);
      const taken = await takeDelta(transaction, materialisation);
      if (taken.delta) await applyDeltas(transaction, [taken.delta], unmerged);
      hasMore = taken.hasMore;
    }
  }
}

/** One pass of changes through the stages, a round for each level. Every array takes one delta at most. */
class Propagation {
  /** The materialisations that had more changes than one delta takes. */
  readonly behind: StageOf<"materialisation">[] = [];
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
      const replies = await this.carryOut(round, level, depth === levels.length - 1);
      await this.repair(level.aggregations, replies);
      await Promise.all(level.aggregations.map((aggregation) => this.emit(aggregation, round)));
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
      const { delta, hasMore } = await takeDelta(this.transaction, materialisation);
      if (delta) deltas.push(delta);
      if (hasMore) this.behind.push(materialisation);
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
    for (const join of joins) addJoin(round, join, changed);
    const given = deltas.flatMap((delta) => ("held" in delta ? [] : delta));
    checkGrowth(snapshot, given, changed);
    await checkNewPairs(round);
    planRound(round);
    stopwatch.lap("plan");
    return round;
  }

  private async repair(aggregations: readonly Aggregation[], replies: readonly MergeReply[]): Promise<void> {
    const { transaction } = this;
    transaction.profile.viewRowsUpdated += sumOf(replies, (reply) => reply.rowsUpdated);
    for (const aggregation of aggregations) {
      const stale = replies.flatMap((reply) => reply.stale).filter((each) => each.aggregation === aggregation.id);
      if (stale.length > 0) await repairAggregation(transaction, aggregation, stale);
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
  round.addJoin(join, { probing: "delta", unbuilt, into: intoStage(snapshot, stage, feedIndex) }, changed);
  const draft = context.builds.draftOf(stage, feedIndex);
  if (!draft?.isUsable) return;
  const others = { has: (id: number): boolean => !draft.parts.has(id) };
  const into = intoStage(snapshot, stage, feedIndex, true);
  round.addJoin(join, { probing: "delta", unbuilt: others, into, draft: draft.job.id }, changed);
  if (round.joins.at(-1)?.pairs.length === 0) return;
  draft.addingJob = job;
  writes.onCommit(() => (draft.addingJob = undefined));
}

/**
 * Widens the chunk delta's chunk, or makes it, so that the chunk deltas of one round find each other as neighbours. A
 * chunk delta that an earlier round stored is taken off its chunk again, for a join that had to wait for its other
 * array.
 */
function openSlot(chunkDelta: ChunkDelta, round: Round): Slot {
  const { delta, chunk: id, bounds, run } = chunkDelta;
  const { chunks } = delta;
  const old = chunks.find(id);
  const chunk = old
    ? { ...old, bounds: union(old.bounds, bounds), runs: old.runs.filter((each) => each.id !== run.id) }
    : { id, home: chunkDelta.held?.home ?? NO_NODE, bounds, runs: [] };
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
