import { Aggregation } from "../../shared/aggregates/aggregation.ts";
import { partialBytes } from "../../shared/aggregates/states.ts";
import { entryOf } from "../../shared/collections.ts";
import { mayHoldIn } from "../../shared/expressions/skipping.ts";
import { overlaps } from "../../shared/geometry/box.ts";
import type { AnchoredEnd, JoinWork, Outlet } from "../../shared/protocol/messages.ts";
import { Neighbourhood } from "../../shared/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../shared/shapes/shape.ts";
import { type Chunk, liveRowsOf, NO_NODE, type ViewChunk } from "../catalog/model.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import type { Fold, Join } from "../dataflow/stages.ts";
import type { Cargo, ChunkPair, Rows, Target } from "../planner/model.ts";
import type { Size } from "../planner/window.ts";
import type { Transaction } from "../transaction.ts";
import type { Delta, Piece } from "./delta.ts";
import { type Estimate, estimateJoin } from "./estimate.ts";

/** An array chunk that takes part in a round. */
export interface Slot {
  readonly chunks: ChunkSet;
  /** Its runs and home are as before the round; its bounds already hold the piece. */
  readonly chunk: Chunk;
  readonly piece?: Piece;
  /** Its existing runs, then its piece if it has one. */
  readonly cargo: readonly Cargo[];
  correction?: Size;
  /** Its home after the round. */
  home: number;
}

/** A view chunk that a round affects. */
export interface ViewTarget extends Target {
  readonly slot: Slot;
  readonly before?: ViewChunk;
  /** The size of its states. */
  readonly stateBytes: number;
  /** Those of its rows that probe, and those that are stored. */
  readonly rows: Partial<Record<"probing" | "stored", Rows<ViewTarget>>>;
}

export interface Pair extends ChunkPair {
  readonly probe: Slot;
  readonly stored: Slot;
  readonly side: Side;
  readonly results: readonly { readonly rows: Rows<ViewTarget>; readonly bytes: number }[];
  /** Its size as the bounds alone suggest, before the window corrects that. */
  readonly guessed: Size;
}

/** How a round is to run a join. */
export interface Probing extends Pick<JoinWork, "probing" | "stride"> {
  /** Where its pairs go. Absent if a scan takes them. */
  readonly into?: AnchoredEnd | Outlet;
  /** Chunks of the leading side whose pairs are left out, as a build has yet to reach them. */
  readonly unbuilt?: ReadonlySet<number>;
}

/** One join's share of a round. */
export interface JoinRound extends Probing, Pick<JoinWork, "mirrored"> {
  readonly join: Join;
  pairs: Pair[];
  /** Set if the pairs are for an anchored fold, whose chunks are then the targets. */
  readonly anchored?: { readonly fold: number; readonly lanes: number };
  readonly targets: Map<Slot, ViewTarget>;
}

/**
 * One pass of joining and merging, listed from metadata alone: the triples of a chunk that probes,
 * a chunk that it can match, and the view chunk that the result is for.
 */
export class Round {
  readonly slots = new Map<number, Slot>();
  readonly joins: JoinRound[] = [];
  /** The deltas that this round is the first to store, each with the outlets of its array. */
  readonly fresh = new Map<Delta, readonly Outlet[]>();

  constructor(readonly transaction: Transaction) {}

  targetsOf(fold: Fold): ViewTarget[] {
    return this.joins.flatMap(({ anchored, targets }) => (anchored?.fold === fold.id ? [...targets.values()] : []));
  }

  slotOf(chunks: ChunkSet, chunk: Chunk, piece?: Piece): Slot {
    return entryOf(this.slots, chunk.id, () => {
      const { context, settings } = this.transaction;
      const share = context.window.shareOfTransfer(chunk.id, settings["maintenance.lambda"]);
      const cargo = [this.cargo(chunk.home, share, (node) => context.replicas.missingBytes(chunk, node))];
      if (piece) cargo.push(this.cargo(NO_NODE, 1, () => piece.run.bytes));
      return { chunks, chunk, piece, cargo, home: chunk.home };
    });
  }

  /** Lists the pairs in which the given chunks probe. With `delta`, they probe from each side that their array is on. */
  addJoin(join: Join, how: Probing, probes: readonly Slot[]): void {
    const { spec, arrays, lead } = join;
    const { probing, into, unbuilt } = how;
    const neighbourhood = new Neighbourhood(spec.factors);
    const isEven = arrays[0] === arrays[1] && !unbuilt && spec.inputs.every((input) => input.filter === undefined);
    const mirrored = probing === "delta" && isEven && neighbourhood.symmetric;
    const anchored =
      into && "fold" in into ? { fold: into.fold, lanes: new Aggregation(into.aggregates).width } : undefined;
    const round: JoinRound = { ...how, join, mirrored, anchored, pairs: [], targets: new Map() };
    this.joins.push(round);
    for (const side of probing === "delta" && !mirrored ? [lead, otherSide(lead)] : [lead]) {
      for (const probe of probes) {
        if (probe.chunks.array === arrays[side] && takesPart(round, probe.chunk, side))
          this.addPairs(round, neighbourhood, probe, side);
      }
    }
  }

