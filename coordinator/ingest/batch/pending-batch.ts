import { isDeepStrictEqual } from "node:util";
import type { RecordPlace } from "../../../shared/base/files/record-file.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { bytesOf, concatTables } from "../../../shared/data/columns/table.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import { SQL_SPELLING } from "../../../shared/data/values/spelling.ts";
import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import type { Database, MemoryShare } from "../../storage/index.ts";
import { Ingest } from "../convert/ingest.ts";
import { BYTES_IN_MEMORY } from "./replay.ts";
import { SpooledBlocks } from "./spooled-blocks.ts";

/** What a block's column takes besides its values, which counts where each statement has one row. */
const COLUMN_BYTES = 500;
/** Small blocks are put together, and checked, once they take so much. */
const LOOSE_BYTES = 2 ** 21;

/**
 * The rows that a transaction inserts, which become one batch if it commits. They wait on the coordinator, and so hold
 * up nobody however long that takes. It must be closed.
 */
export class PendingBatch {
  private rows = 0;
  private readonly kept: (SourceBlock | RecordPlace)[] = [];
  private readonly loose: SourceBlock[] = [];
  private readonly bytes = { kept: 0, loose: 0 };
  private readonly spooled: SpooledBlocks;
  private readonly share: MemoryShare;

  constructor(
    { spool, context }: Database,
    readonly array: ArrayEntry,
    readonly mode: BatchMode,
  ) {
    this.spooled = new SpooledBlocks(spool);
    this.share = context.memory.shareFor({ isAlive: true });
  }

  /** Whether it takes so little memory that it need not wait for room. */
  get isTiny(): boolean {
    return this.bytes.kept <= LOOSE_BYTES;
  }

  async add(block: SourceBlock): Promise<void> {
    checkLimit((this.rows += block.table.length), "batchRows", "the number of rows in a batch");
    if (!isDeepStrictEqual(block.fields, (this.loose[0] ?? block).fields)) await this.check();
    this.loose.push(block);
    if ((this.bytes.loose += sizeOf(block)) >= LOOSE_BYTES) await this.check();
  }

  /** Fails if the array cannot hold a row that was added since the last call. Returns a mark for `cutBackTo`. */
  async check(): Promise<number> {
    const blocks = this.loose.splice(0);
    this.bytes.loose = 0;
    if (blocks.length === 0) return this.kept.length;
    const block = { fields: blocks[0].fields, table: concatTables(blocks.map(({ table }) => table)) };
    for await (const _ of new Ingest(this.array, { spelling: SQL_SPELLING }).slices([block], this.mode, Infinity));
    const fits = (this.bytes.kept += sizeOf(block)) <= BYTES_IN_MEMORY && this.share.takeSpare(this.bytes.kept);
    return this.kept.push(fits ? block : await this.spooled.add(block));
  }

  cutBackTo(mark: number): void {
    this.kept.length = mark;
    this.loose.length = 0;
  }

  async *blocks(): AsyncGenerator<SourceBlock> {
    for (const kept of this.kept) yield await this.spooled.read(kept);
    const { loose } = this;
    if (loose.length > 0) yield { fields: loose[0].fields, table: concatTables(loose.map(({ table }) => table)) };
  }

  close(): void {
    this.share.release();
    this.spooled.remove().catch(() => undefined);
  }
}

function sizeOf({ table }: SourceBlock): number {
  return bytesOf(table) + COLUMN_BYTES * table.columns.length;
}
