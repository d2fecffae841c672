/** Blocks of pairs, and the ways of thinning them out. */

import type { Expression } from "../../shared/compute/expressions/expression.ts";
import { RIGHT } from "../../shared/compute/plan/join-spec.ts";
import type { Neighbourhood } from "../../shared/compute/shapes/neighbourhood.ts";
import type { Pairs, Shape } from "../../shared/compute/shapes/shape.ts";
import { dropStruck, struckUnless } from "../../shared/compute/shapes/strike.ts";
import type { Column } from "../../shared/data/columns/column.ts";
import { type Frame, frameOf, sideBySide } from "../../shared/data/columns/frame.ts";
import { numbersOf, type Table } from "../../shared/data/columns/table.ts";
import { PAIR_CAPACITY } from "./search.ts";

/** Pairs that match. */
export interface Matches extends Pairs {
  /** Set if they are collected in both orders. The first collector may leave symmetric values here for the second. */
  readonly shared?: Map<Expression, Column>;
}

/** Takes a block of matching pairs. It must not change them, and must be done with them when it returns. */
export interface Collector {
  add(left: Table, right: Table, pairs: Matches): void;
}

const spare: Pairs = { left: new Int32Array(PAIR_CAPACITY), right: new Int32Array(PAIR_CAPACITY), count: 0 };

export function keepOnly(pairs: Pairs, kept: Int32Array): void {
  for (let i = 0; i < kept.length; i++) {
    pairs.left[i] = pairs.left[kept[i]];
    pairs.right[i] = pairs.right[kept[i]];
  }
  pairs.count = kept.length;
}

export function pairFrame(left: Table, right: Table, pairs: Pairs): Frame {
  const [leftRows, rightRows] = [pairs.left.subarray(0, pairs.count), pairs.right.subarray(0, pairs.count)];
  return sideBySide(frameOf(left, leftRows), RIGHT, frameOf(right, rightRows));
}

/** Boxes are the quickest to test, so they go first. The pairs are known to lie in the shape `settled`. */
export function keepIn({ factors }: Neighbourhood, left: Table, right: Table, pairs: Pairs, settled?: Shape): void {
  for (const isBox of [true, false])
    for (const { shape, dimensions } of factors)
      if (Boolean(shape.isBox) === isBox && shape !== settled)
        shape.keep(columnsOf(left, dimensions[0]), columnsOf(right, dimensions[1]), pairs);
}

export function dropIn(neighbourhood: Neighbourhood, leftTable: Table, rightTable: Table, pairs: Pairs): void {
  const inside = copied(pairs);
  keepIn(neighbourhood, leftTable, rightTable, inside);
  inside.left[inside.count] = -1;
  const { left, right, count } = pairs;
  let kept = 0;
  for (let i = 0, next = 0; i < count; i++) {
    const isInside = +(inside.left[next] === left[i]) & +(inside.right[next] === right[i]);
    left[kept] = left[i];
    right[kept] = right[i];
    kept += 1 - isInside;
    next += isInside;
  }
  pairs.count = kept;
}

function columnsOf(table: Table, dimensions: readonly number[]): Float64Array[] {
  return dimensions.map((dimension) => numbersOf(table, dimension));
}

export function keepLive(pairs: Pairs, storedRows: Int32Array, dead: Uint8Array): void {
  const { left, count } = pairs;
  for (let i = 0; i < count; i++) left[i] = struckUnless(1 - dead[storedRows[i]], left[i]);
  dropStruck(pairs);
}

export function slicePairs({ left, right }: Pairs, from: number, to: number): Pairs {
  return { left: left.slice(from, to), right: right.slice(from, to), count: to - from };
}

export function swapped({ left, right, count, shared }: Matches): Matches {
  return { left: right, right: left, count, shared };
}

/** A copy of the pairs that may be thinned out. The next call overwrites it. */
export function copied({ left, right, count }: Pairs): Pairs {
  spare.left.set(left.subarray(0, count));
  spare.right.set(right.subarray(0, count));
  spare.count = count;
  return spare;
}
