import { parseInterval } from "../../shared/data/values/intervals.ts";
import type { ArrayEntry, HistoryEntry, HistoryRun, RowCounts } from "../catalog/index.ts";
import type { Transaction } from "./transaction/transaction.ts";

/**
 * A batch's entry in its array's history: the rows that it inserted and removed, which the nodes write beside
 * its runs. Undoing entries, newest first, gives the array as it was, however its chunks were merged or moved since.
 */
export class HistoryRecord {
  /** The runs that hold the batch's rows, which its rounds fill in. Absent if the rows need not be kept. */
  readonly runs?: HistoryRun[];
  readonly counts: RowCounts = { inserted: 0, deleted: 0 };
  private readonly wasEmpty: boolean;
  private readonly durationMs: number;

  constructor(
    private readonly array: ArrayEntry,
    private readonly transaction: Transaction,
    isGroup = false,
  ) {
    const { settings } = transaction.snapshot;
    this.durationMs = Number(parseInterval(settings["history.duration"]) ?? 0) / 1000;
    this.wasEmpty = !isGroup && transaction.snapshot.chunksOf(array.id).rows === 0;
    const isHeld = transaction.context.followings.heldAfter(array.id) < Infinity;
    if (!this.wasEmpty && (isHeld || settings["history.versions"] > 0 || this.durationMs > 0))
      this.runs = transaction.writes.historyRuns;
  }

  count(inserted: number, deleted: number): void {
    this.counts.inserted += inserted;
    this.counts.deleted += deleted;
  }

  /** Adds an entry for each of the transaction's batches, and lets go of those that are no longer to be kept. */
  commit(batches: readonly Pick<HistoryEntry, "version" | "runs" | "counts">[]): void {
    const { array, transaction } = this;
    const { history } = array;
    const dateMs = transaction.context.clock.dateMs();
    const entries = batches.map((batch) => ({ ...batch, dateMs, wasEmpty: this.wasEmpty }));
    const surplus = history.length + entries.length - transaction.snapshot.settings["history.versions"];
    // A hold that began during the batch cannot bring back rows that were not kept.
    const heldAfter = this.runs || this.wasEmpty ? transaction.context.followings.heldAfter(array.id) : Infinity;
    let { since } = array;
    for (let i = 0; i < surplus; i++) {
      const batch = history.at(i) ?? entries[i - history.length];
      if (batch.version > heldAfter || (this.durationMs > 0 && batch.dateMs >= dateMs - this.durationMs)) break;
      for (const { run } of batch.runs) transaction.writes.garbage.runs.push(run);
      since = batch.version;
    }
    for (const added of entries) transaction.writes.record({ kind: "history", array: array.id, added, since });
  }
}
