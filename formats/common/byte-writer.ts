import type { NumberColumn } from "../../shared/data/columns/column.ts";
import { type DataType, isInteger } from "../../shared/data/types.ts";
import { shortestFloat } from "../../shared/data/values/display.ts";
import { digits, findDigits } from "./shortest-digits.ts";

const [MINUS, POINT, ZERO] = Buffer.from("-.0");
/** Room for any number that is written here. */
const NUMBER_BYTES = 26;
const BILLION = 1e9;

/** Writes values as UTF-8 into a buffer that grows. */
export class ByteWriter {
  bytes = Buffer.allocUnsafeSlow(2 ** 12);
  size = 0;

  /** Writes a row that is not NULL, as `toJson` would spell it. Returns false, with nothing written, unless it is a usual number. */
  addNumber({ values, low }: NumberColumn, row: number, type: DataType): boolean {
    const value = values[row];
    this.reserve(NUMBER_BYTES);
    if (type === "double") return this.addDouble(value);
    if (type === "float") return Number.isFinite(value) && this.addDouble(shortestFloat(value));
    return isInteger(type) && this.addInteger(value, low === null ? 0 : low[row]);
  }

  private addDouble(value: number): boolean {
    if (Number.isSafeInteger(value)) return this.addInteger(value, 0);
    if (!findDigits(Math.abs(value))) return false;
    const { bytes } = this;
    const { first, last, whole } = digits;
    if (value < 0) bytes[this.size++] = MINUS;
    // The digits are written one place late, and those before the point then move up.
    const start = this.size++;
    for (let zeros = whole; zeros <= 0; zeros++) bytes[this.size++] = ZERO;
    this.addPadded(first, 9);
    if (last > 0 || whole > 9) this.addPadded(last, 8);
    const point = start + Math.max(1, whole);
    for (let at = start; at < point; at++) bytes[at] = bytes[at + 1];
    bytes[point] = POINT;
    while (bytes[this.size - 1] === ZERO) this.size--;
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
    this.addPadded(number | 0, Math.max(count, least));
  }

  private addPadded(number: number, count: number): void {
    const { bytes, size } = this;
    this.size += count;
    for (let at = size + count - 1, left = number; at >= size; at--, left = (left / 10) | 0)
      bytes[at] = ZERO + (left % 10);
  }

  add(text: string): void {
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

  reserve(count: number): void {
    if (this.size + count <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(2 * (this.size + count));
    this.bytes.copy(larger, 0, 0, this.size);
    this.bytes = larger;
  }
}
