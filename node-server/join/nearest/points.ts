import { entryOf } from "../../../shared/base/collections.ts";
import { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import type { ShapeSpec } from "../../../shared/compute/shapes/shape.ts";
import { numberColumn } from "../../../shared/data/columns/column.ts";
import { distinctRows } from "../../../shared/data/columns/marks.ts";
import { concatRows, sharedRows } from "../../../shared/data/columns/rows.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { TreeAxes } from "../tree-axes.ts";
import { type Rectangle, type Windows, windowsOf, windowsReaching } from "../windows.ts";
import type { TreeWalk } from "./tree-walk.ts";

/** Where some rows lie: along the metric's dimensions, in its space, and along a tree's further axes. */
export interface Placing {
  readonly shape: ShapeSpec;
  readonly positions: readonly Float64Array[];
  readonly coordinates: readonly Float64Array[];
  readonly further: TreeAxes;
  /** For all the rows of their table. */
  readonly furtherValues: readonly Float64Array[];
}

/** Some rows of a table, placed so that a walk can start from them. */
export class Points {
  private readonly windows = new Map<number, Windows[]>();

  constructor(
    readonly table: Table,
    readonly rows: Int32Array,
    private readonly placing: Placing,
  ) {}

  /** Moves a walk to the row `rows[i]`. */
  start(walk: TreeWalk, i: number): void {
    const { coordinates, further, furtherValues } = this.placing;
    for (let axis = 0; axis < coordinates.length; axis++) walk.point[axis] = coordinates[axis][i];
    if (furtherValues.length > 0) further.fillWindow(walk.window, furtherValues, this.rows[i]);
  }

  /**
   * Which of them may lie within `radius` of a rectangle along the second dimension and the first. On a sphere a tree's
   * own box would say too little, as it cuts through the globe.
   */
  near(target: Rectangle, radius: number): Int32Array {
    const { length } = this.rows;
    if (radius === Infinity) return sharedRows(length);
    const { shape, positions } = this.placing;
    const dimensions = positions.map((_, i) => i);
    const factor = { shape: { ...shape, values: [[radius]] }, dimensions: [dimensions, dimensions] } as const;
    const [x, y = x] = new Neighbourhood([factor]).axes;
    const table = { columns: positions.map((values) => numberColumn(values)), length };
    const windows = entryOf(this.windows, radius, () => windowsOf(table, sharedRows(length), 0, [y, x]));
    const reaching = windowsReaching(windows, x, target);
    const lists = reaching.map(({ rows }) => rows);
    return reaching.some(({ shift }) => shift) ? distinctRows(lists, length) : concatRows(lists);
  }
}
