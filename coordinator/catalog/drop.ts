import type { Transaction } from "../transaction.ts";
import { type ArrayEntry, runsOf, type ViewDefinition } from "./model.ts";

/** Removes a view and its stages from the catalog, and frees what the nodes hold of it. */
export function dropView({ id, stages }: ViewDefinition, transaction: Transaction): void {
  const { catalog } = transaction.context;
  transaction.record({ kind: "drop", id });
  for (const stage of stages) transaction.dropStage(stage, catalog.folds.has(stage));
}

export function dropArray(array: ArrayEntry, transaction: Transaction): void {
  const { catalog, workspaces } = transaction.context;
  transaction.record({ kind: "drop", id: array.id });
  workspaces.delete(array.id);
  for (const { run } of runsOf(array)) transaction.garbage.runs.push(run);
  if (array.directory !== undefined) dropArray(catalog.array(array.directory), transaction);
}
