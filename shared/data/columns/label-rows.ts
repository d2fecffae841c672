import { kernels } from "../../base/kernels.ts";
import { blank } from "../../base/workspace.ts";
import type { Column } from "./column.ts";
import { endsOfIntegers } from "./ends.ts";
import { type Labels, labelCodes } from "./labels.ts";
import { countOfTexts } from "./texts.ts";

/** Fewer rows are hashed sooner than labelled. */
const LEAST_ROWS = 32;
/** The most numbers that rows may be read as. */
const MOST_CODES = 2 ** 20;

/** Labels the rows of one or more columns, as `labels.ts` shows. Undefined if they may have too many values. */
export function labelRows(columns: readonly Column[]): Labels | undefined {
  const [first] = columns;
  const { length } = first;
  if (length < LEAST_ROWS) return undefined;
  if (columns.length === 1 && first.kind === "string" && !first.nulls && countOfTexts(first.texts) <= MOST_CODES)
    return labelCodes(first.codes, countOfTexts(first.texts));

  let codes: Int32Array | undefined;
  let count = 1;
  for (const column of columns) {
    if (column.low) return undefined;
    const [least, span] = column.kind === "string" ? [0, countOfTexts(column.texts)] : integerSpanOf(column.values);
    if (!(count * span * (column.nulls ? 2 : 1) <= MOST_CODES)) return undefined;
    codes ??= blank(Int32Array, length).fill(0);
    if (column.kind === "string") kernels.addCodes(column.codes, length, count, codes);
    else kernels.addIntegers(column.values, length, least, count, codes);
    count *= span;
    if (!column.nulls) continue;
    for (let row = 0; row < length; row++) codes[row] += count * column.nulls[row];
    count *= 2;
  }
  return codes && labelCodes(codes, count);
}

/** The span is not finite unless all are integers. */
function integerSpanOf(values: Float64Array): [least: number, span: number] {
  const ends = endsOfIntegers(values);
  return ends ? [ends.least, ends.most - ends.least + 1] : [0, Infinity];
}
