import { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import { callsKeptBy } from "../../../shared/compute/plan/aggregation-spec.ts";
import { chunksWhere } from "../../execution/index.ts";
import { type Aggregation, anchorOf } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { addViewChunks, aggregateInto, checkStoredLatitudes } from "../../views/index.ts";
import type { AggregationShortcut } from "./aggregation-shortcut.ts";

/** Computes a query's aggregation from a copy of a view's states, and the joins over the difference of their shapes. */
export async function buildFromView(
  transaction: Transaction,
  aggregation: Aggregation,
  shortcut: AggregationShortcut,
): Promise<void> {
  const { kept, lanes, added, subtracted } = shortcut;
  const chunks = transaction.snapshot.viewChunksOf(kept.id);
  const anchor = anchorOf(aggregation);
  const keep = aggregation.kind === "anchored" ? aggregation.spec.keep : undefined;
  const sources =
    anchor === undefined
      ? chunks.all()
      : chunksWhere(transaction.snapshot, anchor, keep).flatMap(({ id }) => chunks.find(id) ?? []);
  const isAsItIs =
    lanes.every((lane, i) => lane === i) && lanes.length === new Aggregator(callsKeptBy(kept.spec)).width;
  if (isAsItIs && !added && !subtracted) {
    for (const chunk of sources) transaction.writes.viewChunksOf(aggregation.id).put(chunk);
    return;
  }
  const part = { stamp: transaction.snapshot.stamp, lanes };
  if (added) await checkStoredLatitudes(transaction, added.source.join);
  await addViewChunks(
    transaction,
    aggregation,
    sources.map(({ id, home, copy }) => ({ id, home, source: { copy, home }, part })),
  );
  if (added) await aggregateInto(transaction, aggregation, added, { sign: 1 });
  if (subtracted) await aggregateInto(transaction, aggregation, subtracted, { sign: -1 });
}
