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
  const spare = new Int32Array(cuts.kind === "leaf" ? 0 : rows.length);
  /** Divides the rows from `start` to `end` among the parts `first` to `last` of `branch`, halving those each time. */
  const divide = (branch: Branch, first: number, last: number, start: number, end: number): void => {
    if (start === end) return;
    if (first === last) {
      descend(branch.parts[first], start, end);
      return;
    }
    const middle = (first + last) >> 1;
    const border = moveAboveToEnd(coordinates[branch.axis], branch.at[middle], rows, start, end, spare);
    divide(branch, first, middle, start, border);
    divide(branch, middle + 1, last, border, end);
  };
  const descend = (part: Cuts, start: number, end: number): void =>
    part.kind === "leaf" ? visit(part, rows.subarray(start, end)) : divide(part, 0, part.at.length, start, end);
  if (rows.length > 0) descend(cuts, 0, rows.length);
}

/** Stable, and with no branch on the data. Returns where the rows at or above `at` begin. */
export function moveAboveToEnd(
  values: Float64Array,
  at: number,
  rows: Int32Array,
  start: number,
  end: number,
  spare: Int32Array,
): number {
  let border = start;
  let above = 0;
  for (let i = start; i < end; i++) {
    const row = rows[i];
    const isBelow = +(values[row] < at);
    rows[border] = row;
    spare[above] = row;
    border += isBelow;
    above += 1 - isBelow;
  }
  for (let i = 0; i < above; i++) rows[border + i] = spare[i];
  return border;
}
