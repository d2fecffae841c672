import { checkLimit } from "../../base/limits.ts";
import { asNumbers, numberColumn } from "../../data/columns/column.ts";
import { type Frame, frameOf, sideBySide } from "../../data/columns/frame.ts";

/** Each row goes on as often as its last column says. That column then numbers the copies, from 0. */
export interface Repeat {
  readonly kind: "repeat";
  readonly column: number;
}

/** The copies of the frame's rows, at most `mostRows` at a time. */
export function* copiesOf({ column }: Repeat, frame: Frame, mostRows: number): Generator<Frame> {
  const counts = asNumbers(frame.column(column)).values;
  let [row, copy] = [0, 0];
  for (let left = totalOf(counts); left > 0; left -= mostRows) {
    const length = Math.min(left, mostRows);
    const [rows, numbers] = [new Int32Array(length), new Float64Array(length)];
    for (let i = 0; i < length; i++) {
      while (copy >= counts[row]) [row, copy] = [row + 1, 0];
      rows[i] = row;
      numbers[i] = copy++;
    }
    yield sideBySide(frame.subset(rows), column, frameOf({ columns: [numberColumn(numbers)], length }));
  }
}

/** All the copies at once, as a view needs them. */
export function allCopiesOf(repeat: Repeat, frame: Frame): Frame {
  const total = totalOf(asNumbers(frame.column(repeat.column)).values);
  checkLimit(
    total,
    "repeatedRows",
    "in a view, the number of rows that GENERATE_SERIES, INTERSECT ALL or EXCEPT ALL makes at once",
  );
  const [copies = frame.subset(new Int32Array(0))] = copiesOf(repeat, frame, total);
  return copies;
}

function totalOf(counts: Float64Array): number {
  return counts.reduce((sum, count) => sum + Math.max(0, count), 0);
}
