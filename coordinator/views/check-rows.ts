/**
 * Whatever commits can be read.
 *
 * A view that ends in a fold is computed from the fold's states only when it is read, and that can fail: `LOG10(SUM(flux))`
 * has no value for a sum below 0. So a batch ends by computing the rows of the groups that it has changed, and fails if
 * one of them does. Only the end counts, as the states between two slices are in no version.
 */
import { countsOf } from "../../shared/aggregates/aggregation.ts";
import { blaming, must } from "../../shared/errors.ts";
import type { ScanRequest } from "../../shared/protocol/messages.ts";
import { anchorOf, type Fold, feedsOf, isFold, type Stage } from "../dataflow/stages.ts";
import { foldPartsOf } from "../maintenance/parts.ts";
import type { Transaction } from "../transaction.ts";

/** Fails if a view has a row that the transaction has changed, and that cannot be read. */
export async function checkChangedRows(transaction: Transaction): Promise<void> {
  const { builds } = transaction.context;
  const checks = checkedFolds(transaction.stages).map(async (fold) => {
    // The states of a fold that is still being built are not yet those of any version either.
    if (feedsOf(fold).some((_, feed) => builds.unbuilt(fold, feed))) return;
    const anchor = anchorOf(fold);
    const exists = (id: number): boolean => anchor === undefined || transaction.chunksOf(anchor).find(id) !== undefined;
    const touched = new Set(transaction.viewChunksTouched(fold).filter(exists));
    if (touched.size > 0) await check(transaction, fold, touched);
  });
  await Promise.all(checks);
}

/** Fails if one of the views that `stages` belong to has any row that cannot be read. */
export async function checkAllRows(transaction: Transaction, stages: readonly Stage[]): Promise<void> {
  for (const fold of checkedFolds(stages)) await check(transaction, fold);
}

function checkedFolds(stages: readonly Stage[]): Fold[] {
  return stages.filter(isFold).filter(({ checked }) => checked);
}

/** Has the nodes count the values in each column of the view, which computes them all and sends none. */
async function check(transaction: Transaction, fold: Fold, changed?: ReadonlySet<number>): Promise<void> {
  transaction.checkWhole(fold);
  const { spec, checked: steps = [] } = fold;
  const { expressions } = must(
    steps.findLast((step) => step.kind === "project"),
    "a view's projection",
  );
  const { job, stamp } = transaction;
  await job
    .callEach(
      "scan",
      foldPartsOf(transaction, fold, changed),
      (parts): ScanRequest => ({
        source: { kind: "fold", spec, stamp, parts, changedOnly: changed !== undefined },
        naming: transaction.namingOf({ kind: "fold", fold }),
        steps,
        end: { kind: "groups", keys: [], aggregates: countsOf(expressions) },
      }),
    )
    .catch(blaming(`in ${fold.owner}`));
}
