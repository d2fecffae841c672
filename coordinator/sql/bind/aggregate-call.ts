import { must } from "../../../shared/base/errors.ts";
import { AGGREGATES } from "../../../shared/compute/aggregates/registry.ts";
import { columnsIn, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { STRING_AGG, type WindowCall } from "../../../shared/compute/windows/window.ts";
import { isNumeric, isTime } from "../../../shared/data/types.ts";
import type { TermOf } from "../syntax.ts";
import type { Span } from "../text.ts";
import { OUTER } from "./scope.ts";
import type { TermBinder } from "./terms.ts";

/** An aggregate, or `STRING_AGG`, apart from its order and its window. `binder` binds its arguments. */
export function bindAggregateCall(term: TermOf<"call">, binder: TermBinder): Omit<WindowCall, "frame"> {
  const filter = term.filter && binder.condition(term.filter);
  const given = term.args.map((arg) => binder.bind(arg));
  const columns = given.flatMap(columnsIn);
  if (columns.length > 0 && columns.every((column) => column >= OUTER) && !term.over)
    binder.refuse(term, `${term.name} reads only the outer row; compute it in a WITH, and read that`);
  const call =
    term.name === STRING_AGG
      ? textCall(term, given, binder)
      : plainCall(term, filter && given.length === 0 && term.name === "COUNT" ? [literal(1, "int64")] : given, binder);
  return { ...call, ...(filter && { filter }) };
}

function textCall(term: TermOf<"call">, given: readonly Expression[], binder: TermBinder): Omit<WindowCall, "frame"> {
  if (binder.binding.isView)
    binder.refuse(
      term,
      "a view cannot keep STRING_AGG current; keep the rows in the view, and use it in the query that reads that",
    );
  const [value, separator = literal(",", "string")] = given;
  if (!value || given.length > 2) binder.refuse(term, "STRING_AGG takes a value and a separator");
  return {
    name: STRING_AGG,
    args: [value, separator].map((arg) => binder.cast(arg, "string", term)),
    type: "string",
    isDistinct: term.distinct,
  };
}

function plainCall(term: TermOf<"call">, given: readonly Expression[], binder: TermBinder): Omit<WindowCall, "frame"> {
  const name = term.distinct && term.name === "COUNT" ? "count distinct" : term.name;
  const kind = must(AGGREGATES.get(name), name);
  if (term.distinct && kind.countsRepeats)
    binder.refuse(term, `${name} does not take DISTINCT; take it of a subquery with SELECT DISTINCT`);
  const two = kind.takesFraction ? "a value, and a fraction from 0 to 1" : kind.twoArguments;
  if (given.length !== (two ? 2 : 1) && (name !== "COUNT" || given.length > 0))
    binder.refuse(term, `${term.name} takes ${two ? `two arguments: ${two}` : "one argument"}`);
  const args = kind.takesFraction ? given.slice(0, 1) : given;
  const types = args.map((arg) => arg.type);
  const advice = types.some(isTime) ? "; EPOCH(t) gives a time in seconds" : "";
  const type = kind.resultType(types) ?? binder.refuse(term, `${name} does not take ${types.join(", ")}${advice}`);
  return { name, args, type, ...(kind.takesFraction && { fraction: fractionOf(given[1], term.args[1], binder) }) };
}

function fractionOf(given: Expression, at: Span, binder: TermBinder): number {
  const value = given.kind === "literal" && isNumeric(given.type) ? Number(given.value ?? Number.NaN) : Number.NaN;
  return value >= 0 && value <= 1 ? value : binder.refuse(at, "expected a constant from 0 to 1");
}
