/** What the header of a FITS table, binary or ASCII, says of its columns. */
import { upTo } from "../../shared/base/collections.ts";
import { narrow } from "../../shared/data/types.ts";
import {
  BIT,
  type BinaryCells,
  type BinaryDecoding,
  FLOAT32,
  FLOAT64,
  INT16,
  INT32,
  INT64,
  LOGICAL,
  strings,
  TIMESTAMP,
  UINT8,
} from "../astro/binary-cells.ts";
import { type Declared, withSentinel } from "../astro/layout.ts";
import { quoted } from "../astro/options.ts";
import { PARSERS, type Parse, type TextDecoding, textDecoder } from "../astro/text-cells.ts";
import type { FitsHeader } from "./header.ts";
import { scaled } from "./scaling.ts";

/** A column, and the bytes of a row that it takes. */
export type FitsColumn = Declared<BinaryCells> & { readonly offset: number; readonly width: number };

type Content = BinaryDecoding | { readonly holds: string };

export const MOST_FIELDS = 999;
/** Our exports mark a column of timestamps with this keyword, as other dates in text may have any time scale. */
export const TYPE_KEYWORD = "AVTYP";
const BITS: Record<string, number> = {
  X: 1,
  L: 8,
  A: 8,
  B: 8,
  I: 16,
  J: 32,
  K: 64,
  E: 32,
  D: 64,
  C: 64,
  M: 128,
  P: 64,
  Q: 128,
};
const NUMBERS: Record<string, BinaryDecoding> = { B: UINT8, I: INT16, J: INT32, K: INT64, E: FLOAT32, D: FLOAT64 };

export function binaryColumns(header: FitsHeader, encoding: string | undefined): FitsColumn[] {
  let end = 0;
  const columns = formsOf(header, /^(\d{0,15})([XLABIJKEDCMPQ])(.*)$/).map(({ n, name, unit, parts }) => {
    const width = Math.ceil((Number(parts[1] || 1) * BITS[parts[2]]) / 8);
    return { name, unit, offset: (end += width) - width, width, ...binaryContent(header, n, parts, encoding) };
  });
  const rowBytes = header.count("NAXIS1");
  if (end !== rowBytes) header.refuse(`the columns take ${end} bytes, but NAXIS1 says that a row has ${rowBytes}`);
  return columns;
}

function binaryContent(header: FitsHeader, n: number, parts: readonly string[], encoding: string | undefined): Content {
  const [form, count, code, rest] = parts;
  const repeat = Number(count || 1);
  if (repeat === 0) return { holds: `empty field (${form})` };
  if (code === "P" || code === "Q") return { holds: `variable-length array (${form})` };
  if (code === "C" || code === "M") return { holds: `complex number (${form})` };
  if (code === "A") {
    // Either 60A10 or TDIM = (10,6) makes six strings of the field.
    const lengths = header.text(`TDIM${n}`)?.match(/\d+/g) ?? [];
    const isVector = lengths.slice(1).some((length) => Number(length) > 1) || Number(/\d+/.exec(rest)?.[0]) < repeat;
    if (isVector) return { holds: `vector of strings (${form})` };
    return header.text(`${TYPE_KEYWORD}${n}`) === "timestamp" ? TIMESTAMP : strings(encoding);
  }
  if (repeat > 1) return { holds: `vector (${form})` };
  if (code === "L" || code === "X") return code === "L" ? LOGICAL : BIT;
  if (code === "E" || code === "D") return scaled(NUMBERS[code], header, n);
  const sentinel = storedNull(header, n, BITS[code]);
  const stored = sentinel === undefined ? NUMBERS[code] : withSentinel(NUMBERS[code], sentinel);
  return scaled(stored, header, n, 2 ** BITS[code]);
}

/** What astropy fills masked integers with, unless it is told otherwise. In 16 bits 999,999 wraps round to 16,959. */
const ASTROPY_FILLS: readonly (number | bigint)[] = [999_999, 16_959];

/**
 * By the standard, TNULL is a stored value. In an unsigned column astropy writes the value after TZERO instead, so
 * that is what a TNULL means in astropy's files, if it is astropy's default, or if it cannot be stored.
 */
function storedNull(header: FitsHeader, n: number, bits: number): number | bigint | undefined {
  const given = header.integer(`TNULL${n}`);
  const half = 1n << BigInt(bits - 1);
  if (given === undefined || bits === 8 || header.real(`TZERO${n}`) !== Number(half)) return given;
  if (given >= half || ASTROPY_FILLS.includes(given) || (header.isFromAstropy && given >= 0))
    return narrow(BigInt(given) - half);
  if (given >= 0 && given < half - 1n) {
    const name = header.text(`TTYPE${n}`) ?? n;
    header.notify(
      `in the column ${name}, TNULL makes ${BigInt(given) + half} NULL; if astropy wrote it, it meant ${given}`,
    );
  }
  return given;
}

export function asciiColumns(header: FitsHeader, encoding: string | undefined): FitsColumn[] {
  const rowBytes = header.count("NAXIS1");
  return formsOf(header, /^([AIFED])0*([1-9]\d{0,14})(?:\.(\d{1,4}))?$/).map(({ n, name, unit, parts }) => {
    const [, code, digits, decimals = "0"] = parts;
    const [offset, width] = [header.count(`TBCOL${n}`) - 1, Number(digits)];
    if (offset < 0 || offset + width > rowBytes)
      header.refuse(`TBCOL${n} and TFORM${n} put the column ${name} outside a row of ${rowBytes} characters`);
    const nullText = header.text(`TNULL${n}`);
    const place = { name, unit, offset, width };
    if (code === "A")
      return { ...place, ...(nullText ? withSentinel(strings(encoding), nullText) : strings(encoding)) };
    if (code === "I") {
      const stored = fromText(textDecoder(width < 10 ? "int32" : "int64", nullText));
      return { ...place, ...scaled(stored, header, n, 10 ** width) };
    }
    const stored = fromText(textDecoder("double", nullText, fortranReal(Number(decimals))));
    return { ...place, ...scaled(withSentinel(stored, Number.NaN), header, n) };
  });
}

function formsOf(
  header: FitsHeader,
  pattern: RegExp,
): { n: number; name: string; unit?: string; parts: readonly string[] }[] {
  return upTo(header.count("TFIELDS", undefined, MOST_FIELDS)).map((index) => {
    const n = index + 1;
    const form = header.text(`TFORM${n}`) ?? header.refuse(`the header lacks TFORM${n}`);
    const parts = pattern.exec(form.toUpperCase()) ?? header.refuse(`TFORM${n} is ${quoted(form)}, which is no format`);
    return { n, name: header.text(`TTYPE${n}`) ?? `col${n}`, unit: header.text(`TUNIT${n}`), parts };
  });
}

function fromText({ type, decode }: TextDecoding): BinaryDecoding {
  return {
    type,
    decode: ({ bytes, starts, ends }, blame) =>
      decode(
        Array.from(starts, (start, row) => bytes.toString("latin1", start, ends[row]).trim()),
        blame,
      ),
  };
}

/**
 * An exponent may follow a D, or just its sign. A number with no point has one implied before its last `decimals`
 * digits.
 */
function fortranReal(decimals: number): Parse {
  return (text) => {
    const parts = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[ED]([+-]?\d+)|([+-]\d+))?$/i.exec(text);
    if (!parts) return PARSERS.double(text);
    const exponent = Number(parts[2] ?? parts[3] ?? 0) - (parts[1].includes(".") ? 0 : decimals);
    return PARSERS.double(exponent === 0 ? parts[1] : `${parts[1]}e${exponent}`);
  };
}
