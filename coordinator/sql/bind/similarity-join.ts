import {
  call,
  columnsIn,
  type Expression,
  literal,
  shiftColumns,
} from "../../../shared/compute/expressions/expression.ts";
import { SHAPES } from "../../../shared/compute/shapes/registry.ts";
import type { ShapeAxis } from "../../../shared/compute/shapes/shape.ts";
import { axisNamed } from "../../../shared/data/geometry/position-names.ts";
import { sqlName } from "../../../shared/data/sql-names.ts";
import { isTime } from "../../../shared/data/types.ts";
import { EXACTLY, type Matching } from "../equalities.ts";
import type { JoinPlan } from "../plan.ts";
import type { Join } from "../syntax.ts";
import type { Binding } from "./binding.ts";
import { raiseDoubt, whySwapped } from "./doubts.ts";
import { type Axis, Mapping } from "./mapping.ts";
import type { Distance, Relation, Scope } from "./scope.ts";
import { bindShape } from "./shape.ts";
import { TermBinder } from "./terms.ts";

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
  const factors = (join.shapes ?? []).map((term, index) => {
    const axes = mapping.axesOf(term);
    const taken = axes.find((axis) => !unshaped.delete(axis));
    if (taken)
      binding.sql.refuse(term.name, `${taken.name} is spanned twice; say with OVER which columns each shape spans`);
    const described = axes.map(({ name, mapped }) => ({ name, isTime: isTime(mapped[1].type) }));
    const binder = new TermBinder(binding, scope);
    const { unit, ...shape } = bindShape(term, described, joined, binder, (at, why) => mapping.refuse(at, why));
    const factor = { ...shape, axes: axes.map(({ mapped }) => mapped) };
    const swapped = factor.shape.name === "SPHERE" ? whyNoSphere(axes) : undefined;
    if (swapped) raiseDoubt({ kind: "swapped axes", at: term.name, message: `SPHERE: ${swapped}` }, binding);
    joined.distance ??= distanceOf(factor, index, described, unit, joined, scope);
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
  return why && `${why}; write OVER (${sqlName(second.name)}, ${sqlName(first.name)})`;
}

/** Undefined unless the shape, which is the factor at `index`, is a norm or a sphere. */
function distanceOf(
  { shape, axes }: JoinPlan["factors"][number],
  index: number,
  described: readonly ShapeAxis[],
  ownUnit: string | undefined,
  joined: Relation,
  scope: Scope,
): Distance | undefined {
  const kind = SHAPES.get(shape.name);
  if (!kind?.metric) return undefined;
  const { unitSize } = kind.metric;
  const origins = axes.map(([origin]) => origin);
  const targets = axes.map(([, target]) => shiftColumns(target, joined.offset));
  const measured = (unit: string | undefined): Expression =>
    call(`distance ${shape.name}`, [...origins, ...targets, literal(unitSize(unit), "double")], "double");
  return {
    factor: index,
    unit: unitSize(ownUnit),
    expression: measured(ownUnit),
    inUnit(unit, refuse) {
      kind.read([{ form: "number", quantities: [{ value: 1, unit }] }], described, refuse);
      return measured(unit);
    },
    from: origins.flatMap(columnsIn).map((column) => scope.columns[column].relation),
  };
}
