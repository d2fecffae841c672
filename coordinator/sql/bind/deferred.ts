/**
 * Subqueries and window functions stand in expressions, but take an operator each. So they are bound as *deferred*
 * calls, whose arguments are all that they read of the row. Those can be moved and restated like any call, until
 * `extension.ts` puts columns in their place.
 */
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import type { WindowCall } from "../../../shared/compute/windows/window.ts";
import type { DataType } from "../../../shared/data/types.ts";
import type { Plan, SortTerm } from "../plan.ts";

/** Rows that differ in their keys, which are their first columns. */
export interface Lookup {
  /** So many of the first keys match where both are NULL, too. */
  readonly nullableKeys: number;
  /** `domainOf` gives the different values that will be looked up, of so many of the first keys. */
  rows(domainOf: (keys: number) => Plan): Plan;
}

/** A column of the lookup's row whose keys are the arguments. It is NULL if there is no such row. */
export type LookupValue = Expression & { readonly kind: "call"; readonly lookup: Lookup; readonly column: number };

export interface Window {
  readonly call: WindowCall;
  readonly partition: readonly Expression[];
  readonly order: readonly SortTerm[];
}

/** Its `template` is the window as it was bound. The expressions that count are the arguments, which take their places. */
type WindowValue = Expression & { readonly kind: "call"; readonly template: Window };

export function lookupValue(lookup: Lookup, keys: readonly Expression[], column: number, type: DataType): LookupValue {
  return { kind: "call", name: "lookup", args: keys, type, lookup, column };
}

export function windowValue(template: Window): WindowValue {
  const { call, partition, order } = template;
  const args = [
    ...partition,
    ...order.map(({ expression }) => expression),
    ...call.args,
    ...(call.filter ? [call.filter] : []),
  ];
  return { kind: "call", name: "window", args, type: call.type, template };
}

/** The window that a deferred call stands for, if it does. */
export function windowOf(expression: Expression): Window | undefined {
  if (!isWindow(expression)) return undefined;
  const { call, partition, order } = expression.template;
  const rest = [...expression.args];
  return {
    partition: rest.splice(0, partition.length),
    order: rest.splice(0, order.length).map((own, i) => ({ ...order[i], expression: own })),
    call: { ...call, args: rest.splice(0, call.args.length), filter: rest.at(0) },
  };
}

export function isLookup(expression: Expression): expression is LookupValue {
  return "lookup" in expression;
}

export function isWindow(expression: Expression): expression is WindowValue {
  return "template" in expression;
}

/** The deferred calls in `expression`, the innermost first. */
export function deferredIn(expression: Expression): Expression[] {
  const inner = "args" in expression ? expression.args.flatMap(deferredIn) : [];
  return isLookup(expression) || isWindow(expression) ? [...inner, expression] : inner;
}

export function hasDeferred(expression: Expression): boolean {
  return deferredIn(expression).length > 0;
}
