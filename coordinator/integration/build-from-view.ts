import { Aggregation } from "../../shared/compute/aggregates/aggregation.ts";
import { callsKeptBy } from "../../shared/compute/plan/fold-spec.ts";
import { checkStoredLatitudes } from "../batch/latitudes.ts";
import { anchorOf, type Fold } from "../dataflow/stages.ts";
import { addViewChunks } from "../maintenance/build.ts";
import { foldIn } from "../maintenance/fold-in.ts";
import { chunksWhere } from "../maintenance/parts.ts";
import type { Transaction } from "../transaction.ts";
import type { FoldShortcut } from "./fold-shortcut.ts";

/** Computes a query's fold from a copy of a view's states, and the joins over the difference of their shapes. */
export async function buildFromView(transaction: Transaction, fold: Fold, shortcut: FoldShortcut): Promise<void> {
  const { kept, lanes, added, subtracted } = shortcut;
  const chunks = transaction.viewChunksOf(kept.id);
  const anchor = anchorOf(fold);
  const keep = fold.kind === "anchored" ? fold.spec.keep : undefined;
  const sources =
    anchor === undefined
      ? chunks.all()
      : chunksWhere(transaction, anchor, keep).flatMap(({ id }) => chunks.find(id) ?? []);
  const isAsItIs =
    lanes.every((lane, i) => lane === i) && lanes.length === new Aggregation(callsKeptBy(kept.spec)).width;
  if (isAsItIs && !added && !subtracted) {
    for (const chunk of sources) transaction.viewChunksOf(fold.id).put(chunk);
    return;
  }
  const part = { stamp: transaction.stamp, lanes };
  if (added) await checkStoredLatitudes(transaction, added.source.join);
  await addViewChunks(
    transaction,
    fold,
    sources.map(({ id, home, copy }) => ({ id, home, source: { copy, home }, part })),
  );
  if (added) await foldIn(transaction, fold, added, { sign: 1 });
  if (subtracted) await foldIn(transaction, fold, subtracted, { sign: -1 });
}
