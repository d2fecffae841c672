/** Calls that are more than a function of their arguments' values. */

import { call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { isInteger, isTime } from "../../../shared/data/types.ts";
import { canConvert } from "../../../shared/data/values/convert.ts";
import { type Period, parsePeriod } from "../../../shared/data/values/intervals.ts";
import type { Term, TermOf } from "../syntax.ts";
import type { Binder, Form } from "./binding.ts";
import { folded, isUntyped } from "./coerce.ts";
import { distance, healpix, nearestRank, sphereDistance, withinSphere } from "./positions.ts";

export const FORMS = new Map<string, Form>([
  ["PI", (term, binder) => withoutArguments(term, binder, literal(Math.PI, "double"))],
  ["NOW", now],
  ["NULLIF", nullIf],
  ["numeric", numeric],
  ["DISTANCE", distance],
  ["NEAREST_RANK", nearestRank],
  ["WITHIN_SPHERE", withinSphere],
  ["SPHERE_DISTANCE", sphereDistance],
  ["HEALPIX", healpix],
  ["+", plusMonths],
  ["-", plusMonths],
]);

function withoutArguments(term: TermOf<"call">, binder: Binder, value: Expression): Expression {
  return term.args.length === 0 ? value : binder.refuse(term, `${term.name} takes no arguments`);
}

function now(term: TermOf<"call">, binder: Binder): Expression {
  const { isView, dateMs } = binder.binding;
  if (isView || dateMs === undefined)
    binder.refuse(
      term,
      "NOW() and CURRENT_DATE change without a batch, so no view can follow them; use them in the query that reads the view",
    );
  return withoutArguments(term, binder, literal(Math.round(dateMs * 1000), "timestamp"));
}

function nullIf(term: TermOf<"call">, binder: Binder): Expression {
  if (term.args.length !== 2) binder.refuse(term, "NULLIF takes two arguments");
  const span = { start: term.start, end: term.end };
  const areEqual = { ...term, name: "=" };
  return binder.bind({
    kind: "case",
    branches: [[areEqual, { kind: "null", ...span }]],
    otherwise: term.args[0],
    ...span,
  });
}

/** A cast to `NUMERIC`, which keeps every digit of an integer. */
function numeric({ args: [operand] }: TermOf<"call">, binder: Binder): Expression {
  const value = binder.bind(operand);
  if (!canConvert(value.type, "double")) binder.refuse(operand, `${value.type} cannot be cast to a number`);
  return isInteger(value.type) ? value : binder.cast(value, "double", operand);
}

/** The length of time that a term spells, if it is a constant one. */
export function periodOf(term: Term): Period | undefined {
  const written = term.kind === "cast" && term.type === "interval" ? term.operand : term;
  return written.kind === "string" ? parsePeriod(written.text) : undefined;
}

/** A date plus or minus days, or less another date. Undefined for any other arithmetic. */
export function dateArithmetic(name: string, args: readonly Expression[]): Expression | undefined {
  const [date, other] = name === "+" && args[1].type === "date" ? args.toReversed() : args;
  if ((name !== "+" && name !== "-") || date.type !== "date") return undefined;
  if (isInteger(other.type))
    return call(
      "plus days",
      [date, name === "+" ? other : folded(call("-", [literal(0, "int64"), other], "int64"))],
      "date",
    );
  if (name === "+" || other.type !== "date") return undefined;
  return call(
    "-",
    args.map((each) => folded(call("day number", [each], "int64"))),
    "int64",
  );
}

/** A timestamp plus or minus an interval with months or years, which has no fixed length. */
function plusMonths(term: TermOf<"call">, binder: Binder): Expression | undefined {
  const [other, interval] = term.name === "+" && monthsIn(term.args[0]) ? term.args.toReversed() : term.args;
  const { period, factor } = monthsIn(interval) ?? {};
  if (!period) return undefined;
  const time = binder.bind(other);
  if (!isTime(time.type) && !isUntyped(time)) binder.refuse(other, "months and years can only be added to a timestamp");
  const count = factor && binder.bind(factor);
  if (count && (!isInteger(count.type) || period.micros !== 0))
    binder.refuse(interval, "only whole months or years can be multiplied, and only by a whole number");
  const each = literal(term.name === "+" ? period.months : -period.months, "int64");
  const months = count ? folded(call("*", [binder.cast(count, "int64", interval), each], "int64")) : each;
  const moved = folded(call("plus months", [binder.cast(time, "timestamp", other), months], "timestamp"));
  return call(term.name, [moved, literal(period.micros, "interval")], "timestamp");
}

/** The constant interval with months that a term is, or that it multiplies by a `factor`. */
function monthsIn(term: Term): { period: Period; factor?: Term } | undefined {
  const parts = term.kind === "call" && term.name === "*" ? term.args : [term];
  const at = parts.findIndex((part) => periodOf(part)?.months);
  const period = at < 0 ? undefined : periodOf(parts[at]);
  return period && { period, factor: parts[1 - at] };
}
