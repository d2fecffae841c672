import { entryOf } from "../../shared/base/collections.ts";
import { Aggregation } from "../../shared/compute/aggregates/aggregation.ts";
import { columnAt, type Expression } from "../../shared/compute/expressions/expression.ts";
import { canFail } from "../../shared/compute/expressions/registry.ts";
import { expressionsOf } from "../../shared/compute/plan/fold-spec.ts";
import { columnsReadBy } from "../../shared/compute/plan/join-spec.ts";
import { readBy } from "../../shared/compute/plan/steps.ts";
import { Neighbourhood } from "../../shared/compute/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../shared/compute/shapes/shape.ts";
import type { Box } from "../../shared/data/geometry/box.ts";
import type { AnchoredEnd, JoinTask, JoinWork, Outlet } from "../../shared/wire/protocol/messages.ts";
import { type Chunk, liveRowsOf, NO_NODE, type ViewChunk } from "../catalog/model.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import type { Fold, Join } from "../dataflow/stages.ts";
import type { Cargo, ChunkPair, Rows, Target } from "../planner/model.ts";
import { Traffic } from "../planner/traffic.ts";
import type { Size } from "../planner/window.ts";
import type { Transaction } from "../transaction.ts";
import type { Delta, Piece } from "./delta.ts";
import { type Estimate, type Layers, layersOf } from "./estimate.ts";
import { PairLister } from "./list-pairs.ts";

/** An array chunk that takes part in a round. */
export interface Slot {
  readonly chunks: ChunkSet;
  /** Its runs and home are as before the round; its bounds already hold the piece. */
  readonly chunk: Chunk;
  /** Its live rows before the round. */
  readonly rows: number;
  readonly piece?: Piece;
  /** With the piece. */
  readonly layers: Layers;
  /** Its existing runs and its piece, as things to be sent. */
  readonly runsCargo: Cargo;
  readonly pieceCargo: Cargo;
  /** The share of a lasting transfer that this batch is charged. The rest is credited to the window's batches. */
  readonly chargedShare: number;
  /** By how much the window says that guesses of its joins are short. */
  readonly correction?: Size;
  /** Its home after the round. */
  home: number;
}

/** A view chunk that a round affects. */
export interface ViewTarget extends Target {
  readonly slot: Slot;
  readonly before?: ViewChunk;
  /** The size of its states. */
  readonly stateBytes: number;
  /** Those of its rows that probe, then those that are stored. */
  readonly rows: Rows<ViewTarget>[];
}

/** The rows of a piece that come within reach of a stored chunk: how many, and the boxes that they lie in. */
export interface Border {
  readonly rows: number;
  readonly boxes: readonly Box[];
}

export interface Pair extends ChunkPair, Pick<JoinTask, "side" | "part"> {
  readonly probe: Slot;
  readonly stored: Slot;
  /** Absent if the probe has no piece, or is the stored chunk itself. */
  readonly border?: Border;
  /** These hold all the stored rows that the probe can match. */
  readonly reaches: readonly Box[];
  readonly results: readonly { readonly rows: Rows<ViewTarget>; readonly bytes: number }[];
  /** Its size as the bounds alone suggest, before the window corrects that. */
  readonly guessed: Estimate;
}

/** How a round is to run a join. */
export interface Probing extends Pick<JoinWork, "probing" | "stride"> {
  /** Where its pairs go. Absent if a scan takes them, which then says what it `reads` of them. */
  readonly into?: AnchoredEnd | Outlet;
  readonly reads?: readonly Expression[];
  /** Whether what a scan makes of the pairs can fail. */
  readonly canFail?: boolean;
  /** Chunks of the leading side whose pairs are left out, as a build has yet to reach them. */
  readonly unbuilt?: ReadonlySet<number>;
}

/** One join's share of a round. */
export interface JoinRound extends Probing, Pick<JoinWork, "mirrored" | "naming"> {
  readonly join: Join;
  readonly neighbourhood: Neighbourhood;
  /** For each side, the columns that must come with its rows. */
  readonly columns: readonly (readonly number[])[];
  pairs: Pair[];
  /** Set if the pairs are for an anchored fold, whose chunks are then the targets. */
  readonly anchored?: { readonly fold: number; readonly lanes: number };
  readonly targets: Map<Slot, ViewTarget>;
}

/**
 * One pass of joining and merging, listed without asking a node: the triples of a chunk that probes,
 * a chunk that it can match, and the view chunk that the result is for.
 */
export class Round {
  readonly slots = new Map<number, Slot>();
  readonly joins: JoinRound[] = [];
  /** The deltas that this round is the first to store, each with the outlets of its array. */
  readonly fresh = new Map<Delta, readonly Outlet[]>();

  constructor(readonly transaction: Transaction) {}

  /** Whether it joins changes. Builds, queries and repairs say nothing of the batches to come. */
  get isBatch(): boolean {
    return this.joins.some((join) => join.probing === "delta");
  }

  get pairs(): Pair[] {
    return this.joins.reduce<Pair[]>((all, { pairs }) => all.concat(pairs), []);
  }

  targetsOf(fold: Fold): ViewTarget[] {
    return this.joins.flatMap(({ anchored, targets }) => (anchored?.fold === fold.id ? [...targets.values()] : []));
  }

  slotOf(chunks: ChunkSet, chunk: Chunk, piece?: Piece): Slot {
    return entryOf(this.slots, chunk.id, () => {
      const { context, settings } = this.transaction;
      const { replicas } = context;
      const window = context.window.of(chunks.array);
      const { home } = chunk;
      const chargedShare = window.shareOfTransfer(chunk.id, settings["maintenance.lambda"]);
      const traffic = new Traffic((node) => Math.ceil(chargedShare * replicas.missingBytes(chunk, node)));
      const runsCargo = { home, holders: replicas.holdersOf(chunk), traffic };
      const pieceCargo = { home: NO_NODE, holders: [], traffic: new Traffic(() => piece?.run.bytes ?? 0) };
      const correction = window.correction(chunk.id);
      const layers = layersOf(piece ? [...chunk.runs, piece.run] : chunk.runs);
      return {
        chunks,
        chunk,
        rows: liveRowsOf(chunk),
        piece,
        layers,
        runsCargo,
        pieceCargo,
        chargedShare,
        correction,
        home,
      };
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
    const reads = readOfPairs(how);
    const isFallible =
      how.canFail ||
      (into && "naming" in into && into.naming) ||
      [...reads, spec.condition].some((each) => each && canFail(each));
    const naming = isFallible ? this.transaction.namingOf({ kind: "pairs", join }) : undefined;
    const named = naming?.lists.flat().map(({ index, type }) => columnAt(index, type)) ?? [];
    const columns = columnsReadBy(spec, [...reads, ...named]);
    const round: JoinRound = {
      ...how,
      join,
      neighbourhood,
      columns,
      naming,
      mirrored,
      anchored,
      pairs: [],
      targets: new Map(),
    };
    this.joins.push(round);
    const sides: Side[] = probing === "delta" && !mirrored ? [lead, otherSide(lead)] : [lead];
    for (const side of sides) {
      const lister = new PairLister(this, round, side);
      for (const probe of probes) if (probe.chunks.array === arrays[side]) lister.list(probe);
    }
  }
}

function readOfPairs({ into, reads = [] }: Probing): readonly Expression[] {
  if (!into) return reads;
  return "steps" in into ? readBy(into.steps, into.end) : expressionsOf({ keys: [], aggregates: into.aggregates });
}
