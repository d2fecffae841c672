/** What the dialect's functions are built from. */
import { call, type Expression } from "../../../../shared/compute/expressions/expression.ts";
import type { DataType } from "../../../../shared/data/types.ts";
import { type Binder, type Form, folded, type TermOf } from "../../../sql/index.ts";

export type Call = TermOf<"call">;

/** The first arguments of a call, as values of these types. `optional` more may follow. */
export function argumentsOf(term: Call, binder: Binder, types: readonly DataType[], optional = 0): Expression[] {
  const { name, args } = term;
  if (args.length < types.length || args.length > types.length + optional)
    binder.refuse(term, `${name} does not take ${args.length} arguments`);
  return types.map((type, i) => binder.cast(binder.bind(args[i]), type, args[i]));
}

/** A call of one of the functions in `shared/compute/expressions/postgres.ts`. */
export function computed(name: string, types: readonly DataType[], result: DataType, postgresType?: string): Form {
  return (term, binder) => typed(call(name, argumentsOf(term, binder, types), result), postgresType);
}

/** A text that clients are to see as a value of another type. */
export function typed(text: Expression, postgresType?: string): Expression {
  if (!postgresType) return text;
  // Only a literal and a call keep the type when an expression is moved.
  return {
    ...(text.kind === "column" ? { kind: "coalesce", args: [text], type: text.type } : folded(text)),
    postgresType,
  };
}

export function postgresTypeOf(expression: Expression, { scope }: Binder): string | undefined {
  if (expression.kind !== "column") return expression.postgresType;
  const relation = scope.columns.at(expression.index)?.relation;
  return relation?.plan.fields.at(expression.index - relation.offset)?.postgresType;
}
