/** Calls that are more than a function of their arguments' values. */

import { call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { NOT_A_LATITUDE, sphere } from "../../../shared/compute/shapes/sphere.ts";
import { type DataType, isNumeric } from "../../../shared/data/types.ts";
import { parsePeriod } from "../../../shared/data/values/intervals.ts";
import { subtermsOf, type Term, type TermOf } from "../syntax.ts";
import type { Span } from "../text.ts";
import { folded, isUntyped } from "./coerce.ts";
import { raiseDoubt, whySwapped } from "./doubts.ts";
import type { Binding, Scope } from "./scope.ts";

/** What a form needs to bind its arguments. */
interface Binder {
  readonly binding: Binding;
  readonly scope: Scope;
  bind(term: Term): Expression;
  cast(expression: Expression, type: DataType, at: Span): Expression;
  refuse(at: Span, message: string): never;
}

/** Returns undefined to leave the call to the function of that name. */
type Form = (term: TermOf<"call">, binder: Binder) => Expression | undefined;

export const FORMS = new Map<string, Form>([
  ["PI", (term, binder) => withoutArguments(term, binder, literal(Math.PI, "double"))],
  ["NOW", now],
  ["NULLIF", nullIf],
  ["DISTANCE", distance],
  ["WITHIN_SPHERE", withinSphere],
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
      "NOW() changes without a batch, so no view can follow it; use it in the query that reads the view",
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

function distance(term: TermOf<"call">, binder: Binder): Expression {
  const usage = "DISTANCE takes the names of the two sides of a SIMILARITY JOIN, as in DISTANCE(a, b)";
  const relations = term.args.map((arg) =>
    arg.kind === "column" && !arg.table ? binder.scope.relationOf(arg.name) : binder.refuse(arg, usage),
  );
  const [a, b] = relations.toSorted((one, other) => one.offset - other.offset);
  if (relations.length !== 2 || a === b) binder.refuse(term, usage);
  if (!b.distance) binder.refuse(term, `DISTANCE needs L1, L2, LINF or SPHERE in the join that brings in ${b.alias}`);
  if (!b.distance.from.includes(a))
    binder.refuse(term, `the shape of ${b.alias} lies around ${b.distance.from[0].alias}, and not around ${a.alias}`);
  return b.distance.expression;
}

/** The parser gives the unit as a sixth argument. */
function withinSphere(term: TermOf<"call">, binder: Binder): Expression {
  const { binding, scope } = binder;
  const [unit, ...more] = term.args.slice(5);
  if (unit?.kind !== "string" || more.length > 0)
    binder.refuse(term, "WITHIN_SPHERE takes (lon, lat, lon0, lat0, radius), and the radius a unit, as in 5 arcsec");
  const given = term.args.slice(0, 5).map((arg) => {
    const value = binder.bind(arg);
    return isNumeric(value.type) || isUntyped(value)
      ? value
      : binder.refuse(arg, `expected degrees, but this is of type ${value.type}`);
  });
  const [lon, lat, lon0, lat0, radius] = given.map((value, i) => binder.cast(value, "double", term.args[i]));
  if (radius.kind !== "literal" || !Number.isFinite(radius.value))
    binder.refuse(term.args[4], "the radius must be a constant number");
  const nameOf = (i: number): string => binding.sql.of(term.args[i]).replace(/^\w+\./, "");
  const axes = [0, 1].map(() => ({ name: "", isTime: false }));
  const quantities = [{ value: Number(radius.value), unit: unit.text }];
  const [[degrees]] = sphere.read([{ form: "number", quantities }], axes, (why) =>
    binder.refuse(term.args[4], `WITHIN_SPHERE: ${why}`),
  );
  for (const i of [0, 2]) {
    const why = whySwapped(columnIn(term.args[i]), columnIn(term.args[i + 1]));
    if (why) raiseDoubt({ kind: "swapped axes", at: term.args[i], message: `WITHIN_SPHERE: ${why}` }, binding);
  }

  const asLatitude = (value: Expression, i: number): Expression => {
    if (value.kind === "literal")
      return Math.abs(Number(value.value)) <= 90
        ? value
        : binder.refuse(term.args[i], `${value.value} ${NOT_A_LATITUDE}`);
    const source = given[i];
    const { low = null, high = null } = (source.kind === "column" && scope.dimensionAt(source.index)) || {};
    const isBounded = low !== null && high !== null && low >= -90 && high <= 90;
    return isBounded ? value : call("latitude", [value, literal(`column ${nameOf(i)}`, "string")], "double");
  };
  const args = [lon, asLatitude(lat, 1), lon0, asLatitude(lat0, 3), literal(degrees, "double")];
  return call("within sphere", args, "bool");
}

/** The name of the column that `term` reads, if it reads just one. */
function columnIn(term: Term): string | undefined {
  if (term.kind === "column") return term.name.text;
  const names = new Set(subtermsOf(term).flatMap((subterm) => columnIn(subterm) ?? []));
  return names.size === 1 ? [...names][0] : undefined;
}

/** A timestamp plus or minus an interval with months or years, which has no fixed length. */
function plusMonths(term: TermOf<"call">, binder: Binder): Expression | undefined {
  const periodOf = (arg: Term): ReturnType<typeof parsePeriod> =>
    arg.kind === "cast" && arg.type === "interval" && arg.operand.kind === "string"
      ? parsePeriod(arg.operand.text)
      : undefined;
  const [other, interval] = term.name === "+" && periodOf(term.args[0])?.months ? term.args.toReversed() : term.args;
  const period = periodOf(interval);
  if (!period?.months) return undefined;
  const time = binder.bind(other);
  if (time.type !== "timestamp" && !isUntyped(time))
    binder.refuse(other, "months and years can only be added to a timestamp");
  const months = literal(term.name === "+" ? period.months : -period.months, "int64");
  const moved = folded(call("plus months", [binder.cast(time, "timestamp", other), months], "timestamp"));
  return call(term.name, [moved, literal(period.micros, "interval")], "timestamp");
}
