import { asNumbers, type Column, codedColumn, stringAt, stringsOf } from "./columns/column.ts";
import { concatTexts, countOfTexts, textsOf } from "./columns/texts.ts";
import type { SourceBlock } from "./source.ts";
import { RESERVED_PREFIX } from "./source.ts";
import { isNumeric } from "./types.ts";
import { decimalMarkOf, parseDouble, parseInteger } from "./values/numbers.ts";
import { KNOWN_NUMBERS, UNUSUAL } from "./values/plain-numbers.ts";

/** With a mark that can only be a decimal one. `1E3` may be an id, and `-99,000` has two readings. */
const DECIMAL = /^-?\d+[.,]\d+(?:e[+-]?\d{1,3})?$/i;

function canonical(text: string): string {
  const trimmed = text.trim();
  // The empty string stands for no text but itself.
  if (trimmed === "") return text === "" ? "" : " ";
  if (trimmed.length >= 40 || !/[,e]|0$/i.test(trimmed) || !DECIMAL.test(trimmed)) return trimmed;
  if (trimmed.includes(",") && decimalMarkOf(trimmed) !== ",") return trimmed;
  const pointed = trimmed.replace(",", ".");
  return /e/i.test(pointed) ? String(Number(pointed)) : pointed.replace(/\.?0+$/, "");
}

function withoutNumber(column: Column, number: number | bigint): Column {
  const { values, low } = asNumbers(column);
  const nearest = Number(number);
  const rest = typeof number === "bigint" ? Number(number - BigInt(nearest)) : 0;
  // A file of 32-bit floats holds -99.9 as the nearest of those.
  const single = Number.isSafeInteger(nearest) ? nearest : Math.fround(nearest);
  return blanked(column, (row) =>
    low ? values[row] === nearest && low[row] === rest : values[row] === nearest || Object.is(values[row], single),
  );
}

/** `column` with more NULLs. It is not changed, as it may share its memory with others. */
export function blanked(column: Column, isBlank: (row: number) => boolean): Column {
  const { length } = column;
  let nulls: Uint8Array | undefined;
  for (let row = 0; row < length; row++) {
    if (!isBlank(row)) continue;
    nulls ??= column.nulls ? Uint8Array.from(column.nulls) : new Uint8Array(length);
    nulls[row] = 1;
  }
  if (!nulls) return column;
  const flags = nulls;
  if (column.kind === "string") {
    const empty = countOfTexts(column.texts);
    const codes = column.codes.map((code, row) => (flags[row] ? empty : code));
    return codedColumn(concatTexts([column.texts, textsOf([""])]), codes, nulls);
  }
  const zeroed = (values: Float64Array): Float64Array => values.map((value, row) => (flags[row] ? 0 : value));
  return { ...column, nulls, values: zeroed(column.values), low: column.low && zeroed(column.low) };
}

/**
 * `block` with NULL for each value that one of `texts` spells. `-99` also stands for `-99.00`, `-99,00` and `-9.9E+01`,
 * and for that number in a typed file.
 */
export function withNulls(block: SourceBlock, texts: readonly string[] = []): SourceBlock {
  if (texts.length === 0) return block;
  const words = new Set(texts.map(canonical));
  const wordValues = [...words].map(Number);
  const numbers = texts.flatMap((text) => parseInteger(text.trim()) ?? parseDouble(text.trim()) ?? []);
  const columns = block.table.columns.map((column, i) => {
    const { name, type } = block.fields[i];
    if (name.startsWith(RESERVED_PREFIX)) return column;
    if (column.kind === "number") return isNumeric(type) ? numbers.reduce(withoutNumber, column) : column;
    const plain = KNOWN_NUMBERS.get(column);
    if (plain && plain.seen !== UNUSUAL) {
      // A plain number can only be spelled by a word that has its value, so few rows need their text.
      const mayMatch = (row: number): boolean =>
        plain.kinds[row] === UNUSUAL || (plain.kinds[row] !== 0 && wordValues.includes(plain.values[row]));
      return blanked(column, (row) => mayMatch(row) && words.has(canonical(stringAt(column, row))));
    }
    const strings = stringsOf(column);
    return blanked(column, (row) => words.has(canonical(strings[row])));
  });
  return { ...block, table: { ...block.table, columns } };
}
