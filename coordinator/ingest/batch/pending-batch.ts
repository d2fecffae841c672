import { isDeepStrictEqual } from "node:util";
import { sumOf } from "../../../shared/base/collections.ts";
import type { RecordPlace } from "../../../shared/base/files/record-file.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { bytesOf, withRows } from "../../../shared/data/columns/table.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import type { Field } from "../../../shared/data/types.ts";
import { type Spelling, SQL_SPELLING } from "../../../shared/data/values/spelling.ts";
import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import type { Database, MemoryShare } from "../../storage/index.ts";
import { Ingest } from "../convert/ingest.ts";
import { BYTES_IN_MEMORY } from "./replay.ts";
import { SpooledBlocks } from "./spooled-blocks.ts";

/** The rows of small statements are put together, and checked, once they take so much. */
const LOOSE_BYTES = 2 ** 20;
/** What a loose value and a block's column take in JavaScript's heap, besides their content. */
const [VALUE_BYTES, COLUMN_BYTES] = [40, 500];

/** Rows of `VALUES`. Most statements have one, which is not worth making columns of. */
export interface TextRows {
  readonly names: readonly string[];
  readonly texts: readonly (readonly (string | null)[])[];
}

export function blockOfTexts({ names, texts }: TextRows): SourceBlock {
  const fields = names.map((name): Field => ({ name, type: "string" }));
  return withRows(fields, texts);
}

/**
 * The rows that a transaction inserts, which become one batch if it commits. They wait on the coordinator, and so hold
 * up nobody however long that takes. It must be closed.
 */
export class PendingBatch {
  /** The blocks that have been checked, each with the totals up to its end. */
  private readonly kept: { block: SourceBlock | RecordPlace; rows: number; bytes: number }[] = [];
  private readonly loose: TextRows[] = [];
  private looseBytes = 0;
  private readonly spooled: SpooledBlocks;
  private readonly share: MemoryShare;

  constructor(
    { spool, context }: Database,
    /** As it was at the latest insert. */
    public array: ArrayEntry,
    readonly mode: BatchMode,
  ) {
    this.spooled = new SpooledBlocks(spool);
    this.share = context.memory.shareFor({ isAlive: true });
  }

  /** Whether it takes so little memory that it need not wait for room. */
  get isTiny(): boolean {
    return (this.kept.at(-1)?.bytes ?? 0) <= LOOSE_BYTES;
  }

  /** How far it has got, which `cutBackTo` can return to. Loose rows are not counted. */
  get mark(): number {
    return this.kept.length;
  }

  /** Fails if the array cannot hold one of the rows. For `TextRows`, that may be left to a later call. */
  async add(rows: SourceBlock | TextRows, spelling: Spelling): Promise<void> {
    const joins = "texts" in rows && isDeepStrictEqual(rows.names, (this.loose.at(0) ?? rows).names);
    if (!joins) await this.flush();
    if (!("texts" in rows)) return this.keep(rows, spelling);
    this.loose.push(rows);
    this.looseBytes += sumOf(rows.texts, (row) => sumOf(row, (text) => VALUE_BYTES + (text?.length ?? 0)));
    if (this.looseBytes >= LOOSE_BYTES) await this.flush();
  }

  /** Makes a block of the loose rows, and fails if the array cannot hold one of them. */
  async flush(): Promise<void> {
    const loose = this.loose.splice(0);
    this.looseBytes = 0;
    if (loose.length > 0)
      await this.keep(
        blockOfTexts({ names: loose[0].names, texts: loose.flatMap(({ texts }) => texts) }),
        SQL_SPELLING,
      );
  }

  /** What was spooled since takes its room on disk until the end. */
  cutBackTo(mark: number): void {
    this.kept.length = mark;
    this.loose.length = this.looseBytes = 0;
  }

  async *blocks(): AsyncGenerator<SourceBlock> {
    await this.flush();
    for (const { block } of this.kept) yield await this.spooled.read(block);
  }

  close(): void {
    this.share.release();
    this.spooled.remove().catch(() => undefined);
  }

  private async keep(block: SourceBlock, spelling: Spelling): Promise<void> {
    const { table } = block;
    const before = this.kept.at(-1) ?? { rows: 0, bytes: 0 };
    const rows = before.rows + table.length;
    const bytes = before.bytes + bytesOf(table) + COLUMN_BYTES * table.columns.length;
    checkLimit(rows, "batchRows", "the number of rows in a batch");
    // Converting the rows is what checks them.
    for await (const _ of new Ingest(this.array, { spelling }).slices([block], this.mode, Infinity));
    const fits = bytes <= BYTES_IN_MEMORY && this.share.takeSpare(bytes);
    this.kept.push({ block: fits ? block : await this.spooled.add(block), rows, bytes });
  }
}
