/** Making views out of sight: they are declared, built while batches and reads go on, and then shown in one commit. */
import { ArrayViewError, fail } from "../../shared/base/errors.ts";
import { indexOfName } from "../../shared/data/schema.ts";
import type { Catalog, Change, ViewDefinition } from "../catalog/index.ts";
import { type CompiledView, checkBuilt, rebindView, type Stage } from "../sql/index.ts";
import type { Transaction, Write } from "../storage/index.ts";
import { buildOnline } from "./build-online.ts";
import { checkAllRows } from "./check-rows.ts";
import type { Builder } from "./feed-build.ts";

/** New views that nobody can see yet, and the views whose places they will take. */
export interface HiddenViews {
  readonly views: readonly CompiledView[];
  readonly replaced: readonly ViewDefinition[];
}

/**
 * Makes a successor for each of `views`: the same SQL, bound to the successors of the views that it reads. `known` has
 * the successors that exist already, by the id of the old view.
 */
export function successorsOf(
  views: readonly ViewDefinition[],
  known: ReadonlyMap<number, CompiledView>,
  { context: { catalog }, job: { nextId } }: Transaction,
): CompiledView[] {
  const successors = new Map(known);
  for (const view of views) {
    for (const read of view.reads.flatMap(({ id }) => (successors.has(id) ? [] : (catalog.views.get(id) ?? []))))
      checkBuilt(read);
    const heading = { id: nextId(), name: view.name, dimensions: view.dimensions, since: 0, building: true };
    successors.set(view.id, rebindDependent(heading, view, catalog, nextId, successors));
  }
  return [...successors.values()];
}

/** `rebindView` for a view whose arrays or views are being changed under it. */
export const rebindDependent: typeof rebindView = (heading, ...others) => {
  try {
    return rebindView(heading, ...others);
  } catch (error) {
    if (!(error instanceof ArrayViewError) || error.code !== "bad_sql") throw error;
    return fail(
      "conflict",
      `the view ${heading.name} would no longer work, so change or drop it first: ${error.message}`,
    );
  }
};

/** A batch has widened a column, and dropped the hidden views, which were bound to the old type. */
export class OutdatedViews extends ArrayViewError {
  constructor() {
    super("unavailable", "a column changed its type while the view was being built; nothing was changed, so try again");
  }
}

function checkCurrent({ views }: HiddenViews, { views: listed }: Catalog): void {
  if (views.some(({ definition }) => !listed.has(definition.id))) throw new OutdatedViews();
}

/** Puts the new views in the catalog, empty and hidden. */
export function declare(hidden: HiddenViews, transaction: Transaction): HiddenViews {
  for (const { definition, stages } of hidden.views) {
    for (const stage of stages) transaction.writes.record(declarationOf(stage));
    transaction.writes.record({ kind: "view", view: definition });
    transaction.writes.onCommit(() => transaction.context.builds.views.add(definition.id));
  }
  return hidden;
}

export function declarationOf(stage: Stage): Change {
  const { id } = stage;
  return stage.kind === "materialisation"
    ? { kind: "array", array: { id, schema: stage.schema, since: 0 } }
    : { kind: "aggregation", id };
}

/** Builds the declared views in steps, and has `finish` reveal them. If either fails, they are abandoned. */
export async function buildHidden<T>(hidden: HiddenViews, builder: Builder, finish: () => Promise<T>): Promise<T> {
  const { database, write } = builder;
  const { builds, catalog } = database.context;
  const writeStep: Write = (work) =>
    write((transaction) => {
      checkCurrent(hidden, catalog);
      return work(transaction);
    });
  const stages = hidden.views.flatMap((view) => view.stages);
  try {
    for (const stage of stages) await buildOnline(stage, { ...builder, write: writeStep });
    // Batches check their own changes from now on.
    await database.readAll(({ transaction }) => checkAllRows(transaction, stages));
    return await finish();
  } catch (error) {
    checkCurrent(hidden, catalog);
    throw error;
  } finally {
    await database.between(
      () => {
        for (const { definition } of hidden.views) builds.views.delete(definition.id);
        for (const { id } of stages) builds.begun.delete(id);
      },
      hidden.views.map(({ definition }) => definition.name),
    );
  }
}

/** Shows the built views in place of the old ones, which pass on their policies and indexes. */
export function reveal(hidden: HiddenViews, { context, writes }: Transaction, notices: Set<string>): void {
  const { views, replaced } = hidden;
  const { catalog } = context;
  checkCurrent(hidden, catalog);
  const since = writes.makeVersion();
  for (const view of replaced) writes.dropView(view);
  for (const { definition } of views)
    writes.record({ kind: "view", view: { ...definition, since, building: undefined } });
  for (const [i, { id }] of replaced.entries()) {
    const policy = catalog.policies.get(id);
    if (policy) writes.record({ kind: "policy", id: views[i].definition.id, policy });
  }
  // An index passes to the view's successor, if that has its column.
  for (const index of catalog.indexes) {
    const successor = views[replaced.findIndex(({ id }) => id === index.relation)];
    if (!successor) continue;
    const { id, name } = successor.definition;
    if (indexOfName(successor.plan.fields, index.column) >= 0)
      writes.record({ kind: "index", index: { ...index, relation: id } });
    else notices.add(`the index ${index.name} was dropped, as ${name} no longer has the column ${index.column}`);
  }
}
