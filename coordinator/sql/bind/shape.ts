/** A shape's arguments, each of which is a constant or a size by row. */

import { call, columnsIn, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { orNull } from "../../../shared/compute/expressions/registry.ts";
import { SPANNED_FUNCTIONS } from "../../../shared/compute/expressions/spans.ts";
import { partsOf } from "../../../shared/compute/plan/sizing.ts";
import { SHAPES } from "../../../shared/compute/shapes/registry.ts";
import type { Quantity, ShapeAxis } from "../../../shared/compute/shapes/shape.ts";
import { isNumeric } from "../../../shared/data/types.ts";
import { noSuch } from "../../catalog/index.ts";
import type { JoinPlan } from "../plan.ts";
import type { QuantityTerm, ShapeTerm } from "../syntax.ts";
import type { Span } from "../text.ts";
import type { Relation } from "./scope.ts";
import type { TermBinder } from "./terms.ts";

/** A shape checks its arguments with this in place of a size by row, or its opposite at the start of a range. */
const STAND_IN = 1e100;

export interface BoundShape extends Omit<JoinPlan["factors"][number], "axes"> {
  /** That of its first argument. */
  readonly unit?: string;
}

export function bindShape(
  { name: written, args: given }: ShapeTerm,
  axes: readonly ShapeAxis[],
  joined: Relation,
  binder: TermBinder,
  refuse: (at: Span, why: string) => never,
): BoundShape {
  const name = written.text.toUpperCase();
  const args = given.map(({ form, quantities }) => ({
    form,
    quantities: quantities.map((each, i) => bindQuantity(each, form === "range" && i === 0 ? -1 : 1, joined, binder)),
  }));
  const kind = SHAPES.get(name) ?? refuse(written, noSuch("shape", written.text, [...SHAPES.keys()]));
  const quantities = args.flatMap((arg) => arg.quantities);
  const sizes = quantities.flatMap(({ size }, place) => (size ? { place, expression: size } : []));
  if (sizes.length > 0 && !kind.holdsEach) refuse(written, `${name} takes only constants`);
  let place = 0;
  const values = kind
    .read(args, axes, (why) => refuse(written, `${name}: ${why.replace(/-?1e\+100/, "the size")}`))
    .map((row) => row.map((value) => (quantities[place++]?.size ? value * Infinity : value)));
  return { shape: { name, values }, unit: quantities[0].unit, ...(sizes.length > 0 && { sizes }) };
}

function bindQuantity(
  { value: term, unit }: QuantityTerm,
  sign: number,
  { offset }: Relation,
  binder: TermBinder,
): Quantity & { readonly size?: Expression } {
  if (typeof term === "number") return { value: term, unit };
  const amount = binder.bindOr(term, "double");
  const isPeriod = amount.type === "interval" && !unit;
  if (columnsIn(amount).length === 0) {
    const value = amount.kind === "literal" ? Number(amount.value ?? Number.NaN) : Number.NaN;
    if (!Number.isFinite(value) || !(isPeriod || isNumeric(amount.type)))
      binder.refuse(term, "expected a finite number");
    return isPeriod ? { value: value / 1e6, unit: "seconds" } : { value, unit };
  }
  if (!isPeriod && !isNumeric(amount.type))
    binder.refuse(term, `a size is a number, or an interval with no unit after it, but this is of type ${amount.type}`);
  if (!partsOf(amount, (part) => new Set(columnsIn(part).map((column) => column < offset)).size === 1))
    binder.refuse(term, `a size can put the values of two rows together only with ${SPANNED_FUNCTIONS.join(" ")}`);
  const size = orNull(call("axis terms", [amount, literal(unit ?? "", "string")], "double"));
  return { value: sign * STAND_IN, unit: isPeriod ? "seconds" : unit, size };
}
