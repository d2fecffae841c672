/** From any query to its plan. */

import { foldName } from "../../../shared/data/schema.ts";
import type { PlainView } from "../../catalog/index.ts";
import type { Plan } from "../plan.ts";
import { type Query, selectAllFrom, type With } from "../syntax.ts";
import { type Binding, sealed } from "./binding.ts";
import { type Clauses, planOfClauses } from "./clauses.ts";
import { type AddedColumns, bindPlainView, renamed, type SubqueryBinder } from "./from.ts";
import { Repeats } from "./repeats.ts";
import { bindClauses } from "./select.ts";
import { bindSetOperation, bindValues } from "./set-operations.ts";
import { bindSubquery } from "./subqueries.ts";

export const SUBQUERIES: SubqueryBinder = {
  bindQuery,
  onSubquery(term, binder) {
    binder.binding.repeats?.count(term.query, term.query.end - term.query.start);
    return bindSubquery(term, clausesOf(term.query, { ...binder.binding, outer: { scope: binder.scope } }), binder);
  },
};

export function bindQuery(query: Query, given: Binding, added: AddedColumns): Plan {
  const binding = { repeats: new Repeats(), ...given };
  switch (query.kind) {
    case "select":
      return planOfClauses(bindClauses(query, binding, SUBQUERIES, added));
    case "with":
      return bindQuery(query.body, withTables(query.tables, binding), added);
    case "values":
      return bindValues(query, binding);
    default:
      return bindSetOperation(
        query,
        query.operands.map((operand) => bindQuery(operand, binding, "nothing")),
        binding,
      );
  }
}

export function planOfPlainView(view: PlainView, binding: Binding): Plan {
  return bindPlainView(view, { repeats: new Repeats(), ...binding }, SUBQUERIES);
}

/** `binding` with the tables of a `WITH`, each of which sees those before it. */
export function withTables(defined: With["tables"] | undefined, given: Binding): Binding {
  const binding = { repeats: new Repeats(), ...given };
  const tables = new Map(binding.tables);
  const seen = new Set<string>();
  for (const { name, columns, query } of defined ?? []) {
    const folded = foldName(name.text);
    if (seen.has(folded)) binding.sql.refuse(name, `this WITH defines ${name.text} twice`);
    seen.add(folded);
    tables.set(folded, renamed(bindQuery(query, { ...sealed(binding), tables }, "nothing"), columns, binding));
  }
  return { ...binding, tables };
}

function clausesOf(query: Query, binding: Binding): Clauses {
  if (query.kind === "with") return clausesOf(query.body, withTables(query.tables, binding));
  const { start, end } = query;
  const select =
    query.kind === "select" ? query : selectAllFrom({ kind: "subquery", query, isImplied: true, start, end });
  return bindClauses(select, binding, SUBQUERIES, "nothing");
}
