import { upTo } from "../../base/collections.ts";
import type { RunOrder } from "../../data/schema.ts";
import {
  allOf,
  columnAt,
  columnsIn,
  conjunctsOf,
  type Expression,
  literal,
  shiftColumns,
  substitute,
} from "../expressions/expression.ts";
import { isTotal } from "../expressions/registry.ts";
import type { Factor } from "../shapes/neighbourhood.ts";
import type { Side } from "../shapes/shape.ts";

/** In a pair, the left row's columns count from 0 and the right row's from here, so an array can gain columns. */
export const RIGHT = 2 ** 16;

export interface JoinInput {
  readonly runOrder: RunOrder;
  /** A condition on this side's own columns that cannot fail, so rows may be dropped by it before they are probed. */
  readonly filter?: Expression;
}

/** A value of a factor's shape that each pair computes for itself, in the terms of the shape's axes. */
export interface OwnSize {
  readonly factor: number;
  /** Its place among the shape's values, counted through all their rows. */
  readonly place: number;
  readonly expression: Expression;
}

/** A similarity join of two arrays, each of whose axes is a dimension of both. */
export interface JoinSpec {
  readonly inputs: readonly [left: JoinInput, right: JoinInput];
  readonly factors: readonly Factor[];
  /** The shapes are open at these values, and the condition begins with the test of each pair by its own. */
  readonly sizes?: readonly OwnSize[];
  /** Pairs that lie in this product of shapes too are left out. */
  readonly except?: readonly Factor[];
  /** What a pair must meet besides the shape and the inputs' filters. */
  readonly condition?: Expression;
}

/** Whether `expression`, over a pair, reads only the row on `side`. */
export function readsOnly(expression: Expression, side: Side): boolean {
  return columnsIn(expression).every((column) => column < RIGHT === (side === 0));
}

/** For each side, the columns that it takes to find the join's pairs, and to evaluate `expressions` over them. */
export function columnsReadBy({ inputs, condition }: JoinSpec, expressions: readonly Expression[]): number[][] {
  const ofPair = [...expressions, ...conjunctsOf(condition)].flatMap(columnsIn);
  return inputs.map(({ runOrder, filter }, side) => {
    const own = ofPair.filter((column) => column < RIGHT === (side === 0)).map((column) => column % RIGHT);
    return [...new Set([...upTo(runOrder.rank), ...conjunctsOf(filter).flatMap(columnsIn), ...own])];
  });
}

/** A pair's coordinates along a factor's axes: the left row's, and then the right row's. */
export function coordinatesIn({ dimensions }: Factor): Expression[] {
  return dimensions.flatMap((own, side) => own.map((column) => columnAt(column + side * RIGHT, "double")));
}

/** Whether a pair lies in a factor's shape. */
export function shapeTestOf(factor: Factor): Expression {
  return { kind: "inShape", args: coordinatesIn(factor), shape: factor.shape, type: "bool" };
}

/** `expression`, over a pair, for a left row that has no match: all of the right row is NULL. */
export function unmatched(expression: Expression): Expression {
  return substitute(expression, (index, type) => (index < RIGHT ? columnAt(index, type) : literal(null, type)));
}

/**
 * `join` with a further condition on its pairs. A part of it that reads one side is pushed down to that side, unless it
 * can fail: that must be evaluated on matching pairs alone, or a row could go in without an error and never come out.
 */
export function restrictJoin(join: JoinSpec, condition: Expression | undefined): JoinSpec {
  const parts = conjunctsOf(condition);
  const sideOf = (part: Expression): Side | undefined =>
    ([0, 1] as const).find((side) => isTotal(part) && readsOnly(part, side));
  const restrict = (side: Side): JoinInput => {
    const own = parts.filter((part) => sideOf(part) === side).map((part) => shiftColumns(part, -side * RIGHT));
    return { ...join.inputs[side], filter: allOf([...conjunctsOf(join.inputs[side].filter), ...own]) };
  };
  const rest = parts.filter((part) => sideOf(part) === undefined);
  return { ...join, inputs: [restrict(0), restrict(1)], condition: allOf([...conjunctsOf(join.condition), ...rest]) };
}
