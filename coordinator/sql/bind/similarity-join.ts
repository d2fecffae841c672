import { call, columnsIn, type Expression, literal, shiftColumns } from "../../../shared/expressions/expression.ts";
import { monotoneColumn } from "../../../shared/expressions/registry.ts";
import { indexOfName } from "../../../shared/schema.ts";
import { SHAPES } from "../../../shared/shapes/registry.ts";
import type { Quantity, ShapeArgument } from "../../../shared/shapes/shape.ts";
import { isNumeric } from "../../../shared/values/types.ts";
import type { JoinPlan, Mapped } from "../plan.ts";
import { suggestion } from "../suggest.ts";
import type { Join, QuantityTerm, ShapeTerm } from "../syntax.ts";
import type { Span, SqlText } from "../text.ts";
import type { Name } from "../tokens.ts";
import { traitsOf } from "../traits.ts";
import { EXACTLY, equalityOf, type Matching } from "./equality-join.ts";
import { type Binding, type Relation, Scope } from "./scope.ts";
import { TermBinder } from "./terms.ts";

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
  binding: Binding,
): Matching {
  const sql: SqlText = binding.sql;
  const { fields } = joined.plan;
  const { dimensions } = traitsOf(joined.plan);
  const names = fields.flatMap(({ name }, column) => (dimensions[column] ? [name] : []));
  const mapping: Axis[] = [];
  let hint: string | undefined;
  const others = parts.filter((part) => {
    const mapped = equalityOf(part, joined);
    if (mapped?.[1].kind !== "column" || !dimensions[mapped[1].index]) {
      hint ??= mapped && whyUnmapped(mapped, joined, scope);
      return true;
    }
    const { name } = fields[mapped[1].index];
    if (monotoneColumn(mapped[0]) === undefined)
      sql.refuse(join.on, `the mapping to ${name} must be one column, an affine function of one, or FLOOR of that`);
    if (mapping.some((axis) => axis.name === name)) sql.refuse(join.on, `ON maps ${name} twice`);
    mapping.push({ name, mapped });
    return false;
  });
  if (hint) binding.notices.add(hint);
  const refuse = (at: Span, why: string): never => sql.refuse(at, hint ? `${why}. Note that ${hint}` : why);
  if (names.length === 0) {
    const cure = "select some, or make it a view that declares them: CREATE ARRAY VIEW V [p=0,99] AS …";
    sql.refuse(join, `${joined.alias} has no dimensions for a shape to span; ${cure}`);
  }
  if (mapping.length === 0) {
    const example = `${scope.relations[0].alias}.${names[0]} = ${joined.alias}.${names[0]}`;
    refuse(join.on, `ON must map at least one dimension of ${joined.alias}, as in ${example}`);
  }

  const unshaped = new Set(mapping);
  const factors = (join.shapes ?? []).map((term) => {
    const axes = axesOf(term, mapping, names, refuse);
    const taken = axes.find((axis) => !unshaped.delete(axis));
    if (taken) sql.refuse(term.name, `${taken.name} is spanned twice; say with OVER which dimensions each shape spans`);
    const args = term.args.map(({ form, quantities }) => ({
      form,
      quantities: quantities.map((each) => bindQuantity(each, binding)),
    }));
    const factor = factorOf(term.name, args, axes, refuse);
    joined.distance ??= distanceOf(args, factor, joined, scope);
    return factor;
  });
  return { factors: [...factors, ...[...unshaped].map(({ mapped }) => ({ shape: EXACTLY, axes: [mapped] }))], others };
}

/** For an equality that looks like part of the mapping, and is a plain one. */
function whyUnmapped([origin, target]: Mapped, joined: Relation, scope: Scope): string | undefined {
  const [from, to] = [monotoneColumn(origin), monotoneColumn(target)];
  if (from === undefined || to === undefined || !scope.dimensionAt(from)) return undefined;
  const name = `${joined.alias}.${joined.plan.fields[to].name}`;
  const cause = scope.dimensionAt(joined.offset + to)
    ? `${name} does not stand alone on its side of the =`
    : `${name} is no dimension`;
  return `${cause}, so that term of ON is a plain equality, and no shape spans it`;
}

function bindQuantity({ value: term, unit }: QuantityTerm, binding: Binding): Quantity {
  if (typeof term === "number") return { value: term };
  const constant = new TermBinder(binding, new Scope(binding.sql)).bind(term);
  const value =
    constant.kind === "literal" && typeof constant.value !== "string"
      ? Number(constant.value ?? Number.NaN)
      : Number.NaN;
  if (constant.type === "interval" && !unit && Number.isFinite(value)) return { value: value / 1e6, unit: "seconds" };
  return isNumeric(constant.type) && Number.isFinite(value)
    ? { value, unit }
    : binding.sql.refuse(term, "expected a finite number");
}

type Refuse = (at: Span, why: string) => never;

function axesOf(
  { over }: ShapeTerm,
  mapping: readonly Axis[],
  names: readonly string[],
  refuse: Refuse,
): readonly Axis[] {
  const dimensions = names.map((name) => ({ name }));
  return (
    over?.map((name) => {
      if (indexOfName(dimensions, name.text) < 0)
        refuse(
          name,
          `the joined array has no dimension ${name.text}${suggestion(name.text, names) || `, only ${names.join(", ")}`}`,
        );
      return (
        mapping[indexOfName(mapping, name.text)] ??
        refuse(name, `ON does not map ${name.text}, so no shape can span it`)
      );
    }) ?? mapping
  );
}

function factorOf(
  written: Name,
  args: readonly ShapeArgument[],
  axes: readonly Axis[],
  refuse: Refuse,
): JoinPlan["factors"][number] {
  const name = written.text.toUpperCase();
  const known = [...SHAPES.keys()];
  const kind =
    SHAPES.get(name) ??
    refuse(written, `there is no shape ${written.text}${suggestion(name, known) || `; there are ${known.join(", ")}`}`);
  const described = axes.map((axis) => ({ name: axis.name, isTime: axis.mapped[1].type === "timestamp" }));
  const values = kind.read(args, described, (why) => refuse(written, `${name}: ${why}`));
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
