import { type Column, stringsOf } from "../columns/column.ts";
import { foldName } from "../schema.ts";
import { type DataType, type Field, isNumeric, isTime } from "../types.ts";
import { type DecimalMark, decimalMarkOf, hasOpenPoint } from "./numbers.ts";
import { type DateOrder, dateOrderOf } from "./timestamps.ts";

/** How one source spells numbers and dates. While a part is unknown, a value that it would decide is refused. */
export interface Spelling {
  readonly decimal?: DecimalMark;
  readonly dates?: DateOrder;
  /**
   * Set if the decimal comma was learnt and not given: the folded names of the columns that have shown it. Only in
   * those does a point separate thousands, because `1,2` may be a list, and says nothing of a `10.125` in another
   * column.
   */
  readonly commaColumns?: readonly string[];
  /**
   * Set once a value like `10.125` has been read while the mark was unknown. It is then too late to learn the comma.
   */
  readonly hasTakenPoints?: boolean;
  /** Set if the source has marked its NULLs itself, so that a text like `NA` is none. */
  readonly hasOwnNull?: boolean;
}

/** How the source spells the values of one column. */
export function spellingOf(spelling: Spelling, name: string): Spelling {
  return spelling.commaColumns?.includes(foldName(name)) ? { ...spelling, commaColumns: undefined } : spelling;
}

/**
 * `known`, completed from those values that leave no doubt. Each column comes with the type that it is meant to have.
 */
export function learnSpelling(known: Spelling, columns: readonly (Field & { readonly column: Column })[]): Spelling {
  const textsOf = (wanted: (type: DataType) => boolean, marks: readonly string[]): Texts[] =>
    columns.flatMap(({ name, column, type }) =>
      column.kind === "string" && wanted(type) && marks.some((mark) => column.texts.bytes.includes(mark))
        ? [{ name: foldName(name), texts: stringsOf(column) }]
        : [],
    );
  const isMarkSettled = known.decimal && !known.commaColumns;
  return {
    ...(known.hasOwnNull && { hasOwnNull: true }),
    ...(isMarkSettled ? { decimal: known.decimal } : learnDecimalMark(known, textsOf(isNumeric, [".", ","]))),
    dates: known.dates ?? dateOrderIn(textsOf(isTime, ["-", "/"])),
  };
}

interface Texts {
  readonly name: string;
  readonly texts: readonly string[];
}

function learnDecimalMark(known: Spelling, columns: readonly Texts[]): Spelling {
  const decimal = known.decimal ?? decimalMarkIn(columns);
  if (decimal === ".") return { decimal };
  if (decimal === undefined || known.hasTakenPoints)
    return { hasTakenPoints: known.hasTakenPoints || columns.some(({ texts }) => texts.some(hasOpenPoint)) };
  const shown = new Set(known.commaColumns);
  for (const column of columns) if (!shown.has(column.name) && column.texts.some(showsComma)) shown.add(column.name);
  return { decimal, commaColumns: [...shown] };
}

function showsComma(text: string): boolean {
  return /[.,]/.test(text) && decimalMarkOf(text.trim()) === ",";
}

/** A point wins, so that one mistyped `1,5` cannot turn every `34.130` into thousands. */
function decimalMarkIn(columns: readonly Texts[]): DecimalMark | undefined {
  let found: DecimalMark | undefined;
  for (const { texts } of columns) {
    for (const text of texts) {
      if (text.includes(".") || (found === undefined && text.includes(",")))
        found = decimalMarkOf(text.trim()) ?? found;
      if (found === ".") return found;
    }
  }
  return found;
}

function dateOrderIn(columns: readonly Texts[]): DateOrder | undefined {
  for (const { texts } of columns) {
    for (const text of texts) {
      const order = dateOrderOf(text.trim());
      if (order) return order;
    }
  }
  return undefined;
}

/** How SQL writes numbers and dates. */
export const SQL_SPELLING: Spelling = { decimal: ".", dates: "year-first" };
