import type { Column } from "./column.ts";
import { type Labels, labelCodes, MOST_CODES } from "./labels.ts";
import { countOfTexts } from "./texts.ts";

/** Fewer rows are hashed sooner than labelled. */
const LEAST_ROWS = 32;

/** Labels the rows of one or more columns, as `labels.ts` shows. Undefined if they may have too many values. */
export function labelRows(columns: readonly Column[]): Labels | undefined {
  const [first] = columns;
  if (first.length < LEAST_ROWS) return undefined;
  if (columns.length === 1 && first.kind === "string" && !first.nulls && countOfTexts(first.texts) <= MOST_CODES)
    return labelCodes(first.codes, countOfTexts(first.texts));

  let codes: Int32Array | undefined;
  let count = 1;
  for (const column of columns) {
    if (column.low) return undefined;
    const [least, span] = column.kind === "string" ? [0, countOfTexts(column.texts)] : integerSpanOf(column.values);
    if (count * span * (column.nulls ? 2 : 1) > MOST_CODES) return undefined;
    codes ??= new Int32Array(first.length);
    if (column.kind === "string") addCodes(codes, column.codes, count);
    else addIntegers(codes, column.values, least, count);
    count *= span;
    if (!column.nulls) continue;
    for (let row = 0; row < codes.length; row++) codes[row] += count * column.nulls[row];
    count *= 2;
  }
  return codes && labelCodes(codes, count);
}

/** The span is infinite unless all are 32-bit integers. */
function integerSpanOf(values: Float64Array): [least: number, span: number] {
  let least = values[0] | 0;
  let most = least;
  for (let row = 0; row < values.length; row++) {
    const whole = values[row] | 0;
    if (whole !== values[row]) return [0, Infinity];
    if (whole < least) least = whole;
    if (whole > most) most = whole;
  }
  return [least, most - least + 1];
}

function addCodes(sums: Int32Array, codes: Int32Array, weight: number): void {
  for (let row = 0; row < sums.length; row++) sums[row] += Math.imul(codes[row], weight);
}

function addIntegers(sums: Int32Array, values: Float64Array, least: number, weight: number): void {
  for (let row = 0; row < sums.length; row++) sums[row] += Math.imul((values[row] | 0) - least, weight);
}
