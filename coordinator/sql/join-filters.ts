import { allOf, columnsIn, conjunctsOf, type Expression, shiftColumns } from "../../shared/expressions/expression.ts";
import { isTotal } from "../../shared/expressions/registry.ts";
import type { JoinInput, JoinSpec } from "../../shared/plan/view-spec.ts";
import type { Side } from "../../shared/shapes/shape.ts";

/** Whether `expression`, over a pair, reads only the row on `side`. */
export function readsOnly(expression: Expression, side: Side, leftWidth: number): boolean {
  return columnsIn(expression).every((column) => column < leftWidth === (side === 0));
}

/**
 * `join` with a further condition on its pairs. A part of it that reads one side is pushed down to that side, unless
 * it can fail: that must be evaluated on matching pairs alone, or a row could go in without an error and never come out.
 */
export function restrictJoin(join: JoinSpec, condition: Expression): JoinSpec {
  const leftWidth = join.inputs[0].width;
  const parts = conjunctsOf(condition);
  const sideOf = (part: Expression): Side | undefined =>
    ([0, 1] as const).find((side) => isTotal(part) && readsOnly(part, side, leftWidth));
  const restrict = (side: Side): JoinInput => {
    const own = parts.filter((part) => sideOf(part) === side).map((part) => shiftColumns(part, -side * leftWidth));
    return { ...join.inputs[side], filter: allOf([...conjunctsOf(join.inputs[side].filter), ...own]) };
  };
  const rest = parts.filter((part) => sideOf(part) === undefined);
  return { ...join, inputs: [restrict(0), restrict(1)], condition: allOf([...conjunctsOf(join.condition), ...rest]) };
}
