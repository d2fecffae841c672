import { fail } from "../../../shared/base/errors.ts";
import type { RecordPlace } from "../../../shared/base/files/record-file.ts";
import { Queue } from "../../../shared/base/runtime/queue.ts";
import { bytesOf } from "../../../shared/data/columns/table.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import type { Spool } from "../../storage/index.ts";
import { SpooledBlocks } from "./spooled-blocks.ts";

export const BYTES_IN_MEMORY = 16 * 2 ** 20;

/**
 * A batch's rows, kept as they arrive so that it can begin again if a node is lost or runs out of memory: the first in
 * memory, the rest in the spool.
 */
export class Replay {
  /** Undefined for a block that there was no room for. */
  private readonly kept: (SourceBlock | RecordPlace | undefined)[] = [];
  private bytes = 0;
  private readonly spooled: SpooledBlocks;
  private isClosed = false;
  private mustKeep = false;
  private failure?: { readonly error: unknown };
  /** An attempt that has been given up may still be waiting for its next block. */
  private readonly reads = new Queue();

  constructor(
    private readonly source: AsyncIterator<SourceBlock>,
    spool: Spool,
    /** Whether the rows that have been read are worth the disk. */
    private readonly keepsAll: boolean,
  ) {
    this.spooled = new SpooledBlocks(spool);
  }

  /** Whether all that has been read can be read again. */
  get isWhole(): boolean {
    return !this.kept.includes(undefined);
  }

  /** All the blocks, from the first. */
  async *read(): AsyncGenerator<SourceBlock> {
    for (let index = 0; ; index++) {
      const block = await this.reads.run(() => (index < this.kept.length ? this.again(index) : this.next()));
      if (!block) return;
      yield block;
    }
  }

  /** Takes in the rest of the source, so that `read` no longer waits for the sender. */
  async keepRest(signal?: AbortSignal): Promise<void> {
    this.mustKeep = true;
    while (await this.reads.run(() => this.next())) signal?.throwIfAborted();
  }

  /** Does not wait for the file to go, as a read of the source may be in the way. */
  close(): void {
    this.isClosed = true;
    this.reads.run(() => this.spooled.remove()).catch(() => undefined);
  }

  private async next(): Promise<SourceBlock | undefined> {
    // A generator that has thrown says from then on that it is done, and half a batch must not pass for a whole one.
    if (this.failure) throw this.failure.error;
    if (this.isClosed) fail("unavailable", "the batch has ended");
    try {
      const { done, value: block } = await this.source.next();
      if (done) return undefined;
      this.bytes += bytesOf(block.table);
      this.kept.push(this.bytes <= BYTES_IN_MEMORY ? block : await this.spill(block));
      return block;
    } catch (error) {
      this.failure = { error };
      throw error;
    }
  }

  private async spill(block: SourceBlock): Promise<RecordPlace | undefined> {
    const hasGap = this.kept.at(-1) === undefined && this.kept.length > 0;
    if (!this.mustKeep && (!this.keepsAll || hasGap)) return undefined;
    try {
      return await this.spooled.add(block);
    } catch (error) {
      if (this.mustKeep) throw error;
      // The batch can go on without its spool, as long as nothing makes it begin again.
      return undefined;
    }
  }

  private async again(index: number): Promise<SourceBlock> {
    const kept = this.kept[index];
    if (kept) return this.spooled.read(kept);
    return fail("unavailable", "a node was lost during a large batch; nothing was changed, so send it again");
  }
}
