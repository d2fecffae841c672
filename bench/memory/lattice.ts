import { sum } from "d3-array";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { type Column, numberColumn, stringColumn } from "../../shared/data/columns/column.ts";
import type { Field } from "../../shared/data/types.ts";

const PADDING = upTo(13).map((i) => `p${i}`);
const FIELDS = ["x", "y", "v", ...PADDING].map((name): Field => ({ name, type: "double" }));
export const ROW_BYTES = 8 * FIELDS.length;
const ROWS_PER_STREAM = 65_536;
/** A prime above any side, so that stepping by it visits every cell once. */
const SCATTER = 15_485_863;

/**
 * A full square of cells, numbered row by row, and a view of each one's nine nearest. A cell's value follows from its
 * number unless a batch has changed it, so any answer can be worked out here without holding the array.
 */
export class Lattice {
  readonly cells: number;
  readonly createArray = `CREATE ARRAY A <${["v", ...PADDING].map((name) => `${name}:double`)}> [x=0,*; y=0,*]`;
  readonly createView = `CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n, SUM(b.v) AS total
    FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE LINF(1) GROUP BY a.x, a.y`;
  private readonly side: number;
  /** The new value of each cell that a batch has changed, or null if it was deleted. */
  private readonly changes = new Map<number, number | null>();

  constructor(leastCells: number) {
    this.side = Math.ceil(Math.sqrt(leastCells));
    this.cells = this.side ** 2;
  }

  positionOf(cell: number): [x: number, y: number] {
    return [Math.floor(cell / this.side), cell % this.side];
  }

  /** Every cell, as Arrow streams. */
  *all(isScattered: boolean): Generator<Uint8Array> {
    for (let from = 0; from < this.cells; from += ROWS_PER_STREAM) {
      const numbers = new Float64Array(Math.min(ROWS_PER_STREAM, this.cells - from));
      const cells = numbers.map((_, i) => ((from + i) * (isScattered ? SCATTER : 1)) % this.cells);
      yield toArrowStream(FIELDS, { columns: this.columnsOf(cells), length: cells.length });
    }
  }

  /**
   * Deletes every third of the distinct `cells`, and gives the others new values. Returns that as a batch of changes.
   */
  change(cells: readonly number[], batch: number): Uint8Array {
    for (const [i, cell] of cells.entries())
      this.changes.set(cell, i % 3 === 0 ? null : 1000 * (batch + 1) + (i % 997));
    const ops = stringColumn(upTo(cells.length).map((i) => (i % 3 === 0 ? "delete" : "update")));
    const columns = [...this.columnsOf(Float64Array.from(cells)), ops];
    return toArrowStream([...FIELDS, { name: "op", type: "string" }], { columns, length: cells.length });
  }

  /** The view's row for a cell, if it has one. */
  viewRowsAt(cell: number): [n: number, total: number][] {
    const values = this.around(cell).flatMap((other) => this.valueAt(other) ?? []);
    return this.valueAt(cell) === null ? [] : [[values.length, sum(values)]];
  }

  /** The array's rows and the sum of `v`; the sums of the view's `n` and `total`. */
  totals(): { count: number; sum: number; pairs: number; total: number } {
    const { side, changes } = this;
    const totals = { count: 0, sum: 0, pairs: 0, total: 0 };
    const add = (value: number, neighbours: number, times: number): void => {
      totals.count += times;
      totals.sum += times * value;
      totals.pairs += times * neighbours;
      totals.total += times * neighbours * value;
    };
    const reach = (at: number): number => Math.min(side - 1, at + 1) - Math.max(0, at - 1) + 1;
    for (let x = 0; x < side; x++)
      for (let y = 0; y < side; y++) add(firstValueOf(x * side + y), reach(x) * reach(y), 1);
    for (const cell of new Set([...changes.keys()].flatMap((each) => this.around(each)))) {
      const [value, around] = [this.valueAt(cell), this.around(cell)];
      add(firstValueOf(cell), around.length, -1);
      if (value !== null) add(value, around.filter((other) => this.valueAt(other) !== null).length, 1);
    }
    return totals;
  }

  private valueAt(cell: number): number | null {
    const changed = this.changes.get(cell);
    return changed === undefined ? firstValueOf(cell) : changed;
  }

  /** The cell and those of its eight neighbours that lie in the square. */
  private around(cell: number): number[] {
    const { side } = this;
    const [xs, ys] = this.positionOf(cell).map((at) => [at - 1, at, at + 1].filter((each) => each >= 0 && each < side));
    return xs.flatMap((x) => ys.map((y) => x * side + y));
  }

  private columnsOf(cells: Float64Array): Column[] {
    const { side } = this;
    const own = [
      cells.map((cell) => Math.floor(cell / side)),
      cells.map((cell) => cell % side),
      cells.map((cell) => this.valueAt(cell) ?? 0),
    ];
    return [...own, ...PADDING.map(() => cells)].map((values) => numberColumn(values));
  }
}

function firstValueOf(cell: number): number {
  return (cell * 31) % 997;
}
