import type { Socket } from "node:net";
import { ByteWriter } from "../../../../formats/common/byte-writer.ts";
import type { StringColumn } from "../../../../shared/data/columns/column.ts";
import { copyBytes } from "../../../../shared/data/columns/texts.ts";
import { STALL_MS } from "../../pieces.ts";
import { hangUp } from "../errors.ts";

const FULL_BYTES = 2 ** 16;

/** The server's messages, which gather here until they are flushed. */
export class Outbox extends ByteWriter {
  constructor(private readonly socket: Socket) {
    super();
  }

  get isFull(): boolean {
    return this.size >= FULL_BYTES;
  }

  /** `write` adds the body. If it fails, nothing of the message is left. */
  message(kind: string, write?: () => void): void {
    const start = this.size;
    try {
      const place = this.int8(kind.charCodeAt(0)).openLength();
      write?.();
      this.closeLength(place, 4);
    } catch (error) {
      this.size = start;
      throw error;
    }
  }

  /** Leaves room for the length of what follows, and returns its place. */
  openLength(): number {
    this.reserve(4);
    return (this.size += 4) - 4;
  }

  closeLength(place: number, extra = 0): void {
    this.setInt32(this.size - place - 4 + extra, place);
  }

  int8(value: number): this {
    this.reserve(1);
    this.bytes[this.size++] = value;
    return this;
  }

  int16(value: number): this {
    return this.int8(value >> 8).int8(value);
  }

  int32(value: number): this {
    this.setInt32(value, this.openLength());
    return this;
  }

  /** Node's own checks its arguments, which takes longer than all the rest. */
  private setInt32(value: number, place: number): void {
    const { bytes } = this;
    bytes[place] = value >> 24;
    bytes[place + 1] = value >> 16;
    bytes[place + 2] = value >> 8;
    bytes[place + 3] = value;
  }

  addText({ texts: { bytes, offsets }, codes }: StringColumn, row: number): void {
    const start = offsets[codes[row]];
    const end = offsets[codes[row] + 1];
    this.reserve(end - start);
    copyBytes(bytes, start, end, this.bytes, this.size);
    this.size += end - start;
  }

  /** A text that a zero byte ends, and that therefore can hold none. */
  text(text: string): this {
    this.add(text.replaceAll("\0", "\ufffd"));
    return this.int8(0);
  }

  /** An error or a notice: its fields, by their letters. */
  report(kind: "E" | "N", fields: Record<string, string | number | undefined>): void {
    this.message(kind, () => {
      for (const [letter, value] of Object.entries({ ...fields, V: fields.S }))
        if (value !== undefined) this.text(letter + value);
      this.int8(0);
    });
  }

  /** Resolves once there is room for more. */
  async flush(): Promise<void> {
    const { socket, bytes, size } = this;
    if (socket.destroyed) hangUp("protocol", "the connection has closed");
    this.size = 0;
    if (bytes.length > 4 * FULL_BYTES) this.bytes = Buffer.allocUnsafeSlow(2 * FULL_BYTES);
    if (size === 0) return;
    await new Promise<void>((resolve) => {
      let timer: NodeJS.Timeout | undefined;
      const hasRoom = socket.write(Buffer.from(bytes.subarray(0, size)), () => resolve(clearTimeout(timer)));
      if (hasRoom) resolve();
      else timer = setTimeout(() => socket.destroy(), STALL_MS);
    });
  }
}
