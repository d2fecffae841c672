import { randomUUID } from "node:crypto";
import { constants, createReadStream, openSync, type Stats } from "node:fs";
import { type FileHandle, open, rm, stat, writeFile } from "node:fs/promises";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { fail, messageOf } from "../../shared/base/errors.ts";
import { until } from "../../shared/base/runtime/deadline.ts";
import { checkRange, type RandomAccess } from "./random-access.ts";

const PART_BYTES = 2 ** 16;
const HEAD_BYTES = 1024;
/** The bytes of a live source wait this long for others that would show how it is written. */
const PAUSE_MS = 250;
const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);

export interface InputOptions {
  /** Called with the number of stored bytes read since the last call. For a whole file they add up to its size. */
  readonly onRead?: (bytes: number) => void;
  /** The source may pause. An empty part then tells a reader to make do with the bytes that it has. */
  readonly eager?: boolean;
  /** Ends a read that waits for a pipe. */
  readonly signal?: AbortSignal;
}

/** The bytes of a file or of stdin, unpacked if they are gzipped. They can be read once, in order or at random. */
export class Input {
  private stored?: Readable;
  private handle?: FileHandle;
  private isGzipped = false;
  private reported = 0;
  /** The size of a regular file when it was opened, and otherwise 0. */
  private size = 0;

  /** Without a path, it is stdin. */
  constructor(
    private readonly path: string | undefined,
    private readonly options: InputOptions,
  ) {}

  /**
   * Opens the input. `head` is the first kilobyte of `bytes`, or less of a live source once `showsFormat` accepts it.
   */
  async start(showsFormat: (head: Buffer) => boolean): Promise<{ head: Buffer; bytes: AsyncIterable<Uint8Array> }> {
    const found = this.path === undefined ? undefined : await stat(this.path);
    if (found?.isFile()) this.size = found.size;
    this.stored = this.path === undefined ? process.stdin : streamOf(this.path, found);
    this.options.signal?.addEventListener("abort", this.hangUp);
    const stored = await peek(this.counted(this.stored), (head) => head.length >= GZIP_MAGIC.length);
    this.isGzipped = stored.head.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC);
    const { eager = false } = this.options;
    const unpacked = this.isGzipped ? gunzipped(stored.bytes) : stored.bytes;
    const { head, bytes } = await peek(
      unpacked,
      (first) => first.length >= HEAD_BYTES || (eager && showsFormat(first)),
    );
    return { head, bytes: eager ? withPauses(bytes) : bytes };
  }

  /**
   * Gives random access to the `bytes` that `start` returned. A pipe or a gzipped file is first copied to a temporary
   * file.
   */
  async atRandom(bytes: AsyncIterable<Uint8Array>): Promise<RandomAccess> {
    const inPlace = !this.isGzipped && this.path !== undefined && this.size > 0;
    const handle = inPlace ? (this.handle = await open(this.path)) : await this.spool(bytes);
    const { size } = await handle.stat();
    return {
      size,
      read: async (start, length) => {
        checkRange(start, length, size);
        const buffer = Buffer.allocUnsafeSlow(length);
        for (let done = 0; done < length; ) {
          const { bytesRead } = await handle.read(buffer, done, Math.min(length - done, 2 ** 30), start + done);
          done += bytesRead || fail("bad_input", "it shrank while it was being read");
        }
        if (inPlace) this.report(Math.min(length, size - this.reported));
        return buffer;
      },
    };
  }

  /** To be called after the last row: what a format had no need to read counts as read. */
  finish(): void {
    this.report(this.size - this.reported);
  }

  async close(): Promise<void> {
    this.options.signal?.removeEventListener("abort", this.hangUp);
    this.hangUp();
    await this.handle?.close();
  }

  private readonly hangUp = (): unknown => this.stored?.destroy();

  private async spool(bytes: AsyncIterable<Uint8Array>): Promise<FileHandle> {
    try {
      this.handle = await openNameless();
      await writeFile(this.handle, bytes);
      return this.handle;
    } catch (error) {
      if (!(error instanceof Error && "syscall" in error && error.syscall !== "read")) throw error;
      return fail("bad_input", `it must be copied to ${tmpdir()} first; TMPDIR names another folder: ${error.message}`);
    }
  }

  private async *counted(stored: Readable): AsyncGenerator<Uint8Array> {
    for await (const part of stored) {
      this.report(part.length);
      yield part;
    }
  }

  private report(bytes: number): void {
    if (bytes <= 0) return;
    this.reported += bytes;
    this.options.onRead?.(bytes);
  }
}

/** A temporary file. With no name it goes when it is closed, even if this process is killed. */
export async function openNameless(): Promise<FileHandle> {
  const path = join(tmpdir(), `arrayview-${randomUUID()}`);
  const handle = await open(path, "wx+", 0o600);
  await rm(path);
  return handle;
}

/**
 * Opens a file. A named pipe is read as a socket, because a file stream would wait for it in a call that nothing can
 * end. Only Linux lets such a socket wait for its first writer.
 */
function streamOf(path: string, found: Stats | undefined): Readable {
  // Each read has a fixed cost, so a large file is read in larger parts.
  const highWaterMark = (found?.size ?? 0) > 1024 * PART_BYTES ? 8 * PART_BYTES : PART_BYTES;
  if (!found?.isFIFO() || process.platform !== "linux") return createReadStream(path, { highWaterMark });
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

/** Adds an empty part whenever some bytes are `PAUSE_MS` old, and no more have come. */
async function* withPauses(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const source = bytes[Symbol.asyncIterator]();
  let dueMs = Infinity;
  for (let reading = source.next(); ; ) {
    const next = await until(dueMs, reading);
    if (next?.done) return;
    dueMs = next ? Math.min(dueMs, performance.now() + PAUSE_MS) : Infinity;
    yield next?.value ?? new Uint8Array(0);
    if (next) reading = source.next();
  }
}

async function* gunzipped(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const source = Readable.from(bytes, { highWaterMark: 1 });
  try {
    // The pipeline passes a failure on to its last stream, where the loop meets it.
    yield* pipeline(source, createGunzip({ chunkSize: PART_BYTES }), () => undefined);
  } catch (error) {
    fail("bad_input", `its gzip data is cut short or damaged: ${messageOf(error)}`);
  }
}

/** Reads until the first bytes are enough, or all there are, and puts them back. */
async function peek(
  source: AsyncIterable<Uint8Array>,
  isEnough: (head: Buffer) => boolean,
): Promise<{ head: Buffer; bytes: AsyncIterable<Uint8Array> }> {
  const rest = source[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (!isEnough(head)) {
    const next = await rest.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* bytes(): AsyncGenerator<Uint8Array> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return { head: head.subarray(0, HEAD_BYTES), bytes: bytes() };
}
