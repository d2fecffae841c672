import { sumOf } from "../../../shared/base/collections.ts";
import { union } from "../../../shared/data/geometry/box.ts";
import type { EmitRequest } from "../../../shared/wire/protocol/messages.ts";
import { NO_NODE } from "../../catalog/model.ts";
import { type Delta, type Piece, piecesOf } from "../../execution/round/delta.ts";
import type { Slot } from "../../execution/round/pairs.ts";
import { planRound } from "../../execution/round/plan-round.ts";
import { portionsOf } from "../../execution/round/portions.ts";
import { Round } from "../../execution/round/round.ts";
import { mergeFolds, runRound } from "../../execution/round/run-round.ts";
import { foldPartsOf } from "../../execution/scan/parts.ts";
import { type Level, schedule } from "../../sql/dataflow/schedule.ts";
import { anchorOf, type Fold, type StageOf } from "../../sql/stages.ts";
import { mergeOwnRuns } from "../../storage/rewriting/merge.ts";
import { canLag } from "../../storage/transaction/lost-views.ts";
import type { Transaction } from "../../storage/transaction/transaction.ts";
import { checkGrowth } from "./growth.ts";
import { intoStage, outletsOf, outletsOfFold } from "./outlets.ts";
import { repairFold } from "./repair.ts";
import { takeDelta } from "./store-delta.ts";

/** Stores some arrays' changes, and brings every stage that depends on them up to date. */
export async function applyDeltas(
  transaction: Transaction,
  deltas: readonly Delta[],
  /** The arrays whose deltas are under way further up. */
  busy: readonly number[] = [],
): Promise<void> {
  // A merge would change the places of the rows that later portions remove.
  const unmerged = [...busy, ...deltas.map(({ chunks }) => chunks.array)];
  for (const portion of portionsOf(deltas, transaction.snapshot)) {
    const wave = new Wave(transaction);
    await wave.run(portion);
    // The deepest first, so that a store has all its rows before anything can take one of them back.
    for (const store of wave.behind.toReversed()) {
      for (let hasMore = true; hasMore; ) {
        await mergeOwnRuns(
          transaction,
          [...transaction.writes.touched.keys()].filter((array) => !unmerged.includes(array)),
        );
        const taken = await takeDelta(transaction, store);
        if (taken.delta) await applyDeltas(transaction, [taken.delta], unmerged);
        hasMore = taken.hasMore;
      }
    }
  }
}

/** One pass of changes through the stages, a round for each level. Every array takes one delta at most. */
class Wave {
  /** The stores that had more changes than one delta takes. */
  readonly behind: StageOf<"store">[] = [];
  private readonly pieces = new Map<number, readonly Piece[]>();

  constructor(private readonly transaction: Transaction) {}

  async run(first: readonly Delta[]): Promise<void> {
    const { transaction } = this;
    const changed = first.map(({ chunks }) => chunks.array);
    const levels = schedule(transaction.snapshot.stages, changed);
    for (const fold of levels.flatMap((level) => level.folds))
      if (transaction.snapshot.lostChunksOf(fold) && !canLag(fold, transaction.snapshot.stages))
        transaction.snapshot.checkWhole(fold);
    for (const [depth, level] of levels.entries()) {
      const deltas = depth === 0 ? first : await this.takeDeltas(level.stores);
      const round = await this.join(deltas, level);
      await this.merge(level.folds, round);
      await Promise.all(level.folds.map((fold) => this.emit(fold, round)));
      transaction.profile.stopwatch.lap("merge");
    }
  }

  private async takeDeltas(stores: Level["stores"]): Promise<Delta[]> {
    const deltas: Delta[] = [];
    for (const store of stores) {
      const { delta, hasMore } = await takeDelta(this.transaction, store);
      if (delta) deltas.push(delta);
      if (hasMore) this.behind.push(store);
    }
    return deltas;
  }

