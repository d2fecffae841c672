/**
 * Whatever commits can be read.
 *
 * A view that ends in an aggregation is computed from the aggregation's states only when it is read, and that can
 * fail: `LOG10(SUM(flux))` has no value for a sum below 0. So a batch ends by computing the rows of the groups that it
 * has changed, and fails if one of them does. Only the end counts, as the states between two slices are in no version.
 */

import { blaming, must } from "../../shared/base/errors.ts";
import { countsOf } from "../../shared/compute/aggregates/aggregator.ts";
import type { AggregationPart } from "../../shared/wire/protocol/messages.ts";
import type { ScanRequest } from "../../shared/wire/protocol/scans.ts";
import { aggregationPartsOf } from "../execution/index.ts";
import { type Aggregation, anchorOf, feedsOf, isAggregation, type Stage } from "../sql/index.ts";
import type { Transaction } from "../storage/index.ts";
import { rebuildChunks } from "./maintenance/build.ts";

/** Fails if a view has a row that the transaction has changed, and that cannot be read. */
export async function checkChangedRows(transaction: Transaction): Promise<void> {
  const { builds } = transaction.context;
  const changes = new Map<Aggregation, Set<number>>();
  for (const aggregation of checkedAggregations(transaction.snapshot.stages)) {
    // The states of an aggregation that is still being built are not yet those of any version either.
    if (feedsOf(aggregation).some((_, feed) => builds.unbuilt(aggregation, feed))) continue;
    const anchor = anchorOf(aggregation);
    const exists = (id: number): boolean =>
      anchor === undefined || transaction.snapshot.chunksOf(anchor).find(id) !== undefined;
    const touched = new Set(transaction.writes.viewChunksTouched(aggregation).filter(exists));
    if (touched.size > 0) changes.set(aggregation, touched);
    // Chunks that were lost with a node are recomputed in the background, but these cannot wait for that.
    const lost = new Set([...(transaction.snapshot.lostChunksOf(aggregation) ?? [])].filter((id) => touched.has(id)));
    if (lost.size > 0) await rebuildChunks(transaction, aggregation, lost);
  }
  await Promise.all([...changes].map(([aggregation, touched]) => check(transaction, aggregation, touched)));
  transaction.profile.stopwatch.lap("merge");
}

/** Fails if one of the views that `stages` belong to has any row that cannot be read. */
export async function checkAllRows(transaction: Transaction, stages: readonly Stage[]): Promise<void> {
  for (const aggregation of checkedAggregations(stages)) {
    transaction.snapshot.checkWhole(aggregation);
    await check(transaction, aggregation);
  }
}

function checkedAggregations(stages: readonly Stage[]): Aggregation[] {
  return stages.filter(isAggregation).filter(({ checked }) => checked);
}

/** Has the nodes count the values in each column of the view, which computes them all and sends none. */
async function check(transaction: Transaction, aggregation: Aggregation, changed?: ReadonlySet<number>): Promise<void> {
  const { spec, checked: steps = [] } = aggregation;
  const projection = steps.findLast((step) => step.kind === "project");
  const { expressions } = must(projection, "a view's projection");
  const { job, snapshot } = transaction;
  const requestFor = (parts: AggregationPart[]): ScanRequest => ({
    source: { kind: "aggregation", spec, stamp: snapshot.stamp, parts, changedOnly: changed !== undefined },
    naming: snapshot.namingOf({ kind: "aggregation", aggregation }),
    steps,
    end: { kind: "groups", keys: [], aggregates: countsOf(expressions) },
  });
  const byHome = aggregationPartsOf(snapshot, aggregation, changed);
  await job.callEach("scan", byHome, requestFor).catch(blaming(`in ${aggregation.owner}`));
}
