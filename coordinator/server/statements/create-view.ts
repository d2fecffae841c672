import { foldName } from "../../../shared/data/schema.ts";
import type { Catalog, ViewDefinition } from "../../catalog/index.ts";
import type { Retries } from "../../ingest/index.ts";
import {
  type Binding,
  bindDimensions,
  bindView,
  type CompiledView,
  type CreateView,
  checkPlainViews,
  type Plan,
  viewPlan,
} from "../../sql/index.ts";
import {
  cancellableWrite,
  type Database,
  type OpenRequest,
  type Outcome,
  type Transaction,
} from "../../storage/index.ts";
import { buildHidden, declare, type HiddenViews, OutdatedViews, reveal, successorsOf } from "../../views/index.ts";
import { isTaken } from "./definitions.ts";

/**
 * Builds a view while batches and reads go on, and then shows it in one commit. A view that is replaced serves until
 * then, as do the views on it, which are built again beside it. Returns the version, and what it did in words.
 */
export async function createView(
  statement: CreateView,
  binding: Binding,
  database: Database,
  retries: Retries,
  request: OpenRequest,
): Promise<Outcome> {
  const { catalog } = database.context;
  const name = statement.name.text;
  const write = cancellableWrite(database, request);
  // The build starts again if a column that it reads is widened meanwhile. A column can only widen twice, so this ends.
  for (;;) {
    const hidden = await write(async (transaction) => define(statement, binding, transaction));
    if (!hidden) return { version: catalog.version, message: `${name} exists already` };
    try {
      const writeStep = retries.guard(write, request, firstArrayOf(hidden.views[0].definition, catalog));
      return await buildHidden(hidden, { database, write: writeStep, request }, () =>
        write(async (transaction) => {
          // An array may have taken the name meanwhile.
          if (hidden.replaced.length === 0) isTaken({ ...statement, ifNotExists: false }, catalog);
          reveal(hidden, transaction, binding.notices);
          const message = `${hidden.replaced.length > 0 ? "replaced" : "created"} the view ${name}`;
          return { version: transaction.writes.version, message };
        }),
      );
    } catch (error) {
      if (!(error instanceof OutdatedViews)) throw error;
    } finally {
      // No writer may come for long, and the nodes would hold the half-built stages until then.
      if (request.signal?.aborted) await database.write(async () => undefined, request.asking.names);
    }
  }
}

function firstArrayOf({ reads: [{ id }] }: ViewDefinition, catalog: Catalog): number {
  const view = catalog.views.get(id);
  return view ? firstArrayOf(view, catalog) : id;
}

export function bindCreateView(
  { name, dimensions, columns, query }: CreateView,
  binding: Binding,
  nextId: () => number,
): CompiledView {
  if (columns) binding.sql.refuse(columns[0], "name the columns of a materialized view with AS, in its select list");
  const declared = dimensions && bindDimensions(dimensions, binding.sql);
  const heading = { id: nextId(), name: name.text, dimensions: declared, since: 0, building: true };
  return bindView(heading, query, binding, nextId);
}

/** Puts the new views in the catalog, empty and hidden. Undefined if there is nothing to do. */
function define(statement: CreateView, binding: Binding, transaction: Transaction): HiddenViews | undefined {
  const { catalog } = transaction.context;
  const view = bindCreateView(statement, binding, transaction.job.nextId);
  const existing = catalog.find(statement.name.text);
  const old = statement.orReplace && existing?.kind === "view" ? existing.view : undefined;
  if (!old && isTaken(statement, catalog)) return undefined;
  const replaced = old ? [old, ...catalog.viewsOn(old.id)] : [];
  const circular = replaced.find(({ id }) => view.definition.reads.some((read) => read.id === id));
  if (circular) {
    const what = circular === old ? "itself" : `${circular.name}, which reads it`;
    binding.sql.refuse(statement.query, `${statement.name.text} cannot read ${what}`);
  }

  const views = old ? successorsOf(replaced.slice(1), new Map([[old.id, view]]), transaction) : [view];
  const resolve = (name: string): Plan | undefined => {
    const successor = views.find(({ definition }) => foldName(definition.name) === foldName(name));
    return successor ? viewPlan(successor) : binding.resolve?.(name);
  };
  if (old) checkPlainViews(old.name, { ...binding, resolve });
  return declare({ views, replaced }, transaction);
}
