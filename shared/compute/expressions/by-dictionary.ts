/**
 * An expression that reads just one column of strings is computed once for each of that column's texts, and not for
 * each row. The vectors of a run share their texts, so the results are kept until other texts come.
 */
import { entryOf } from "../../base/collections.ts";
import { ArrayViewError } from "../../base/errors.ts";
import { lastingly } from "../../base/workspace.ts";
import {
  type Column,
  codedColumn,
  concatColumns,
  constantColumn,
  type StringColumn,
  takeColumn,
} from "../../data/columns/column.ts";
import { derivedFrame, type Frame, frameOf, type OnFailure } from "../../data/columns/frame.ts";
import { allRows } from "../../data/columns/rows.ts";
import { countOfTexts, type Texts } from "../../data/columns/texts.ts";
import { columnsIn, type Expression } from "./expression.ts";

/** It must be asked for a row for each this many texts, or most results would be for rows that were filtered out. */
const TEXTS_PER_ROW = 8;
const LEAST_ROWS = 64;
/** More texts than this must be asked for in one step, or computing them all would make that step far longer than others. */
const MOST_SUDDEN_BYTES = 2 ** 19;

interface Memo {
  /** The one column that the expression reads, if it reads just one. */
  readonly column?: number;
  texts?: Texts;
  rowsAsked: number;
  hasNulls?: boolean;
  /** For each text, and if `hasNulls` last for NULL. Null if the expression fails for one of them. */
  results?: Column | null;
}

const memos = new WeakMap<Expression, Memo>();

/** The expression's values. Undefined if it must be computed row by row. */
export function byDictionary(
  expression: Expression,
  frame: Frame,
  onFailure: OnFailure,
  compute: (expression: Expression, frame: Frame) => Column,
): Column | undefined {
  if (frame.length < LEAST_ROWS || (expression.kind !== "call" && expression.kind !== "in")) return undefined;
  if (!expression.args.some(({ type }) => type === "string")) return undefined;
  const memo = entryOf(memos, expression, (): Memo => {
    const read = new Set(columnsIn(expression));
    return { column: read.size === 1 ? [...read][0] : undefined, rowsAsked: 0 };
  });
  const column = memo.column === undefined ? undefined : frame.column(memo.column, onFailure);
  if (column?.kind !== "string") return undefined;
  const { texts } = column;
  const hasNulls = column.nulls !== null;
  if (memo.texts !== texts || memo.hasNulls !== hasNulls)
    Object.assign(memo, { texts, hasNulls, rowsAsked: 0, results: undefined });
  memo.rowsAsked += frame.length;
  const rows = texts.bytes.length <= MOST_SUDDEN_BYTES ? memo.rowsAsked : frame.length;
  if (memo.results === undefined && countOfTexts(texts) <= TEXTS_PER_ROW * rows)
    memo.results = lastingly(() => unlessFailing(() => compute(expression, frameOfTexts(texts, hasNulls))));
  return memo.results ? takeColumn(memo.results, placesOf(column)) : undefined;
}

/** Its every column has each text, and then maybe NULL. */
function frameOfTexts(texts: Texts, hasNulls: boolean): Frame {
  const each = codedColumn(texts, allRows(countOfTexts(texts)));
  const all = hasNulls ? concatColumns([each, constantColumn("string", 1, null)]) : each;
  return derivedFrame(frameOf({ columns: [all], length: all.length }), (source) => source.column(0));
}

/** The text at which it fails may be no row's, so only the rows can tell. */
function unlessFailing(compute: () => Column): Column | null {
  try {
    return compute();
  } catch (error) {
    if (error instanceof ArrayViewError) return null;
    throw error;
  }
}

function placesOf({ codes, nulls, texts }: StringColumn): Int32Array {
  if (!nulls) return codes;
  const places = codes.slice();
  for (let row = 0; row < places.length; row++) if (nulls[row] === 1) places[row] = countOfTexts(texts);
  return places;
}
