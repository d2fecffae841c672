/**
 * Plans how to cut a chunk that would be too full, from its bounds and row count alone: no stored row is read.
 *
 * A region is halved at the middle of its bounds, again and again, until each leaf is expected to hold at most
 * `maxRows`. With `maxRows` 300, and 1,000 stored rows between x = 0 and x = 100:
 *
 *     cut at 50 ─┬─ cut at 25 ─▶ two leaves of about 250 rows
 *                └─ cut at 75 ─▶ two leaves of about 250 rows
 *
 * Stored rows are taken to be spread evenly. Arriving rows are at hand, so they are counted exactly.
 */

import { type Box, boxAround, shareInside, union } from "../../../shared/data/geometry/box.ts";
import { type Cuts, moveAboveToEnd } from "../../../shared/data/geometry/cuts.ts";
import type { SortAxes } from "../../../shared/data/schema.ts";

/** A guess at some stored rows, which are taken to be spread evenly over their bounds. */
interface Spread {
  readonly rows: number;
  readonly bounds: Box;
}

/** Some of a chunk's space, with the rows that are stored there and those that are arriving. */
export interface Region {
  readonly stored?: Spread;
  readonly arriving: Int32Array;
  readonly depth: number;
}

export interface CutRules {
  readonly coordinates: readonly Float64Array[];
  /** How many arriving rows each row of `coordinates` stands for. */
  readonly weight: number;
  readonly freeAxes: readonly number[];
  readonly sortAxes: SortAxes;
  readonly maxRows: number;
  /** Gives a leaf its chunk id, given the rows that it is expected to hold and their bounds. */
  nameLeaf(rows: number, bounds: Box): number;
}

/**
 * Bounds the tree that is sent to the nodes. A leaf that is still too full is cut further by the next batch that
 * reaches it.
 */
const MOST_LEVELS = 48;

/** Undefined if the region is not too full, or if all its rows are at one position. */
export function planCuts(region: Region, rules: CutRules, levels = MOST_LEVELS): Cuts | undefined {
  const { stored, arriving, depth } = region;
  if (rowsIn(region, rules) <= rules.maxRows || levels === 0) return undefined;
  const bounds = boundsOf(region, rules);
  const axis = axisToCut(bounds, depth, rules);
  if (axis === undefined) return undefined;
  const middle = bounds.low[axis] / 2 + bounds.high[axis] / 2;
  const at = middle > bounds.low[axis] ? middle : bounds.high[axis];

  const rows = arriving.slice();
  const border = moveAboveToEnd(rules.coordinates[axis], at, rows, 0, rows.length);
  const parts = [true, false].map((below): Cuts => {
    const half = {
      stored: stored && halfOf(stored, axis, at, below),
      arriving: below ? rows.subarray(0, border) : rows.subarray(border),
      depth: depth + 1,
    };
    return planCuts(half, rules, levels - 1) ?? leafOf(half, rules);
  });
  return { kind: "branch", axis, at: [at], parts };
}

/** Fewer arriving rows than this share of a chunk may lie beyond it by chance. */
const LEAST_APPENDED_SHARE = 0.01;

/**
 * Where rows arrive in order, as with times or rising keys, a chunk that is half full is closed with a cut beside it.
 * It keeps its id and its rows, so nothing is rewritten. Undefined if the region is not like that, or if there are
 * other axes to cut: a join along those would have to search every chunk that was ever closed.
 */
export function planClosingCut(chunk: number, region: Region, rules: CutRules): Cuts | undefined {
  const { stored, arriving, depth } = region;
  const { coordinates, weight, freeAxes, maxRows } = rules;
  if (freeAxes.length !== 1 || !stored) return undefined;
  if (2 * stored.rows < maxRows || weight * arriving.length < LEAST_APPENDED_SHARE * maxRows) return undefined;
  const bounds = boxAround(coordinates, arriving);
  const [axis] = freeAxes;
  if (bounds.low[axis] <= stored.bounds.high[axis]) return undefined;
  const fresh = { arriving, depth: depth + 1 };
  const beyond = planCuts(fresh, rules) ?? leafOf(fresh, rules);
  return { kind: "branch", axis, at: [bounds.low[axis]], parts: [{ kind: "leaf", chunk }, beyond] };
}

function leafOf(region: Region, rules: CutRules): Cuts {
  return { kind: "leaf", chunk: rules.nameLeaf(rowsIn(region, rules), boundsOf(region, rules)) };
}

function rowsIn({ stored, arriving }: Region, { weight }: CutRules): number {
  return (stored?.rows ?? 0) + weight * arriving.length;
}

function boundsOf({ stored, arriving }: Region, { coordinates }: CutRules): Box {
  const bounds = boxAround(coordinates, arriving);
  return stored ? union(bounds, stored.bounds) : bounds;
}

/**
 * The axes take turns, since their units may differ. When it is the turn of either of the two sort axes, the wider of
 * those two is cut.
 */
function axisToCut({ low, high }: Box, depth: number, { freeAxes, sortAxes }: CutRules): number | undefined {
  const width = (axis: number): number => high[axis] - low[axis];
  const open = freeAxes.filter((axis) => width(axis) > 0);
  const turn = open.at(depth % open.length);
  if (turn === undefined || !sortAxes.includes(turn)) return turn;
  return open.filter((axis) => sortAxes.includes(axis)).sort((a, b) => width(b) - width(a))[0];
}

function halfOf({ rows, bounds }: Spread, axis: number, at: number, below: boolean): Spread | undefined {
  const [low, high] = [bounds.low[axis], bounds.high[axis]];
  if (below ? low >= at : high < at) return undefined;
  // Where nothing lies between the ends, the lower half is the low end alone.
  const end = at === high ? low : Math.min(high, at);
  const half = below
    ? { low: bounds.low, high: bounds.high.with(axis, end) }
    : { low: bounds.low.with(axis, Math.max(low, at)), high: bounds.high };
  const share = rows * (shareInside(bounds, half) || 0);
  // Less than a row is none, or the space around a pile of arriving rows would be halved without end.
  return share < 1 ? undefined : { rows: share, bounds: half };
}
