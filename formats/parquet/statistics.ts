/** The bounds by which readers skip row groups. A wrong one silently loses rows. */
import type { Statistics } from "hyparquet/src/types.js";
import { rowsComparing } from "../../shared/compute/expressions/select.ts";
import {
  type Column,
  type NumberColumn,
  numberColumn,
  type StringColumn,
  takeNumbers,
} from "../../shared/data/columns/column.ts";
import { endsOf } from "../../shared/data/columns/ends.ts";
import { compareTexts } from "../../shared/data/columns/texts.ts";

/** The footer cuts texts much shorter, and rounds the upper bound up. It is held until the file ends. */
const MOST_BOUND_BYTES = 256;

type Bounds = Pick<Statistics, "min_value" | "max_value">;

/** Of a column in which no row is NULL. */
export function statisticsOf(column: Column): Bounds {
  if (column.length === 0) return {};
  return column.kind === "string" ? textBounds(column) : numberBounds(column);
}

function numberBounds({ values, low }: NumberColumn): Bounds {
  const { least, most, hasNaN } = endsOf(values);
  // Bounds must leave NaN out, and a reader that sorts it above all numbers would then skip rows by them.
  if (hasNaN) return {};
  const exactly = (value: number, end: "least" | "most"): number | bigint => {
    if (!low || !Number.isFinite(value)) return value;
    const rest = endsOf(takeNumbers(low, rowsComparing(numberColumn(values), "=", value)))[end];
    return rest ? BigInt(value) + BigInt(rest) : value;
  };
  // The format asks that a bound of zero cover both zeros.
  return { min_value: exactly(least, "least") || -0, max_value: exactly(most, "most") || 0 };
}

function textBounds({ texts, codes }: StringColumn): Bounds {
  let least = codes[0];
  let most = codes[0];
  for (let row = 1; row < codes.length; row++) {
    if (compareTexts(texts, codes[row], texts, least) < 0) least = codes[row];
    else if (compareTexts(texts, codes[row], texts, most) > 0) most = codes[row];
  }
  const { bytes, offsets } = texts;
  const startOf = (code: number): Uint8Array => {
    let end = Math.min(offsets[code + 1], offsets[code] + MOST_BOUND_BYTES);
    while (end < offsets[code + 1] && (bytes[end] & 0xc0) === 0x80) end++;
    return new Uint8Array(bytes.subarray(offsets[code], end));
  };
  const max = startOf(most);
  // The footer can round up any text but one that begins with the very last characters of Unicode.
  return max[0] >= 0xf4 ? {} : { min_value: startOf(least), max_value: max };
}
