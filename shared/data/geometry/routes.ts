/**
 * Which chunk each row belongs to. Declared chunk lengths give a grid of cells, and in each cell a tree of cuts leads to
 * the chunks. The coordinator routes a batch's rows, and the nodes those of a bulk load.
 */
import { numberColumn } from "../columns/column.ts";
import { KeyTable } from "../columns/key-table.ts";
import { allRows, rowsByLabel } from "../columns/rows.ts";
import type { Table } from "../columns/table.ts";
import type { Dimension } from "../schema.ts";
import { type Cuts, partition } from "./cuts.ts";

/** A chunk length from this on is longer than any range of whole numbers, and leaves its dimension whole. */
export const UNCUT = 2 ** 54;

/** The number of the grid cell that holds `value`, along a dimension with a declared chunk length. */
export function cellAlong({ low, chunkLength }: Dimension, value: number): number {
  return chunkLength === null || chunkLength >= UNCUT ? 0 : Math.floor((value - (low ?? 0)) / chunkLength);
}

/** Each row's cell, as its number along each dimension that has a chunk length. */
export function cellsOf(dimensions: readonly Dimension[], coordinates: readonly Float64Array[]): Table {
  const { length } = coordinates[0];
  const columns = dimensions.flatMap((dimension, axis) => {
    if (dimension.chunkLength === null) return [];
    const [values, cells] = [coordinates[axis], new Float64Array(length)];
    for (let row = 0; row < length; row++) cells[row] = cellAlong(dimension, values[row]);
    return numberColumn(cells);
  });
  return { columns, length };
}

/** The rows of each chunk, in their order. Row i lies in the cell whose cuts are `roots[cells[i]]`. */
export function routeRows(
  roots: readonly Cuts[],
  cells: Int32Array,
  coordinates: readonly Float64Array[],
): Map<number, Int32Array> {
  const routes = new Map<number, Int32Array>();
  const rowsByCell = (): Int32Array[] => {
    const present = new KeyTable();
    const labels = present.intern({ columns: [numberColumn(new Float64Array(cells))], length: cells.length });
    return rowsByLabel(labels, present.size);
  };
  for (const rows of roots.length === 1 && cells.length > 0 ? [allRows(cells.length)] : rowsByCell())
    partition(roots[cells[rows[0]]], coordinates, rows, (leaf, own) => routes.set(leaf.chunk, own));
  return routes;
}
