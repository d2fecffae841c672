import { isWorthKernel, kernels, LEAST_KERNEL_ITEMS } from "../../base/kernels.ts";
import { briefly } from "../../base/workspace.ts";
import { takeNumbers } from "../columns/column.ts";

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

/**
 * Calls `visit` for each leaf that some of `rows` fall in, with those rows in their order. Reorders `rows` in place.
 */
export function partition(
  cuts: Cuts,
  coordinates: readonly Float64Array[],
  rows: Int32Array,
  visit: (leaf: Leaf, rows: Int32Array) => void,
): void {
  /** Divides the rows from `start` to `end` among the parts `first` to `last` of `branch`, halving those each time. */
  const divide = (branch: Branch, first: number, last: number, start: number, end: number): void => {
    if (start === end) return;
    if (first === last) {
      descend(branch.parts[first], start, end);
      return;
    }
    const middle = (first + last) >> 1;
    const border = moveAboveToEnd(coordinates[branch.axis], branch.at[middle], rows, start, end);
    divide(branch, first, middle, start, border);
    divide(branch, middle + 1, last, border, end);
  };
  const descend = (part: Cuts, start: number, end: number): void =>
    part.kind === "leaf" ? visit(part, rows.subarray(start, end)) : divide(part, 0, part.at.length, start, end);
  if (rows.length > 0) descend(cuts, 0, rows.length);
}

const above = new Int32Array(LEAST_KERNEL_ITEMS);

/** Stable, and with no branch on the data. Returns where the rows at or above `at` begin. */
export function moveAboveToEnd(values: Float64Array, at: number, rows: Int32Array, start: number, end: number): number {
  if (isWorthKernel(end - start)) {
    const own = rows.subarray(start, end);
    return start + briefly(() => kernels.moveAboveToEnd(takeNumbers(values, own), at, own, own.length, 4 * own.length));
  }
  let border = start;
  for (let i = start; i < end; i++) {
    const row = rows[i];
    above[i - border] = rows[border] = row;
    border += +(values[row] < at);
  }
  for (let i = border; i < end; i++) rows[i] = above[i - border];
  return border;
}