  private addPairs(round: JoinRound, neighbourhood: Neighbourhood, probe: Slot, side: Side): void {
    const others = this.transaction.chunksOf(round.join.arrays[otherSide(side)]);
    const { piece, chunk } = probe;
    const extent = piece
      ? { rows: piece.run.rows + piece.run.kills, bounds: piece.bounds }
      : { rows: liveRowsOf(chunk) / (round.stride ?? 1), bounds: chunk.bounds };
    const reaches = others.bounds ? neighbourhood.reach(extent.bounds, side, others.bounds) : [];
    for (const [index, reach] of reaches.entries()) {
      others.overlapping(reach, (other) => {
        // Once is enough, though it may lie within reach on both sides of a longitude's seam.
        const isFirst = reaches.findIndex((each) => overlaps(each, other.bounds)) === index;
        if (!isFirst || !takesPart(round, other, otherSide(side))) return;
        if (side !== round.join.lead && other.runs.length === 0) return;
        const stored = this.slotOf(others, other);
        const rows = liveRowsOf(other) + (stored.piece?.run.rows ?? 0);
        const size = { rows, bounds: other.bounds, runs: other.runs.length + 1, schema: others.schema };
        const estimate = estimateJoin(extent, reach, size, neighbourhood.axes, side);
        round.pairs.push(this.pairOf(round, { probe, stored, side }, estimate));
      });
    }
  }

  private pairOf(
    round: JoinRound,
    { probe, stored, side }: Pick<Pair, "probe" | "stored" | "side">,
    estimate: Estimate,
  ): Pair {
    const { anchored, probing } = round;
    const leads = side === round.join.lead;
    const { work, pairs } = this.correctionOf(round, stored);
    const found = estimate.pairs * pairs;
    const results: Pair["results"][number][] = [];
    const resultFor = (slot: Slot, which: "probing" | "stored", count: number, met: number): void => {
      if (!anchored) return;
      const target = this.targetOf(round.targets, anchored, slot);
      const bytes = partialBytes(anchored.lanes);
      const rows = (target.rows[which] ??= { target, most: count * bytes, found: new Map() });
      // As if each pair picked one of the rows that it can meet at random.
      results.push({ rows, bytes: met * -Math.expm1(-found / (met || 1)) * bytes });
    };
    const storedRows = liveRowsOf(stored.chunk);
    if (leads) resultFor(probe, "probing", probe.piece?.run.rows ?? liveRowsOf(probe.chunk), estimate.probes);
    if (!leads || round.mirrored) resultFor(stored, "stored", storedRows, storedRows);
    // Only the view chunk's home knows which of its rows are stale.
    const pinned = probing === "stale";
    const usualNode = pinned ? results[0].rows.target.home : probing === "all" ? probe.home : stored.home;
    const needs = probe === stored ? stored.cargo : [...stored.cargo, probe.cargo[probe.cargo.length - 1]];
    return {
      probe,
      stored,
      side,
      needs,
      usualNode,
      pinned,
      work: estimate.work * work,
      guessed: estimate,
      results,
      node: NO_NODE,
    };
  }

  private correctionOf({ probing }: JoinRound, slot: Slot): Size {
    const { window } = this.transaction.context;
    return probing === "delta"
      ? (slot.correction ??= window.correction(slot.chunks.array, slot.chunk.id))
      : { work: 1, pairs: 1 };
  }

  private targetOf(
    targets: JoinRound["targets"],
    { fold, lanes }: NonNullable<JoinRound["anchored"]>,
    slot: Slot,
  ): ViewTarget {
    return entryOf(targets, slot, () => {
      const before = this.transaction.viewChunksOf(fold).find(slot.chunk.id);
      const home = before?.home ?? NO_NODE;
      const bytes = before ? liveRowsOf(slot.chunk) * 8 * lanes : 0;
      const states = this.cargo(home, slot.cargo[0].share, (node) => (node === home ? 0 : bytes));
      return { slot, before, home, stateBytes: bytes, rows: {}, needs: [states, ...slot.cargo], partials: new Map() };
    });
  }

  private cargo(home: number, share: number, missingOn: (node: number) => number): Cargo {
    const missing: number[] = [];
    for (let node = 0; node < this.transaction.job.nodeCount; node++) missing.push(missingOn(node));
    return { home, share, missing };
  }
}

/** False if no row of the chunk can be on `side` of a pair. */
function takesPart({ join, unbuilt }: JoinRound, { id, bounds }: Chunk, side: Side): boolean {
  const { filter } = join.spec.inputs[side];
  return !(side === join.lead && unbuilt?.has(id)) && (!filter || mayHoldIn(filter, bounds));
}
