/**
 * How far the rounds of `NEAREST` look, where its shape holds far more rows than it keeps.
 *
 * The first round looks as far as should hold a few hundred rows. That only says which chunks meet, as the nodes stop
 * early. The rows that are then *short* of matches go again, four times as far, until the shape ends or all is in reach.
 */
import { medianOf, sumOf } from "../../../shared/base/collections.ts";
import { canFail } from "../../../shared/compute/expressions/registry.ts";
import { type Box, union } from "../../../shared/data/geometry/box.ts";
import type { Outward } from "../../../shared/wire/protocol/messages.ts";
import { liveRowsOf } from "../../catalog/index.ts";
import type { Slot } from "../../execution/index.ts";
import type { StageOf } from "../../sql/index.ts";
import type { Snapshot } from "../../storage/index.ts";

/** For each match that is kept: with up to so many in the shape, listing them all is faster. */
const FEW_MATCHES = 32;
/** For each match that is kept, the first round looks at so many rows, but at no more than this share of a chunk. */
const [FIRST_MATCHES, FIRST_SHARE] = [256, 1 / 4];
const GROWTH = 4;
const SAMPLED_CHUNKS = 16;

type Anchored = StageOf<"anchored">;

/** For the first round, in which the `changed` chunks gain rows. Undefined if all the pairs are to be listed. */
export function firstOutward(
  snapshot: Snapshot,
  aggregation: Anchored,
  changed: readonly Slot[] = [],
): Outward | undefined {
  const { measure, nearest, join } = aggregation.spec;
  if (!measure || !nearest) return undefined;
  const { count = 1 } = nearest;
  const most = fullRadiusOf(aggregation, measure);
  // Whether a pair fails must not depend on the way of the search.
  if (most < Infinity && join.condition && canFail(join.condition)) return undefined;
  const arriving = new Map(changed.map(({ chunk, chunkDelta }) => [chunk.id, chunkDelta?.run.rows ?? 0]));
  const chunks = [...snapshot.chunksOf(aggregation.arrays[1]).all()];
  const sample = chunks
    .filter((_, i) => i % Math.ceil(chunks.length / SAMPLED_CHUNKS) === 0)
    .map((chunk) => {
      const rows = Math.max(1, liveRowsOf(chunk) + (arriving.get(chunk.id) ?? 0));
      return { rows, widths: widthsOf(chunk.bounds, join.factors[measure.factor].dimensions[1]) };
    });
  const holding = (wanted: (rows: number) => number): number =>
    medianOf(sample, ({ rows, widths }) => radiusFor(wanted(rows) / rows, widths)) || Infinity;
  if (most < Infinity && most <= holding(() => FEW_MATCHES * count)) return undefined;
  const radius = holding((rows) => Math.max(count, Math.min(FIRST_MATCHES * count, FIRST_SHARE * rows)));
  return lookingAsFar(snapshot, aggregation, { ...measure, count, radius: chunks.length > 1 ? radius : most });
}

/** For the round after `outward`. Undefined if that has looked as far as there is. */
export function nextOutward(snapshot: Snapshot, aggregation: Anchored, outward: Outward): Outward | undefined {
  if (outward.radius >= fullRadiusOf(aggregation, outward)) return undefined;
  return lookingAsFar(snapshot, aggregation, { ...outward, radius: GROWTH * outward.radius });
}

/** `outward`, with the shape's own radius if its own would come near to holding all rows. */
function lookingAsFar(snapshot: Snapshot, aggregation: Anchored, outward: Outward): Outward {
  const { dimensions, shape } = aggregation.spec.join.factors[outward.factor];
  const boxes = aggregation.arrays.flatMap((array, side): Box | [] => {
    const { bounds } = snapshot.chunksOf(array);
    return bounds
      ? { low: dimensions[side].map((i) => bounds.low[i]), high: dimensions[side].map((i) => bounds.high[i]) }
      : [];
  });
  const { low = [], high = [] } = boxes.length === 2 ? boxes.reduce(union) : {};
  const across = Math.min(
    sumOf(low.keys(), (i) => high[i] - low[i]),
    shape.name === "SPHERE" ? 180 : Infinity,
  );
  const most = fullRadiusOf(aggregation, outward);
  return { ...outward, radius: 2 * outward.radius < across ? Math.min(outward.radius, most) : most };
}

function fullRadiusOf({ spec }: Anchored, { factor }: { readonly factor: number }): number {
  return spec.join.factors[factor].shape.values[0][0];
}

/** The widest first. */
function widthsOf({ low, high }: Box, dimensions: readonly number[]): number[] {
  return dimensions.map((dimension) => high[dimension] - low[dimension]).sort((a, b) => b - a);
}

/** Half the side of a cube that holds a share of a box. Where the box is thinner than the cube, that axis does not count. */
function radiusFor(share: number, widths: readonly number[]): number {
  let volume = share;
  return Math.max(...widths.map((width, i) => (volume *= width) ** (1 / (i + 1)) / 2));
}
