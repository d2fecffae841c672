import { fail, must } from "../../../shared/base/errors.ts";
import { roundMs } from "../../../shared/base/runtime/clock.ts";
import type { BatchMode, BatchReport, BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { SourcePosition } from "../../../shared/wire/protocol/sources.ts";
import type { ArrayEntry, RowCounts } from "../../catalog/index.ts";
import type { Reader, Transaction } from "../../storage/index.ts";
import type { Ingest } from "../convert/ingest.ts";
import type { Slice } from "../convert/slice.ts";
import { ContentHash } from "./content-hash.ts";
import { learnFrom, reportOf } from "./report.ts";
import { answerOutOfPlace, checksumAfter, isAtPlace, placeAfter } from "./source-places.ts";

export interface Batch {
  readonly array: ArrayEntry;
  /** What each of its rows asks for. Absent if it is made of several such passes. */
  readonly mode?: BatchMode;
  readonly id?: string;
  /** For a stream's batch: where in its source it begins. */
  readonly from?: SourcePosition;
  /** When the batch began to arrive. */
  readonly arrivalMs: number;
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
  largestSlice = 0;
  private readonly slices: AsyncIterator<Slice>;
  private readonly hash = new ContentHash();
  private rows = 0;
  private checksum: number;
  private readyMs: number;

  constructor(private readonly batch: Batch) {
    this.slices = batch.slices[Symbol.asyncIterator]();
    this.checksum = batch.from?.checksum ?? 0;
    this.readyMs = batch.arrivalMs;
  }

  async next(): Promise<Slice | undefined> {
    const { batch } = this;
    const { done, value: slice } = await this.slices.next();
    if (done) return undefined;
    this.rows += slice.table.length;
    this.largestSlice = Math.max(this.largestSlice, slice.table.length);
    if (batch.id !== undefined) this.hash.add(slice);
    if (batch.from) this.checksum = checksumAfter(this.checksum, slice);
    return slice;
  }

  /** Notes when the batch began to wait for its turn. */
  arrived(nowMs: number): void {
    this.readyMs = nowMs;
  }

  beginTurn({ profile }: Transaction): void {
    profile.largestSlice = this.largestSlice;
    profile.stopwatch.restartAt(this.batch.arrivalMs);
    profile.stopwatch.lap("decode", this.readyMs);
    profile.stopwatch.lap("wait");
  }

  /** The steps of a group whose turn began at `turnMs`, with those that this batch took before. */
  stepsIn(group: BatchReport["stepsMs"], turnMs: number): BatchReport["stepsMs"] {
    const decode = roundMs(group.decode + this.readyMs - this.batch.arrivalMs);
    return { ...group, decode, wait: roundMs(turnMs - this.readyMs) };
  }

  /** Whether the array knows the batch's id, or a stream's batch does not begin where its source has ended. */
  isRepeatIn(array: ArrayEntry): boolean {
    const { id, from } = this.batch;
    return (id !== undefined && array.batches.has(id)) || (from !== undefined && !isAtPlace(array, from));
  }

  /** Reads the rest of a repeated batch, which gets the answer that it got the first time if its rows are the same. */
  async answerAgain(array: ArrayEntry): Promise<BatchResult> {
    const { id, from } = this.batch;
    const earlier = id === undefined ? undefined : array.batches.get(id);
    while (await this.next());
    if (!earlier) return answerOutOfPlace(array, must(from, "a stream's place"), this.rows, this.checksum);
    const { hash, result } = earlier;
    if (this.hash.digest() === hash) return { ...result, duplicate: true };
    return fail(
      "conflict",
      `the batch id ${id} was already used for other rows of ${array.name}, in version ${result.version}`,
    );
  }

  /** To be called once the transaction is sealed. Returns the answer for the client. */
  record(
    transaction: Transaction,
    array: ArrayEntry,
    { version, counts }: { readonly version: number; readonly counts: RowCounts },
    report = reportOf(transaction, array),
  ): BatchResult {
    const { context, snapshot, writes } = transaction;
    const { id, from, ingest, arrivalMs } = this.batch;
    const { rejects, notices } = ingest;
    if (snapshot.stages.some((stage) => snapshot.lostChunksOf(stage)))
      notices.add("a view is being recomputed after the loss of a node, so its changed rows are not all counted");
    const result: BatchResult = {
      version,
      rows: this.rows - rejects.count,
      ...(this.batch.mode === "ignore" && { passedOver: this.rows - rejects.count - counts.inserted }),
      rejected: rejects.count,
      rejects: rejects.first,
      notices: [...notices],
      duplicate: false,
      ...(from && { checksum: this.checksum }),
      report: { totalMs: roundMs(context.clock.now() - arrivalMs), ...report },
    };
    writes.onCommit(() => learnFrom(transaction, array.name ?? "", result));
    if (id !== undefined)
      writes.record({ kind: "batch", array: array.id, id, batch: { hash: this.hash.digest(), result } });
    if (from)
      writes.record({ kind: "source", array: array.id, source: from.source, place: placeAfter(array, from, result) });
    return result;
  }
}
