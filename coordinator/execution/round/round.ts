/**
 * A *round* is one pass of joining on the nodes. It is listed here without asking a node, placed by `planRound`, and
 * carried out by `runRound`.
 *
 * Each chunk that takes part has a *slot*. Each *pair* has a chunk that probes, a stored chunk that it can match, and
 * the view chunks that take the results. Say a batch adds rows to chunk B of a self-join, near its border with A:
 *
 *     probe        stored    results for the view chunks of
 *     B's delta    B         B
 *     B's delta    A         B and A
 *     (C is out of reach, so it gets no slot)
 */

import { entryOf } from "../../../shared/base/collections.ts";
import { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import { columnAt, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { canFail } from "../../../shared/compute/expressions/registry.ts";
import { expressionsOf } from "../../../shared/compute/plan/aggregation-spec.ts";
import { boundsIn, canMirror } from "../../../shared/compute/plan/bounds.ts";
import { columnsReadBy, type JoinSpec } from "../../../shared/compute/plan/join-spec.ts";
import { readBy } from "../../../shared/compute/plan/steps.ts";
import { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../../shared/compute/shapes/shape.ts";
import type { Box } from "../../../shared/data/geometry/box.ts";
import type { Outlet } from "../../../shared/wire/protocol/messages.ts";
import { type Chunk, liveRowsOf, NO_NODE } from "../../catalog/index.ts";
import { Traffic } from "../../planner/index.ts";
import type { Aggregation, Join } from "../../sql/index.ts";
import type { ChunkSet, Transaction } from "../../storage/index.ts";
import type { ChunkDelta, Delta, HeldDelta } from "./delta.ts";
import { layersOf } from "./estimate.ts";
import { PairLister } from "./list-pairs.ts";
import type { JoinRound, Pair, Probing, Slot, ViewTarget } from "./pairs.ts";

export class Round {
  readonly slots = new Map<number, Slot>();
  readonly joins: JoinRound[] = [];
  /** The deltas that this round is the first to store, each with the outlets of its array. */
  readonly fresh = new Map<Delta | HeldDelta, readonly Outlet[]>();

  /** A round that `isTrial` stores nothing. */
  constructor(
    readonly transaction: Transaction,
    readonly isTrial = false,
  ) {}

  /** Whether it joins changes. Builds, queries and repairs say nothing of the batches to come. */
  get isBatch(): boolean {
    return this.joins.some((join) => join.probing === "delta");
  }

  /** Whether chunks may get new homes in it. A draft's results wait at the old ones, and pinned pairs run there. */
  get mayMove(): boolean {
    const staysPut = ({ draft, outward, pairs }: JoinRound): boolean =>
      draft !== undefined || (outward !== undefined && pairs.some(({ pinnedTo }) => pinnedTo));
    return this.isBatch && !this.isTrial && !this.transaction.writes.keepsHomes && !this.joins.some(staysPut);
  }

  /** The delta whose identities must be new, if it stores one. */
  get uniqueDelta(): Delta | undefined {
    return [...this.fresh.keys()].find((delta): delta is Delta => "unique" in delta);
  }

  get pairs(): Pair[] {
    return this.joins.reduce<Pair[]>((all, { pairs }) => all.concat(pairs), []);
  }

  targetsOf(aggregation: Aggregation): ViewTarget[] {
    return this.joins.flatMap(({ anchored, targets }) =>
      anchored?.aggregation === aggregation.id ? [...targets.values()] : [],
    );
  }

  /** A box around the rows that the chunk had before the round, if it had any. */
  keptBoundsOf({ id, runs, bounds }: Chunk): Box | undefined {
    return runs.length > 0 ? (this.slots.get(id)?.chunkDelta?.storedBounds ?? bounds) : undefined;
  }

  slotOf(chunks: ChunkSet, chunk: Chunk, chunkDelta?: ChunkDelta): Slot {
    return entryOf(this.slots, chunk.id, () => {
      const { context, settings } = this.transaction.snapshot;
      const { replicas } = context;
      const window = context.window.of(chunks.array);
      const { home } = chunk;
      const chargedShare = window.shareOfTransfer(chunk.id, settings["maintenance.lambda"]);
      const { packing } = chunks;
      const traffic = new Traffic((node) => Math.ceil(chargedShare * packing * replicas.missingBytes(chunk, node)));
      const runsCargo = { home, holders: replicas.holdersOf(chunk), traffic };
      const source = chunkDelta?.held?.home ?? NO_NODE;
      const deltaTraffic = new Traffic((node) =>
        node === source ? 0 : Math.ceil(packing * (chunkDelta?.run.bytes ?? 0)),
      );
      const chunkDeltaCargo = { home: source, holders: [], traffic: deltaTraffic };
      const correction = window.correction(chunk.id);
      const layers = layersOf(chunkDelta ? [...chunk.runs, chunkDelta.run] : chunk.runs);
      return {
        chunks,
        chunk,
        rows: liveRowsOf(chunk),
        chunkDelta,
        layers,
        runsCargo,
        chunkDeltaCargo,
        chargedShare,
        packing,
        correction,
        home,
      };
    });
  }

  /**
   * Lists the pairs in which the given chunks probe. With `delta`, they probe from each side that their array is on.
   */
  addJoin(join: Join, how: Probing, probes: readonly Slot[]): void {
    const { spec, arrays, lead } = join;
    const { probing, into, unbuilt } = how;
    const neighbourhood = new Neighbourhood(spec.factors);
    const isEven = arrays[0] === arrays[1] && !unbuilt && spec.inputs.every((input) => input.filter === undefined);
    const mirrored = probing === "delta" && isEven && !how.outward && neighbourhood.symmetric && canMirrorIn(spec);
    const anchored =
      into && "aggregation" in into
        ? { aggregation: into.aggregation, lanes: new Aggregator(into.aggregates).width }
        : undefined;
    const reads = readOfPairs(how);
    const isFallible =
      how.canFail ||
      (into && "naming" in into && into.naming) ||
      [...reads, spec.condition].some((each) => each && canFail(each));
    const naming = isFallible ? this.transaction.snapshot.namingOf({ kind: "pairs", join }) : undefined;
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
      leading: [],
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

/** A box whose ends vary only looks symmetric. */
function canMirrorIn({ factors, sizes = [], condition }: JoinSpec): boolean {
  return boundsIn(condition).every(canMirror) && sizes.every(({ factor }) => factors[factor].shape.name !== "BOX");
}

function readOfPairs({ into, reads = [] }: Probing): readonly Expression[] {
  if (!into) return reads;
  return "steps" in into ? readBy(into.steps, into.end) : expressionsOf({ keys: [], aggregates: into.aggregates });
}
