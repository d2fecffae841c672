import { stat } from "node:fs/promises";
import type { ReadOptions } from "../formats/common/format.ts";
import { type SkippedColumns, unstorable } from "../formats/guess/skipped-columns.ts";
import { sumOf } from "../shared/base/collections.ts";
import { fail } from "../shared/base/errors.ts";
import { until } from "../shared/base/runtime/deadline.ts";
import { matchNames } from "../shared/data/column-names.ts";
import { bytesOf } from "../shared/data/columns/table.ts";
import { indexOfName } from "../shared/data/schema.ts";
import { PROBLEM_COLUMN, type SourceBlock } from "../shared/data/source.ts";
import { type FileOptions, readFile, STDIN } from "./files.ts";
import type { FoundFile } from "./folder-tree.ts";
import type { KeptBlock, KeptBlocks } from "./kept-blocks.ts";
import type { LoadOptions } from "./session.ts";

/** The options of a load, with callbacks that report how it goes. */
export interface FileLoadOptions extends LoadOptions {
  /** Called with what the user should know before there is a batch's result to say it. */
  readonly onNotice?: (notice: string) => void;
  /** Called with the statement that `create` has run. */
  readonly onCreate?: (statement: string) => void;
  /** Called with the number of stored bytes read so far. `create` counts them once more before, in the pass `types`. */
  readonly onProgress?: (pass: "types" | "rows", doneBytes: number, totalBytes?: number) => void;
}

/** Rows from which an array's columns can be told. */
export interface Sample {
  /** `expected` are the names that a header is known to have. */
  sample(expected: readonly string[]): AsyncIterable<SourceBlock>;
  /** Undefined unless the later blocks are known to have the same columns. */
  firstBlock?(expected: readonly string[]): Promise<SourceBlock | undefined>;
}

const SAMPLE_BYTES = 64 * 2 ** 20;
/** A live source is judged by the rows that come within this long of its first, as they must not wait for more. */
const SAMPLE_MS = 1000;

/**
 * A file, or stdin. The blocks that `sample` reads are kept for `blocks` to give again: a pipe's here, and a regular
 * file's in the `store`, if there is one.
 */
export class FileSource implements Sample {
  private begun?: { readonly kept: SourceBlock[]; readonly rest: AsyncIterator<SourceBlock> };
  /** All the blocks of a regular file, each with the number of stored bytes that were read for it. */
  private stored?: { readonly kept: KeptBlock; readonly bytes: number }[];
  private awaited?: Promise<IteratorResult<SourceBlock>>;

  private constructor(
    readonly path: string,
    readonly isRegular: boolean,
    /** How long its rows may wait for more. */
    readonly waitMs: number,
    private readonly options: FileLoadOptions & { readonly eager: boolean; readonly folder?: string },
    private readonly count: (pass: "types" | "rows", bytes: number) => void,
    private readonly store?: KeptBlocks,
  ) {}

  /** With `pipeWaitMs`, a pipe is a live source, whose rows are handed on as they come. */
  static async all(
    given: readonly (string | FoundFile)[],
    options: FileLoadOptions,
    { pipeWaitMs = Infinity, store }: { pipeWaitMs?: number; store?: KeptBlocks } = {},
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
      return new FileSource(path, isRegular, waitMs, { ...options, folder, eager: waitMs < Infinity }, count, store);
    });
  }

  async firstBlock(expected: readonly string[]): Promise<SourceBlock | undefined> {
    if (!this.isRegular) return undefined;
    for await (const block of this.read({ expected, isForNewArray: true, needsOneSchema: true })) return block;
    return undefined;
  }

  /** All of a regular file, and the first part of anything else. */
  async *sample(expected: readonly string[]): AsyncGenerator<SourceBlock> {
    const reading = { expected, isForNewArray: true };
    if (this.isRegular) return yield* this.readAndStore(reading);
    const { kept, rest } = (this.begun = { kept: [] as SourceBlock[], rest: this.read(reading, this.countRows) });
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
    for await (const block of this.begun ? this.resume(this.begun) : this.storedOrRead(expected)) {
      const { file, fields, unreadable = [] } = block;
      // Unreadable columns are not sent, so the coordinator cannot report them.
      const places = unreadable.length > 0 ? matchNames(needed, [...unreadable, ...fields]).flat() : [];
      const lost = unreadable.find((_, place) => places.includes(place));
      if (lost) fail("bad_input", `${file}: the column ${lost.name} has the type ${lost.type}, which cannot be stored`);
      skipped.add(unreadable.map(unstorable));
      yield block;
    }
  }

  private readonly countRows = (bytes: number): void => this.count("rows", bytes);

  private async *readAndStore(reading: ReadOptions): AsyncGenerator<SourceBlock> {
    const stored: NonNullable<FileSource["stored"]> = [];
    let bytes = 0;
    let isFaithful = true;
    const onRead = (count: number): void => {
      bytes += count;
      this.count("types", count);
    };
    for await (const block of this.read(reading, onRead)) {
      const kept = await this.store?.keep(block);
      if (kept) stored.push({ kept, bytes });
      bytes = 0;
      isFaithful &&= !takesExpectedColumns(block, stored.length === 1);
      yield block;
    }
    if (!isFaithful) return;
    this.stored = stored.map((each, i) => (i === stored.length - 1 ? { ...each, bytes: each.bytes + bytes } : each));
  }

  private async *storedOrRead(expected: readonly string[]): AsyncGenerator<SourceBlock> {
    const { store, stored } = this;
    this.stored = undefined;
    if (!store || !stored || store.isLost) return yield* this.read({ expected }, this.countRows);
    for (const { kept, bytes } of stored) {
      this.options.signal?.throwIfAborted();
      this.countRows(bytes);
      yield await store.take(kept);
    }
  }

  private async *resume({ kept, rest }: NonNullable<FileSource["begun"]>): AsyncGenerator<SourceBlock> {
    for (let block = kept.shift(); block; block = kept.shift()) yield block;
    for (let next = await (this.awaited ?? rest.next()); !next.done; next = await rest.next()) yield next.value;
  }

  private async *read(target: FileOptions, onRead?: (bytes: number) => void): AsyncGenerator<SourceBlock> {
    const { signal } = this.options;
    const reading = { ...this.options, ...target, mayUseThreads: this.isRegular, onRead };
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

/** JSON with no good row is given the array's columns, so it has to be read again once those are known. */
function takesExpectedColumns({ typing, fields, table }: SourceBlock, isFirst: boolean): boolean {
  const problems = table.columns[indexOfName(fields, PROBLEM_COLUMN)];
  return typing === "json" && (table.length === 0 ? isFirst : problems !== undefined && !problems.nulls?.includes(1));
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
