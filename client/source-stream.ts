/**
 * Sends one source's rows in batches, in such a way that a second run loads no row twice.
 *
 * A run first asks for the source's place (`shared/wire/protocol/sources.ts`). It has the rows up to there read again,
 * to see that they are the ones that were loaded, and carries on after them. So the file may have grown since, and the
 * batch size may differ. Each batch names the place that it follows, which makes it safe to send any request again
 * while the cluster is unavailable.
 *
 * Say a run loaded 200 rows of a file that now has 250. The next run finds a checkpoint at offset 200, and has rows
 * 1 to 200 read again. If their checksum is the checkpoint's, it sends rows 201 to 250 as a batch that follows
 * offset 200. If not, it fails, as the file has changed.
 */

import { sumOf } from "../shared/base/collections.ts";
import { fail, hasCode } from "../shared/base/errors.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import type { BatchResult } from "../shared/wire/protocol/api.ts";
import {
  endOf,
  oldBatchId,
  type Place,
  type SourceMark,
  type SourceOffset,
  START,
} from "../shared/wire/protocol/sources.ts";
import { BatchGroups } from "./groups.ts";
import { whileUnavailable } from "./retry.ts";
import type { RowCutter } from "./row-cutter.ts";
import type { LoadOptions, Session } from "./session.ts";

/** Rows that were loaded before are read again this many at a time, whatever their batches were. */
const SKIPPED_ROWS = 10_000;

export interface StreamTarget {
  readonly session: Session;
  readonly array: string;
  /** The options of every request. `onRetry` is told why one is about to be sent again. */
  readonly options: LoadOptions & { readonly onRetry?: (why: string) => void };
  /** The body of a request with these rows. */
  encode(taken: readonly SourceBlock[]): Uint8Array[];
  /** Where new batches end: after so many rows or so long a wait, or where the value of a column changes. */
  readonly batching: { readonly rows: number; readonly waitMs: number } | BatchGroups;
}

export class SourceStream {
  private position = START;

  private constructor(
    private readonly cutter: RowCutter,
    private readonly target: StreamTarget,
    private readonly file: string,
    private readonly source: string,
    private place?: Place,
  ) {}

  /** The source is known by the first of `names`, unless a release with storage format 4 streamed it under another. */
  static async open(
    cutter: RowCutter,
    target: StreamTarget,
    file: string,
    names: readonly string[],
  ): Promise<SourceStream> {
    for (const name of names) {
      const place = await placeOf(name, target);
      if (place && (name === names[0] || place.rowsById > 0))
        return new SourceStream(cutter, target, file, name, place);
    }
    return new SourceStream(cutter, target, file, names[0]);
  }

  /** How many of the source's rows are known to be loaded. */
  get loadedRows(): number {
    return endOf(this.place).offset;
  }

  /** The result of each batch. Rows that were loaded before come as results too, which are marked `duplicate`. */
  async *results(): AsyncGenerator<BatchResult> {
    for (;;) {
      if (this.place) yield* this.skipLoaded(this.place);
      const next = await this.cutter.peek();
      if (!next) return;
      const result = await this.send(await this.takeBatch(next));
      if (result) yield result;
    }
  }

  /** Takes the rows of the next new batch, which begins with `next`. */
  private takeBatch(next: SourceBlock): Promise<SourceBlock[]> {
    const { batching } = this.target;
    if (!(batching instanceof BatchGroups)) return this.cutter.take(batching.rows, undefined, batching.waitMs);
    batching.begin(next);
    return this.cutter.take(Infinity, (block) => batching.endIn(block));
  }