  /** Stores the deltas, feeds them to the stages that read their arrays, and runs the level's joins. */
  private async join(deltas: readonly Delta[], { joins }: Level): Promise<Round> {
    const { transaction } = this;
    const { stopwatch } = transaction.profile;
    const fresh = new Map(deltas.map((delta) => [delta.chunks.array, piecesOf(delta, transaction)]));
    stopwatch.lap("route");
    const round = new Round(transaction);
    const changed: Slot[] = [];
    for (const array of new Set([...fresh.keys(), ...joins.flatMap(({ join }) => join.arrays)])) {
      const pieces = fresh.get(array) ?? this.pieces.get(array) ?? [];
      for (const piece of pieces) changed.push(openSlot(piece, round));
      this.pieces.set(array, pieces);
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
    for (const { chunks, chunk, piece, home } of round.slots.values()) {
      if (piece || home !== chunk.home)
        transaction.writes.putChunk(chunks, { ...chunk, home, runs: piece ? [...chunk.runs, piece.run] : chunk.runs });
    }
    transaction.profile.chunksMoved += movesIn(round);
    stopwatch.lap("transfer");
    return round;
  }

  private async merge(folds: readonly Fold[], round: Round): Promise<void> {
    const { transaction } = this;
    const merges = folds.map(
      (fold) => ({ fold, how: outletsOfFold(transaction.snapshot, fold).length > 0 ? "watched" : "plain" }) as const,
    );
    const replies = await mergeFolds(transaction, merges, round);
    transaction.profile.viewRowsUpdated += sumOf(replies, (reply) => reply.rowsUpdated);
    for (const fold of folds) {
      const stale = replies.flatMap((reply) => reply.stale).filter((each) => each.fold === fold.id);
      if (stale.length > 0) await repairFold(transaction, fold, stale);
    }
  }

  /** Has the homes of a fold's changed chunks hand the changed rows on. */
  private async emit(fold: Fold, round: Round): Promise<void> {
    const outlets = outletsOfFold(this.transaction.snapshot, fold);
    if (outlets.length === 0) return;
    const anchor = anchorOf(fold);
    const withDelta = new Set(anchor === undefined ? [] : this.pieces.get(anchor)?.map((piece) => piece.chunk));
    const ids =
      anchor === undefined
        ? undefined
        : new Set([...withDelta, ...round.targetsOf(fold).map(({ slot }) => slot.chunk.id)]);
    await this.transaction.job.callEach(
      "emit",
      foldPartsOf(this.transaction.snapshot, fold, ids),
      (parts): EmitRequest => ({
        name: fold.owner,
        spec: fold.spec,
        naming: this.transaction.snapshot.namingOf({ kind: "fold", fold }),
        parts: parts.map(({ id, copy, chunk }) => ({ id, copy, chunk, hasDelta: withDelta.has(id) })),
        outlets,
      }),
    );
  }
}

/**
 * Widens the piece's chunk, or makes it, so that the pieces of one round find each other as neighbours.
 * A piece that an earlier round stored is taken off its chunk again, for a join that had to wait for its other array.
 */
function openSlot(piece: Piece, round: Round): Slot {
  const { chunks } = piece.delta;
  const old = chunks.find(piece.chunk);
  const chunk = old
    ? { ...old, bounds: union(old.bounds, piece.bounds), runs: old.runs.filter((run) => run.id !== piece.run.id) }
    : { id: piece.chunk, home: NO_NODE, bounds: piece.bounds, runs: [] };
  round.transaction.writes.putChunk(chunks, chunk);
  return round.slotOf(chunks, chunk, piece);
}

function movesIn({ slots, joins }: Round): number {
  const moved = (before: number | undefined, after: number): number =>
    Number((before ?? NO_NODE) !== NO_NODE && before !== after);
  return (
    sumOf(slots.values(), ({ chunk, home }) => moved(chunk.home, home)) +
    sumOf(joins, ({ targets }) => sumOf(targets.values(), ({ before, home }) => moved(before?.home, home)))
  );
}
