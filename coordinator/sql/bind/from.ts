import { fieldsOf, foldName } from "../../../shared/schema.ts";
import { readView } from "../compile-view.ts";
import type { Plan } from "../plan.ts";
import type { Select, Source } from "../syntax.ts";
import { bindJoin } from "./join.ts";
import { type Binding, Scope } from "./scope.ts";
import { bindSelect } from "./select.ts";

const ONE_ROW: Plan = { kind: "table", table: { columns: [], length: 1 }, fields: [] };

/** The rows that a `SELECT` starts from, and the names of their columns. */
export function bindFrom({ from, joins = [] }: Select, binding: Binding): { plan: Plan; scope: Scope } {
  const scope = new Scope(binding.sql);
  if (!from) return { plan: ONE_ROW, scope };
  const add = (source: Source): Plan =>
    scope.add(
      source.alias ?? (source.kind === "named" ? source.name : { ...source.select, text: "subquery" }),
      bindSource(source, binding),
    ).plan;
  const first = add(from);
  if (joins.length === 0) return { plan: first, scope };
  if (joins.length > 1) binding.sql.refuse(joins[1], "only one SIMILARITY JOIN is supported in a SELECT");
  add(joins[0].source);
  return { plan: bindJoin(joins[0], scope, binding), scope };
}

function bindSource(source: Source, binding: Binding): Plan {
  const { catalog, sql, system = new Map<string, () => Plan>() } = binding;
  if (source.kind === "subquery") return bindSelect(source.select, binding);
  if (source.schema) {
    const table = foldName(source.schema.text) === "sys" ? system.get(foldName(source.name.text)) : undefined;
    const known = [...system.keys()].map((name) => `sys.${name}`).join(", ") || "none here";
    return (
      table?.() ??
      sql.refuse(
        source.schema,
        `there is no table ${source.schema.text}.${source.name.text}; there are ${known}`,
        "not_found",
      )
    );
  }
  const relation = catalog.get(source.name.text);
  return relation.kind === "view"
    ? readView(relation.view, catalog)
    : { kind: "array", array: relation.array, fields: fieldsOf(relation.array.schema) };
}
