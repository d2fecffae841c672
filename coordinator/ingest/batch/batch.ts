/**
 * One batch, from its converted rows to the brink of the commit. `load.ts` comes before this, and the commit follows
 * when the transaction ends, in `Committer.transact`.
 *
 * A batch that a client sends first *arrives*, and holds no turn meanwhile: a small one is read into its one slice, and
 * a large one is staged on the nodes. It is then *applied*, in its turn, which reads whatever slices are left.
 */

import { fail } from "../../../shared/base/errors.ts";
import type { ArraySchema } from "../../../shared/data/schema.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { checkCopies, HistoryRecord, inTurns, type Reader, seal, type Transaction } from "../../storage/index.ts";
import { checkChangedRows, closeTaps, openTaps } from "../../views/index.ts";
import type { Slice } from "../convert/slice.ts";
import { takesRowsOf } from "../types/schemas.ts";
import { Widening } from "../types/widening.ts";
import { rejectUnfitRows } from "./failing-rows.ts";
import { type Batch, Receipt } from "./receipt.ts";
import { SliceWriter } from "./slice-writer.ts";

/** One reading of a batch's rows. It can be applied once, and must be closed if it has arrived. */
export class Attempt {
  readonly receipt: Receipt;
  /** The slice that has been read, and waits for the turn. */
  waiting?: Slice;
  /** Set once its rows or its rejects have been changed for a turn, so that they suit no other. */
  isSpent = false;
  private readonly widening: Widening;
  private readonly writer: SliceWriter;
  private staging?: Reader;

  constructor(readonly batch: Batch) {
    this.receipt = new Receipt(batch);
    this.widening = new Widening(batch);
    this.writer = new SliceWriter(batch.ingest, batch.mode);
  }

  /**
   * Reads as far as it can without a turn. The nodes hold a large batch's rows in the job of the reader from `open`.
   * Returns false if some rows are still to come, as a column must first widen, or the array has changed.
   */
  async arrive(open: () => Promise<Reader>): Promise<boolean> {
    this.waiting = await this.receipt.next();
    if (!this.waiting?.isFull) return true;
    const { transaction, catalog } = (this.staging = await open());
    const array = catalog.arrays.get(this.batch.array.id);
    if (!array || !this.suits(array) || this.receipt.isRepeatIn(array)) return false;
    checkCopies(transaction.snapshot);
    this.widening.turnTo(transaction, array);
    for (; this.waiting && !this.waiting.outgrown?.length; this.waiting = await this.next(transaction))
      await this.writer.add(transaction, array, await this.admit(transaction, this.waiting));
    await this.writer.flush();
    return !this.waiting;
  }

  /** Whether the rows that it has read can go into the array as that is now. */
  suits({ name, schema }: ArrayEntry): boolean {
    const { staging, batch } = this;
    // Of staged rows, the coordinator knows only which cells of the grid they lie in.
    const gridOf = (own?: ArraySchema): string => String(own?.dimensions.map(({ chunkLength }) => chunkLength));
    const stagedFor = staging?.catalog.arrays.get(batch.array.id)?.schema;
    const isStaged = !staging || (staging.transaction.job.isAlive && gridOf(stagedFor) === gridOf(schema));
    return (
      name === batch.array.name &&
      !this.isSpent &&
      isStaged &&
      takesRowsOf(schema, this.batch.array.schema) &&
      this.widening.holdsFor(schema)
    );
  }

  async apply(transaction: Transaction): Promise<BatchResult> {
    const { receipt, widening, writer } = this;
    const array = currentArray(transaction, this.batch);
    this.isSpent = true;
    if (receipt.isRepeatIn(array)) return transaction.job.whileAlive(receipt.answerAgain(array));
    checkCopies(transaction.snapshot);
    receipt.beginTurn(transaction);
    widening.turnTo(transaction, array);
    openTaps(transaction, array.id);

    const history = new HistoryRecord(array, transaction);
    for (let slice = this.waiting ?? (await this.next(transaction)); slice; slice = await this.next(transaction)) {
      const admitted = await this.admit(transaction, slice);
      await writer.add(transaction, widening.array, admitted, history);
    }
    await writer.finish(transaction, widening.array, history);
    await checkChangedRows(transaction);
    await Promise.all([closeTaps(transaction), seal(transaction)]);

    const version = transaction.writes.makeVersion();
    const entry = { version, runs: history.runs ?? [], counts: history.counts };
    history.commit([entry]);
    widening.recordVersion(version);
    return receipt.record(transaction, array, entry);
  }

  close(): void {
    this.staging?.close();
  }

  private async next({ job, profile }: Transaction): Promise<Slice | undefined> {
    const slice = await job.whileAlive(this.receipt.next());
    profile.largestSlice = this.receipt.largestSlice;
    return slice;
  }

  /** The slice, less the rows that a column or a view cannot take. */
  private async admit(transaction: Transaction, slice: Slice): Promise<Slice> {
    await this.widening.admit(slice);
    return inTurns(transaction, rejectUnfitRows(transaction, this.widening.array, slice, this.batch.ingest.rejects));
  }
}

/** The array may have changed, or gone, while the batch waited for its turn. */
function currentArray({ context: { catalog } }: Transaction, { array }: Batch): ArrayEntry {
  const current = catalog.arrays.get(array.id);
  return current && current.name === array.name
    ? current
    : fail("not_found", `the array ${array.name} was dropped, renamed or rewritten`);
}
