import { allRows, pickRows, rowsByLabel } from "../columns/rows.ts";

/**
 * A partition of space by planes. A branch cuts along one axis: part 0 lies below `at[0]`,
 * part i from `at[i − 1]` up to but not including `at[i]`, and the last part is open above.
 */
export type Cuts = Leaf | Branch;

export interface Leaf {
  readonly kind: "leaf";
  readonly chunk: number;
}

export interface Branch {
  readonly kind: "branch";
  readonly axis: number;
  readonly at: number[];
  readonly parts: Cuts[];
}

/** Calls `visit` for each leaf that some of `rows` fall in, with those rows in their order. */
export function partition(
  cuts: Cuts,
  coordinates: readonly Float64Array[],
  visit: (leaf: Leaf, rows: Int32Array) => void,
  rows: Int32Array = allRows(coordinates[0].length),
): void {
  if (rows.length === 0) return;
  if (cuts.kind === "leaf") {
    visit(cuts, rows);
    return;
  }
  const values = coordinates[cuts.axis];
  const labels = new Int32Array(rows.length);
  for (let i = 0; i < rows.length; i++) labels[i] = partOf(cuts.at, values[rows[i]]);
  rowsByLabel(labels, cuts.parts.length).forEach((picks, part) => {
    if (picks.length > 0) partition(cuts.parts[part], coordinates, visit, pickRows(rows, picks));
  });
}

export function partOf(at: readonly number[], value: number): number {
  let low = 0;
  let high = at.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (at[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}
