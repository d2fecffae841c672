import { stat } from "node:fs/promises";
import type { ReadOptions } from "../formats/common/format.ts";
import { sumOf } from "../shared/base/collections.ts";
import { fail } from "../shared/base/errors.ts";
import { until } from "../shared/base/runtime/deadline.ts";
import { matchNames } from "../shared/data/column-names.ts";
import { bytesOf } from "../shared/data/columns/table.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import { readFile, STDIN } from "./files.ts";
import type { FoundFile } from "./folder-tree.ts";
import type { LoadOptions } from "./session.ts";
import { type SkippedColumns, unstorable } from "./skipped-columns.ts";

/** The options of a load, with callbacks that report how it goes. */
export interface FileLoadOptions extends LoadOptions {
  /** Called with what the user should know before there is a batch's result to say it. */
  readonly onNotice?: (notice: string) => void;
  /** Called with the statement that `create` has run. */
  readonly onCreate?: (statement: string) => void;
  /** Called with the number of stored bytes read so far. `create` reads the files in a pass of its own, `types`. */
  readonly onProgress?: (pass: "types" | "rows", doneBytes: number, totalBytes?: number) => void;
}

/** Rows from which an array's columns can be told. */
export interface Sample {
  /** `expected` are the names that a header is known to have. */
  sample(expected: readonly string[]): AsyncIterable<SourceBlock>;
}

const SAMPLE_BYTES = 64 * 2 ** 20;
/** A live source is judged by the rows that come within this long of its first, as they must not wait for more. */
const SAMPLE_MS = 1000;

/**
 * A file, or stdin. A pipe cannot be read twice, so the blocks that `sample` reads are kept for `blocks` to give again.
 */
export class FileSource implements Sample {
  private begun?: { readonly kept: SourceBlock[]; readonly rest: AsyncIterator<SourceBlock> };
  private awaited?: Promise<IteratorResult<SourceBlock>>;

  private constructor(
    readonly path: string,
    readonly isRegular: boolean,
    /** How long its rows may wait for more. */
    readonly waitMs: number,
    private readonly options: FileLoadOptions & { readonly eager: boolean; readonly folder?: string },
    private readonly count: (pass: "types" | "rows", bytes: number) => void,
  ) {}

  /** With `pipeWaitMs`, a pipe is a live source, whose rows are handed on as they come. */
  static async all(
    given: readonly (string | FoundFile)[],
    options: FileLoadOptions,
    pipeWaitMs = Infinity,
  ): Promise<FileSource[]> {
    const files = given.map((file) => (typeof file === "string" ? { path: file } : file));
    const sizes = await Promise.all(files.map(({ path }) => sizeOf(path)));
    const total = sizes.includes(undefined) ? undefined : sumOf(sizes, (size) => size ?? 0);
    const done = { types: 0, rows: 0 };
    const count = (pass: "types" | "rows", bytes: number): void =>
      options.onProgress?.(pass, (done[pass] += bytes), total);
    return files.map(({ path, folder }, i) => {
      const isRegular = sizes[i] !== undefined;
      const waitMs = isRegular ? Infinity : pipeWaitMs;
      return new FileSource(path, isRegular, waitMs, { ...options, folder, eager: waitMs < Infinity }, count);
    });
  }

  /** All of a regular file, and the first part of anything else. */
  async *sample(expected: readonly string[]): AsyncGenerator<SourceBlock> {
    const reading = { expected, isForNewArray: true };
    if (this.isRegular) return yield* this.read(reading, "types");
    const { kept, rest } = (this.begun = { kept: [] as SourceBlock[], rest: this.read(reading, "rows") });
    for (let bytes = 0, deadlineMs = Infinity; bytes < SAMPLE_BYTES; ) {
      this.awaited = rest.next();
      const next = await until(deadlineMs, this.awaited);
      if (!next || next.done) return;
      this.awaited = undefined;
      if (this.options.eager && next.value.table.length > 0)
        deadlineMs = Math.min(deadlineMs, performance.now() + Math.min(SAMPLE_MS, this.waitMs));
      kept.push(next.value);
      bytes += bytesOf(next.value.table);
      yield next.value;
    }
  }

  /** All the rows, to be loaded into the columns that are `expected`. */
  async *blocks(expected: readonly string[], skipped: SkippedColumns): AsyncGenerator<SourceBlock> {
    const needed = this.options.mode === "delete" ? [] : expected.map((name) => ({ name }));
    for await (const block of this.begun ? this.resume(this.begun) : this.read({ expected }, "rows")) {
      const { file, fields, unreadable = [] } = block;
      // Unreadable columns are not sent, so the coordinator cannot report them.
      const places = unreadable.length > 0 ? matchNames(needed, [...unreadable, ...fields]).flat() : [];
      const lost = unreadable.find((_, place) => places.includes(place));
      if (lost) fail("bad_input", `${file}: the column ${lost.name} has the type ${lost.type}, which cannot be stored`);
      skipped.add(unreadable.map(unstorable));
      yield block;
    }
  }

  private async *resume({ kept, rest }: NonNullable<FileSource["begun"]>): AsyncGenerator<SourceBlock> {
    for (let block = kept.shift(); block; block = kept.shift()) yield block;
    for (let next = await (this.awaited ?? rest.next()); !next.done; next = await rest.next()) yield next.value;
  }

  private async *read(target: ReadOptions, pass: "types" | "rows"): AsyncGenerator<SourceBlock> {
    const { signal } = this.options;
    const reading = { ...this.options, ...target, onRead: (bytes: number) => this.count(pass, bytes) };
    const blocks = readFile(this.path, reading);
    try {
      for (;;) {
        const next = await unlessAborted(signal, () => blocks.next());
        if (next.done) return;
        yield next.value;
      }
    } finally {
      // Not awaited, as it queues behind a read that may never end.
      blocks.return(undefined).catch(() => undefined);
    }
  }
}

/** Undefined for a pipe and the like. */
async function sizeOf(path: string): Promise<number | undefined> {
  const found = path === STDIN ? undefined : await stat(path).catch(() => undefined);
  return found?.isFile() ? found.size : undefined;
}

function unlessAborted<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", stop);
    work()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", stop));
  });
}
