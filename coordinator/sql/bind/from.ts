import { LIMITS } from "../../../shared/base/limits.ts";
import { foldName } from "../../../shared/data/schema.ts";
import { describePlan } from "../describe.ts";
import type { Plan } from "../plan.ts";
import type { Select, Source } from "../syntax.ts";
import type { Name } from "../tokens.ts";
import { bindAsOf } from "./as-of.ts";
import { bindJoin } from "./join.ts";
import { type Binding, type Relation, Scope } from "./scope.ts";

const ONE_ROW: Plan = { kind: "table", table: { columns: [], length: 1 }, fields: [] };

/** The rows that a `SELECT` starts from, and the names of their columns. `first` takes the place of its first source. */
export function bindFrom(
  select: Select,
  binding: Binding,
  bindSubquery: (select: Select) => Plan,
  first?: Plan,
): { plan: Plan; scope: Scope } {
  const { from, joins = [] } = select;
  const { sql } = binding;
  const scope = new Scope(sql);
  if (!from && binding.isView) sql.refuse(select, "a view must read an array or a view, so it needs a FROM");
  if (!from) return { plan: ONE_ROW, scope };
  if (joins.length > LIMITS.joins)
    sql.refuse(joins[LIMITS.joins], `a chain is limited to ${LIMITS.joins} joins`, "limit");
  const add = (source: Source, given?: Plan): Relation => {
    const unnamed = scope.relations.length === 0 ? "subquery" : `subquery${scope.relations.length + 1}`;
    if (source.kind !== "subquery") return scope.add(source.alias ?? source.name, given ?? bindSource(source, binding));
    return scope.add(source.alias ?? { ...source.select, text: unnamed }, given ?? bindSubquery(source.select));
  };
  let { plan } = add(from, first);
  for (const join of joins) plan = bindJoin(join, plan, add(join.source), scope, binding);
  return { plan, scope };
}

function bindSource(source: Exclude<Source, { kind: "subquery" }>, binding: Binding): Plan {
  if (source.kind === "description") return describePlan(systemTable(source.schema, source.name, binding), false);
  const plan = source.schema ? systemTable(source.schema, source.name, binding) : stored(source.name, binding);
  return source.version ? bindAsOf(plan, source.version, binding) : plan;
}

function systemTable(schema: Name, name: Name, { sql, system = new Map(), isView }: Binding): Plan {
  const table = foldName(schema.text) === "sys" ? system.get(foldName(name.text)) : undefined;
  const known = [...system.keys()].map((each) => `sys.${each}`).join(", ");
  if (!table)
    return sql.refuse(schema, `there is no table ${schema.text}.${name.text}; there are ${known}`, "not_found");
  if (isView) sql.refuse(schema, "a table under sys. changes without batches, so no view can follow it");
  return table();
}

function stored(name: Name, { sql, catalog, resolve }: Binding): Plan {
  return resolve?.(name.text) ?? sql.refuse(name, catalog.absenceOf(name.text), "not_found");
}
