import { fail } from "../../shared/errors.ts";
import type { BatchResult } from "../../shared/protocol/api.ts";
import { roundMs } from "../../shared/runtime/clock.ts";
import type { ArrayEntry, RememberedBatch } from "../catalog/model.ts";
import { mergeRuns } from "../chunks/merge.ts";
import { applyDeltas, type Outcome } from "../maintenance/apply-deltas.ts";
import type { Transaction } from "../transaction.ts";
import { ContentHash } from "./content-hash.ts";
import type { Ingest } from "./ingest.ts";
import { checkLatitudes } from "./latitudes.ts";
import type { Rejects } from "./rejects.ts";
import { resolve } from "./resolve.ts";
import type { Slice } from "./slice.ts";

export interface Batch {
  readonly array: ArrayEntry;
  readonly id?: string;
  readonly arrivalMs: number;
  /** Its rows, already through `ingest`, which with `rejects` has the account of those that failed. */
  readonly slices: AsyncIterable<Slice>;
  readonly ingest: Ingest;
  readonly rejects: Rejects;
}

/** Takes a batch from its checked rows to the brink of the commit, which follows when the transaction ends. */
export async function applyBatch(transaction: Transaction, batch: Batch): Promise<BatchResult> {
  const { array, id, rejects } = batch;
  const { catalog, clock } = transaction.context;
  if (!catalog.arrays.has(array.id)) fail("not_found", `the array ${array.name} was dropped`);
  const earlier = id === undefined ? undefined : array.batches.get(id);
  if (earlier) return answerAgain(batch, earlier);

  const views = transaction.viewsOn(array.id);
  const hash = new ContentHash();
  const total: Outcome = { planMs: 0, chunksMoved: 0, viewRowsUpdated: 0 };
  let rowsSeen = 0;
  for await (const slice of batch.slices) {
    const isFirst = rowsSeen === 0;
    if (!isFirst) await betweenSlices(transaction);
    rowsSeen += slice.table.length;
    if (id !== undefined) hash.add(slice);
    checkLatitudes(slice, array, views, rejects);
    const deltas = await resolve(transaction, array, { ...slice, isFirst }, rejects);
    const outcome = await applyDeltas(transaction, deltas, views);
    for (const key of ["planMs", "chunksMoved", "viewRowsUpdated"] as const) total[key] += outcome[key];
  }
  const nodes = await transaction.seal();

  transaction.isVisible = true;
  const result: BatchResult = {
    version: transaction.version,
    rows: rowsSeen - rejects.count,
    rejected: rejects.count,
    rejects: rejects.first,
    notices: [...batch.ingest.notices],
    duplicate: false,
    report: { totalMs: roundMs(clock.now() - batch.arrivalMs), ...total, planMs: roundMs(total.planMs), nodes },
  };
  if (id !== undefined)
    transaction.record({ kind: "batch", array: array.id, id, batch: { hash: hash.digest(), result } });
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

/** Keeps a large batch from piling up runs, and frees those that no version will ever hold. */
async function betweenSlices(transaction: Transaction): Promise<void> {
  await mergeRuns(transaction, new Map([...transaction.touched].map(([array, ids]) => [array, [...ids]])));
  await transaction.releaseOwnGarbage();
}
