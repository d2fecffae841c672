/**
 * Interval arithmetic: what an expression can give, from what its columns can hold. If x lies from 1 to 4 and y from 0
 * to 12, then `3 * SQRT(x + y)` lies from 3 to 12.
 */
import type { Column } from "../../data/columns/column.ts";
import { asNumbers } from "../../data/columns/column.ts";
import { endsOf } from "../../data/columns/ends.ts";
import { isFloating } from "../../data/types.ts";
import type { Expression } from "./expression.ts";
import { converterOf } from "./spatial.ts";

/** Holds all of some values that are numbers. It ends before it starts if there are none. */
export interface Span {
  readonly low: number;
  readonly high: number;
  /** Whether some may be NULL or NaN. */
  readonly mayLack: boolean;
}

export const NO_SPAN: Span = { low: Infinity, high: -Infinity, mayLack: false };
const LACKING: Span = { ...NO_SPAN, mayLack: true };
export const ANY_SPAN: Span = { low: -Infinity, high: Infinity, mayLack: true };

type Rule = (args: readonly Span[], given: readonly Expression[]) => Span;

const RULES: Record<string, Rule> = {
  "+": atCorners((a, b) => a + b),
  "-": atCorners((a, b) => a - b),
  "*": atCorners((a, b) => a * b),
  "/": (args, given) => (args[1].low <= 0 && args[1].high >= 0 ? ANY_SPAN : atCorners((a, b) => a / b)(args, given)),
  POWER: power,
  POW: power,
  ABS: ([span]) => absolute(span),
  SQRT: rising((value) => Math.sqrt(Math.max(0, value))),
  EXP: rising(Math.exp),
  LN: rising((value) => Math.log(Math.max(0, value))),
  LOG: rising((value) => Math.log10(Math.max(0, value))),
  LOG10: rising((value) => Math.log10(Math.max(0, value))),
  FLOOR: rising(Math.floor),
  CEIL: rising(Math.ceil),
  CEILING: rising(Math.ceil),
  CAST: ([span]) => span,
  LEAST: (args) => ({ ...unionOf(args), high: Math.min(unionOf(args).high, ...sure(args).map(({ high }) => high)) }),
  GREATEST: (args) => ({ ...unionOf(args), low: Math.max(unionOf(args).low, ...sure(args).map(({ low }) => low)) }),
  "axis terms": (args, given) =>
    rising(converterOf(given[1].kind === "literal" ? String(given[1].value) : ""))(args, given),
};

/** The functions through which `spanOf` can see, as a user would list them. */
export const SPANNED_FUNCTIONS = [...Object.keys(RULES).filter((name) => name !== "axis terms"), "COALESCE", "CASE"];

/** The arguments whose spans decide that of `expression`. Undefined if no spans would. */
export function spannedArgsOf(expression: Expression): readonly Expression[] | undefined {
  if (expression.kind === "case") return expression.args.filter((_, i, { length }) => i % 2 === 1 || i === length - 1);
  if (expression.kind === "coalesce" || expression.kind === "try") return expression.args;
  const isKnown = expression.kind === "call" && Object.hasOwn(RULES, expression.name);
  const args = isKnown ? expression.args.slice(0, expression.name === "axis terms" ? 1 : undefined) : undefined;
  return args?.some(({ type }) => type === "string") ? undefined : args;
}

/** `known` gives the spans of some of the expression's parts. */
export function spanOf(expression: Expression, known: (part: Expression) => Span | undefined): Span {
  if (expression.kind === "literal") {
    const value = Number(expression.value ?? Number.NaN);
    return Number.isNaN(value) ? LACKING : { low: value, high: value, mayLack: false };
  }
  if (expression.type === "bool") return { low: 0, high: 1, mayLack: true };
  const given = known(expression);
  const args = given ? undefined : spannedArgsOf(expression)?.map((arg) => spanOf(arg, known));
  if (!args) return given ? widened(given, expression) : ANY_SPAN;
  if (expression.kind !== "call") return unionOf([...args, LACKING]);
  return widened(RULES[expression.name](args, expression.args), expression);
}

export function spanOfColumn(column: Column): Span {
  const { values, nulls } = asNumbers(column);
  const { least, most, hasNaN } = endsOf(
    nulls ? values.map((value, row) => (nulls[row] ? Number.NaN : value)) : values,
  );
  return { low: least, high: most, mayLack: hasNaN };
}

export function unionOf(spans: readonly Span[]): Span {
  return spans.reduce(
    (a, b) => ({ low: Math.min(a.low, b.low), high: Math.max(a.high, b.high), mayLack: a.mayLack || b.mayLack }),
    NO_SPAN,
  );
}

export function isEmpty({ low, high }: Span): boolean {
  return low > high;
}

/** Covers what the type rounds away. */
function widened(span: Span, { type }: Expression): Span {
  if (isEmpty(span)) return span;
  const share = type === "float" ? 2 ** -22 : 2 ** -50;
  const { mayLack } = span;
  const low = span.low * (1 - Math.sign(span.low) * share);
  const high = span.high * (1 + Math.sign(span.high) * share);
  return isFloating(type) ? { low, high, mayLack } : { low: Math.floor(low), high: Math.ceil(high), mayLack };
}

function rising(compute: (value: number) => number): Rule {
  return ([span]) =>
    isEmpty(span)
      ? span
      : { low: compute(span.low), high: compute(span.high), mayLack: span.mayLack || span.low === -Infinity };
}

/** For a function that only rises or only falls with each of its two arguments. */
function atCorners(compute: (a: number, b: number) => number): Rule {
  return ([a, b]) => {
    if (isEmpty(a) || isEmpty(b)) return LACKING;
    const corners = [compute(a.low, b.low), compute(a.low, b.high), compute(a.high, b.low), compute(a.high, b.high)];
    const low = Math.min(corners[0], corners[1], corners[2], corners[3]);
    const high = Math.max(corners[0], corners[1], corners[2], corners[3]);
    const mayLack = a.mayLack || b.mayLack || !Number.isFinite(a.low + a.high + b.low + b.high);
    return Number.isNaN(low) ? ANY_SPAN : { low, high, mayLack };
  };
}

function power([base, exponent]: readonly Span[], given: readonly Expression[]): Span {
  const size = atCorners(Math.pow)([absolute(base), exponent], given);
  const signed = base.low < 0 && !isEmpty(size) ? { ...size, low: -size.high } : size;
  // Even NaN to the power of 0 is 1.
  return base.mayLack ? unionOf([signed, { low: 1, high: 1, mayLack: true }]) : signed;
}

function absolute(span: Span): Span {
  const { low, high } = span;
  return isEmpty(span) ? span : { ...span, low: Math.max(0, low, -high), high: Math.max(-low, high) };
}

function sure(spans: readonly Span[]): Span[] {
  return spans.filter(({ mayLack }) => !mayLack);
}
