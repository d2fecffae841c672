/** What all changes to an array's columns share: the array gets its new schema, and the views on it follow. */
import { foldName } from "../../../shared/data/schema.ts";
import type { ArrayEntry, Catalog, IndexDefinition, PlainView, ViewDefinition } from "../../catalog/index.ts";
import { seal } from "../../storage/index.ts";
import { checkAllRows } from "../../views/index.ts";
import { Retyping } from "../types/retyping.ts";
import { loadSuccessor, type Rewrite, replaceArray } from "./rewrite-array.ts";

interface Further {
  /** New definitions for those that count the array's columns. */
  readonly plainViews?: readonly PlainView[];
  readonly onBadRow?: (error: unknown) => never;
}

/**
 * Unless it `rewrites` the array, only the schema is taken from `change`, and only the views that are affected are built
 * again. It seals the transaction, and returns the array as it is to be.
 */
export async function reshape(
  change: Rewrite,
  rewrites: boolean,
  followers: readonly { readonly view: ViewDefinition; readonly isAffected: boolean }[],
  { plainViews = [], onBadRow }: Further = {},
): Promise<{ next: ArrayEntry; retyping: Retyping }> {
  const { array, schema, transaction } = change;
  const retyping = new Retyping(transaction);
  const next = rewrites ? await loadSuccessor(change).catch(onBadRow) : retyping.setSchema(array, schema);
  retyping.draft.arrays.set(next.id, next);
  for (const view of plainViews) {
    retyping.draft.plainViews.set(foldName(view.name), view);
    transaction.writes.record({ kind: "plainView", name: view.name, view });
  }
  for (const { view, isAffected } of followers) {
    const reads = view.reads.map((read) => (read.id === array.id ? { ...read, id: next.id } : read));
    await (isAffected || rewrites ? retyping.rebuild({ ...view, reads }) : retyping.keep(view));
  }
  await checkAllRows(
    transaction,
    transaction.snapshot.stages.filter(({ id }) => id > transaction.job.id),
  );
  if (rewrites) await replaceArray(change, next);
  await seal(transaction);
  return { next, retyping };
}

export function indexesOf({ id }: ArrayEntry, { indexes }: Catalog): IndexDefinition[] {
  return indexes.filter(({ relation }) => relation === id);
}
