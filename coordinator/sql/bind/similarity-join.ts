import {
  call,
  columnsIn,
  type Expression,
  literal,
  shiftColumns,
} from "../../../shared/compute/expressions/expression.ts";
import { SHAPES } from "../../../shared/compute/shapes/registry.ts";
import type { Quantity, ShapeArgument } from "../../../shared/compute/shapes/shape.ts";
import { axisNamed } from "../../../shared/data/geometry/position-names.ts";
import { isNumeric } from "../../../shared/data/types.ts";
import { noSuch } from "../../catalog/index.ts";
import type { JoinPlan } from "../plan.ts";
import { sqlNameOf } from "../sql-name.ts";
import type { Join, QuantityTerm } from "../syntax.ts";
import type { Name } from "../tokens.ts";
import { raiseDoubt, whySwapped } from "./doubts.ts";
import { EXACTLY, type Matching } from "./equality-join.ts";
import { type Axis, Mapping } from "./mapping.ts";
import type { Binding, Relation, Scope } from "./scope.ts";
import { bindConstant } from "./terms.ts";

/** Finds the mapping among the parts of `ON`, and lays the shapes over it. Tells `joined` what its distance is. */
export function bindSimilarity(
  join: Join,
  parts: readonly Expression[],
  joined: Relation,
  scope: Scope,
  binding: Binding,
): Matching {
  const mapping = new Mapping(join, parts, joined, scope, binding);
  const unshaped = new Set(mapping.axes);
  const factors = (join.shapes ?? []).map((term) => {
    const axes = mapping.axesOf(term);
    const taken = axes.find((axis) => !unshaped.delete(axis));
    if (taken)
      binding.sql.refuse(term.name, `${taken.name} is spanned twice; say with OVER which columns each shape spans`);
    const args = term.args.map(({ form, quantities }) => ({
      form,
      quantities: quantities.map((each) => bindQuantity(each, binding)),
    }));
    const factor = factorOf(term.name, args, axes, mapping);
    const swapped = factor.shape.name === "SPHERE" ? whyNoSphere(axes) : undefined;
    if (swapped) raiseDoubt({ kind: "swapped axes", at: term.name, message: `SPHERE: ${swapped}` }, binding);
    joined.distance ??= distanceOf(args, factor, joined, scope);
    return factor;
  });
  const exact = [...unshaped].map(({ mapped }) => ({ shape: EXACTLY, axes: [mapped] }));
  return { factors: [...factors, ...exact], others: mapping.others };
}

/** What the names of a sphere's two axes, on either side of the join, say against them. */
function whyNoSphere([first, second]: readonly Axis[]): string | undefined {
  const crossed = [first, second].find(({ name, from }) => {
    const [own, other] = [axisNamed(name), axisNamed(from)];
    return own && other && own !== other;
  });
  if (crossed)
    return `ON equates ${crossed.from} with ${crossed.name}, but one is a latitude and the other a longitude`;
  const why = whySwapped(first.name, second.name) ?? whySwapped(first.from, second.from);
  return why && `${why}; write OVER (${sqlNameOf(second.name)}, ${sqlNameOf(first.name)})`;
}

function bindQuantity({ value: term, unit }: QuantityTerm, binding: Binding): Quantity {
  if (typeof term === "number") return { value: term };
  const constant = bindConstant(term, binding);
  const value = constant.kind === "literal" ? Number(constant.value ?? Number.NaN) : Number.NaN;
  if (constant.type === "interval" && !unit && Number.isFinite(value)) return { value: value / 1e6, unit: "seconds" };
  return isNumeric(constant.type) && Number.isFinite(value)
    ? { value, unit }
    : binding.sql.refuse(term, "expected a finite number");
}

function factorOf(
  written: Name,
  args: readonly ShapeArgument[],
  axes: readonly Axis[],
  mapping: Mapping,
): JoinPlan["factors"][number] {
  const name = written.text.toUpperCase();
  const kind = SHAPES.get(name) ?? mapping.refuse(written, noSuch("shape", written.text, [...SHAPES.keys()]));
  const described = axes.map((axis) => ({ name: axis.name, isTime: axis.mapped[1].type === "timestamp" }));
  const values = kind.read(args, described, (why) => mapping.refuse(written, `${name}: ${why}`));
  return { shape: { name, values }, axes: axes.map((axis) => axis.mapped) };
}

/** Undefined unless the shape is a norm or a sphere. */
function distanceOf(
  args: readonly ShapeArgument[],
  { shape, axes }: JoinPlan["factors"][number],
  joined: Relation,
  scope: Scope,
): Relation["distance"] {
  const metric = SHAPES.get(shape.name)?.metric;
  if (!metric) return undefined;
  const origins = axes.map(([origin]) => origin);
  const targets = axes.map(([, target]) => shiftColumns(target, joined.offset));
  const unit = literal(metric.unitSize(args[0].quantities[0].unit), "double");
  return {
    expression: call(`distance ${shape.name}`, [...origins, ...targets, unit], "double"),
    from: origins.flatMap(columnsIn).map((column) => scope.columns[column].relation),
  };
}
