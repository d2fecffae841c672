/** The arrays and views on which a view's rows depend, and the batches that changed those arrays. */
import { fail } from "../../../shared/base/errors.ts";
import type { ArrayEntry, Catalog, HistoryEntry, ViewDefinition } from "../../catalog/index.ts";

export interface PastBatch {
  readonly version: number;
  readonly entries: readonly { readonly array: number; readonly entry: HistoryEntry }[];
}

/** The view, after all the views that it reads, themselves or through others. */
export function viewsUnder(view: ViewDefinition, catalog: Catalog): ViewDefinition[] {
  const reached = new Set([view.id]);
  const views = [...catalog.views.values()];
  for (const { id, reads } of views.toReversed()) if (reached.has(id)) for (const read of reads) reached.add(read.id);
  return views.filter(({ id }) => reached.has(id));
}

export function arraysUnder(view: ViewDefinition, catalog: Catalog): ArrayEntry[] {
  const ids = new Set(viewsUnder(view, catalog).flatMap(({ reads }) => reads.map(({ id }) => id)));
  return [...ids].flatMap((id) => catalog.arrays.get(id) ?? []);
}

/** The view as `catalog` defines it, which a change of a column's type may have done anew. Fails if it is gone. */
export function definitionIn({ id, name }: ViewDefinition, catalog: Catalog): ViewDefinition {
  return (
    catalog.views.get(id) ??
    fail("not_found", `the view ${name} was ${catalog.find(name) ? "replaced; start again from 0" : "dropped"}`)
  );
}

/** The first batch after `version` that changed one of the view's arrays. Fails if the history no longer tells. */
export function batchAfter(version: number, watched: ViewDefinition, catalog: Catalog): PastBatch | undefined {
  const view = definitionIn(watched, catalog);
  const refuse = (why: string): never =>
    fail(
      "not_found",
      `the changes since version ${version} are gone: ${why}. Discard the rows that you hold, and start again from 0`,
    );
  if (version < view.since)
    refuse(`the view ${view.name} was defined at version ${view.since}, by CREATE or by ALTER COLUMN`);
  const firsts = arraysUnder(view, catalog).flatMap(({ id, name, since, history }) => {
    if (version < since)
      refuse(`the history of ${name} begins at version ${since}, as history.versions and history.duration say`);
    const entry = history.find((each) => each.version > version);
    return entry ? { array: id, entry } : [];
  });
  const next = Math.min(...firsts.map(({ entry }) => entry.version));
  return firsts.length > 0
    ? { version: next, entries: firsts.filter(({ entry }) => entry.version === next) }
    : undefined;
}
