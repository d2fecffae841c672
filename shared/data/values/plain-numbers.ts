/**
 * Reads the numbers that programs write straight from a column's bytes. Any other text is left to the general readers.
 *
 *     text                   value                 kind
 *     -12.5, 1.5e-05         as Number() has it    REAL
 *     700, 007, 700.0        700, 7, 700           INTEGER, PADDED, WHOLE
 *     9007199254740993       2^53, and low 1       WIDE
 *     +1, 1,5, .5, NA, -0    0                     UNUSUAL
 */
import { kernels } from "../../base/kernels.ts";
import { blank } from "../../base/workspace.ts";
import type { StringColumn } from "../columns/column.ts";
import { Kind } from "./kinds.ts";

/** The kind of a text that is not a plain number. It takes the bit of a kind that no plain number has. */
export const UNUSUAL = Kind.COMMA;

export interface PlainNumbers {
  /** The nearest doubles. */
  readonly values: Float64Array;
  /** As a `NumberColumn` has it, if any row is `WIDE`. */
  readonly low: Float64Array | null;
  /** Each row's `kindOfText`, or `UNUSUAL`, or 0 where it is NULL. */
  readonly kinds: Uint8Array;
  /** All the kinds together. */
  readonly seen: number;
  /** Whether a number has a point that cannot be one between thousands. */
  readonly showsPoint: boolean;
}

/** The numbers that a reader has found beside a column's texts, perhaps in another thread. */
export const KNOWN_NUMBERS = new WeakMap<StringColumn, PlainNumbers>();

export function plainNumbersOf(column: StringColumn): PlainNumbers {
  return KNOWN_NUMBERS.get(column) ?? readPlainNumbers(column);
}

/** The kernel gives this beside the kinds. */
const SHOWS_POINT = 256;

function readPlainNumbers({ texts: { bytes, offsets }, codes, nulls, length }: StringColumn): PlainNumbers {
  const [values, low, kinds] = [blank(Float64Array, length), blank(Float64Array, length), blank(Uint8Array, length)];
  const seen = kernels.readPlainNumbers(bytes, offsets, codes, nulls, length, values, low, kinds);
  return {
    values,
    low: seen & Kind.WIDE ? low : null,
    kinds,
    seen: seen & ~SHOWS_POINT,
    showsPoint: seen >= SHOWS_POINT,
  };
}
