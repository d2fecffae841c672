import { sumOf, upTo } from "../../base/collections.ts";
import { gather } from "../../data/columns/fetch.ts";

/** Changes to how often some values were seen. */
export type Layer = Map<number | bigint | string, number>;

/** Values with how often each was seen: the sum of these layers. */
export type Bag = readonly Layer[];

/** Values in rising order. */
export type Sorted = readonly (number | bigint | string)[];

/** The values of some sorted lists, less those of some others. */
export interface SortedBag {
  readonly added: readonly Sorted[];
  readonly removed: readonly Sorted[];
}

/** A string, the far digits of an exact sum, or a bag. Never changed in place, so states may share one. */
export type Extra = string | bigint | Bag | SortedBag;

/**
 * The running aggregates of some groups: one row of `width` numbers for each.
 * Lane 0 counts the group's input rows, and each aggregate owns a few lanes after it. All zeros is the empty state.
 * Plain data, so it can travel in a message.
 */
export interface States {
  readonly width: number;
  cells: Float64Array;
  /** What does not fit a number, by the position of its cell. */
  extras: Map<number, Extra> | null;
}

export function emptyStates(width: number, groups: number): States {
  return { width, cells: new Float64Array(width * groups), extras: null };
}

export function groupCount(states: States): number {
  return states.cells.length / states.width;
}

/** The size of all the extras is estimated from this many of them. */
const EXTRAS_SAMPLED = 32;
const MAP_BYTES = 200;
const ENTRY_BYTES = 64;

/** Roughly what the states take in memory. */
export function bytesOfStates({ cells, extras }: States): number {
  if (!extras?.size) return cells.byteLength;
  let [bytes, count] = [0, 0];
  for (const extra of extras.values()) {
    bytes += ENTRY_BYTES + bytesOfExtra(extra);
    if (++count === EXTRAS_SAMPLED) break;
  }
  return cells.byteLength + Math.round((bytes * extras.size) / count);
}

function bytesOfExtra(extra: Extra): number {
  if (typeof extra !== "object") return typeof extra === "string" ? extra.length : MAP_BYTES;
  if (!("added" in extra)) return sumOf(extra, (layer) => MAP_BYTES + ENTRY_BYTES * layer.size);
  const each = ([first]: Sorted): number => (typeof first === "number" ? 8 : ENTRY_BYTES + String(first).length);
  return MAP_BYTES + sumOf([...extra.added, ...extra.removed], (list) => ENTRY_BYTES + list.length * each(list));
}

/** What one group's partial result takes in a message: its lanes, and its offset. */
export function partialBytes(width: number): number {
  return 8 * width + 4;
}

export function setExtra(states: States, cell: number, value: Extra | undefined): void {
  if (value === undefined) {
    states.extras?.delete(cell);
  } else {
    states.extras ??= new Map();
    states.extras.set(cell, value);
  }
}

/** Makes room for at least `groups`, doubling so that growth is cheap. */
export function reserve(states: States, groups: number): void {
  if (groups * states.width <= states.cells.length) return;
  const larger = new Float64Array(Math.max(groups * states.width, states.cells.length * 2));
  larger.set(states.cells);
  states.cells = larger;
}

/** Copies the given groups of `from` to empty groups of `to`, from `start` on. `to` may lack the last lanes. */
export function gatherStates(from: States, groups: Int32Array, to: States, start: number): void {
  const { width, cells: source } = from;
  const { width: lanes, cells: target } = to;
  // The first lanes go in a loop of their own, in which the processor fetches many groups at once.
  gather(source, width, groups, groups.length, target, lanes, start * lanes);
  for (let i = 0; i < groups.length && lanes > 1; i++) {
    const cell = groups[i] * width;
    const at = (start + i) * lanes;
    for (let lane = 1; lane < lanes; lane++) target[at + lane] = source[cell + lane];
  }
  if (!from.extras?.size) return;
  for (const lane of lanesWithExtras(from, groups.length).filter((each) => each < lanes)) {
    for (let i = 0; i < groups.length; i++) {
      const extra = from.extras.get(groups[i] * width + lane);
      if (extra !== undefined) setExtra(to, (start + i) * lanes + lane, extra);
    }
  }
}

/** The lanes that may have extras. If listing them would take longer than trying so many groups, that is all. */
function lanesWithExtras({ width, extras }: States, groups: number): number[] {
  if (!extras || extras.size > groups * width) return extras ? upTo(width) : [];
  const lanes = new Set<number>();
  for (const cell of extras.keys()) lanes.add(cell % width);
  return [...lanes];
}

/** As `gatherStates`, and empties those groups of `from`. */
export function moveStates(from: States, groups: Int32Array, to: States, start: number): void {
  if (from.extras?.size) {
    gatherStates(from, groups, to, start);
    clearStates(from, groups);
    return;
  }
  const { width, cells: source } = from;
  const target = to.cells;
  for (let i = 0, at = start * width; i < groups.length; i++) {
    for (let cell = groups[i] * width, end = cell + width; cell < end; cell++) {
      target[at++] = source[cell];
      source[cell] = 0;
    }
  }
}

export function takeStates(from: States, groups: Int32Array): States {
  const taken = emptyStates(from.width, groups.length);
  gatherStates(from, groups, taken, 0);
  return taken;
}

/**
 * Overwrites the given groups of `to` with the groups of `from`, in order, but for those that are negative. `from` may
 * lack the last lanes.
 */
export function scatterStates(from: States, groups: Int32Array, to: States): void {
  const { width: lanes, cells: source } = from;
  const { width, cells: target } = to;
  const hasExtras = Boolean(from.extras?.size || to.extras?.size);
  for (let i = 0; i < groups.length; i++) {
    for (let lane = 0; lane < lanes && groups[i] >= 0; lane++) {
      target[groups[i] * width + lane] = source[i * lanes + lane];
      if (hasExtras) setExtra(to, groups[i] * width + lane, from.extras?.get(i * lanes + lane));
    }
  }
}

export function clearStates(states: States, groups: Int32Array): void {
  const { width, cells, extras } = states;
  for (let i = 0; i < groups.length; i++)
    for (let cell = groups[i] * width, end = cell + width; cell < end; cell++) cells[cell] = 0;
  for (const lane of lanesWithExtras(states, groups.length))
    for (let i = 0; i < groups.length; i++) extras?.delete(groups[i] * width + lane);
}

/** New states of just the given lanes, in that order. */
export function pickLanes(from: States, lanes: readonly number[]): States {
  const picked = emptyStates(lanes.length, groupCount(from));
  const { cells, width } = from;
  const target = picked.cells;
  for (let start = 0, at = 0; start < cells.length; start += width) {
    for (let to = 0; to < lanes.length; to++) target[at++] = cells[start + lanes[to]];
  }
  for (const [cell, extra] of from.extras ?? []) {
    const group = Math.floor(cell / from.width);
    for (const [to, lane] of lanes.entries())
      if (lane === cell % from.width) setExtra(picked, group * lanes.length + to, extra);
  }
  return picked;
}

export function cloneStates({ width, cells, extras }: States): States {
  return { width, cells: cells.slice(), extras: extras && new Map(extras) };
}
