/**
 * A block as bytes that only this process reads back, so that its arrays are written and read as they lie in memory.
 *
 *     the size of the outline │ the outline: the block, with a `Span` for each array │ the arrays, each at a multiple of 8
 */
import { deserialize, serialize } from "node:v8";
import { type Column, codedColumn, numberColumn, trimmed } from "../shared/data/columns/column.ts";
import { allRows, isInOrder } from "../shared/data/columns/rows.ts";
import { countOfTexts } from "../shared/data/columns/texts.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import { KNOWN_NUMBERS } from "../shared/data/values/plain-numbers.ts";

type Span = readonly [start: number, length: number];

interface NumberSpans {
  readonly values: Span;
  readonly low: Span | null;
}

interface TextSpans {
  readonly bytes: Span;
  readonly offsets: Span;
  /** Null if each row has the text of its own number. */
  readonly codes: Span | null;
  readonly numbers?: NumberSpans & { readonly kinds: Span; readonly seen: number; readonly showsPoint: boolean };
}

interface Outline extends Omit<SourceBlock, "table"> {
  readonly length: number;
  readonly columns: readonly ((NumberSpans | TextSpans) & { readonly nulls: Span | null })[];
}

const ALIGNMENT = 8;
const PADDING = new Uint8Array(ALIGNMENT);

export function bytesOfBlock({ table, ...block }: SourceBlock): Uint8Array[] {
  const parts: Uint8Array[] = [];
  let size = 0;
  const add = ({ buffer, byteOffset, byteLength, length }: Uint8Array | Int32Array | Float64Array): Span => {
    const [start, padding] = [size, paddingAfter(byteLength)];
    parts.push(new Uint8Array(buffer, byteOffset, byteLength), padding);
    size += byteLength + padding.length;
    return [start, length];
  };
  const columns = table.columns.map((column): Outline["columns"][number] => {
    const nulls = column.nulls && add(column.nulls);
    if (column.kind === "number") return { nulls, values: add(column.values), low: column.low && add(column.low) };
    const { texts, codes } = countOfTexts(column.texts) > column.length ? trimmed(column) : column;
    const known = KNOWN_NUMBERS.get(column);
    return {
      nulls,
      bytes: add(texts.bytes.subarray(0, texts.offsets.at(-1))),
      offsets: add(texts.offsets),
      codes: isInOrder(codes) ? null : add(codes),
      numbers: known && {
        ...known,
        values: add(known.values),
        low: known.low && add(known.low),
        kinds: add(known.kinds),
      },
    };
  });
  const outline = serialize({ ...block, length: table.length, columns } satisfies Outline);
  const head = new Uint8Array(Float64Array.of(outline.length).buffer);
  return [head, outline, paddingAfter(outline.length), ...parts].filter((part) => part.length > 0);
}

/** The block shares the memory of `given`, which must start at a multiple of 8. */
export function blockOfBytes(given: Buffer): SourceBlock {
  const { buffer, byteOffset } = given;
  const [size] = new Float64Array(buffer, byteOffset, 1);
  const { length, columns: spans, ...block }: Outline = deserialize(given.subarray(ALIGNMENT, ALIGNMENT + size));
  const base = byteOffset + ALIGNMENT + size + paddingAfter(size).length;
  const flags = ([start, count]: Span): Uint8Array => new Uint8Array(buffer, base + start, count);
  const integers = ([start, count]: Span): Int32Array => new Int32Array(buffer, base + start, count);
  const doubles = ([start, count]: Span): Float64Array => new Float64Array(buffer, base + start, count);
  const rows = allRows(length);
  const columns = spans.map((each): Column => {
    const nulls = each.nulls && flags(each.nulls);
    if ("values" in each) return numberColumn(doubles(each.values), nulls, each.low && doubles(each.low));
    const { bytes, offsets, codes, numbers } = each;
    const texts = { bytes: Buffer.from(buffer, base + bytes[0], bytes[1]), offsets: integers(offsets) };
    const column = codedColumn(texts, codes ? integers(codes) : rows, nulls);
    if (!numbers) return column;
    const { values, low, kinds } = numbers;
    KNOWN_NUMBERS.set(column, { ...numbers, values: doubles(values), low: low && doubles(low), kinds: flags(kinds) });
    return column;
  });
  return { ...block, table: { columns, length } };
}

function paddingAfter(bytes: number): Uint8Array {
  return PADDING.subarray(0, (ALIGNMENT - (bytes % ALIGNMENT)) % ALIGNMENT);
}
