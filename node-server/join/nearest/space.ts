import { entryOf, keyOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { boundsIn } from "../../../shared/compute/plan/bounds.ts";
import type { JoinSpec } from "../../../shared/compute/plan/join-spec.ts";
import { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import { SHAPES } from "../../../shared/compute/shapes/registry.ts";
import { type MetricSpace, otherSide, type ShapeSpec, type Side } from "../../../shared/compute/shapes/shape.ts";
import { takeNumbers } from "../../../shared/data/columns/column.ts";
import { type Ends, endsOf } from "../../../shared/data/columns/ends.ts";
import { pickRows, rowsThat, sharedRows } from "../../../shared/data/columns/rows.ts";
import { numbersOf, type Table } from "../../../shared/data/columns/table.ts";
import { KdTree } from "../../../shared/data/runs/kd-tree.ts";
import type { Run } from "../../storage/index.ts";
import type { Matcher } from "../matcher.ts";
import { TreeAxes } from "../tree-axes.ts";
import type { Rectangle } from "../windows.ts";
import { Points } from "./points.ts";
import { widened } from "./tree-walk.ts";

/** A search is taken to be so many times as wide as the rows are apart. */
const SPACINGS_PER_SEARCH = 8;
/** If at least this share of a run's rows search, they do so in the order of its tree. */
const ORDERED_SHARE = 1 / 4;

const knownEnds = new WeakMap<Float64Array, Ends>();

/** Where the rows of a join for the nearest lie: by its metric, and along its other axes and its condition's bounds. */
export class NearestSpace {
  readonly metric: MetricSpace;
  /** How many axes the metric's space has. */
  readonly rank: number;
  private readonly shape: ShapeSpec;
  private readonly dimensions: readonly (readonly number[])[];
  /** For each side that searches. */
  private readonly further: readonly TreeAxes[];
  /** For each side that is searched. */
  private readonly treeNames: readonly string[];

  constructor(
    { factors, inputs, condition }: JoinSpec,
    factor: number,
    private readonly matcher: Matcher,
  ) {
    const { shape, dimensions } = factors[factor];
    this.metric = must(SHAPES.get(shape.name)?.metric, "a metric").space;
    this.rank = this.metric.place(dimensions[0].map(() => new Float64Array(0))).length;
    [this.shape, this.dimensions] = [shape, dimensions];
    const [own] = new Neighbourhood([factors[factor]]).axes;
    const { axes } = new Neighbourhood(factors.toSpliced(factor, 1));
    this.further = ([0, 1] as const).map((side) => new TreeAxes(side, [own, own], axes, boundsIn(condition)));
    this.treeNames = [0, 1].map((side) =>
      keyOf([this.rank, dimensions[side], this.further[1 - side].storedKeys, inputs[side].filter]),
    );
  }

  /** A cost that holds all the rows within a distance, in the terms of the axes. */
  limitOf(distance: number): number {
    const offset = distance * this.metric.scale;
    return widened(this.metric.cost === "squares" ? offset * offset : offset, this.metric);
  }

  /** The distance that a cost holds. */
  distanceOf(limit: number): number {
    return (this.metric.cost === "squares" ? Math.sqrt(limit) : limit) / this.metric.scale;
  }

  pointsOf(table: Table, side: Side, rows: Int32Array, placed?: readonly Float64Array[]): Points {
    const positions = this.positionsOf(table, side, rows);
    const further = this.further[side];
    const coordinates = placed?.slice(0, this.rank) ?? this.metric.place(positions);
    const furtherValues = further.valuesOf(table, side);
    return new Points(table, rows, { shape: this.shape, positions, coordinates, further, furtherValues });
  }

  /** Those of a run's rows that can be on the left. */
  *leftPointsOf(run: Run, rows: Int32Array): Stepwise<Points> {
    const { table } = run;
    const tree = rows.length >= ORDERED_SHARE * table.length ? yield* this.treeOf(run, 0) : undefined;
    if (!tree) return this.pointsOf(table, 0, yield* this.matcher.passing(table, 0, rows));
    if (rows.length === table.length) return this.pointsOf(table, 0, tree.rows, tree.values);
    const isGiven = new Uint8Array(table.length);
    for (const row of rows) isGiven[row] = 1;
    const places = rowsThat(tree.rows.length, (place) => isGiven[tree.rows[place]] === 1);
    return this.pointsOf(
      table,
      0,
      pickRows(tree.rows, places),
      tree.values.map((values) => takeNumbers(values, places)),
    );
  }

  /** Around some runs, as `Points.near` takes it. */
  rectangleOf(runs: readonly Run[], side: Side): Rectangle {
    const [x, y = x] = this.dimensions[side];
    return [y, x].flatMap((dimension) => {
      const all = runs
        .map(({ table }) => numbersOf(table, dimension))
        .map((values) => entryOf(knownEnds, values, () => endsOf(values)));
      return [Math.min(...all.map(({ least }) => least)), Math.max(...all.map(({ most }) => most))];
    });
  }

  /** A tree of the run's rows that can be on `side`. The run keeps it. Undefined if there are no such rows. */
  *treeOf(run: Run, side: Side): Stepwise<KdTree | undefined> {
    const known = run.trees?.get(this.treeNames[side]);
    const { table } = run;
    const rows = known ? known.rows : yield* this.matcher.passing(table, side, sharedRows(table.length));
    if (rows.length === 0 || known) return known;
    const coordinates = this.metric.place(this.positionsOf(table, side, rows));
    const further = this.further[otherSide(side)];
    const spread = Math.max(...coordinates.map(endsOf).map(({ least, most }) => most - least));
    const width = (SPACINGS_PER_SEARCH * spread) / rows.length ** (1 / this.dimensions[side].length);
    const tree = new KdTree(
      [...coordinates, ...further.valuesOf(table, side).map((values) => takeNumbers(values, rows))],
      [...coordinates.map(() => width), ...further.offsets.map(([low, high]) => Math.max(0, high - low))],
    );
    tree.rows.set(pickRows(rows, tree.rows));
    run.keepTree(this.treeNames[side], tree);
    yield;
    return tree;
  }

  private positionsOf(table: Table, side: Side, rows: Int32Array): Float64Array[] {
    return this.dimensions[side].map((dimension) => takeNumbers(numbersOf(table, dimension), rows));
  }
}
