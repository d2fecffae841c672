import { entryOf } from "../../shared/base/collections.ts";
import { fail, must } from "../../shared/base/errors.ts";
import { call, columnAt, type Expression, literal } from "../../shared/compute/expressions/expression.ts";
import { type Dimension, foldName, indexOfName } from "../../shared/data/schema.ts";
import { isNumeric, isTime } from "../../shared/data/types.ts";
import { type Catalog, type Read, type Relation, suggestion, type ViewDefinition } from "../catalog/index.ts";
import type { Binding } from "./bind/binding.ts";
import { castTo } from "./bind/coerce.ts";
import { bindQuery } from "./bind/query.ts";
import { lowerView } from "./dataflow/lower-view.ts";
import type { Doubt } from "./doubt.ts";
import { parserOf } from "./parse/query.ts";
import { arrayPlan, arrayPlanWith, type CompiledView, type Plan, projected, viewPlan } from "./plan.ts";
import type { Query } from "./syntax.ts";
import { type Span, SqlText } from "./text.ts";

/** What a view's `SELECT` does not tell. */
type ViewHeading = Pick<ViewDefinition, "id" | "name" | "dimensions" | "since" | "building" | "upgrade">;

/** Checks that `query` can be maintained, and says how. */
export function bindView(heading: ViewHeading, query: Query, binding: Binding, nextId: () => number): CompiledView {
  const { sql } = binding;
  const [reads, named] = [new Map<number, Read>(), new Set<string>()];
  const resolve = (name: string): Plan | undefined => {
    const plan = binding.resolve?.(name);
    if (plan?.kind === "array")
      reads.set(plan.array.id, { id: plan.array.id, attributes: plan.array.schema.attributes.length });
    if (plan?.kind === "view") reads.set(plan.view.definition.id, { id: plan.view.definition.id });
    return plan;
  };
  const rows = bindQuery(query, { ...binding, isView: true, resolve, onRead: (name) => named.add(name) }, "positions");
  if (reads.size === 0) sql.refuse(query, "a view must read an array or a view, so it needs a FROM that names one");
  refuseRepeatedFields(rows, "the view", query, sql);
  const plan = heading.dimensions ? positioned(rows, heading.dimensions, (why) => sql.refuse(query, why)) : rows;
  const { stages, output } = lowerView(plan, `the view ${heading.name}`, nextId, heading.dimensions !== undefined);
  const definition = {
    ...heading,
    sql: sql.toStore(query),
    reads: [...reads.values()],
    stages: stages.map((stage) => stage.id),
  };
  return { definition, plan, stages, output, named, doubts: [] };
}

/** `what` is to be made of `rows`, which `at` gives. */
export function refuseRepeatedFields({ fields }: Plan, what: string, at: Span, sql: SqlText): void {
  const names = fields.map((field) => foldName(field.name));
  const repeated = fields.find((_, i) => names.indexOf(names[i]) !== i);
  if (repeated) sql.refuse(at, `${what} would have two columns named ${repeated.name}; rename one with AS`);
}

/** `rows` with the declared dimensions, which each row must then fit. */
function positioned(rows: Plan, declared: readonly Dimension[], refuse: (why: string) => never): Plan {
  const names = rows.fields.map((field) => field.name);
  for (const { name } of declared) {
    if (indexOfName(rows.fields, name) < 0)
      refuse(`the view declares the dimension ${name}, but has no such column${suggestion(name, names)}`);
  }
  const dimensions = names.map((name) => declared[indexOfName(declared, name)]);
  const outputs = rows.fields.map(({ name, type }, column) => {
    const value = columnAt(column, type);
    const dimension = dimensions.at(column);
    if (!dimension) return { name, expression: value };
    if (dimension.type === "timestamp" ? !isTime(type) : !isNumeric(type))
      refuse(`the dimension ${name} is declared ${dimension.type}, but its column is of type ${type}`);
    return { name, expression: checked(value, dimension) };
  });
  return { ...projected(rows, outputs), dimensions };
}

function checked(value: Expression, { name, type, low, high }: Dimension): Expression {
  const bounds = [literal(low ?? -Infinity, "double"), literal(high ?? Infinity, "double")];
  const coordinate = type === "double" ? castTo(value, type) : value;
  return call("coordinate", [coordinate, literal(name, "string"), ...bounds], type);
}

const compiled = new WeakMap<ViewDefinition, CompiledView>();

/** The catalog holds a view as its SQL and its stages' ids, so lowering it again must give the same stages. */
export function compileView(view: ViewDefinition, catalog: Catalog): CompiledView {
  return entryOf(compiled, view, () => {
    const ids = [...view.stages];
    const again = rebindView(view, view, catalog, () => must(ids.shift(), `a stage of the view ${view.name}`));
    return { ...again, definition: view };
  });
}

/** Fails if the upgrade from format 4 has not been able to build the view again. */
export function checkBuilt({ name, upgrade }: ViewDefinition): void {
  if (upgrade === "build")
    fail(
      "unavailable",
      `the view ${name} has yet to be built again after the upgrade; "arrayview doctor" says what to do`,
    );
}

/** The rows of the array or view with this name, if there is one. */
export function planNamed(name: string, catalog: Catalog): Plan | undefined {
  const relation = catalog.find(name);
  if (relation?.kind === "view") checkBuilt(relation.view);
  return relation && planOf(relation, catalog);
}

/** The rows of an array or a view. */
export function planOf(relation: Relation, catalog: Catalog): Plan {
  return relation.kind === "view" ? viewPlan(compileView(relation.view, catalog)) : arrayPlan(relation.array);
}

/**
 * Binds a stored view's SQL again, to what it read when it was made. An array is seen without the columns that it has
 * gained since, and a view that is being replaced is seen as its entry in `successors`. Doubts are gathered instead of
 * refused, so that the view keeps working. The exception is a doubt about its axes, as its meaning may have changed.
 */
export function rebindView(
  heading: ViewHeading,
  { sql: text, reads }: Pick<ViewDefinition, "sql" | "reads">,
  catalog: Catalog,
  nextId: () => number,
  successors: ReadonlyMap<number, CompiledView> = new Map(),
  observer: Pick<Binding, "onDoubt" | "onTerm"> = {},
): CompiledView {
  const relations = reads.map(({ id, attributes }) => {
    const view = catalog.views.get(id);
    if (view) return { name: view.name, plan: viewPlan(successors.get(id) ?? compileView(view, catalog)) };
    const array = catalog.array(id);
    return { name: array.name ?? "", plan: arrayPlanWith(array, attributes) };
  });
  const sql = new SqlText(text);
  const resolve = (name: string): Plan | undefined =>
    relations[indexOfName(relations, name)]?.plan ?? planNamed(name, catalog);
  const doubts: Doubt[] = [];
  const onDoubt = (doubt: Doubt): unknown =>
    doubt.kind === "axis or equality" ? sql.refuse(doubt.at, doubt.message) : doubts.push(doubt);
  const binding = { sql, catalog, resolve, notices: new Set<string>(), onDoubt, ...observer };
  return { ...bindView(heading, parserOf(sql).query(), binding, nextId), doubts };
}
