import type { Box } from "../../shared/geometry/box.ts";
import { WORK } from "../../shared/protocol/effort.ts";
import type { ArraySchema } from "../../shared/schema.ts";
import type { Axis } from "../../shared/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../shared/shapes/shape.ts";

/** What starting on a run costs, in units of work. */
const RUN_UNITS = 100;

export interface Extent {
  readonly rows: number;
  readonly bounds: Box;
}

export interface Estimate {
  /** The probing rows that come near the stored chunk, and the pairs that they find. */
  readonly probes: number;
  readonly pairs: number;
  readonly work: number;
}

/**
 * Guesses the size of one chunk join, as if rows were spread evenly over their bounds.
 * `reach` is the box in the stored side's space that holds the probing rows' partners. `near` of those rows come near, if they were counted.
 */
export function estimateJoin(
  probe: Extent & { readonly near?: number },
  reach: Box,
  stored: Extent & { readonly runs: number; readonly schema: ArraySchema },
  axes: readonly Axis[],
  side: Side,
): Estimate {
  let probes = probe.rows;
  let pairs = probe.rows * stored.rows;
  for (const { dimension } of axes) {
    const [own, other] = [dimension[side], dimension[otherSide(side)]];
    const reached = reach.high[other] - reach.low[other];
    if (reached === Infinity) continue;
    const cell = stored.schema.dimensions[other].type === "double" ? Number.MIN_VALUE : 1;
    const window = Math.max(0, reached - (probe.bounds.high[own] - probe.bounds.low[own])) + cell;
    const overlap =
      Math.min(reach.high[other], stored.bounds.high[other]) - Math.max(reach.low[other], stored.bounds.low[other]);
    const shared = Math.max(0, overlap) + cell;
    probes *= shareOf(shared + window, reached + cell);
    pairs *=
      shareOf(shared, stored.bounds.high[other] - stored.bounds.low[other] + cell) * shareOf(window, reached + cell);
  }
  probes = probe.near ?? probes;
  return { probes, pairs, work: stored.runs * (RUN_UNITS + probes * 2 * WORK.search) + probes * WORK.row + 2 * pairs };
}

/** From 0 to 1, even for boxes so large that their widths overflow. */
function shareOf(part: number, whole: number): number {
  return part < whole ? part / whole : 1;
}
