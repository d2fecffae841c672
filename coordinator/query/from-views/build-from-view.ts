import { Aggregation } from "../../../shared/compute/aggregates/aggregation.ts";
import { callsKeptBy } from "../../../shared/compute/plan/fold-spec.ts";
import { chunksWhere } from "../../execution/scan/parts.ts";
import { anchorOf, type Fold } from "../../sql/stages.ts";
import type { Transaction } from "../../storage/transaction/transaction.ts";
import { addViewChunks } from "../../views/maintenance/build.ts";
import { foldIn } from "../../views/maintenance/fold-in.ts";
import { checkStoredLatitudes } from "../../views/maintenance/latitudes.ts";
import type { FoldShortcut } from "./fold-shortcut.ts";

/** Computes a query's fold from a copy of a view's states, and the joins over the difference of their shapes. */
export async function buildFromView(transaction: Transaction, fold: Fold, shortcut: FoldShortcut): Promise<void> {
  const { kept, lanes, added, subtracted } = shortcut;
  const chunks = transaction.snapshot.viewChunksOf(kept.id);
  const anchor = anchorOf(fold);
  const keep = fold.kind === "anchored" ? fold.spec.keep : undefined;
  const sources =
    anchor === undefined
      ? chunks.all()
      : chunksWhere(transaction.snapshot, anchor, keep).flatMap(({ id }) => chunks.find(id) ?? []);
  const isAsItIs =
    lanes.every((lane, i) => lane === i) && lanes.length === new Aggregation(callsKeptBy(kept.spec)).width;
  if (isAsItIs && !added && !subtracted) {
    for (const chunk of sources) transaction.writes.viewChunksOf(fold.id).put(chunk);
    return;
  }
  const part = { stamp: transaction.snapshot.stamp, lanes };
  if (added) await checkStoredLatitudes(transaction, added.source.join);
  await addViewChunks(
    transaction,
    fold,
    sources.map(({ id, home, copy }) => ({ id, home, source: { copy, home }, part })),
  );
  if (added) await foldIn(transaction, fold, added, { sign: 1 });
  if (subtracted) await foldIn(transaction, fold, subtracted, { sign: -1 });
}
