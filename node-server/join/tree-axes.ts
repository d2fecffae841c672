/**
 * A sweep narrows a search by two axes. The shape's other axes and the condition's bounds only thin out what it lists,
 * which costs little as long as they leave most of it. Once they have wasted more of a run's searches than a k-d tree
 * of that run would cost, the tree is built, and narrows the search by all of them.
 */

import { keyOf } from "../../shared/base/collections.ts";
import { evaluate } from "../../shared/compute/expressions/evaluate.ts";
import { BOUND_SLACK, type Bound } from "../../shared/compute/plan/bounds.ts";
import { type Axis, offsetsFrom } from "../../shared/compute/shapes/neighbourhood.ts";
import { otherSide, type Range, type Side } from "../../shared/compute/shapes/shape.ts";
import { asNumbers, type Column } from "../../shared/data/columns/column.ts";
import { frameOf } from "../../shared/data/columns/frame.ts";
import { hashKeys } from "../../shared/data/columns/hash.ts";
import { numbersOf, type Table } from "../../shared/data/columns/table.ts";
import { KdTree } from "../../shared/data/runs/kd-tree.ts";
import type { Effort } from "../../shared/wire/protocol/effort.ts";
import type { Run } from "../storage/index.ts";

/** What things cost, in rows that a sweep passes over. */
const COST = { listedRow: 4, stripSearch: 10, treeSearch: 200, treeRow: 75 };
/** A tree too lists a few rows for each that matches. */
const LISTED_PER_PAIR = 3;

/** How the rows on one side search the other's runs by trees. */
export class TreeAxes {
  /** The offsets from a probing row to its partners, along each of a tree's axes after the first two. */
  readonly offsets: readonly Range[];
  private readonly further: readonly Axis[];
  private knownName?: string;

  constructor(
    private readonly side: Side,
    private readonly across: readonly [y: Axis, x: Axis],
    axes: readonly Axis[],
    private readonly bounds: readonly Bound[],
  ) {
    this.further = axes.filter((axis) => !across.includes(axis) && !axis.longitude);
    this.offsets = [...this.further, ...bounds].map((each) => offsetsFrom(each, side));
  }

  treeOf(run: Run): KdTree | undefined {
    return run.trees?.get(this.name);
  }

  /** Notes what it took to sweep some `windows`. Returns the run's tree if that now pays. */
  afterSweeping(run: Run, windows: number, { searches, candidates, pairs }: Effort): KdTree | undefined {
    const each = this.offsets.length > 0 ? COST.listedRow : 1;
    const waste =
      each * (candidates - LISTED_PER_PAIR * pairs) + COST.stripSearch * searches - COST.treeSearch * windows;
    if (waste <= 0 || (run.searchWaste += waste) < COST.treeRow * run.table.length) return undefined;
    const stored = otherSide(this.side);
    const values = this.across.map(({ dimension }) => numbersOf(run.table, dimension[stored]));
    return run.keepTree(this.name, new KdTree([...values, ...this.valuesOf(run.table, stored)], this.widths));
  }

  /**
   * Where the rows of `table` lie along the axes of `offsets`. A row whose key is NULL has no partner, and lies at
   * Infinity. One that no bound may rule out lies at NaN.
   */
  valuesOf(table: Table, side: Side): Float64Array[] {
    const keys = this.bounds.map(({ keys }) => evaluate(keys[side], frameOf(table)));
    const bounded = keys.map((column, i) => coordinatesOf(column, this.bounds[i]));
    for (const [i, { safe, isEquality }] of this.bounds.entries()) {
      if (isEquality) continue;
      const { values, nulls } = asNumbers(keys[i]);
      for (let row = 0; row < values.length; row++) {
        if ((values[row] >= safe[0] && values[row] <= safe[1]) || nulls?.[row]) continue;
        for (const own of bounded) own[row] = Number.NaN;
      }
    }
    return [...this.further.map(({ dimension }) => numbersOf(table, dimension[side])), ...bounded];
  }

  /** Writes the range in which a probing row's partners lie along each axis of `offsets`, from `window[4]` on. */
  fillWindow(window: Float64Array, values: readonly Float64Array[], row: number): void {
    for (let axis = 0; axis < values.length; axis++) {
      const value = values[axis][row];
      const below = this.offsets[axis][0];
      const above = this.offsets[axis][1];
      const isNowhere = value === Infinity;
      window[4 + 2 * axis] = isNowhere ? Infinity : value + below - (Math.abs(value) + Math.abs(below)) * BOUND_SLACK;
      window[5 + 2 * axis] = isNowhere ? -Infinity : value + above + (Math.abs(value) + Math.abs(above)) * BOUND_SLACK;
    }
  }

  private get widths(): number[] {
    const [y, x] = this.across;
    return [y.extent, x.longitude ? y.extent : x.extent, ...this.offsets].map(([low, high]) => Math.max(0, high - low));
  }

  /** What `valuesOf` reads of the stored rows. */
  get storedKeys(): unknown[] {
    const stored = otherSide(this.side);
    return [
      ...this.further.map(({ dimension }) => dimension[stored]),
      ...this.bounds.map(({ keys, isEquality, safe }) => [keys[stored], isEquality, safe]),
    ];
  }

  /** Joins whose trees would be much alike share them. */
  private get name(): string {
    const across = this.across.map(({ dimension }) => dimension[otherSide(this.side)]);
    const proportions = (): number[] =>
      this.widths.map((width, _, [first]) => Math.round(Math.log2(width / first) / 3));
    return (this.knownName ??= keyOf([across, this.storedKeys, proportions()]));
  }
}

function coordinatesOf(key: Column, { isEquality }: Bound): Float64Array {
  const { length, nulls } = key;
  const values = new Float64Array(isEquality ? hashKeys({ columns: [key], length }) : asNumbers(key).values);
  for (let row = 0; nulls && row < length; row++) if (nulls[row] === 1) values[row] = Infinity;
  return values;
}
