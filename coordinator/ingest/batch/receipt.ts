import type { BatchMode, BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { SourcePosition } from "../../../shared/wire/protocol/sources.ts";
import type { ArrayEntry, HistoryRun } from "../../catalog/index.ts";
import { HistoryRecord, type Reader, type Transaction } from "../../storage/index.ts";
import type { Ingest } from "../convert/ingest.ts";
import type { Slice } from "../convert/slice.ts";
import { ContentHash } from "./content-hash.ts";
import { learnFrom, reportOf } from "./report.ts";
import { checksumAfter, placeAfter } from "./source-places.ts";

export interface Batch {
  readonly array: ArrayEntry;
  /** What each of its rows asks for. Absent if it is made of several such passes. */
  readonly mode?: BatchMode;
  readonly id?: string;
  /** For a stream's batch: where in its source it begins. */
  readonly from?: SourcePosition;
  /** When the batch began to arrive, and when its first slice was ready. */
  readonly arrivalMs: number;
  readonly readyMs: number;
  /** The batch's rows, as `ingest` has converted them. `ingest.rejects` has the rows that failed. */
  readonly slices: AsyncIterable<Slice>;
  readonly ingest: Ingest;
  /** Opens a reader of the version before the batch. */
  readonly openReader: () => Reader;
}

/**
 * Counts and hashes a batch's rows as they pass, and at the end writes down all that the catalog is to remember of it.
 */
export class Receipt {
  private readonly hash = new ContentHash();
  private readonly history: HistoryRecord;
  private rows = 0;
  private checksum: number;

  constructor(
    private readonly transaction: Transaction,
    private readonly array: ArrayEntry,
    private readonly batch: Batch,
  ) {
    this.history = new HistoryRecord(array, transaction);
    this.checksum = batch.from?.checksum ?? 0;
  }

  async *slices(): AsyncGenerator<Slice> {
    const { batch } = this;
    const { job, profile } = this.transaction;
    profile.stopwatch.restartAt(batch.arrivalMs);
    profile.stopwatch.lap("decode", batch.readyMs);
    profile.stopwatch.lap("wait");
    for await (const slice of job.eachWhileAlive(batch.slices)) {
      this.rows += slice.table.length;
      profile.largestSlice = Math.max(profile.largestSlice, slice.table.length);
      if (batch.id !== undefined) this.hash.add(slice);
      if (batch.from) this.checksum = checksumAfter(this.checksum, slice);
      yield slice;
    }
  }

  /** Where the runs that are kept as the batch's history are to be listed. Absent if none need be kept. */
  get historyRuns(): HistoryRun[] | undefined {
    return this.history.runs;
  }

  /** To be called once the transaction is sealed. Returns the answer for the client. */
  record(): BatchResult {
    const { transaction, array } = this;
    const { snapshot, writes } = transaction;
    const { id, from, ingest, arrivalMs } = this.batch;
    const { rejects, notices } = ingest;
    if (snapshot.stages.some((stage) => snapshot.lostChunksOf(stage)))
      notices.add("a view is being recomputed after the loss of a node, so its changed rows are not all counted");
    const result: BatchResult = {
      version: writes.makeVersion(),
      rows: this.rows - rejects.count,
      rejected: rejects.count,
      rejects: rejects.first,
      notices: [...notices],
      duplicate: false,
      ...(from && { checksum: this.checksum }),
      report: reportOf(transaction, arrivalMs),
    };
    this.history.commit();
    writes.onCommit(() => learnFrom(transaction, array.name ?? "", result));
    if (id !== undefined)
      writes.record({ kind: "batch", array: array.id, id, batch: { hash: this.hash.digest(), result } });
    if (from)
      writes.record({ kind: "source", array: array.id, source: from.source, place: placeAfter(array, from, result) });
    return result;
  }
}
