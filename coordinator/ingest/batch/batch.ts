/**
 * One batch, from its converted rows to the brink of the commit. `load.ts` comes before this, and the commit follows
 * when the transaction ends, in `Committer.transact`. A large batch arrives in slices, all under that one commit.
 */

import { fail } from "../../../shared/base/errors.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { checkCopies, seal, type Transaction } from "../../storage/index.ts";
import { checkChangedRows } from "../../views/index.ts";
import { Widening } from "../types/widening.ts";
import { ContentHash } from "./content-hash.ts";
import { rejectUnfitRows } from "./failing-rows.ts";
import { type Batch, Receipt } from "./receipt.ts";
import { SliceWriter } from "./slice-writer.ts";
import { answerOutOfPlace, isAtPlace } from "./source-places.ts";

export async function applyBatch(transaction: Transaction, batch: Batch): Promise<BatchResult> {
  const array = currentArray(transaction, batch);
  const earlierAnswer = await answerIfRepeated(transaction, array, batch);
  if (earlierAnswer) return earlierAnswer;
  checkCopies(transaction.snapshot);

  const { rejects } = batch.ingest;
  const receipt = new Receipt(transaction, array, batch);
  const widening = new Widening(array, transaction, batch);
  const writer = new SliceWriter(transaction, batch.ingest, batch.mode, receipt.historyRuns);
  for await (const received of receipt.slices()) {
    await widening.admit(received);
    await writer.add(widening.array, rejectUnfitRows(transaction, widening.array, received, rejects));
  }
  await writer.finish(widening.array);
  await checkChangedRows(transaction);
  await seal(transaction);
  const result = receipt.record();
  widening.recordVersion(result.version);
  return result;
}

/** The array may have changed, or gone, while the batch waited for its turn. */
function currentArray({ context: { catalog } }: Transaction, { array }: Batch): ArrayEntry {
  return catalog.arrays.get(array.id) ?? fail("not_found", `the array ${array.name} was dropped`);
}

/** A batch that is known by its id, or by its place in a stream, gets the answer that it got the first time. */
async function answerIfRepeated(
  { job }: Transaction,
  array: ArrayEntry,
  batch: Batch,
): Promise<BatchResult | undefined> {
  const { id, from } = batch;
  const slices = job.eachWhileAlive(batch.slices);
  const earlier = id === undefined ? undefined : array.batches.get(id);
  if (!earlier) return from && !isAtPlace(array, from) ? answerOutOfPlace(array, from, slices) : undefined;
  const hash = new ContentHash();
  for await (const slice of slices) hash.add(slice);
  const { result } = earlier;
  if (hash.digest() === earlier.hash) return { ...result, duplicate: true };
  return fail(
    "conflict",
    `the batch id ${id} was already used for other rows of ${array.name}, in version ${result.version}`,
  );
}
