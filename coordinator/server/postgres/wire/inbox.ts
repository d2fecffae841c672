/**
 * A client's messages. Each is a letter, a length of four bytes that counts itself, and a body; those before the
 * startup have no letter. Whatever breaks that form ends the connection, as the next message could not be found.
 */
import { isUtf8 } from "node:buffer";
import { on } from "node:events";
import type { Socket } from "node:net";
import { upTo } from "../../../../shared/base/collections.ts";
import { messageOf } from "../../../../shared/base/errors.ts";
import { LIMITS } from "../../../../shared/base/limits.ts";
import type { MemoryShare } from "../../../storage/index.ts";
import { hangUp, refuse } from "../errors.ts";

/** All that a client may send before it is known. */
const HANDSHAKE_BYTES = 10_000;
const MESSAGE_BYTES = 2 * LIMITS.statementBytes;
/** A message is held as bytes, as text, and parsed. */
const COPIES = 3;
/** The marks count parts of up to 64 kB. Reading ahead is also how a client that has gone is noticed during its query. */
const READ_AHEAD = { close: ["close"], highWaterMark: 4, lowWaterMark: 2 };

export interface Message {
  readonly kind: string;
  readonly body: Body;
}

export class Inbox {
  /** Set once the client has been let in. Only then may its messages be large. */
  share?: MemoryShare;
  private readonly parts: AsyncIterator<Buffer[]>;
  /** What has come, and has not been taken. */
  private held: Buffer = Buffer.alloc(0);
  private coming?: Promise<Message>;

  constructor(
    private readonly socket: Socket,
    /** How long a message may take once it has begun. */
    private readonly patienceMs: number,
  ) {
    this.parts = on(socket, "data", READ_AHEAD);
  }

  async opening(): Promise<Body> {
    return new Body(await this.sized());
  }

  /** What `next` will give. */
  peek(): Promise<Message> {
    return (this.coming ??= this.read());
  }

  async next(): Promise<Message> {
    const message = await this.peek();
    this.coming = undefined;
    return message;
  }

  /** As `next`, for a message that must come soon. After `ended` it fails instead, and leaves the message to others. */
  async whileAwaited(ended: AbortSignal): Promise<Message> {
    ended.throwIfAborted();
    const message = await this.inTime(this.peek(), ended);
    ended.throwIfAborted();
    this.coming = undefined;
    return message;
  }

  private inTime<T>(arrival: Promise<T>, ended?: AbortSignal): Promise<T> {
    const timer = setTimeout(() => ended?.aborted || this.socket.destroy(), this.patienceMs);
    return arrival.finally(() => clearTimeout(timer));
  }

  private async read(): Promise<Message> {
    this.share?.release();
    if (this.held.length === 0) this.held = await this.nextPart();
    const kind = String.fromCharCode(this.held[0]);
    const end = this.held.length > 4 ? this.held.readInt32BE(1) + 1 : 0;
    // Most messages come whole, and many at once.
    if (end > 4 && end <= this.held.length) return { kind, body: new Body(this.takeHeld(end).subarray(5)) };
    this.takeHeld(1);
    return { kind, body: new Body(await this.inTime(this.sized())) };
  }

  private async sized(): Promise<Buffer> {
    const length = (await this.take(4)).readUInt32BE() - 4;
    const most = this.share ? MESSAGE_BYTES : HANDSHAKE_BYTES;
    if (length < 0 || length > most)
      hangUp(
        "protocol",
        `a message says that it has ${length} bytes, and may have 0 to ${most}; is this a client of PostgreSQL?`,
      );
    try {
      this.share?.require(COPIES * length, "the message", "shorten it");
    } catch (error) {
      hangUp("protocol", messageOf(error));
    }
    return this.take(length);
  }

  private async take(length: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(length);
    for (let size = 0; size < length; size += this.takeHeld(length - size).copy(bytes, size))
      if (this.held.length === 0) this.held = await this.nextPart();
    return bytes;
  }

  private takeHeld(most: number): Buffer {
    const { held } = this;
    this.held = held.subarray(most);
    return held.subarray(0, most);
  }

  private async nextPart(): Promise<Buffer> {
    const next = await this.parts.next().catch(() => undefined);
    return next?.value?.[0] ?? hangUp("protocol", "the connection has closed");
  }
}

/** Reads a message's body from front to back. */
export class Body {
  private at = 0;

  constructor(readonly whole: Buffer) {}

  bytes(length: number): Buffer {
    if (length < 0 || this.at + length > this.whole.length) hangUp("protocol", "a message is shorter than its parts");
    return this.whole.subarray(this.at, (this.at += length));
  }

  letter(): string {
    return this.bytes(1).toString("latin1");
  }

  uint16(): number {
    return this.bytes(2).readUInt16BE();
  }

  int32(): number {
    return this.bytes(4).readInt32BE();
  }

  /** A text that a zero byte ends. */
  text(): string {
    const end = this.whole.indexOf(0, this.at);
    return decoded(this.bytes(end < 0 ? -1 : end + 1 - this.at).subarray(0, -1));
  }

  /** Bytes after their length, which is −1 for NULL. */
  value(): Buffer | null {
    const length = this.int32();
    return length === -1 ? null : this.bytes(length);
  }

  /** Items after their count. */
  list<T>(item: () => T): T[] {
    return upTo(this.uint16()).map(item);
  }
}

export function decoded(bytes: Buffer): string {
  return isUtf8(bytes)
    ? bytes.toString()
    : refuse("badEncoding", "a text is not UTF-8, which is the only encoding here");
}
