/** What a VOTable's FIELD says of its column, for rows in text and in binary. */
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
  RAW_FLOAT32,
  RAW_FLOAT64,
  RAW_UTF16,
  strings,
  TIMESTAMP,
  UINT8,
} from "../astro/binary-cells.ts";
import { type Declared, withSentinel } from "../astro/layout.ts";
import { quoted } from "../astro/options.ts";
import { PARSERS, type Parse, type TextType, textDecoder } from "../astro/text-cells.ts";

export type Attributes = Readonly<Record<string, string | undefined>>;

/**
 * The name of an INFO in our exports. It says that in BINARY2 only the flags make a NULL, and that timestamps are UTC.
 * Other writers also mean NULL by NaN or an empty string, and pad strings with spaces.
 */
export const EXACT_INFO = "arrayview_exact";

interface Primitive {
  readonly bits: number;
  /** Absent if we cannot store it. */
  readonly type?: TextType;
  readonly binary?: BinaryDecoding;
  /** Takes the place of `binary` after `EXACT_INFO`. */
  readonly exact?: BinaryDecoding;
}

/**
 * By datatype, in lower case. A `float` in text is read as a double, as archives write more digits than a float has.
 */
const PRIMITIVES = new Map<string, Primitive>([
  ["boolean", { bits: 8, type: "bool", binary: LOGICAL }],
  ["bit", { bits: 1, type: "bool", binary: BIT }],
  ["unsignedbyte", { bits: 8, type: "int32", binary: UINT8 }],
  ["short", { bits: 16, type: "int32", binary: INT16 }],
  ["int", { bits: 32, type: "int32", binary: INT32 }],
  ["long", { bits: 64, type: "int64", binary: INT64 }],
  ["float", { bits: 32, type: "double", binary: FLOAT32, exact: RAW_FLOAT32 }],
  ["double", { bits: 64, type: "double", binary: FLOAT64, exact: RAW_FLOAT64 }],
  ["char", { bits: 8, type: "string" }],
  ["unicodechar", { bits: 16, type: "string" }],
  ["floatcomplex", { bits: 64 }],
  ["doublecomplex", { bits: 128 }],
]);

export interface VoField extends Primitive {
  readonly name: string;
  readonly unit?: string;
  /** Describes the column, if we cannot store it. */
  readonly holds?: string;
  /** How many primitives a cell has. If it `isVariable`, how many each step along its last axis has. */
  readonly count: number;
  readonly isVariable: boolean;
  /** From the VALUES element within. */
  nullText?: string;
}

export function fieldOf(attributes: Attributes, index: number, bad: (why: string) => never): VoField {
  const name = attributes.name || attributes.ID || `col${index + 1}`;
  const datatype = attributes.datatype ?? bad(`the FIELD ${name} has no datatype`);
  const primitive =
    PRIMITIVES.get(datatype.toLowerCase()) ?? bad(`the FIELD ${name} has the unknown datatype ${quoted(datatype)}`);
  const size = attributes.arraysize?.trim() || "1";
  if (!/^(\d{1,9}x){0,9}(\d{1,9}|\d{0,10}\*)$/.test(size)) bad(`the FIELD ${name} has the arraysize ${quoted(size)}`);
  const axes = size.split("x");
  const isVariable = size.endsWith("*");
  const count = axes.reduce((product, axis) => (axis.endsWith("*") ? product : product * Number(axis)), 1);
  // The first axis of an array of characters is the string.
  const isScalar = axes.slice(primitive.type === "string" ? 1 : 0).every((axis) => axis === "1");
  const kind = isVariable ? "variable-length array" : "vector";
  const holds = isScalar ? undefined : `${kind} (${datatype}[${size}])`;
  const isText = primitive.type === "string";
  const isTime = isText && primitive.bits === 8 && attributes.xtype === "timestamp";
  const exact = isTime ? TIMESTAMP : isText && primitive.bits === 16 && isVariable ? RAW_UTF16 : primitive.exact;
  return { ...primitive, exact, name, unit: attributes.unit, count, isVariable, holds };
}

function foreign({ name, holds = "complex number" }: VoField): { name: string; holds: string } {
  return { name, holds };
}

export function textColumn(field: VoField): Declared<readonly string[]> {
  const { name, unit, type, holds, nullText } = field;
  if (!type || holds) return foreign(field);
  const parse = parserOf(field, type);
  const sentinel = sentinelOf(field, type);
  const parseCell: Parse = (text) => {
    const value = parse(text);
    return value !== undefined && (value === sentinel || Number.isNaN(value)) ? null : value;
  };
  return { name, unit, ...textDecoder(type, nullText, parseCell) };
}

export function binaryColumn(field: VoField, encoding: string | undefined, isExact: boolean): Declared<BinaryCells> {
  const { name, unit, type, holds, bits } = field;
  if (!type || holds) return foreign(field);
  if (isExact && field.exact && !field.nullText) return { name, unit, ...field.exact };
  const decoder = field.binary ?? (bits === 8 ? strings(encoding) : strings("utf-16be", 2));
  const sentinel = sentinelOf(field, type);
  if (sentinel === undefined) return { name, unit, ...decoder };
  return { name, unit, ...withSentinel(decoder, decoder.type === "float" ? Math.fround(Number(sentinel)) : sentinel) };
}

function sentinelOf(field: VoField, type: TextType): number | bigint | string | undefined {
  return field.nullText ? (parserOf(field, type)(field.nullText) ?? undefined) : undefined;
}

/** An integer may be written as its bits in hexadecimal. Only a byte has no sign. */
function parserOf({ bits }: VoField, type: TextType): Parse {
  const parse = PARSERS[type];
  if (type !== "int32" && type !== "int64") return parse;
  const hexadecimal = new RegExp(`^0x[0-9a-f]{1,${bits / 4}}$`, "i");
  return (text) =>
    parse(text) ?? (hexadecimal.test(text) ? narrow(BigInt.asIntN(bits === 8 ? 16 : bits, BigInt(text))) : undefined);
}
