import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, open, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { fail, messageOf } from "../../shared/errors.ts";
import { checkRange, type RandomAccess } from "../../shared/formats/random-access.ts";

const PART_BYTES = 2 ** 16;
const HEAD_BYTES = 1024;
const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);

export interface InputOptions {
  /** Hears how many more of the stored bytes have been read. For a whole file they add up to its size. */
  readonly onRead?: (bytes: number) => void;
  /** The source may pause, so its first line must do to tell its format. */
  readonly eager?: boolean;
}

/** The bytes of a file or of stdin, unpacked if they are gzipped. They can be read once, in order or at random. */
export class Input {
  private stored?: Readable;
  private handle?: FileHandle;
  private isGzipped = false;
  private reported = 0;
  /** Of a regular file, when it was opened. */
  private size = 0;

  /** Without a path, it is stdin. */
  constructor(
    private readonly path: string | undefined,
    private readonly options: InputOptions,
  ) {}

  /** `bytes` begins with `head`. */
  async start(): Promise<{ head: Buffer; bytes: AsyncIterable<Uint8Array> }> {
    const found = this.path === undefined ? undefined : await stat(this.path);
    if (found?.isFile()) this.size = found.size;
    this.stored = this.path === undefined ? process.stdin : createReadStream(this.path, { highWaterMark: PART_BYTES });
    const stored = await peek(this.counted(this.stored), (head) => head.length >= GZIP_MAGIC.length);
    this.isGzipped = stored.head.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC);
    return peek(
      this.isGzipped ? gunzipped(stored.bytes) : stored.bytes,
      (head) => head.length >= HEAD_BYTES || (this.options.eager === true && head.includes("\n")),
    );
  }

  /** Takes the `bytes` that `start` gave. */
  async atRandom(bytes: AsyncIterable<Uint8Array>): Promise<RandomAccess> {
    const inPlace = !this.isGzipped && this.path !== undefined && this.size > 0;
    const handle = inPlace ? await this.open(this.path, "r") : await this.spool(bytes);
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
    this.stored?.destroy();
    await this.handle?.close();
  }

  private async open(path: string, flags: string): Promise<FileHandle> {
    return (this.handle = await open(path, flags, 0o600));
  }

  private async spool(bytes: AsyncIterable<Uint8Array>): Promise<FileHandle> {
    const path = join(tmpdir(), `arrayview-${randomUUID()}`);
    try {
      const handle = await this.open(path, "wx+");
      // With no name it goes when it is closed, even if this process is killed.
      await rm(path);
      await writeFile(handle, bytes);
      return handle;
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
