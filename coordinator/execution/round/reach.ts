/** How far the rows of a probing chunk reach. With sizes by row or `NEAREST`, that depends on the chunk that they search. */
import { entryOf } from "../../../shared/base/collections.ts";
import { unionOf } from "../../../shared/compute/expressions/spans.ts";
import { Sizing, type Spans } from "../../../shared/compute/plan/sizing.ts";
import { type Factor, Neighbourhood, withRadius } from "../../../shared/compute/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../../shared/compute/shapes/shape.ts";
import type { Outward } from "../../../shared/wire/protocol/messages.ts";
import type { Chunk } from "../../catalog/index.ts";
import type { ChunkSet, Snapshot } from "../../storage/index.ts";
import { spansOver } from "./gauges.ts";
import type { JoinRound, Slot } from "./pairs.ts";

/** Holds the partners of a chunk's probing rows in one stored chunk, or else in all. Undefined if they have none. */
export type Reach = (probe: Chunk, stored?: Chunk) => Neighbourhood | undefined;

/** For the chunks that probe from `side`. */
export function reachOf(join: JoinRound, side: Side, snapshot: Snapshot, slots: ReadonlyMap<number, Slot>): Reach {
  const others = snapshot.chunksOf(join.join.arrays[otherSide(side)]);
  if (join.outward) return outwardReach(join, join.outward, side, others, snapshot);
  return join.join.spec.sizes ? sizedReach(join, side, others, slots) : () => join.neighbourhood;
}

/** Left rows look as far as the round says, and right rows as far as the left chunk's rows do. */
function outwardReach(
  round: JoinRound,
  { factor, radius }: Outward,
  side: Side,
  others: ChunkSet,
  snapshot: Snapshot,
): Reach {
  const { factors } = round.join.spec;
  const byRadius = new Map<number, Neighbourhood>();
  const within = (given: number): Neighbourhood => {
    const own = Math.min(given, factors[factor].shape.values[0][0]);
    return entryOf(byRadius, own, () => new Neighbourhood(withRadius(factors, factor, own)));
  };
  if (side === 0 || !round.anchored) return () => within(radius);
  const viewChunks = snapshot.viewChunksOf(round.anchored.aggregation);
  const reachIn = ({ id, runs }: Chunk): number => (runs.length > 0 ? (viewChunks.find(id)?.reach ?? Infinity) : 0);
  let farthest: number | undefined;
  return (_, stored) =>
    within(
      stored
        ? reachIn(stored)
        : (farthest ??= [...others.all()].reduce((most, chunk) => Math.max(most, reachIn(chunk)), 0)),
    );
}

function sizedReach(
  { join, mirrored }: JoinRound,
  side: Side,
  others: ChunkSet,
  slots: ReadonlyMap<number, Slot>,
): Reach {
  const sizing = new Sizing(join.spec, mirrored);
  const gauges = sizing.gauges.map(spansOver);
  const spansOn = (own: Side): ((chunk: Chunk) => Spans) => {
    const known = new Map<number, Spans>();
    return ({ id, runs }) =>
      entryOf(known, id, () => {
        const all = runs.concat(slots.get(id)?.chunkDelta?.run ?? []);
        return ([0, 1] as const).map((each) => (sizing.sidesFor(own).includes(each) ? gauges[each](all) : []));
      });
  };
  const [probing, searched] = [side, otherSide(side)].map(spansOn);
  const unite = (a: Spans, b: Spans): Spans => a.map((own, each) => own.map((span, i) => unionOf([span, b[each][i]])));
  const unitedOver = (all: readonly Spans[]): Spans | undefined => (all.length > 0 ? all.reduce(unite) : undefined);
  let inAll: Spans | undefined;
  const neighbourhoods = new Map<readonly Factor[], Neighbourhood>();
  return (probe, stored) => {
    const spans = stored ? searched(stored) : (inAll ??= unitedOver([...others.all()].map(searched)));
    if (!spans) return undefined;
    const factors = sizing.factorsFor(side, probing(probe), spans);
    return factors && entryOf(neighbourhoods, factors, () => new Neighbourhood(factors));
  };
}
