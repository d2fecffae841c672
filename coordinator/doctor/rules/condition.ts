import { rowsWhere } from "../../../shared/compute/expressions/evaluate.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { frameOf } from "../../../shared/data/columns/frame.ts";
import type { Sheets } from "../../../shared/wire/protocol/doctor.ts";
import type { Rule } from "../../catalog/index.ts";
import { type Binding, parserOf, parseTerm, Scope, SqlText, type Term, TermBinder } from "../../sql/index.ts";
import type { Facts } from "../facts.ts";
import { tableOfSheet } from "../sheets.ts";

/** Binds a rule's condition to the columns of its table. */
export function bindCondition(source: Rule["source"], term: Term, binding: Binding): Expression {
  const scope = new Scope(binding.sql);
  scope.add({ text: source, start: term.start, end: term.end }, tableOfSheet(source, []));
  // A rule outlives its statement, and so cannot have its parameters.
  return new TermBinder({ ...binding, parameters: [] }, scope).condition(term);
}

/** The rows that meet a rule's condition. */
export function matching<Source extends Rule["source"]>(
  source: Source,
  { condition }: Rule,
  rows: readonly Sheets[Source][],
  { catalog, dateMs }: Facts,
): Sheets[Source][] {
  const sql = new SqlText(condition);
  const expression = bindCondition(source, parseTerm(parserOf(sql)), { sql, catalog, dateMs, notices: new Set() });
  return Array.from(rowsWhere(expression, frameOf(tableOfSheet(source, rows).table)), (row) => rows[row]);
}