  /**
   * Sends a batch. Returns undefined if another stream has sent some of its rows first. The rows are then put back, so
   * that the loaded ones can be skipped.
   */
  private async send(taken: readonly SourceBlock[]): Promise<BatchResult | undefined> {
    const { target, source, position } = this;
    const { session, array, options } = target;
    const parts = target.encode(taken);
    const attempt = async (isRepeat: boolean): Promise<BatchResult> => {
      const result = await session.batch(array, parts, options, { source, ...position });
      // A repeat may find the batch loaded by the attempt whose answer was lost. To the user that is no duplicate.
      return isRepeat ? { ...result, duplicate: false } : result;
    };
    try {
      const result = await whileUnavailable(attempt, options.onRetry);
      const checksum = result.checksum ?? fail("internal", "a batch of a source has no checksum");
      this.position = { offset: position.offset + rowsIn(taken), checksum };
      return result;
    } catch (error) {
      if (!hasCode(error, "conflict")) throw error;
      this.place = await placeOf(source, target);
      if (this.loadedRows <= position.offset) throw error;
      this.cutter.putBack(taken);
      return undefined;
    }
  }

  private async *skipLoaded({ rowsById, checkpoints, result }: Place): AsyncGenerator<BatchResult> {
    while (this.position.offset < rowsById) yield* this.skipOldBatch(rowsById);
    for (const checkpoint of checkpoints)
      if (this.position.offset < checkpoint.offset) yield* await this.skipTo(checkpoint, result);
  }

  /** Skips the rows up to a checkpoint, and fails unless their checksum shows them to be the ones that were loaded. */
  private async skipTo({ offset, checksum, version }: SourceMark, { report }: BatchResult): Promise<BatchResult[]> {
    const { target, source } = this;
    const { session, array, options } = target;
    const results: BatchResult[] = [];
    while (this.position.offset < offset) {
      const from: SourceOffset = this.position;
      const count = Math.min(SKIPPED_ROWS, offset - from.offset);
      const parts = target.encode(await this.takeLoaded(count));
      const reread = await whileUnavailable(
        () => session.reread(array, parts, options, { source, ...from }),
        options.onRetry,
      );
      this.position = { offset: from.offset + count, checksum: reread.checksum };
      results.push({ ...reread, version, duplicate: true, report });
    }
    return this.position.checksum === checksum ? results : this.refuseChanged();
  }

  /**
   * Storage format 4 kept no checksums. Its rows are compared by sending them again under their batch's id, for as long
   * as the array remembers that id.
   */
  private async *skipOldBatch(rowsById: number): AsyncGenerator<BatchResult> {
    const { target, source, position } = this;
    const { session, array, options } = target;
    const id = oldBatchId(source, position.offset);
    const earlier = await whileUnavailable(() => session.earlierBatch(array, id), options.onRetry);
    const count = earlier ? earlier.rows + earlier.rejected : Math.min(SKIPPED_ROWS, rowsById - position.offset);
    const taken = await this.takeLoaded(count);
    this.position = { ...position, offset: position.offset + count };
    if (!earlier) return;
    const parts = target.encode(taken);
    const send = (): Promise<BatchResult> => session.batch(array, parts, { ...options, id }, { source, ...position });
    yield await whileUnavailable(send, options.onRetry).catch((error) =>
      hasCode(error, "conflict") ? this.refuseChanged() : Promise.reject(error),
    );
  }

  private async takeLoaded(count: number): Promise<SourceBlock[]> {
    const taken = await this.cutter.take(count);
    if (rowsIn(taken) < count) this.refuseChanged();
    const { batching } = this.target;
    if (batching instanceof BatchGroups) for (const block of taken) batching.passOver(block);
    return taken;
  }

  private refuseChanged(): never {
    return fail(
      "conflict",
      `${this.file} has changed since it was last streamed, or is read with other options; to load it anew, give this run a --batch-id of its own`,
    );
  }
}

function placeOf(source: string, { session, array, options }: StreamTarget): Promise<Place | undefined> {
  return whileUnavailable(() => session.placeOf(array, source), options.onRetry);
}

function rowsIn(blocks: readonly SourceBlock[]): number {
  return sumOf(blocks, ({ table }) => table.length);
}
