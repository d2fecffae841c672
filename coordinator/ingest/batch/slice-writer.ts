import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import type { HistoryRecord, Transaction } from "../../storage/index.ts";
import { applyDeltas } from "../../views/index.ts";
import { BulkLoad } from "../bulk/bulk-load.ts";
import type { Ingest } from "../convert/ingest.ts";
import type { Slice } from "../convert/slice.ts";
import { resolve } from "./resolve.ts";

/** Writes a batch's slices, each to the array as it is by then: as deltas, or in bulk once one is full. */
export class SliceWriter {
  private bulk?: BulkLoad;

  constructor(
    private readonly ingest: Ingest,
    /** What each row asks for, if all ask for the same. */
    private readonly mode: BatchMode | undefined,
  ) {}

  /** A reader's transaction will do for a full slice and all that follow one, as those are only staged. */
  async add(transaction: Transaction, array: ArrayEntry, slice: Slice, history?: HistoryRecord): Promise<void> {
    const { ingest } = this;
    if (slice.isFull) this.bulk ??= new BulkLoad(transaction, ingest, this.mode);
    if (this.bulk) return this.bulk.add(array, slice);
    const [own, ...directory] = await resolve(transaction, array, slice, ingest.rejects);
    history?.count(own.inserted.length, own.removed?.table.length ?? 0);
    await applyDeltas(transaction, [{ ...own, history: history?.runs }, ...directory]);
  }

  /** Waits until the nodes have all that was staged. */
  async flush(): Promise<void> {
    await this.bulk?.flush();
  }

  async finish(transaction: Transaction, array: ArrayEntry, history?: HistoryRecord): Promise<void> {
    if (!this.bulk) return;
    transaction.snapshot.taps = [];
    await this.bulk.store(transaction, array, history);
  }
}
