import { parseInterval } from "../../shared/data/values/intervals.ts";
import type { ArrayEntry, HistoryRun } from "../catalog/index.ts";
import type { Transaction } from "./transaction/transaction.ts";

/**
 * A batch's entry in its array's history: the rows that it inserted and removed, which the nodes write beside
 * its runs. Undoing entries, newest first, gives the array as it was, however its chunks were merged or moved since.
 */
export class HistoryRecord {
  /** The runs that hold the batch's rows, which its rounds fill in. Absent if the rows need not be kept. */
  readonly runs?: HistoryRun[];
  private readonly wasEmpty: boolean;
  private readonly durationMs: number;

  constructor(
    private readonly array: ArrayEntry,
    private readonly transaction: Transaction,
  ) {
    const { settings } = transaction.snapshot;
    this.durationMs = Number(parseInterval(settings["history.duration"]) ?? 0) / 1000;
    this.wasEmpty = transaction.snapshot.chunksOf(array.id).rows === 0;
    if (!this.wasEmpty && (settings["history.versions"] > 0 || this.durationMs > 0))
      this.runs = transaction.writes.historyRuns;
  }

  /** Adds the entry, and lets go of those that are no longer to be kept. */
  commit(): void {
    const { array, transaction } = this;
    const dateMs = transaction.context.clock.dateMs();
    const added = { version: transaction.writes.version, dateMs, wasEmpty: this.wasEmpty, runs: this.runs ?? [] };
    const surplus = array.history.length + 1 - transaction.snapshot.settings["history.versions"];
    let { since } = array;
    for (let i = 0; i < surplus; i++) {
      const batch = array.history.at(i) ?? added;
      if (this.durationMs > 0 && batch.dateMs >= dateMs - this.durationMs) break;
      for (const { run } of batch.runs) transaction.writes.garbage.runs.push(run);
      since = batch.version;
    }
    transaction.writes.record({ kind: "history", array: array.id, added, since });
  }
}
