/** Decoders of cells that are written as text. The header says what each column holds, so nothing is guessed. */
import { ColumnBuilder } from "../../shared/data/columns/column.ts";
import { type DataType, fitsInt64, isInteger, type Value } from "../../shared/data/types.ts";
import {
  hasLostDigits,
  LOST_DIGITS,
  parseDouble,
  parseInteger,
  parsePlain,
  parsePlainDouble,
} from "../../shared/data/values/numbers.ts";
import type { Decoder } from "./layout.ts";
import { quoted } from "./options.ts";

export type TextDecoding = Decoder<readonly string[]>;

/** Undefined if the text is no value of the type. */
export type Parse = (text: string) => Value | undefined;

export type TextType = Extract<DataType, "bool" | "int32" | "int64" | "double" | "string">;

/** Archives write these for a missing number, whatever their format's standard says. */
const MISSING = /^(?:-+|null|none|na|n\/a|nan|\?)$/i;
const BOOLS = new Map(Object.entries({ true: 1, t: 1, 1: 1, false: 0, f: 0, 0: 0 }));

function wholeNumber(text: string): number | bigint | undefined {
  const plain = parsePlain(text);
  // Adding zero turns −0 into 0.
  if (Number.isInteger(plain)) return plain + 0;
  return hasLostDigits(text) ? undefined : parseInteger(text);
}

export const PARSERS: Record<TextType, Parse> = {
  bool: (text) => BOOLS.get(text.toLowerCase()),
  int32(text) {
    const value = wholeNumber(text);
    return typeof value === "number" && value === (value | 0) ? value : undefined;
  },
  int64(text) {
    const value = wholeNumber(text);
    return typeof value === "bigint" && !fitsInt64(value) ? undefined : value;
  },
  double(text) {
    const plain = parsePlainDouble(text);
    return Number.isNaN(plain) ? parseDouble(text) : plain;
  },
  string: (text) => text,
};

const WANTED: Record<TextType, string> = {
  bool: "true or false",
  int32: "a whole number of 32 bits",
  int64: "a whole number of 64 bits",
  double: "a number",
  string: "text",
};

/** An empty cell is NULL, and so is one that equals `nullText`. */
export function textDecoder(type: TextType, nullText = "", parse = PARSERS[type]): TextDecoding {
  return {
    type,
    decode(texts, blame) {
      const builder = new ColumnBuilder(type, texts.length);
      for (let row = 0; row < texts.length; row++) {
        const text = texts[row];
        const value = text === "" || text === nullText ? null : parse(text);
        if (value === undefined && !MISSING.test(text))
          blame(row, quoted(text), isInteger(type) && hasLostDigits(text) ? LOST_DIGITS : `is not ${WANTED[type]}`);
        builder.set(row, value ?? null);
      }
      return builder.column;
    },
  };
}
