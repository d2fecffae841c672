/** Takes exact numbers of bytes from a stream, and reads no further ahead than one of its parts. */
export class ByteReader {
  /** How many bytes have been taken. */
  offset = 0;
  /** How many the stream has given. */
  received = 0;
  private readonly source: AsyncIterator<Uint8Array>;
  private rest: Uint8Array = new Uint8Array(0);

  constructor(bytes: AsyncIterable<Uint8Array>) {
    this.source = bytes[Symbol.asyncIterator]();
  }

  /** Undefined if the stream ends first. */
  async take(length: number): Promise<Buffer | undefined> {
    const parts: Uint8Array[] = [];
    for (let missing = length; missing > 0; ) {
      const part = await this.takeSome(missing);
      if (!part) return undefined;
      missing -= part.length;
      parts.push(part);
    }
    return Buffer.concat(parts);
  }

  /** From one byte to `most`, not copied. Undefined if the stream has ended. */
  async takeSome(most: number): Promise<Uint8Array | undefined> {
    while (this.rest.length === 0) {
      const next = await this.source.next();
      if (next.done) return undefined;
      this.rest = next.value;
      this.received += this.rest.length;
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
