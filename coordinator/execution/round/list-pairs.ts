import { entryOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { partialBytes } from "../../../shared/compute/aggregates/states.ts";
import { mayHoldIn } from "../../../shared/compute/expressions/skipping.ts";
import type { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../../shared/compute/shapes/shape.ts";
import { type Box, overlaps, shareInside } from "../../../shared/data/geometry/box.ts";
import { type Chunk, NO_NODE, type Size } from "../../catalog/index.ts";
import { Traffic, WHOLE } from "../../planner/index.ts";
import type { ChunkSet, Transaction } from "../../storage/index.ts";
import type { ChunkDelta } from "./delta.ts";
import { type Estimate, Estimator } from "./estimate.ts";
import type { Border, JoinRound, Pair, Slot, ViewTarget } from "./pairs.ts";
import { type Reach, reachOf } from "./reach.ts";

/** What it takes to name a run in a message, besides its rows or their results. */
const RUN_BYTES = 50;
/**
 * Moving a view chunk, however small, takes as long as sending so many bytes. It keeps small ones from following
 * chance.
 */
const MOVE_BYTES = 2000;
/** The places in `ViewTarget.rows`. */
const [PROBING_ROWS, STORED_ROWS] = [0, 1];

type Result = Pair["results"][number];

/** What it needs of a `Round`. */
interface Slots {
  readonly transaction: Transaction;
  readonly slots: ReadonlyMap<number, Slot>;
  slotOf(chunks: ChunkSet, chunk: Chunk): Slot;
  keptBoundsOf(chunk: Chunk): Box | undefined;
}

/**
 * Adds to a join the pairs in which chunks on one side look for partners, each with what the planner must know of it.
 */
export class PairLister {
  private readonly own: ChunkSet;
  private readonly others: ChunkSet;
  private readonly estimator: Estimator;
  /** A box around all the chunks of the other side. */
  private readonly space?: Box;
  private readonly reach: Reach;
  /** By stored chunk: the boxes that hold all the rows that can match one of its own. */
  private readonly surroundings = new Map<Neighbourhood, Map<number, readonly Box[]>>();

  constructor(
    private readonly round: Slots,
    private readonly join: JoinRound,
    private readonly side: Side,
  ) {
    const { snapshot } = round.transaction;
    [this.own, this.others] = [side, otherSide(side)].map((each) => snapshot.chunksOf(join.join.arrays[each]));
    this.space = this.others.bounds;
    this.estimator = new Estimator(join, side, this.others);
    this.reach = reachOf(join, side, snapshot, round.slots);
  }

  list(probe: Slot): void {
    const { join, side, space } = this;
    const { chunkDelta, chunk } = probe;
    if (!this.takesPart(chunk, side)) return;
    if (side === join.join.lead) join.leading.push(probe);
    // Its view chunk must learn which of its rows have found too little, even if that is all of them.
    if (side === join.join.lead && join.outward) this.targetOf(probe);
    const widest = space && this.reach(chunk);
    if (!widest) return;
    const { bounds } = chunkDelta ?? chunk;
    const reaches = widest.reach(bounds, side, space);
    for (let index = 0; index < reaches.length; index++) {
      this.others.overlapping(reaches[index], (other) => {
        // A chunk may lie within reach on both sides of a longitude's seam, but must be paired only once.
        const isFirst = index === 0 || reaches.findIndex((each) => overlaps(each, other.bounds)) === index;
        const own = isFirst && this.takesPart(other, otherSide(side)) && this.reach(chunk, other);
        if (own) this.pair(probe, other, own, own === widest ? reaches : own.reach(bounds, side, space));
      });
    }
  }

  /** Lists the pair of two chunks, unless they turn out to be too far apart. */
  private pair(probe: Slot, other: Chunk, neighbourhood: Neighbourhood, reaches: readonly Box[]): void {
    const { join, round } = this;
    const { chunkDelta, chunk } = probe;
    // Changes on the side that does not lead meet only the rows that were there before.
    const bounds = this.side === join.join.lead ? other.bounds : round.keptBoundsOf(other);
    const reach = bounds && reaches.find((each) => overlaps(each, bounds));
    if (!bounds || !reach) return;
    const isSearchable = chunkDelta && !chunkDelta.held && other.id !== chunk.id;
    const border = isSearchable ? this.borderOf(chunkDelta, other.id, bounds, neighbourhood) : undefined;
    if (border?.rows !== 0)
      join.pairs.push(this.pairOf(probe, round.slotOf(this.others, other), bounds, border, reaches, reach));
  }

  /** False if no row of the chunk can be on `side` of a pair. */
  private takesPart({ id, bounds }: Chunk, side: Side): boolean {
    const { join, unbuilt, anchored } = this.join;
    const { filter } = join.spec.inputs[side];
    if (side !== join.lead || !unbuilt?.has(id)) return !filter || mayHoldIn(filter, bounds);
    // An unbuilt chunk has no states to change, but its rows in the view may change all the same.
    if (anchored) this.round.transaction.writes.viewChunksOf(anchored.aggregation).touched.add(id);
    return false;
  }

  private borderOf({ inserted, removed }: ChunkDelta, stored: number, bounds: Box, shapes: Neighbourhood): Border {
    const known = entryOf(this.surroundings, shapes, () => new Map());
    const boxes = entryOf(known, stored, () =>
      shapes.reach(bounds, otherSide(this.side), must(this.own.bounds, "an array's bounds")),
    );
    return { rows: (inserted?.countInside(boxes) ?? 0) + (removed?.countInside(boxes) ?? 0), boxes };
  }

  /** `bounds` hold the stored rows that are searched. */
  private pairOf(
    probe: Slot,
    stored: Slot,
    bounds: Box,
    border: Border | undefined,
    reaches: readonly Box[],
    reach: Box,
  ): Pair {
    const { join, side } = this;
    const { chunkDelta, chunk } = probe;
    const { runs } = stored.chunk;
    const own = (chunkDelta ?? chunk).bounds;
    const guessed = this.estimator.estimate(this.probingRowsOf(probe), border?.rows, own, reach, bounds, stored.layers);
    const { work, pairs: found } = this.corrected(guessed, stored);
    // Where joins find more pairs than was guessed, rows are denser near the batches than in the rest of the chunk.
    const inReach = Math.min(1, shareInside(bounds, reach) * Math.max(1, found / (guessed.pairs || 1)));

    const results: Result[] = [];
    const leads = side === join.join.lead;
    if (join.anchored && leads) results.push(this.resultOf(probe, PROBING_ROWS, guessed.probes, found, 1));
    if (join.anchored && (!leads || join.mirrored) && runs.length > 0)
      results.push(this.resultOf(stored, STORED_ROWS, stored.rows * inReach, found, runs.length));

    // Only the home of a view chunk knows how far its rows look for their nearest.
    const pinnedTo = join.outward && !leads ? this.targetOf(stored) : undefined;
    const storedBytes = pinnedTo ? WHOLE : this.excerptBytes(stored, otherSide(side), stored.rows * inReach);
    const needs = [{ cargo: stored.runsCargo, bytes: storedBytes }];
    if (stored.chunkDelta) needs.push({ cargo: stored.chunkDeltaCargo, bytes: WHOLE });
    if (!chunkDelta) needs.push({ cargo: probe.runsCargo, bytes: WHOLE });
    if (chunkDelta?.held && probe !== stored) needs.push({ cargo: probe.chunkDeltaCargo, bytes: WHOLE });
    if (border) needs.push({ cargo: probe.chunkDeltaCargo, bytes: this.excerptBytes(probe, side, border.rows) });
    return {
      probe,
      stored,
      side,
      part: undefined,
      pinnedTo,
      border,
      reaches,
      needs,
      work,
      guessed,
      results,
      node: NO_NODE,
    };
  }

  private probingRowsOf(slot: Slot): number {
    const { probing, stride = 1 } = this.join;
    if (slot.chunkDelta) return slot.chunkDelta.run.rows + slot.chunkDelta.run.tombstones;
    if (probing !== "stale") return slot.rows / stride;
    return this.round.transaction.profile.ledger.staleGroups.get(this.targetOf(slot).before?.copy ?? 0) ?? 0;
  }

  /** A guess at the size of an excerpt of `rows` rows. A string is taken to be as long as a number. */
  private excerptBytes({ packing }: Slot, side: Side, rows: number): number {
    return Math.round(rows * (packing * 8 * this.join.columns[side].length + 4)) + RUN_BYTES;
  }

  /**
   * The results of `found` pairs for one kind of a view chunk's rows, of which `met`, in so many `runs`, are within
   * reach.
   */
  private resultOf(slot: Slot, kind: number, met: number, found: number, runs: number): Result {
    // As if each pair picked one of the rows that it can meet at random.
    const touched = met * -Math.expm1(-found / (met || 1));
    const bytes = touched * partialBytes(this.join.anchored?.lanes ?? 0) + Math.min(touched, runs) * RUN_BYTES;
    return { rows: this.targetOf(slot).rows[kind], bytes: 1 + Math.round(bytes) };
  }

  /**
   * Corrects a guess by the best evidence there is: recent batches' joins with the stored chunk, else the chunk's
   * measured density, else recent batches' joins with its whole array.
   */
  private corrected({ work, pairs, probes }: Estimate, { chunks, chunk, correction }: Slot): Size {
    if (this.join.probing !== "delta") return { work, pairs };
    const each = correction ? undefined : chunks.density.ofOneProbe(chunk.id);
    if (each) return { work: probes * each.work, pairs: probes * each.pairs };
    const factors = correction ?? this.round.transaction.context.window.of(chunks.array).overallCorrection;
    return { work: work * factors.work, pairs: pairs * factors.pairs };
  }

  private targetOf(slot: Slot): ViewTarget {
    return entryOf(this.join.targets, slot, () => {
      const { aggregation, lanes } = must(this.join.anchored, "a view chunk's aggregation");
      const before = this.round.transaction.snapshot.viewChunksOf(aggregation).find(slot.chunk.id);
      const home = before?.home ?? NO_NODE;
      const stateBytes = before ? slot.rows * 8 * lanes : 0;
      const traffic = new Traffic(() => Math.ceil(slot.chargedShare * stateBytes) + (before ? MOVE_BYTES : 0));
      const states = { home, holders: [], traffic };
      const needs = [states, slot.runsCargo, slot.chunkDeltaCargo].map((cargo) => ({ cargo, bytes: WHOLE }));
      const target: ViewTarget = { slot, before, home, isSettled: false, stateBytes, rows: [], needs };
      const { into } = this.join;
      for (const [kind, rows] of [slot.chunkDelta?.run.rows ?? slot.rows, slot.rows].entries()) {
        const bytes = rows * partialBytes(lanes) + RUN_BYTES * (slot.chunk.runs.length + 1);
        const isInPlace = kind === STORED_ROWS && into && "inPlace" in into && into.inPlace;
        target.rows.push({ target, isInPlace, traffic: new Traffic(() => bytes) });
      }
      return target;
    });
  }
}
