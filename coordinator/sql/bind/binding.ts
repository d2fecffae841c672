import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import type { DataType } from "../../../shared/data/types.ts";
import type { JsonValue } from "../../../shared/data/values/display.ts";
import type { Catalog } from "../../catalog/index.ts";
import type { Doubt } from "../doubt.ts";
import type { Plan } from "../plan.ts";
import type { Select, Term, TermOf } from "../syntax.ts";
import type { Span, SqlText } from "../text.ts";
import type { Repeats } from "./repeats.ts";
import type { Outer, Scope } from "./scope.ts";

/** The value of a `$1`. A `bigint` is an int64 beyond 2^53, and an expression is a literal whose type was named. */
export type Parameter = JsonValue | bigint | Expression;

/** What a statement is bound against. */
export interface Binding {
  readonly sql: SqlText;
  readonly catalog: Catalog;
  readonly parameters?: readonly Parameter[];
  /** The tables under `sys.`, by name. */
  readonly system?: ReadonlyMap<string, () => Plan>;
  readonly dialect?: Dialect;
  readonly isView?: boolean;
  /** The rows that a name after `FROM` stands for. */
  readonly resolve?: (name: string) => Plan | undefined;
  /** What the enclosing `WITH` clauses define, by folded name. */
  readonly tables?: ReadonlyMap<string, Plan>;
  /** Is called with each name after `FROM` that no `WITH` defines. */
  readonly onRead?: (name: string) => void;
  /** In a subquery of an expression: the rows for which that is computed. */
  readonly outer?: Outer;
  /** Is set by the outermost query. */
  readonly repeats?: Repeats;
  /** What `NOW()` gives. */
  readonly dateMs?: number;
  /** Gathers what the user should know of a statement that is not wrong. */
  readonly notices: Set<string>;
  /** If set, it is called with each doubt, and the statement is not refused for the doubt. */
  readonly onDoubt?: (doubt: Doubt) => void;
  /** Is called with each term and the expression that the term was bound to. */
  readonly onTerm?: (term: Term, expression: Expression) => void;
}

/** `binding` for a part that may not read the outer row. */
export function sealed(binding: Binding): Binding {
  return binding.outer ? { ...binding, outer: { ...binding.outer, isSealed: true } } : binding;
}

/** What a form needs to bind its arguments. */
export interface Binder {
  readonly binding: Binding;
  readonly scope: Scope;
  bind(term: Term): Expression;
  cast(expression: Expression, type: DataType, at: Span): Expression;
  alike(expressions: readonly Expression[], at: Span, what: string): Expression[];
  refuse(at: Span, message: string): never;
}

/** Returns undefined to leave the call to the function of that name. */
export type Form = (term: TermOf<"call">, binder: Binder) => Expression | undefined;

/** What a statement has only over PostgreSQL's protocol. No stored SQL is bound with one. */
export interface Dialect {
  /** It is asked first, for every call. */
  readonly bindCall: Form;
  /** The calls that a name stands for, unless a column has it. */
  readonly bareCalls: ReadonlyMap<string, string>;
  /** A table of PostgreSQL's catalog, by its folded names. */
  table(schema: string, name: string): Plan | undefined;
  /** The same `SELECT`, with no functions that give rows. */
  restate(select: Select): Select;
}
