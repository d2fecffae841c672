import { sumOf } from "../../../shared/base/collections.ts";
import { union } from "../../../shared/data/geometry/box.ts";
import type { EmitRequest } from "../../../shared/wire/protocol/messages.ts";
import { NO_NODE } from "../../catalog/index.ts";
import {
  aggregationPartsOf,
  type ChunkDelta,
  chunkDeltasOf,
  type Delta,
  mergeAggregations,
  planRound,
  Round,
  runRound,
  type Slot,
  slicesOf,
} from "../../execution/index.ts";
import { type Aggregation, anchorOf, type Level, type StageOf, schedule } from "../../sql/index.ts";
import { canLag, mergeOwnRuns, type Transaction } from "../../storage/index.ts";
import { checkGrowth } from "./growth.ts";
import { takeDelta } from "./materialisation-delta.ts";
import { intoStage, outletsOf, outletsOfAggregation } from "./outlets.ts";
import { repairAggregation } from "./repair.ts";

/** Stores some arrays' changes, and brings every stage that depends on them up to date. */
export async function applyDeltas(
  transaction: Transaction,
  deltas: readonly Delta[],
  /** The arrays whose deltas are under way further up. */
  busy: readonly number[] = [],
): Promise<void> {
  // A merge would change the places of the rows that later slices remove.
  const unmerged = [...busy, ...deltas.map(({ chunks }) => chunks.array)];
  for (const slice of slicesOf(deltas, transaction.snapshot)) {
    const propagation = new Propagation(transaction);
    await propagation.run(slice);
    // The deepest first, so that a materialisation has all its rows before anything can take one of them back.
    for (const materialisation of propagation.behind.toReversed()) {
      for (let hasMore = true; hasMore; ) {
        await mergeOwnRuns(
          transaction,
          [...transaction.writes.touched.keys()].filter((array) => !unmerged.includes(array)),
        );
        const taken = await takeDelta(transaction, materialisation);
        if (taken.delta) await applyDeltas(transaction, [taken.delta], unmerged);
        hasMore = taken.hasMore;
      }
    }
  }
}

/** One pass of changes through the stages, a round for each level. Every array takes one delta at most. */
class Propagation {
  /** The materialisations that had more changes than one delta takes. */
  readonly behind: StageOf<"materialisation">[] = [];
  private readonly chunkDeltas = new Map<number, readonly ChunkDelta[]>();

  constructor(private readonly transaction: Transaction) {}

