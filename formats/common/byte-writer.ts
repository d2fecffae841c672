const [MINUS, ZERO] = Buffer.from("-0");
/** Room for any integer, and a separator. */
export const NUMBER_BYTES = 24;
const BILLION = 1e9;

/** Writes values as UTF-8 into a buffer that grows. */
export class ByteWriter {
  bytes = Buffer.allocUnsafeSlow(2 ** 12);
  size = 0;

  /** Writes `value` + `low`, and returns false if that is no int64. `NUMBER_BYTES` must have been reserved. */
  addInteger(value: number, low: number): boolean {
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
