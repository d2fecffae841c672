/** Takes exact numbers of bytes from a stream. It holds no more than has come, whatever is asked for. */
export class ByteReader {
  private readonly parts: AsyncIterator<Uint8Array>;
  private rest: Uint8Array = new Uint8Array(0);
  /** How many bytes have been taken or skipped. */
  position = 0;

  constructor(bytes: AsyncIterable<Uint8Array>) {
    this.parts = bytes[Symbol.asyncIterator]();
  }

  /** Fewer only where the stream ends. */
  async take(count: number): Promise<Buffer> {
    const taken: Uint8Array[] = [];
    await this.advance(count, (part) => taken.push(part));
    return Buffer.concat(taken);
  }

  /** Whether there were that many. */
  skip(count: number): Promise<boolean> {
    return this.advance(count, () => undefined);
  }

  async close(): Promise<void> {
    await this.parts.return?.();
  }

  private async advance(count: number, use: (part: Uint8Array) => void): Promise<boolean> {
    for (let left = count; left > 0; ) {
      if (this.rest.length === 0) {
        const next = await this.parts.next();
        if (next.done) return false;
        this.rest = next.value;
      }
      const part = this.rest.subarray(0, Math.min(left, this.rest.length));
      use(part);
      this.rest = this.rest.subarray(part.length);
      this.position += part.length;
      left -= part.length;
    }
    return true;
  }
}