  async run(first: readonly Delta[]): Promise<void> {
    const { transaction } = this;
    const changed = first.map(({ chunks }) => chunks.array);
    const levels = schedule(transaction.snapshot.stages, changed);
    for (const aggregation of levels.flatMap((level) => level.aggregations))
      if (transaction.snapshot.lostChunksOf(aggregation) && !canLag(aggregation, transaction.snapshot.stages))
        transaction.snapshot.checkWhole(aggregation);
    for (const [depth, level] of levels.entries()) {
      const deltas = depth === 0 ? first : await this.takeDeltas(level.materialisations);
      const round = await this.join(deltas, level);
      await this.merge(level.aggregations, round);
      await Promise.all(level.aggregations.map((aggregation) => this.emit(aggregation, round)));
      transaction.profile.stopwatch.lap("merge");
    }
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

  /** Stores the deltas, feeds them to the stages that read their arrays, and runs the level's joins. */
  private async join(deltas: readonly Delta[], { joins }: Level): Promise<Round> {
    const { transaction } = this;
    const { stopwatch } = transaction.profile;
    const fresh = new Map(deltas.map((delta) => [delta.chunks.array, chunkDeltasOf(delta, transaction)]));
    stopwatch.lap("route");
    const round = new Round(transaction);
    const changed: Slot[] = [];
    for (const array of new Set([...fresh.keys(), ...joins.flatMap(({ join }) => join.arrays)])) {
      const chunkDeltas = fresh.get(array) ?? this.chunkDeltas.get(array) ?? [];
      for (const chunkDelta of chunkDeltas) changed.push(openSlot(chunkDelta, round));
      this.chunkDeltas.set(array, chunkDeltas);
    }
    for (const delta of deltas) {
      round.fresh.set(
        delta,
        outletsOf(transaction.snapshot, (source) => source.kind === "array" && source.array === delta.chunks.array),
      );
    }
    for (const { stage, feedIndex, join } of joins) {
      const [unread, lost] = [
        transaction.context.builds.unbuilt(stage, feedIndex),
        transaction.snapshot.lostChunksOf(stage),
      ];
      const unbuilt = lost ? new Set([...lost, ...(unread ?? [])]) : unread;
      round.addJoin(
        join,
        { probing: "delta", unbuilt, into: intoStage(transaction.snapshot, stage, feedIndex) },
        changed,
      );
    }
    checkGrowth(transaction.snapshot, deltas, changed);
    planRound(round);
    stopwatch.lap("plan");
    await Promise.all(deltas.map(({ check }) => check));
    stopwatch.lap("lookup");

    await runRound(round);
    for (const { chunks, chunk, chunkDelta, home } of round.slots.values()) {
      if (chunkDelta || home !== chunk.home)
        transaction.writes.putChunk(chunks, {
          ...chunk,
          home,
          runs: chunkDelta ? [...chunk.runs, chunkDelta.run] : chunk.runs,
        });
    }
    transaction.profile.chunksMoved += movesIn(round);
    stopwatch.lap("transfer");
    return round;
  }

  private async merge(aggregations: readonly Aggregation[], round: Round): Promise<void> {
    const { transaction } = this;
    const merges = aggregations.map(
      (aggregation) =>
        ({
          aggregation,
          how: outletsOfAggregation(transaction.snapshot, aggregation).length > 0 ? "watched" : "plain",
        }) as const,
    );
    const replies = await mergeAggregations(transaction, merges, round);
    transaction.profile.viewRowsUpdated += sumOf(replies, (reply) => reply.rowsUpdated);
    for (const aggregation of aggregations) {
      const stale = replies.flatMap((reply) => reply.stale).filter((each) => each.aggregation === aggregation.id);
      if (stale.length > 0) await repairAggregation(transaction, aggregation, stale);
    }
  }

  /** Has the homes of an aggregation's changed chunks hand the changed rows on. */
  private async emit(aggregation: Aggregation, round: Round): Promise<void> {
    const outlets = outletsOfAggregation(this.transaction.snapshot, aggregation);
    if (outlets.length === 0) return;
    const anchor = anchorOf(aggregation);
    const withDelta = new Set(
      anchor === undefined ? [] : this.chunkDeltas.get(anchor)?.map((chunkDelta) => chunkDelta.chunk),
    );
    const ids =
      anchor === undefined
        ? undefined
        : new Set([...withDelta, ...round.targetsOf(aggregation).map(({ slot }) => slot.chunk.id)]);
    await this.transaction.job.callEach(
      "emit",
      aggregationPartsOf(this.transaction.snapshot, aggregation, ids),
      (parts): EmitRequest => ({
        name: aggregation.owner,
        spec: aggregation.spec,
        naming: this.transaction.snapshot.namingOf({ kind: "aggregation", aggregation }),
        parts: parts.map(({ id, copy, chunk }) => ({ id, copy, chunk, hasDelta: withDelta.has(id) })),
        outlets,
      }),
    );
  }
}

/**
 * Widens the chunk delta's chunk, or makes it, so that the chunk deltas of one round find each other as neighbours.
 * A chunk delta that an earlier round stored is taken off its chunk again, for a join that had to wait for its other array.
 */
function openSlot(chunkDelta: ChunkDelta, round: Round): Slot {
  const { chunks } = chunkDelta.delta;
  const old = chunks.find(chunkDelta.chunk);
  const chunk = old
    ? {
        ...old,
        bounds: union(old.bounds, chunkDelta.bounds),
        runs: old.runs.filter((run) => run.id !== chunkDelta.run.id),
      }
    : { id: chunkDelta.chunk, home: NO_NODE, bounds: chunkDelta.bounds, runs: [] };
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
