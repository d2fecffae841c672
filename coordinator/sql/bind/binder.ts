import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import type { DataType } from "../../../shared/data/types.ts";
import type { Term, TermOf } from "../syntax.ts";
import type { Span } from "../text.ts";
import type { Binding, Scope } from "./scope.ts";

/** What a form needs to bind its arguments. */
export interface Binder {
  readonly binding: Binding;
  readonly scope: Scope;
  bind(term: Term): Expression;
  cast(expression: Expression, type: DataType, at: Span): Expression;
  refuse(at: Span, message: string): never;
}

/** Returns undefined to leave the call to the function of that name. */
export type Form = (term: TermOf<"call">, binder: Binder) => Expression | undefined;
