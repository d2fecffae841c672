import { type Frame, frameOf, sideBySide } from "../../shared/columns/frame.ts";
import { allRows, pickRows } from "../../shared/columns/rows.ts";
import { numbersOf, type Table } from "../../shared/columns/table.ts";
import { rowsWhere } from "../../shared/expressions/evaluate.ts";
import { allOf, type Expression, shiftColumns } from "../../shared/expressions/expression.ts";
import type { JoinSpec } from "../../shared/plan/view-spec.ts";
import type { Layout } from "../../shared/schema.ts";
import { type Axis, Neighbourhood } from "../../shared/shapes/neighbourhood.ts";
import { otherSide, type Pairs, type Side } from "../../shared/shapes/shape.ts";
import type { LiveRun } from "../store/chunk.ts";
import { PAIR_CAPACITY, sweep } from "./sweep.ts";
import { type Windows, windowsOf } from "./windows.ts";

/** Takes a block of matching pairs. It must be done with them when it returns. */
export interface Collector {
  add(left: Table, right: Table, pairs: Pairs): void;
}

/** Rows that look for their partners. */
export interface Probe {
  readonly table: Table;
  readonly side: Side;
  readonly blocks: readonly Windows[];
}

const mirror: Pairs = { left: new Int32Array(PAIR_CAPACITY), right: new Int32Array(PAIR_CAPACITY), count: 0 };

/**
 * The join kernel. A sweep lists candidates by two axes, and a few tight loops thin each block of them out:
 * one for each shape, one for deleted rows, and the condition. Pairs exist only a block at a time.
 */
export class Matcher {
  private readonly neighbourhood: Neighbourhood;
  /** For each side that probes: the axes by which it searches the other, and what its pairs must still meet. */
  private readonly searches: { axes: readonly [y: Axis, x: Axis]; condition?: Expression }[];

  constructor(private readonly spec: JoinSpec) {
    this.neighbourhood = new Neighbourhood(spec.factors);
    this.searches = ([1, 0] as const).map((stored) => {
      const { filter, layout } = spec.inputs[stored];
      const conditions = [filter && shiftColumns(filter, stored * spec.inputs[0].width), spec.condition];
      return {
        axes: searchAxes(this.neighbourhood.axes, stored, layout),
        condition: allOf(conditions.filter((condition) => condition !== undefined)),
      };
    });
  }

  /** Prepares the given rows of `table`, or all of them, to probe from `side`. */
  probe(table: Table, side: Side, rows = allRows(table.length)): Probe {
    const { filter } = this.spec.inputs[side];
    const passing = filter ? pickRows(rows, rowsWhere(filter, frameOf(table, rows))) : rows;
    return { table, side, blocks: windowsOf(table, passing, side, this.searches[side].axes) };
  }

  /** Gives `collector` the pairs of one block of `probe` with the live rows of `stored`, and `mirrored` the same pairs swapped. */
  match(probe: Probe, block: Windows, stored: LiveRun, collector: Collector, mirrored?: Collector): void {
    const { axes, condition } = this.searches[probe.side];
    const storedSide = otherSide(probe.side);
    const along = [axes[0].dimension[storedSide], axes[1].dimension[storedSide]] as const;
    const strips = stored.run.stripsAlong(along, this.spec.inputs[storedSide].layout);
    const left = probe.side === 0 ? probe.table : stored.run.table;
    const right = probe.side === 0 ? stored.run.table : probe.table;
    sweep(block, strips, axes[1], (probeRows, storedRows, count) => {
      const pairs =
        probe.side === 0
          ? { left: probeRows, right: storedRows, count }
          : { left: storedRows, right: probeRows, count };
      for (const { shape, dimensions } of this.neighbourhood.factors) {
        shape.keep(columnsOf(left, dimensions[0]), columnsOf(right, dimensions[1]), pairs);
      }
      if (stored.dead) keepLive(pairs, storedRows, stored.dead);
      if (pairs.count === 0) return;
      if (mirrored) this.collect(right, left, swapped(pairs, condition !== undefined), condition, mirrored);
      this.collect(left, right, pairs, condition, collector);
    });
  }

  private collect(
    left: Table,
    right: Table,
    pairs: Pairs,
    condition: Expression | undefined,
    collector: Collector,
  ): void {
    if (condition) {
      const kept = rowsWhere(condition, pairFrame(left, right, pairs));
      for (let i = 0; i < kept.length; i++) {
        pairs.left[i] = pairs.left[kept[i]];
        pairs.right[i] = pairs.right[kept[i]];
      }
      pairs.count = kept.length;
    }
    if (pairs.count > 0) collector.add(left, right, pairs);
  }
}

export function pairFrame(left: Table, right: Table, pairs: Pairs): Frame {
  const [leftRows, rightRows] = [pairs.left.subarray(0, pairs.count), pairs.right.subarray(0, pairs.count)];
  return sideBySide(frameOf(left, leftRows), left.columns.length, frameOf(right, rightRows));
}

/** The two axes that narrow a search best: a sphere's, or else bounded ones, and of those the ones that runs are sorted by. */
function searchAxes(axes: readonly Axis[], stored: Side, { sortAxes }: Layout): [y: Axis, x: Axis] {
  const sphere = axes.findIndex((axis) => axis.longitude);
  // A longitude must run along the strips: a whole strip is searched, so across them it would be met once for each turn of 360.
  if (sphere >= 0) return [axes[sphere + 1], axes[sphere]];
  const ends = (axis: Axis): number => axis.extent.filter(Number.isFinite).length;
  const merit = (axis: Axis): number => 2 * ends(axis) + Number(sortAxes.includes(axis.dimension[stored]));
  const [first, second = first] = axes.toSorted((a, b) => merit(b) - merit(a));
  return second.dimension[stored] === sortAxes[0] ? [second, first] : [first, second];
}

function columnsOf(table: Table, dimensions: readonly number[]): Float64Array[] {
  return dimensions.map((dimension) => numbersOf(table, dimension));
}

function keepLive(pairs: Pairs, storedRows: Int32Array, dead: Uint8Array): void {
  const { left, right, count } = pairs;
  let kept = 0;
  for (let i = 0; i < count; i++) {
    const live = 1 - dead[storedRows[i]];
    left[kept] = left[i];
    right[kept] = right[i];
    kept += live;
  }
  pairs.count = kept;
}

/** `pairs` with their sides exchanged: in a copy if the caller will thin them out. */
function swapped({ left, right, count }: Pairs, copy: boolean): Pairs {
  if (!copy) return { left: right, right: left, count };
  mirror.left.set(right.subarray(0, count));
  mirror.right.set(left.subarray(0, count));
  mirror.count = count;
  return mirror;
}
