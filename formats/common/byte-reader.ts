/** Takes exact numbers of bytes from a stream, and reads no further ahead than one of its parts. */
export class ByteReader {
  /** How many bytes have been taken or skipped. */
  offset = 0;
  private readonly source: AsyncIterator<Uint8Array>;
  private rest: Uint8Array = new Uint8Array(0);

  constructor(bytes: AsyncIterable<Uint8Array>) {
    this.source = bytes[Symbol.asyncIterator]();
  }

  /** Exactly `length` bytes, or undefined if the stream ends first. */
  async take(length: number): Promise<Buffer | undefined> {
    const bytes = await this.takeUpTo(length);
    return bytes.length < length ? undefined : bytes;
  }

  /** `length` bytes, or fewer if the stream ends first. However many are asked for, it holds only those that came. */
  async takeUpTo(length: number): Promise<Buffer> {
    const parts: Uint8Array[] = [];
    for (const end = this.offset + length; this.offset < end; ) {
      const part = await this.takeSome(end - this.offset);
      if (!part) break;
      parts.push(part);
    }
    return Buffer.concat(parts);
  }

  /** Drops the bytes before the offset `end`. Returns false if the stream ends first. */
  async skipTo(end: number): Promise<boolean> {
    while (this.offset < end) if (!(await this.takeSome(end - this.offset))) return false;
    return true;
  }

  /** From one byte to `most`, not copied. Undefined if the stream has ended. */
  async takeSome(most: number): Promise<Uint8Array | undefined> {
    while (this.rest.length === 0) {
      const next = await this.source.next();
      if (next.done) return undefined;
      this.rest = next.value;
    }
    const part = this.rest.subarray(0, most);
    this.rest = this.rest.subarray(part.length);
    this.offset += part.length;
    return part;
  }

  async close(): Promise<void> {
    await this.source.return?.();
  }
}
