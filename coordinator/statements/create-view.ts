import { ArrayViewError, fail } from "../../shared/errors.ts";
import { indexOfName } from "../../shared/schema.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { dropView } from "../catalog/drop.ts";
import type { ViewDefinition } from "../catalog/model.ts";
import type { OpenRequest } from "../requests/request.ts";
import { bindDimensions } from "../sql/bind/array-schema.ts";
import type { Binding } from "../sql/bind/scope.ts";
import { bindView, type CompiledView, rebindView } from "../sql/compile-view.ts";
import type { CreateView } from "../sql/syntax.ts";
import type { Transaction } from "../transaction.ts";
import { buildOnline } from "../views/build-online.ts";
import { checkAllRows } from "../views/check-rows.ts";
import { cancellableWrite } from "./cancel.ts";
import { isTaken } from "./definitions.ts";
import type { Services } from "./run.ts";

/** New views that nobody can see yet, and the views whose places they will take. */
interface Draft {
  readonly views: readonly CompiledView[];
  readonly replaced: readonly ViewDefinition[];
}

/**
 * Builds a view while batches and reads go on, and then shows it in one commit. A view that is replaced serves until
 * then, as do the views on it, which are built again beside it. Returns the version, and what it did in words.
 */
export async function createView(
  statement: CreateView,
  binding: Binding,
  { database, remedies }: Services,
  request: OpenRequest,
): Promise<{ version: number; message: string }> {
  const { builds, catalog } = database.context;
  const name = statement.name.text;
  const write = cancellableWrite(database, request);
  const draft = await write(async (transaction) => define(statement, binding, transaction));
  if (!draft) return { version: catalog.version, message: `${name} exists already` };
  const stages = draft.views.flatMap((view) => view.stages);
  try {
    const writeStep = remedies.guard(write, request, firstArrayOf(draft.views[0].definition, catalog));
    for (const stage of stages) await buildOnline(stage, database.context, writeStep);
    // Batches check their own changes from now on.
    await database.readAll(({ scratch }) => checkAllRows(scratch, stages));
    return await write(async (transaction) => {
      // An array may have taken the name meanwhile.
      if (draft.replaced.length === 0) isTaken({ ...statement, ifNotExists: false }, catalog);
      reveal(draft, transaction, binding.notices);
      const message = `${draft.replaced.length > 0 ? "replaced" : "created"} the view ${name}`;
      return { version: transaction.version, message };
    });
  } finally {
    // Between two writers. What is then still being built was abandoned, and the next writer drops it.
    await database.between(() => {
      for (const { definition } of draft.views) builds.views.delete(definition.id);
      for (const { id } of stages) builds.begun.delete(id);
    });
    // No writer may come for long, and the nodes would hold the half-built stages until then.
    if (request.signal?.aborted) await database.write(async () => undefined);
  }
}

function firstArrayOf({ reads: [{ id }] }: ViewDefinition, catalog: Catalog): number {
  const view = catalog.views.get(id);
  return view ? firstArrayOf(view, catalog) : id;
}

export function bindCreateView(
  { name, dimensions, select }: CreateView,
  binding: Binding,
  nextId: () => number,
): CompiledView {
  const declared = dimensions && bindDimensions(dimensions, binding.sql);
  return bindView(
    { id: nextId(), name: name.text, dimensions: declared, since: 0, building: true },
    select,
    binding,
    nextId,
  );
}

/** Puts the new views in the catalog, empty and hidden. Undefined if there is nothing to do. */
function define(statement: CreateView, binding: Binding, transaction: Transaction): Draft | undefined {
  const { catalog, builds } = transaction.context;
  const { nextId } = transaction.job;
  const view = bindCreateView(statement, binding, nextId);
  const existing = catalog.find(statement.name.text);
  const old = statement.orReplace && existing?.kind === "view" ? existing.view : undefined;
  if (!old && isTaken(statement, catalog)) return undefined;
  const replaced = old ? [old, ...catalog.viewsOn(old.id)] : [];
  const circular = replaced.find(({ id }) => view.definition.reads.some((read) => read.id === id));
  if (circular)
    binding.sql.refuse(
      statement.select,
      `${statement.name.text} cannot read ${circular === old ? "itself" : `${circular.name}, which reads it`}`,
    );

  const successors = new Map(old ? [[old.id, view]] : []);
  for (const dependent of replaced.slice(1))
    successors.set(dependent.id, successorOf(dependent, successors, catalog, nextId));
  const views = old ? [...successors.values()] : [view];
  for (const { definition, stages } of views) {
    for (const stage of stages) {
      const { id } = stage;
      transaction.record(
        stage.kind === "store"
          ? { kind: "array", array: { id, schema: stage.schema, since: 0 } }
          : { kind: "fold", id },
      );
    }
    transaction.record({ kind: "view", view: definition });
    transaction.onCommit(() => builds.views.add(definition.id));
  }
  return { views, replaced };
}

function successorOf(
  view: ViewDefinition,
  successors: ReadonlyMap<number, CompiledView>,
  catalog: Catalog,
  nextId: () => number,
): CompiledView {
  try {
    const heading = { id: nextId(), name: view.name, dimensions: view.dimensions, since: 0, building: true };
    return rebindView(heading, view, catalog, nextId, successors);
  } catch (error) {
    if (!(error instanceof ArrayViewError) || error.code !== "bad_sql") throw error;
    return fail("conflict", `the view ${view.name} would no longer work, so change or drop it first: ${error.message}`);
  }
}

function reveal({ views, replaced }: Draft, transaction: Transaction, notices: Set<string>): void {
  transaction.isVisible = true;
  for (const view of replaced) dropView(view, transaction);
  for (const { definition } of views)
    transaction.record({ kind: "view", view: { ...definition, since: transaction.version, building: undefined } });
  for (const [i, { id }] of replaced.entries()) {
    const target = transaction.context.catalog.policies.get(id);
    if (target) transaction.record({ kind: "policy", id: views[i].definition.id, policy: target });
  }
  // An index passes to the view's successor, if that has its column.
  for (const index of transaction.context.catalog.indexes) {
    const successor = views[replaced.findIndex(({ id }) => id === index.relation)];
    if (successor && indexOfName(successor.plan.fields, index.column) >= 0)
      transaction.record({ kind: "index", index: { ...index, relation: successor.definition.id } });
    else if (successor)
      notices.add(
        `the index ${index.name} was dropped, as ${successor.definition.name} no longer has the column ${index.column}`,
      );
  }
}
