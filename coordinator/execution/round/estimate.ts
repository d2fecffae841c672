/** Guesses the size of a chunk join, as if rows were spread evenly over their bounds. */

import { sumOf } from "../../../shared/base/collections.ts";
import { type Axis, type Neighbourhood, searchAxes } from "../../../shared/compute/shapes/neighbourhood.ts";
import { otherSide, type Side } from "../../../shared/compute/shapes/shape.ts";
import type { Box } from "../../../shared/data/geometry/box.ts";
import { stripRows } from "../../../shared/data/runs/sort.ts";
import { workIn } from "../../../shared/wire/protocol/effort.ts";
import type { RunSummary } from "../../../shared/wire/protocol/messages.ts";
import type { Join } from "../../sql/index.ts";
import type { ChunkSet } from "../../storage/index.ts";

export interface Estimate {
  /** The probing rows that come near the stored chunk, and the pairs that they find. */
  readonly probes: number;
  readonly pairs: number;
  readonly work: number;
}

/** What a search meets in a chunk. */
export interface Layers {
  readonly rows: number;
  readonly runs: number;
  readonly strips: number;
  /** The rows in one strip of each run. */
  readonly stripRows: number;
}

export function layersOf(runs: readonly RunSummary[]): Layers {
  return {
    rows: sumOf(runs, ({ rows }) => rows),
    runs: runs.length,
    strips: sumOf(runs, ({ rows }) => Math.ceil(rows / stripRows(rows))),
    stripRows: sumOf(runs, ({ rows }) => Math.min(rows, stripRows(rows))),
  };
}

/** For the pairs of one join in which the chunks on `side` probe. */
export class Estimator {
  private readonly searched: readonly Axis[];

  constructor(
    private readonly join: {
      readonly join: Join;
      readonly neighbourhood: Neighbourhood;
      readonly mirrored: boolean;
      readonly anchored?: { readonly lanes: number };
    },
    private readonly side: Side,
    private readonly stored: ChunkSet,
  ) {
    this.searched = searchAxes(join.neighbourhood.axes, otherSide(side), stored.runOrder);
  }

  /**
   * Some `rows` in the box `own` probe, and `reach` holds all their partners. `near` of them come near the stored
   * chunk, if they were counted.
   */
  estimate(rows: number, near: number | undefined, own: Box, reach: Box, bounds: Box, layers: Layers): Estimate {
    const { join, side, searched } = this;
    let nearShare = 1;
    // The shares of the stored rows that lie in a near row's window: in all, across the strips, and along them.
    let inside = 1;
    let across = 1;
    let along = 1;
    for (const axis of join.neighbourhood.axes) {
      const from = axis.dimension[side];
      const to = axis.dimension[otherSide(side)];
      const cell = this.stored.schema.dimensions[to].type === "double" ? Number.MIN_VALUE : 1;
      const below = reach.low[to] - own.low[from];
      const above = reach.high[to] - own.high[from];
      const first = Math.max(own.low[from], bounds.low[to] - above);
      const last = Math.min(own.high[from], bounds.high[to] - below);
      let covered = 0;
      for (let sixths = 1; sixths < 6; sixths += 2) {
        const at = first + ((last - first) * sixths) / 6;
        covered += (Math.min(at + above, bounds.high[to]) - Math.max(at + below, bounds.low[to])) / 3;
      }
      const share = shareOf(covered + cell, bounds.high[to] - bounds.low[to] + cell);
      nearShare *= shareOf(last - first + cell, own.high[from] - own.low[from] + cell);
      inside *= share;
      if (axis === searched[0]) across = share;
      if (axis === searched[1]) along = share;
    }
    const probes = near ?? rows * nearShare;
    const inStrips =
      searched[0] === searched[1] ? layers.rows : Math.min(layers.rows, across * layers.rows + layers.stripRows);
    const searches = probes * (layers.runs + across * layers.strips);
    const pairs = probes * inside * layers.rows;
    const effort = { rows: probes, searches, candidates: probes * along * inStrips, pairs };
    return { probes, pairs, work: 1 + workIn(effort, join.anchored?.lanes) };
  }
}

/** From 0 to 1, even for boxes so large that their widths overflow. */
function shareOf(part: number, whole: number): number {
  return part < whole ? Math.max(0, part / whole) || 0 : 1;
}
