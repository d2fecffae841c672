import { chunksWhere } from "../../execution/index.ts";
import { type Aggregation, anchorOf } from "../../sql/index.ts";
import { lanesOf, type Transaction } from "../../storage/index.ts";
import { addViewChunks, aggregateInto, checkStoredLatitudes } from "../../views/index.ts";
import type { AggregationShortcut } from "./aggregation-shortcut.ts";

/** Computes a query's aggregation from a copy of a view's states, and the joins over the difference of their shapes. */
export async function buildFromView(
  transaction: Transaction,
  aggregation: Aggregation,
  { kept, lanes, added, subtracted }: AggregationShortcut,
): Promise<void> {
  const { snapshot } = transaction;
  const chunks = snapshot.viewChunksOf(kept.id);
  const anchor = anchorOf(aggregation);
  const keep = aggregation.kind === "anchored" ? aggregation.spec.keep : undefined;
  const sources =
    anchor === undefined
      ? chunks.all()
      : chunksWhere(snapshot, anchor, keep).flatMap(({ id }) => chunks.find(id) ?? []);
  const isAsItIs = lanes.every((lane, i) => lane === i) && lanes.length === lanesOf(kept);
  if (isAsItIs && !added && !subtracted) {
    for (const chunk of sources) transaction.writes.viewChunksOf(aggregation.id).put(chunk);
    return;
  }
  const part = { stamp: snapshot.stamp, lanes };
  if (added) await checkStoredLatitudes(transaction, added.source.join);
  const copies = sources.map(({ id, home, copy }) => ({ id, home, source: { copy, home }, part }));
  await addViewChunks(transaction, aggregation, copies);
  if (added) await aggregateInto(transaction, aggregation, added, { sign: 1 });
  if (subtracted) await aggregateInto(transaction, aggregation, subtracted, { sign: -1 });
}
