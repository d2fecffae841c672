import { call, columnsIn, type Expression, literal, shiftColumns } from "../../../shared/expressions/expression.ts";
import { monotoneColumn } from "../../../shared/expressions/registry.ts";
import { indexOfName } from "../../../shared/schema.ts";
import { SHAPES } from "../../../shared/shapes/registry.ts";
import type { JoinPlan, Mapped } from "../plan.ts";
import { suggestion } from "../suggest.ts";
import type { Join, ShapeTerm } from "../syntax.ts";
import type { SqlText } from "../text.ts";
import { traitsOf } from "../traits.ts";
import { EXACTLY, equalityOf, type Matching } from "./equality-join.ts";
import type { Relation, Scope } from "./scope.ts";

/** A term of the mapping, with the name of the dimension that it maps to. */
interface Axis {
  readonly name: string;
  readonly mapped: Mapped;
}

/** Finds the mapping among the parts of `ON`, and lays the shapes over it. Tells `joined` what its distance is. */
export function bindSimilarity(
  join: Join,
  parts: readonly Expression[],
  joined: Relation,
  scope: Scope,
  sql: SqlText,
): Matching {
  const { fields } = joined.plan;
  const { dimensions } = traitsOf(joined.plan);
  const names = fields.flatMap(({ name }, column) => (dimensions[column] ? [name] : []));
  const mapping: Axis[] = [];
  const others = parts.filter((part) => {
    const mapped = equalityOf(part, joined);
    if (mapped?.[1].kind !== "column" || !dimensions[mapped[1].index]) return true;
    const { name } = fields[mapped[1].index];
    if (monotoneColumn(mapped[0]) === undefined)
      sql.refuse(join.on, `the mapping to ${name} must be one column, an affine function of one, or FLOOR of that`);
    if (mapping.some((axis) => axis.name === name)) sql.refuse(join.on, `ON maps ${name} twice`);
    mapping.push({ name, mapped });
    return false;
  });
  if (names.length === 0) {
    const cure = "select some, or make it a view that declares them: CREATE ARRAY VIEW V [p=0,99] AS …";
    sql.refuse(join, `${joined.alias} has no dimensions for a shape to span; ${cure}`);
  }
  if (mapping.length === 0) {
    const example = `${scope.relations[0].alias}.${names[0]} = ${joined.alias}.${names[0]}`;
    sql.refuse(join.on, `ON must map at least one dimension of ${joined.alias}, as in ${example}`);
  }

  const unshaped = new Set(mapping);
  const factors = (join.shapes ?? []).map((term) => {
    const axes = axesOf(term, mapping, names, sql);
    const taken = axes.find((axis) => !unshaped.delete(axis));
    if (taken) sql.refuse(term.name, `${taken.name} is spanned twice; say with OVER which dimensions each shape spans`);
    const factor = factorOf(term, axes, sql);
    joined.distance ??= distanceOf(term, factor, joined, scope);
    return factor;
  });
  return { factors: [...factors, ...[...unshaped].map(({ mapped }) => ({ shape: EXACTLY, axes: [mapped] }))], others };
}

function axesOf(
  { over }: ShapeTerm,
  mapping: readonly Axis[],
  names: readonly string[],
  sql: SqlText,
): readonly Axis[] {
  const dimensions = names.map((name) => ({ name }));
  return (
    over?.map((name) => {
      if (indexOfName(dimensions, name.text) < 0)
        sql.refuse(name, `the joined array has no dimension ${name.text}${suggestion(name.text, names)}`);
      return (
        mapping[indexOfName(mapping, name.text)] ??
        sql.refuse(name, `ON does not map ${name.text}, so no shape can span it`)
      );
    }) ?? mapping
  );
}

function factorOf(term: ShapeTerm, axes: readonly Axis[], sql: SqlText): JoinPlan["factors"][number] {
  const name = term.name.text.toUpperCase();
  const known = [...SHAPES.keys()];
  const kind =
    SHAPES.get(name) ??
    sql.refuse(
      term.name,
      `there is no shape ${term.name.text}${suggestion(name, known) || `; there are ${known.join(", ")}`}`,
    );
  const described = axes.map((axis) => ({ name: axis.name, isTime: axis.mapped[1].type === "timestamp" }));
  const values = kind.read(term.args, described, (why) => sql.refuse(term.name, `${name}: ${why}`));
  return { shape: { name, values }, axes: axes.map((axis) => axis.mapped) };
}

/** Undefined unless the shape is a norm or a sphere. */
function distanceOf(
  { args }: ShapeTerm,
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
