import { sumOf } from "../../../shared/base/collections.ts";
import { ArrayViewError } from "../../../shared/base/errors.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { AGGREGATES } from "../../../shared/compute/aggregates/registry.ts";
import { call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import type { ScalarFunction } from "../../../shared/compute/expressions/function.ts";
import { FUNCTIONS } from "../../../shared/compute/expressions/registry.ts";
import { WINDOW_FUNCTIONS } from "../../../shared/compute/windows/functions.ts";
import { STRING_AGG } from "../../../shared/compute/windows/window.ts";
import { foldName, indexOfName } from "../../../shared/data/schema.ts";
import { type DataType, fitsInt64, isInteger, narrow } from "../../../shared/data/types.ts";
import { canConvert } from "../../../shared/data/values/convert.ts";
import { parseInterval } from "../../../shared/data/values/intervals.ts";
import { checkedText } from "../../../shared/data/values/text-size.ts";
import { suggestion } from "../../catalog/index.ts";
import { NOT_DISTINCT } from "../equalities.ts";
import { LACKING_FUNCTIONS } from "../lacking.ts";
import type { Output } from "../plan.ts";
import { callOf, type Term, type TermOf, type WindowTerm } from "../syntax.ts";
import type { Span, SqlText } from "../text.ts";
import type { Binding } from "./binding.ts";
import { castTo, commonType, folded, forComparison, isUntyped, isWideText } from "./coerce.ts";
import { raiseDoubt } from "./doubts.ts";
import { dateArithmetic, FORMS, periodOf } from "./forms.ts";
import { comparisonOfRows } from "./row-comparison.ts";
import { Scope } from "./scope.ts";
import { meaningOf, SYNONYMS } from "./synonyms.ts";

const COMPARISONS = new Set(["=", "<>", "<", "<=", ">", ">=", NOT_DISTINCT]);
/** Names that stand for a call, unless a column has them. */
const BARE_CALLS = new Map([
  ["current_date", "TODAY"],
  ["localtimestamp", "NOW"],
]);

export const CLUSTER_MIN = "CLUSTER_MIN";

export const FUNCTION_NAMES = [
  ...FUNCTIONS.keys(),
  ...AGGREGATES.keys(),
  CLUSTER_MIN,
  STRING_AGG,
  ...WINDOW_FUNCTIONS.keys(),
  ...SYNONYMS,
  ...FORMS.keys(),
  "COALESCE",
  "TRY",
].filter((name) => /^[A-Z]\w+$/.test(name));

/**
 * `BETWEEN`, `IN` and the like repeat their operands, so a short text can give a huge expression. For each request,
 * this counts by how much its expressions' terms have exceeded their characters.
 */
const repeatedTerms = new WeakMap<SqlText, number>();

/** A term in a place where no column can be named. */
export function bindConstant(term: Term, binding: Binding): Expression {
  return new TermBinder(binding, new Scope(binding.sql)).bind(term);
}

/** A constant that counts something, such as a limit or a version. */
export function bindCount(term: Term, binding: Binding): number {
  const count = new TermBinder(binding, new Scope(binding.sql)).bindOr(term, "int64");
  if (count.kind === "literal" && isInteger(count.type) && Number(count.value ?? -1) >= 0) return Number(count.value);
  return binding.sql.refuse(term, "expected a whole number from 0 up");
}

function termsIn(expression: Expression): number {
  return "args" in expression ? 1 + sumOf(expression.args, termsIn) : 1;
}

/** What may stand in a term besides columns and functions. Whatever has no handler here is an error. */
export interface Extras {
  readonly onAggregate?: (term: TermOf<"call">) => Expression;
  readonly onWindow?: (term: TermOf<"call">, over: WindowTerm) => Expression;
  readonly onSubquery?: (term: TermOf<"value of" | "exists" | "any">, binder: TermBinder) => Expression;
  /** What a name stands for if it is no column. */
  readonly named?: readonly Output[];
}

/** Checks names and types, and turns terms into expressions over the columns of a scope. */
export class TermBinder {
  private depth = 0;
  private size = 0;
  /** How many calls of `TRY` enclose the term that is being bound. */
  private tries = 0;

  constructor(
    readonly binding: Binding,
    readonly scope: Scope,
    private readonly extras: Extras = {},
  ) {}

  bind(term: Term): Expression {
    if (this.depth === 0) this.size = 0;
    this.depth++;
    this.count(1, term);
    const expression = folded(this.bindOne(term));
    this.binding.onTerm?.(term, expression);
    if (--this.depth === 0) this.countRepeats(term);
    return expression;
  }

  /** As `bind`. A quoted text or an untyped parameter is taken as a value of `type`. */
  bindOr(term: Term, type: DataType): Expression {
    const expression = this.bind(term);
    return isUntyped(expression) ? this.cast(expression, type, term) : expression;
  }

  private count(terms: number, at: Span): void {
    this.size += terms;
    if (this.depth <= LIMITS.expressionDepth && this.size <= LIMITS.expressionTerms) return;
    const message = `an expression is limited to ${LIMITS.expressionDepth} levels and ${LIMITS.expressionTerms} terms`;
    this.binding.sql.refuse(at, message, "limit");
  }

  private countRepeats(term: Term): void {
    const { sql } = this.binding;
    const excess = this.size - (term.end - term.start);
    if (excess <= 0) return;
    const total = (repeatedTerms.get(sql) ?? 0) + excess;
    repeatedTerms.set(sql, total);
    if (total > LIMITS.repeatedTerms)
      sql.refuse(term, `the terms that a request repeats are limited to ${LIMITS.repeatedTerms}`, "limit");
  }

  condition(term: Term): Expression {
    const expression = this.bind(term);
    if (expression.type === "bool" || isUntyped(expression)) return this.cast(expression, "bool", term);
    return this.refuse(term, `expected a condition, but this is of type ${expression.type}`);
  }

  private bindOne(term: Term): Expression {
    switch (term.kind) {
      case "null":
        return literal(null, "string");
      case "bool":
        return literal(Number(term.value), "bool");
      case "string":
        return literal(term.text, "string");
      case "number":
        return this.number(term.text, term);
      case "parameter":
        return this.parameter(term);
      case "column":
        return this.column(term);
      case "row":
        return this.refuse(
          term,
          "several values in parentheses can only be compared with as many others; to count them, SELECT DISTINCT in a subquery",
        );
      case "value of":
      case "exists":
      case "any":
        return (
          this.extras.onSubquery?.(term, this) ??
          this.refuse(term, "a subquery cannot stand here; compute it in a WITH or a FROM, or use INSERT … SELECT")
        );
      case "and":
      case "or":
        return { kind: term.kind, args: term.args.map((arg) => this.condition(arg)), type: "bool" };
      case "case":
        return this.choice(term);
      case "in":
        return this.membership(term);
      case "cast":
        return this.explicitCast(term);
      case "call":
        return this.call(term);
    }
  }

  private column(term: TermOf<"column">): Expression {
    const { table, name } = term;
    const { named = [] } = this.extras;
    const item = table || this.scope.has(name) ? undefined : named[indexOfName(named, name.text)];
    if (item) this.count(termsIn(item.expression), term);
    const isUnknown = !item && !table && !this.scope.reaches(table, name);
    const key = foldName(name.text);
    const bare = isUnknown && (BARE_CALLS.get(key) ?? this.binding.dialect?.bareCalls.get(key));
    return bare ? this.bind(callOf(bare, [], term)) : (item?.expression ?? this.scope.resolve(table, name));
  }

  private number(text: string, at: Span): Expression {
    if (/^-?\d{1,19}$/.test(text) && fitsInt64(BigInt(text))) return literal(narrow(BigInt(text)), "int64");
    return Number.isFinite(Number(text))
      ? literal(Number(text) + 0, "double")
      : this.refuse(at, "this number does not fit a double");
  }

  private parameter(term: TermOf<"parameter">): Expression {
    const { parameters = [], isView } = this.binding;
    const value = parameters[term.number - 1];
    if (isView) this.refuse(term, "a view cannot have parameters");
    if (value === undefined)
      this.refuse(term, `there is no value for $${term.number}; ${parameters.length} were given`);
    if (typeof value === "object" && value !== null) return value;
    if (typeof value === "number") return literal(value + 0, Number.isSafeInteger(value) ? "int64" : "double");
    if (typeof value === "bigint") return literal(value, "int64");
    if (typeof value === "string") checkedText(value, `$${term.number}`);
    return typeof value === "boolean" ? literal(Number(value), "bool") : literal(value, "string");
  }

  private explicitCast(term: TermOf<"cast">): Expression {
    const operand = this.bind(term.operand);
    if (!canConvert(operand.type, term.type)) this.refuse(term, `${operand.type} cannot be cast to ${term.type}`);
    // Under TRY, a literal that does not convert is no mistake in the statement.
    if (this.tries > 0 && operand.type !== term.type) return call("CAST", [operand], term.type);
    return this.cast(operand, term.type, term);
  }

  private attempt(term: TermOf<"call">): Expression {
    if (term.args.length !== 1) this.refuse(term, "TRY takes one argument");
    this.tries++;
    const operand = this.bind(term.args[0]);
    this.tries--;
    return { kind: "try", args: [operand], type: operand.type };
  }

  private choice(term: TermOf<"case">): Expression {
    const conditions = term.branches.map(([when]) => this.condition(when));
    const given = [
      ...term.branches.map(([, then]) => this.bind(then)),
      term.otherwise ? this.bind(term.otherwise) : literal(null, "string"),
    ];
    const results = this.alike(given, term, "the results of CASE");
    const args = [...conditions.flatMap((condition, i) => [condition, results[i]]), results[conditions.length]];
    return { kind: "case", args, type: results[0].type };
  }

  private membership(term: TermOf<"in">): Expression {
    if (term.operand.kind === "row")
      return this.bind({ ...term, kind: "or", args: term.list.map((item) => callOf("=", [term.operand, item], item)) });
    const operand = this.bind(term.operand);
    const tests = term.list.map((item) => this.compare("=", [operand, this.bind(item)], [term.operand, item], item));
    const values = tests.flatMap(({ args: [left, right] }) =>
      left === operand && right.kind === "literal" ? [right.value] : [],
    );
    if (values.length === tests.length) return { kind: "in", args: [operand], values, type: "bool" };
    this.count((tests.length - 1) * termsIn(operand), term);
    return { kind: "or", args: tests, type: "bool" };
  }

  private call(term: TermOf<"call">): Expression {
    const { name, over } = term;
    const special = this.binding.dialect?.bindCall(term, this);
    if (special) return special;
    const meaning = meaningOf(term, (why) => this.refuse(term, why)) ?? this.asComparisonOfRows(term);
    if (meaning) return this.bind(meaning);
    const advice = LACKING_FUNCTIONS.get(name);
    if (advice) this.refuse(term, `there is no function ${name}; ${advice}`);
    const isAggregate = AGGREGATES.has(name) || name === STRING_AGG;
    if (over && (isAggregate || WINDOW_FUNCTIONS.has(name)))
      return (
        this.extras.onWindow?.(term, over) ??
        this.refuse(
          term,
          "a window function may stand only in the select list, QUALIFY or ORDER BY, and not inside an aggregate or another one",
        )
      );
    if (WINDOW_FUNCTIONS.has(name)) this.refuse(term, `${name} needs a window, as in ${name}(…) OVER (ORDER BY t)`);
    if ((isAggregate || name === CLUSTER_MIN) && !over)
      return (
        this.extras.onAggregate?.(term) ??
        this.refuse(term, `${name} is an aggregate, and may stand only in the select list, HAVING or ORDER BY`)
      );
    if (term.distinct || term.filter || term.orderBy || over)
      this.refuse(term, `${name} is no aggregate, so it takes no DISTINCT, FILTER, ORDER BY or OVER`);
    if (name === "TRY") return this.attempt(term);
    return FORMS.get(name)?.(term, this) ?? this.scalarCall(term);
  }

  private scalarCall(term: TermOf<"call">): Expression {
    const { name } = term;
    const scalar = FUNCTIONS.get(name);
    if (!scalar && name !== "COALESCE")
      this.refuse(term, `there is no function ${name}${suggestion(name, FUNCTION_NAMES)}`);
    if (term.args.length === 0) this.refuse(term, `${name} needs an argument`);
    const given = term.args.map((arg) => this.bind(arg));
    if (!scalar) {
      const args = this.alike(given, term, "the arguments of COALESCE");
      return { kind: "coalesce", args, type: args[0].type };
    }
    if (COMPARISONS.has(name)) return this.compare(name, given, term.args, term);
    if (name === "//" && given.length !== 2) this.refuse(term, "DIV takes two arguments");
    const ofDates = dateArithmetic(name, this.withDatesTyped(given, term));
    return ofDates ?? this.withSignature(term, scalar, given);
  }

  /** The call, with its arguments cast to the first of the function's signatures that fits them. */
  private withSignature(term: TermOf<"call">, scalar: ScalarFunction, given: readonly Expression[]): Expression {
    const { name } = term;
    if (scalar.keepsFloats?.(given) && given.some(({ type }) => type === "float")) {
      const args = this.alike(given, term, `the arguments of ${name}`);
      if (scalar.signature(args.map(({ type }) => type))) return call(name, args, args[0].type);
    }

    const isPeriod = (arg: Expression): boolean =>
      arg.kind === "literal" && typeof arg.value === "string" && parseInterval(arg.value) !== undefined;
    const period = name === "-" && given.some(isPeriod) ? "interval" : undefined;
    const wide = given.filter(isUntyped).every(isWideText) ? "int64" : undefined;
    // An untyped argument is tried as text, then as its neighbour's type, and then as what a function may want.
    const guesses = ["string", period, wide, commonType(given), "double", "bool", "timestamp", "interval"] as const;
    for (const guess of guesses) {
      const signature = guess && scalar.signature(given.map((arg) => (isUntyped(arg) ? guess : arg.type)));
      if (!signature) continue;
      const args = given.map((arg, i) => this.cast(arg, signature.args[i], term.args[i]));
      const objection = scalar.objection?.(args);
      return objection ? this.refuse(term, `${name}: ${objection}`) : call(name, args, signature.result);
    }
    const types = given.map((arg) => arg.type).join(", ");
    const hint =
      /^[-+]$/.test(name) && types.includes("timestamp") ? "; add an INTERVAL, or cast the time to a date" : "";
    return this.refuse(term, `${name} does not take (${types})${hint}`);
  }

  /** Beside a date, a quoted text is a date too, unless it is a length of time. */
  private withDatesTyped(given: readonly Expression[], term: TermOf<"call">): readonly Expression[] {
    if (term.name !== "-" || !given.some(({ type }) => type === "date")) return given;
    return given.map((arg, i) =>
      isUntyped(arg) && !periodOf(term.args[i]) ? this.cast(arg, "date", term.args[i]) : arg,
    );
  }

  private asComparisonOfRows(term: TermOf<"call">): Term | undefined {
    const [a, b] = term.args;
    if (!COMPARISONS.has(term.name) || a.kind !== "row" || b.kind !== "row") return undefined;
    if (a.args.length !== b.args.length)
      this.refuse(b, `expected ${a.args.length} values, but there are ${b.args.length}`);
    return comparisonOfRows(term.name, a.args, b.args, term);
  }

  /** `terms` are those of the two values, if they have any. */
  compare(
    name: string,
    [a, b]: readonly Expression[],
    terms: readonly Term[],
    at: Span,
  ): Expression & { kind: "call" } {
    if (name === "=" || name === "<>") {
      if (a.type === "int64") this.checkDigits(b, terms[1]);
      if (b.type === "int64") this.checkDigits(a, terms[0]);
    }
    const leftType = isUntyped(a) ? b.type : a.type;
    const args = this.converting(at, () => [forComparison(a, b.type), forComparison(b, leftType)]);
    if (!FUNCTIONS.get(name)?.signature(args.map((arg) => arg.type)))
      this.refuse(at, `${a.type} cannot be compared with ${b.type}`);
    return { kind: "call", name, args, type: "bool" };
  }

  /** A double beyond 2^53 stands for many integers, so the one that it equals is seldom the one that was meant. */
  private checkDigits(value: Expression, term: Term | undefined): void {
    if (value.kind !== "literal" || value.type !== "double" || (term?.kind !== "number" && term?.kind !== "parameter"))
      return;
    const size = Math.abs(Number(value.value));
    if (size < 2 ** 53 || size > 2 ** 63 || Number(size.toPrecision(4)) === size) return;
    const message = `${Number(value.value).toExponential()} is a double, which has lost the last digits of an int64; give all its digits, with no point or exponent (in JavaScript, as a bigint)`;
    raiseDoubt({ kind: "lost digits", at: term, message }, this.binding);
  }

  /** The expressions, each cast to the one type that they can all have. */
  alike(expressions: readonly Expression[], at: Span, what: string): Expression[] {
    const type =
      commonType(expressions) ??
      this.refuse(
        at,
        `${what} must have one type, not ${[...new Set(expressions.map((each) => each.type))].join(", ")}`,
      );
    return expressions.map((expression) => this.cast(expression, type, at));
  }

  cast(expression: Expression, type: DataType, at: Span): Expression {
    return this.converting(at, () => castTo(expression, type));
  }

  /** Points at the place of a literal that does not convert. */
  private converting<T>(at: Span, convert: () => T): T {
    try {
      return convert();
    } catch (error) {
      if (error instanceof ArrayViewError)
        this.binding.sql.refuse(at, error.message, error.code === "limit" ? "limit" : "bad_sql");
      throw error;
    }
  }

  refuse(at: Span, message: string): never {
    return this.binding.sql.refuse(at, message);
  }
}
