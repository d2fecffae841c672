/** The views, plain or materialized, that depend on something, and whether a change to that would change them. */
import { isDeepStrictEqual } from "node:util";
import { ArrayViewError, fail } from "../../shared/base/errors.ts";
import { type ArraySchema, foldName } from "../../shared/data/schema.ts";
import { type ArrayEntry, type Catalog, headingOf, type PlainView, type ViewDefinition } from "../catalog/index.ts";
import type { Binding } from "./bind/binding.ts";
import { planOfPlainView } from "./bind/query.ts";
import { compileView, planNamed, rebindView } from "./compile-view.ts";
import { Lowering } from "./dataflow/lowering.ts";
import type { CompiledView } from "./plan.ts";

export interface Dependents {
  /** Each comes after those that it reads. */
  readonly views: readonly ViewDefinition[];
  readonly plainViews: readonly PlainView[];
  readonly names: readonly string[];
}

/** All that read the array or view with this name, even through others. */
export function dependentsOf(name: string, catalog: Catalog): Dependents {
  const reached = new Set([foldName(name)]);
  const isReached = (names: readonly string[]): boolean =>
    [...catalog.namesUnder(names)].some((each) => reached.has(each));
  const relation = catalog.find(name);
  const views = relation
    ? catalog.viewsOn(headingOf(relation).id)
    : catalog.namedViews.filter(
        (view) => isReached([...compileView(view, catalog).named]) && reached.add(foldName(view.name)),
      );
  for (const view of views) reached.add(foldName(view.name));
  const plainViews = [...catalog.plainViews.values()].filter(({ reads }) => isReached(reads.map((read) => read.name)));
  return { views, plainViews, names: [...views, ...plainViews].map((view) => view.name) };
}

/** `binding` over a copy of its catalog, in which an array has another schema, and some views are redefined. */
export function withSchema(
  binding: Binding,
  array: ArrayEntry,
  schema: ArraySchema,
  views: readonly ViewDefinition[] = [],
): Binding {
  const catalog = binding.catalog.frozen();
  catalog.arrays.set(array.id, { ...array, schema });
  for (const view of views) catalog.views.set(view.id, view);
  return { ...binding, catalog, resolve: (name) => planNamed(name, catalog) };
}

/** Fails if a plain view that depends on `name` would not work under `binding`. */
export function checkPlainViews(name: string, binding: Binding): void {
  for (const view of dependentsOf(name, binding.catalog).plainViews) {
    const outcome = outcomeOf(() => planOfPlainView(view, { ...binding, notices: new Set() }));
    if (outcome instanceof ArrayViewError)
      fail("conflict", `the view ${view.name} would no longer work, so change or drop it first: ${outcome.message}`);
  }
}

/** The first view on `name` that would be computed in another way under `after` than under `before`, or not at all. */
export function viewThatDiffers(name: string, before: Binding, after: Binding): string | undefined {
  const { views, plainViews } = dependentsOf(name, before.catalog);
  const differs = (bodyUnder: (binding: Binding, nextId: () => number) => unknown): boolean => {
    const [old, next] = [before, after].map((binding) => {
      let id = before.catalog.idFloor;
      return outcomeOf(() => bodyUnder({ ...binding, notices: new Set() }, () => id++));
    });
    return !isDeepStrictEqual(old, next);
  };
  const changed =
    views.find((view) => differs(({ catalog }, nextId) => bodyOf(rebindView(view, view, catalog, nextId)))) ??
    plainViews.find((view) =>
      differs((binding, nextId) => {
        const [plan, lowering] = [planOfPlainView(view, binding), new Lowering("", nextId, true)];
        return [plan.fields, lowering.lower(plan), lowering.stages];
      }),
    );
  return changed?.name;
}

/** All that decides how a view is kept and read. */
export function bodyOf({ stages, output, plan }: CompiledView): unknown {
  return [stages, output, plan.fields];
}

/** The result of `bind`, or else the error by which it refuses some SQL. */
function outcomeOf(bind: () => unknown): unknown {
  try {
    return bind();
  } catch (error) {
    if (error instanceof ArrayViewError) return error;
    throw error;
  }
}
