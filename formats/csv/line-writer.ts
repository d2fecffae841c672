import { isNull, type StringColumn, valueAt } from "../../shared/data/columns/column.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { type Field, isInteger } from "../../shared/data/types.ts";
import { type JsonValue, toJson } from "../../shared/data/values/display.ts";

const [COMMA, LINE_FEED, MINUS, ZERO] = Buffer.from(",\n-0");
/** Room for any integer, and the separator after it. */
const NUMBER_BYTES = 24;
const BILLION = 1e9;

/** By byte: whether it may need quotes wherever it stands, and whether it is safe at the start or the end of a text. */
const NEEDS_QUOTES = bytesLike(/[",\r\n]/);
const IS_SAFE_EDGE = bytesLike(/(?![=+@-])[!-~]/);

function bytesLike(pattern: RegExp): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))));
}

/** Writes rows as CSV. Integers and simple texts go from bytes to bytes, and `fieldOf` spells all other values. */
export class LineWriter {
  private bytes = Buffer.allocUnsafeSlow(2 ** 12);
  private size = 0;

  constructor(
    private readonly fields: readonly Field[],
    private readonly fieldOf: (value: JsonValue) => string,
  ) {}

  linesOf({ columns, length }: Table): string {
    const types = this.fields.map(({ type }) => type);
    const areIntegers = types.map(isInteger);
    this.size = 0;
    for (let row = 0; row < length; row++) {
      for (let i = 0; i < types.length; i++) {
        const column = columns[i];
        this.reserve(NUMBER_BYTES);
        if (i > 0) this.bytes[this.size++] = COMMA;
        if (isNull(column, row)) continue;
        const isWritten =
          column.kind === "string"
            ? this.addSimpleText(column, row)
            : areIntegers[i] && this.addInteger(column.values[row], column.low === null ? 0 : column.low[row]);
        if (!isWritten) this.add(this.fieldOf(toJson(valueAt(column, row), types[i])));
      }
      this.reserve(1);
      this.bytes[this.size++] = LINE_FEED;
    }
    return this.bytes.toString("utf8", 0, this.size);
  }

  private addSimpleText({ texts: { bytes, offsets }, codes }: StringColumn, row: number): boolean {
    const start = offsets[codes[row]];
    const end = offsets[codes[row] + 1];
    if (start === end || !IS_SAFE_EDGE[bytes[start]] || !IS_SAFE_EDGE[bytes[end - 1]]) return false;
    this.reserve(end - start);
    let { size } = this;
    for (let at = start; at < end; at++) {
      if (NEEDS_QUOTES[bytes[at]]) return false;
      this.bytes[size++] = bytes[at];
    }
    this.size = size;
    return true;
  }

  private addInteger(value: number, low: number): boolean {
    const size = Math.abs(value);
    if (!Number.isInteger(value) || size > 2 ** 63) return false;
    if (value < 0) this.bytes[this.size++] = MINUS;
    if (size < BILLION) {
      this.addDigits(size, 1);
      return true;
    }
    // A remainder is exact, and the quotient is too small for rounding to move it by a half.
    const rest = (size % BILLION) + (value < 0 ? -low : low);
    const carry = Math.floor(rest / BILLION);
    const billions = Math.round((size - (size % BILLION)) / BILLION) + carry;
    if (billions >= BILLION) this.addDigits(Math.floor(billions / BILLION), 1);
    this.addDigits(billions % BILLION, billions >= BILLION ? 9 : 1);
    this.addDigits(rest - carry * BILLION, 9);
    return true;
  }

  /** Writes a number below a billion, with zeros before it if it has fewer than `least` digits. */
  private addDigits(number: number, least: number): void {
    let count = 1;
    for (let bound = 10; bound <= number; bound *= 10) count++;
    const start = this.size;
    this.size += Math.max(count, least);
    for (let at = this.size - 1, left = number | 0; at >= start; at--, left = (left / 10) | 0)
      this.bytes[at] = ZERO + (left % 10);
  }

  private add(text: string): void {
    this.reserve(text.length);
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code > 127) {
        this.reserve(Buffer.byteLength(text));
        this.size += this.bytes.write(text, this.size);
        return;
      }
      this.bytes[this.size + at] = code;
    }
    this.size += text.length;
  }

  private reserve(count: number): void {
    if (this.size + count <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(2 * (this.size + count));
    this.bytes.copy(larger, 0, 0, this.size);
    this.bytes = larger;
  }
}
