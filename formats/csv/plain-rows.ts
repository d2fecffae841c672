/**
 * Splits whole lines of UTF-8 into columns of texts, with no JavaScript string. It takes only *plain* rows: each has as
 * many fields as the header, is not blank, and closes its quotes right at a field's end. For anything else it declines
 * all the lines, and `text-rows.ts` reads them.
 *
 *     1,"a ""b"""⏎2,⏎    ──▶    "1", "2"   and   `a "b"`, NULL
 */
import { isUtf8 } from "node:buffer";
import { codedColumn, type StringColumn } from "../../shared/data/columns/column.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import { type PlainNumbers, plainNumbersOf } from "../../shared/data/values/plain-numbers.ts";

export const LINE_FEED = 10;
const RETURN = 13;
/** Stands for the quote of a file that has none, as no byte equals it. */
export const NO_BYTE = -1;

export interface PlainDialect {
  readonly width: number;
  readonly delimiter: number;
  readonly quote: number;
  /** Whether it is yet to be seen if quotes enclose fields, so that no field may begin with one. */
  readonly isQuoteInDoubt: boolean;
}

/** It can be sent between threads. */
export interface PlainRows {
  readonly columns: readonly PlainColumn[];
  /** The line on which each row starts, from 0. */
  readonly lines: Float64Array;
  readonly lineCount: number;
}

interface PlainColumn {
  readonly bytes: Uint8Array;
  readonly offsets: Int32Array;
  readonly nulls: Uint8Array | null;
  /** Left out if the column begins with a word. */
  readonly numbers?: PlainNumbers;
}

/** Kept from call to call, as fresh memory costs more than filling it. */
let bounds = new Int32Array(0);

export function splitPlainRows(bytes: Buffer, dialect: PlainDialect): PlainRows | undefined {
  if (bytes.at(-1) !== LINE_FEED || !isUtf8(bytes)) return undefined;
  if (dialect.isQuoteInDoubt && bytes.includes(Buffer.of(RETURN, dialect.quote))) return undefined;
  if (bounds.length < 2 * bytes.length) bounds = new Int32Array(2 * bytes.length);
  const lines: number[] = [];
  const lineCount = findFields(bytes, dialect, bounds, lines);
  if (lineCount === undefined) return undefined;
  const { width, quote } = dialect;
  const rows = lines.length;
  const codes = allRows(rows);
  // Fields are copied four bytes at a time, which may run past the last one's end.
  const texts = Buffer.allocUnsafeSlow(bytes.length + 4);
  const allOffsets = new Int32Array(width * (rows + 1));
  const columns: PlainColumn[] = [];
  for (let i = 0, used = 0; i < width; i++) {
    const offsets = allOffsets.subarray(i * (rows + 1), (i + 1) * (rows + 1));
    const nulls = copyColumn(bytes, bounds.subarray(2 * i), width, quote, texts.subarray(used), offsets);
    const column = { bytes: texts.subarray(used, (used += offsets[rows])), offsets, nulls };
    const mayBeNumbers = column.bytes.length === 0 || column.bytes[0] <= 57;
    columns.push(mayBeNumbers ? { ...column, numbers: plainNumbersOf(columnOfPlain(column, codes)) } : column);
  }
  return { columns, lines: new Float64Array(lines), lineCount };
}

export function columnOfPlain({ bytes, offsets, nulls }: PlainColumn, codes: Int32Array): StringColumn {
  return codedColumn({ bytes: Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), offsets }, codes, nulls);
}

/**
 * Fills `bounds` with each field's start and end, row by row, and `lines` with each row's line. A start is inverted if
 * the field has doubled quotes. Returns the number of lines.
 *
 * `bytes` end in a line feed, which stops every search but that for a closing quote.
 */
function findFields(bytes: Buffer, dialect: PlainDialect, bounds: Int32Array, lines: number[]): number | undefined {
  const { width, delimiter, quote, isQuoteInDoubt } = dialect;
  const { length } = bytes;
  let line = 0;
  let count = 0;
  for (let at = 0; at < length; line++) {
    lines.push(line);
    let isFilled = false;
    for (let left = width; left > 0; left--) {
      let start = at;
      let end = at;
      let hasDoubled = false;
      let byte = bytes[at];
      if (byte === quote) {
        if (isQuoteInDoubt) return undefined;
        for (start = ++at; ; at++) {
          if (at === length) return undefined;
          if (bytes[at] === LINE_FEED) line++;
          if (bytes[at] !== quote) continue;
          if (bytes[++at] !== quote) break;
          hasDoubled = true;
        }
        end = at - 1;
        if (left === 1 && bytes[at] === RETURN) at++;
        byte = bytes[at];
      } else {
        while (byte !== delimiter && byte !== LINE_FEED) byte = bytes[++at];
        end = at;
      }
      if (byte !== (left === 1 ? LINE_FEED : delimiter)) return undefined;
      at++;
      if (left === 1 && end > start && bytes[end - 1] === RETURN) end--;
      if (!isFilled && end > start) isFilled = beginsVisibly(bytes[start]);
      bounds[count++] = hasDoubled ? ~start : start;
      bounds[count++] = end;
    }
    if (!isFilled) return undefined;
  }
  return line;
}

/** Whether no white space begins with this byte. */
function beginsVisibly(byte: number): boolean {
  return byte > 32 && byte !== 0xc2 && byte !== 0xef && (byte < 0xe1 || byte > 0xe3);
}

/** Copies every `width`th field to `target`, and fills `offsets`. Returns which fields are empty, if any is. */
function copyColumn(
  bytes: Buffer,
  bounds: Int32Array,
  width: number,
  quote: number,
  target: Buffer,
  offsets: Int32Array,
): Uint8Array | null {
  const from = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const to = new DataView(target.buffer, target.byteOffset, target.length);
  const rows = offsets.length - 1;
  const lastWord = bytes.length - 4;
  let nulls: Uint8Array | null = null;
  let size = 0;
  for (let row = 0, place = 0; row < rows; row++, place += 2 * width) {
    const start = bounds[place];
    const end = bounds[place + 1];
    if (start === end) {
      nulls ??= new Uint8Array(rows);
      nulls[row] = 1;
    } else if (start < 0) {
      for (let at = ~start; at < end; at += bytes[at] === quote ? 2 : 1) target[size++] = bytes[at];
    } else if (end > lastWord) {
      size += bytes.copy(target, size, start, end);
    } else {
      for (let at = start; at < end; at += 4) to.setInt32(size + at - start, from.getInt32(at, true), true);
      size += end - start;
    }
    offsets[row + 1] = size;
  }
  return nulls;
}
