import { unpacked } from "../../../shared/data/columns/deferred.ts";
import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry, HistoryRun } from "../../catalog/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { applyDeltas } from "../../views/index.ts";
import { BulkLoad } from "../bulk/bulk-load.ts";
import type { Ingest } from "../convert/ingest.ts";
import type { Slice } from "../convert/slice.ts";
import { resolve } from "./resolve.ts";

/** Writes a batch's slices, each to the array as it is by then: as deltas, or in bulk once one is full. */
export class SliceWriter {
  private bulk?: BulkLoad;

  constructor(
    private readonly transaction: Transaction,
    private readonly ingest: Ingest,
    /** What each row asks for, if all ask for the same. */
    private readonly mode: BatchMode | undefined,
    private readonly history?: HistoryRun[],
  ) {}

  async add(array: ArrayEntry, slice: Slice): Promise<void> {
    const { transaction, ingest, history } = this;
    if (slice.isFull) this.bulk ??= new BulkLoad(transaction, ingest, this.mode, history);
    if (this.bulk) return this.bulk.add(array, slice);
    const table = { ...slice.table, columns: slice.table.columns.map(unpacked) };
    const [own, ...directory] = await resolve(transaction, array, { ...slice, table }, ingest.rejects);
    await applyDeltas(transaction, [{ ...own, history }, ...directory]);
  }

  async finish(array: ArrayEntry): Promise<void> {
    await this.bulk?.finish(array);
  }
}
