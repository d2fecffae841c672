import { fail } from "../../shared/base/errors.ts";
import { kindOf } from "../../shared/data/columns/column.ts";
import { withNullColumns } from "../../shared/data/columns/table.ts";
import { fieldsOf } from "../../shared/data/schema.ts";
import type { BatchResult } from "../../shared/wire/protocol/api.ts";
import type { SourcePosition } from "../../shared/wire/protocol/sources.ts";
import type { ArrayEntry, RememberedBatch } from "../catalog/model.ts";
import { checkCopies, mirrorCount } from "../cluster/mirrors.ts";
import type { Reader } from "../database.ts";
import { HistoryRecord } from "../history/record.ts";
import { applyDeltas, noOutcome } from "../maintenance/wave.ts";
import type { Transaction } from "../transaction.ts";
import { Widening } from "../types/widening.ts";
import { checkChangedRows } from "../views/check-rows.ts";
import { ContentHash } from "./content-hash.ts";
import { rejectFailingRows } from "./failing-rows.ts";
import type { Ingest } from "./ingest.ts";
import { checkLatitudes } from "./latitudes.ts";
import type { Rejects } from "./rejects.ts";
import { learnFrom, reportOf } from "./report.ts";
import { resolve } from "./resolve.ts";
import type { Slice } from "./slice.ts";
import { answerOutOfPlace, checksumAfter, isAtPlace, placeAfter } from "./source-places.ts";

export interface Batch {
  readonly array: ArrayEntry;
  readonly id?: string;
  /** For a stream's batch: where in its source it begins. */
  readonly from?: SourcePosition;
  /** When it began to arrive, and when its first slice was ready. */
  readonly arrivalMs: number;
  readonly readyMs: number;
  /** Its rows, already through `ingest`, which with `rejects` has the account of those that failed. */
  readonly slices: AsyncIterable<Slice>;
  readonly ingest: Ingest;
  readonly rejects: Rejects;
  /** Opens a reader of the version before it. */
  readonly openReader: () => Reader;
}

/** Takes a batch from its checked rows to the brink of the commit, which follows when the transaction ends. */
export async function applyBatch(transaction: Transaction, batch: Batch): Promise<BatchResult> {
  const { id, from, rejects } = batch;
  const { catalog, clock } = transaction.context;
  const array = catalog.arrays.get(batch.array.id) ?? fail("not_found", `the array ${batch.array.name} was dropped`);
  const earlier = id === undefined ? undefined : array.batches.get(id);
  const slices = transaction.job.eachWhileAlive(batch.slices);
  if (earlier) return answerAgain({ ...batch, slices }, earlier);
  if (from && !isAtPlace(array, from)) return answerOutOfPlace(array, from, slices);
  checkCopies(transaction);
  transaction.endsWithMerge = mirrorCount(transaction) === 0;
  const { stopwatch } = transaction;
  stopwatch.restartAt(batch.arrivalMs);
  stopwatch.lap("decode", batch.readyMs);
  stopwatch.lap("wait");

  // The array may have gained columns while the batch waited for its turn.
  const kinds = fieldsOf(array.schema).map(({ type }) => kindOf(type));
  const hash = new ContentHash();
  const history = new HistoryRecord(array, transaction);
  const widening = new Widening(array, transaction, batch);
  const total = noOutcome();
  let rowsSeen = 0;
  let checksum = from?.checksum ?? 0;
  for await (const slice of slices) {
    const isFirst = rowsSeen === 0;
    rowsSeen += slice.table.length;
    transaction.largestSlice = Math.max(transaction.largestSlice, slice.table.length);
    if (id !== undefined) hash.add(slice);
    if (from) checksum = checksumAfter(checksum, slice);
    await widening.admit(slice);
    checkLatitudes(slice, array, transaction.stages, rejects);
    const table = withNullColumns(slice.table, kinds);
    rejectFailingRows({ ...slice, table }, widening.array, transaction.stages, rejects);
    stopwatch.lap("decode");
    if (!isFirst) await transaction.mergeOwnRuns([...transaction.touched.keys()]);
    stopwatch.lap("split");
    const [own, ...others] = await resolve(transaction, widening.array, { ...slice, table, isFirst }, rejects);
    await applyDeltas(transaction, [{ ...own, history: history.runs }, ...others], total);
  }
  await checkChangedRows(transaction);
  stopwatch.lap("merge");
  const usages = await transaction.seal();
  transaction.ledger.measured = usages;
  stopwatch.lap("sync");

  if (transaction.stages.some((stage) => transaction.lostChunksOf(stage)))
    batch.ingest.notices.add(
      "a view is being recomputed after the loss of a node, so its changed rows are not all counted",
    );
  transaction.isVisible = true;
  history.commit();
  const result: BatchResult = {
    version: transaction.version,
    rows: rowsSeen - rejects.count,
    rejected: rejects.count,
    rejects: rejects.first,
    notices: [...batch.ingest.notices],
    duplicate: false,
    ...(from && { checksum }),
    report: reportOf(transaction, usages, total, clock.now() - batch.arrivalMs),
  };
  transaction.onCommit(() => learnFrom(transaction, array.name ?? "", usages, result));
  if (id !== undefined)
    transaction.record({ kind: "batch", array: array.id, id, batch: { hash: hash.digest(), result } });
  if (from) {
    const place = placeAfter(array, from, result);
    transaction.record({ kind: "source", array: array.id, source: from.source, place });
  }
  return result;
}

async function answerAgain({ slices, id, array }: Batch, { hash, result }: RememberedBatch): Promise<BatchResult> {
  const again = new ContentHash();
  for await (const slice of slices) again.add(slice);
  if (again.digest() !== hash)
    fail(
      "conflict",
      `the batch id ${id} was already used for other rows of ${array.name}, in version ${result.version}`,
    );
  return { ...result, duplicate: true };
}
