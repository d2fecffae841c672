import { Aggregation } from "../../shared/aggregates/aggregation.ts";
import { entryOf } from "../../shared/collections.ts";
import { overlaps } from "../../shared/geometry/box.ts";
import { leadingSide } from "../../shared/plan/view-spec.ts";
import type { CopyRef, ViewWork } from "../../shared/protocol/messages.ts";
import { Neighbourhood } from "../../shared/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../shared/shapes/shape.ts";
import { type Chunk, liveRowsOf, NO_NODE, type ViewChunk } from "../catalog/model.ts";
import type { Settings } from "../catalog/settings.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import type { Job } from "../cluster/job.ts";
import type { Context } from "../context.ts";
import type { Cargo, ChunkPair, Target } from "../planner/model.ts";
import type { LiveView } from "../views/live-view.ts";
import type { Piece } from "./delta.ts";
import { type Estimate, estimateJoin } from "./estimate.ts";

/** What a round needs of the transaction or query that it serves. */
export interface Session {
  readonly context: Context;
  readonly job: Job;
  readonly settings: Settings;
}

/** An array chunk that takes part in a round. */
export interface Slot {
  readonly chunks: ChunkSet;
  /** Its runs and home are as before the round; its bounds already hold the piece. */
  readonly chunk: Chunk;
  readonly piece?: Piece;
  /** Its existing runs, then its piece if it has one. */
  readonly cargo: readonly Cargo[];
  /** Its home after the round. */
  home: number;
}

/** A view chunk that a round affects. */
export interface ViewTarget extends Target {
  readonly slot: Slot;
  readonly before?: ViewChunk;
}

export interface Pair extends ChunkPair {
  readonly probe: Slot;
  readonly stored: Slot;
  readonly side: Side;
  readonly results: readonly { readonly target: ViewTarget; readonly bytes: number }[];
}

/** One view's share of a round. */
export interface ViewRound extends Pick<ViewWork, "probing" | "mirrored"> {
  readonly view: LiveView;
  readonly pairs: Pair[];
  readonly targets: Map<Slot, ViewTarget>;
  readonly buckets: readonly (CopyRef | null)[];
}

/**
 * One pass of joining and merging, listed from metadata alone: the triples of a chunk that probes,
 * a chunk that it can match, and the view chunk that the result is for.
 */
export class Round {
  readonly slots = new Map<number, Slot>();
  readonly views: ViewRound[] = [];

  constructor(readonly session: Session) {}

  slotOf(chunks: ChunkSet, chunk: Chunk, piece?: Piece): Slot {
    return entryOf(this.slots, chunk.id, () => {
      const { context, settings } = this.session;
      const share = context.window.shareOfTransfer(chunk.id, settings["maintenance.lambda"]);
      const cargo = [this.cargo(chunk.home, share, (node) => context.replicas.missingBytes(chunk, node))];
      if (piece) cargo.push(this.cargo(NO_NODE, 1, () => piece.run.bytes));
      return { chunks, chunk, piece, cargo, home: chunk.home };
    });
  }

  /** Lists the pairs in which the given chunks probe for `view`. With `delta`, they probe from each side that their array is on. */
  addView(view: LiveView, probing: ViewWork["probing"], probes: readonly Slot[], buckets: ViewRound["buckets"]): void {
    const { spec, inputs } = view;
    const neighbourhood = new Neighbourhood(spec.join.factors);
    const unfiltered = spec.join.inputs.every((input) => input.filter === undefined);
    const mirrored = probing === "delta" && inputs[0] === inputs[1] && neighbourhood.symmetric && unfiltered;
    const lead = leadingSide(spec);
    const stateBytes = 8 * new Aggregation(spec.aggregates).width;
    const round: ViewRound = { view, probing, mirrored, pairs: [], targets: new Map(), buckets };
    this.views.push(round);

    for (const side of probing === "delta" && !mirrored ? [lead, otherSide(lead)] : [lead]) {
      const others = inputs[otherSide(side)];
      const space = others.bounds;
      for (const probe of probes) {
        if (probe.chunks !== inputs[side] || !space) continue;
        const { piece, chunk } = probe;
        const extent = piece
          ? { rows: piece.run.rows + piece.run.kills, bounds: piece.bounds }
          : { rows: liveRowsOf(chunk), bounds: chunk.bounds };
        const reaches = neighbourhood.reach(extent.bounds, side, space);
        for (const [index, reach] of reaches.entries()) {
          others.overlapping(reach, (other) => {
            // Once is enough, though it may lie within reach on both sides of a longitude's seam.
            if (
              !overlaps(reach, other.bounds) ||
              reaches.slice(0, index).some((earlier) => overlaps(earlier, other.bounds))
            )
              return;
            if (side !== lead && other.runs.length === 0) return;
            const stored = this.slotOf(others, other);
            const rows = liveRowsOf(other) + (stored.piece?.run.rows ?? 0);
            const size = { rows, bounds: other.bounds, runs: other.runs.length + 1, schema: others.schema };
            const estimate = estimateJoin(extent, reach, size, neighbourhood.axes, side);
            round.pairs.push(this.pairOf(round, { probe, stored, side }, estimate, stateBytes));
          });
        }
      }
    }
  }

  private pairOf(
    round: ViewRound,
    { probe, stored, side }: Pick<Pair, "probe" | "stored" | "side">,
    estimate: Estimate,
    stateBytes: number,
  ): Pair {
    const { spec } = round.view;
    const leads = side === leadingSide(spec);
    const results: Pair["results"][number][] = [];
    const resultFor = (slot: Slot, rows: number): void => {
      if (spec.anchor) results.push({ target: this.targetOf(round, slot, stateBytes), bytes: rows * (stateBytes + 4) });
    };
    if (leads) resultFor(probe, Math.min(estimate.probes, estimate.pairs));
    if (!leads || round.mirrored) resultFor(stored, Math.min(liveRowsOf(stored.chunk), estimate.pairs));
    // Only the view chunk's home knows which of its rows are stale.
    const pinned = round.probing === "stale";
    const usualNode = pinned ? results[0].target.home : round.probing === "all" ? probe.home : stored.home;
    const needs = probe === stored ? stored.cargo : [...stored.cargo, probe.cargo[probe.cargo.length - 1]];
    return { probe, stored, side, needs, usualNode, pinned, work: estimate.work, results, node: NO_NODE };
  }

  private targetOf({ view, targets }: ViewRound, slot: Slot, stateBytes: number): ViewTarget {
    return entryOf(targets, slot, () => {
      const before = view.chunks.find(slot.chunk.id);
      const home = before?.home ?? NO_NODE;
      const bytes = before ? liveRowsOf(slot.chunk) * stateBytes : 0;
      const states = this.cargo(home, slot.cargo[0].share, (node) => (node === home ? 0 : bytes));
      return { slot, before, home, needs: [states, ...slot.cargo], partials: [] };
    });
  }

  private cargo(home: number, share: number, missingOn: (node: number) => number): Cargo {
    const missing: number[] = [];
    for (let node = 0; node < this.session.job.nodeCount; node++) missing.push(missingOn(node));
    return { home, share, missing };
  }
}
