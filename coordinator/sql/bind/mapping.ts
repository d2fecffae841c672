/**
 * Which equalities in the `ON` of a similarity join are its axes.
 *
 * `a.x = b.x` is an axis, along which the shape says how far apart rows may lie, if `b.x` is a dimension or `OVER`
 * names it. Any other equality is plain, and holds only where both sides are equal. The two look alike, so where the
 * writer may have meant an axis and would get a plain equality, the join must say which it is:
 *
 *     ON a.x = b.x AND a.z = b.z WITH SHAPE L2(2) OVER (x, z)     z is an axis
 *     ON a.x = b.x AND a.z = b.z WITH SHAPE L2(2) OVER (x)        z must be equal
 */
import { call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { monotoneColumn } from "../../../shared/compute/expressions/registry.ts";
import { indexOfName } from "../../../shared/data/schema.ts";
import { sqlName } from "../../../shared/data/sql-names.ts";
import { isFloating, isNumeric, isTime, isWide } from "../../../shared/data/types.ts";
import { listed } from "../../../shared/data/values/display.ts";
import { suggestion } from "../../catalog/index.ts";
import { equalityOf } from "../equalities.ts";
import type { Mapped } from "../plan.ts";
import type { Join, ShapeTerm } from "../syntax.ts";
import type { Span } from "../text.ts";
import type { Binding } from "./binding.ts";
import { raiseDoubt } from "./doubts.ts";
import type { Relation, Scope } from "./scope.ts";

/** A term of the mapping, with the names of the joined column and of the column that it is mapped from. */
export interface Axis {
  readonly name: string;
  readonly from: string;
  readonly mapped: Mapped;
  /** Its place among the parts of `ON`. */
  readonly place: number;
}

/** A plain equality that could be an axis, if it were written otherwise. */
interface LookAlike {
  readonly name: string;
  readonly place: number;
  /** Why it is no axis. */
  readonly cause: string;
  /** Whether the joined column stands alone on its side of the `=`. */
  readonly isAlone: boolean;
  /** How the join is answered if its shape has no `OVER`. Absent if nobody would take the equality for an axis. */
  readonly answer?: "refusal" | "notice";
}

export class Mapping {
  readonly axes: Axis[] = [];
  /** The parts of `ON` that are no axes. */
  readonly others: Expression[] = [];
  private readonly lookAlikes: LookAlike[];

  constructor(
    private readonly join: Join,
    parts: readonly Expression[],
    private readonly joined: Relation,
    private readonly scope: Scope,
    private readonly binding: Binding,
  ) {
    const { fields } = joined.plan;
    const named = new Set(join.shapes?.flatMap(({ over = [] }) => over.map(({ text }) => indexOfName(fields, text))));
    for (const [place, part] of parts.entries()) {
      const mapped = equalityOf(part, joined);
      const column = mapped?.[1].kind === "column" ? mapped[1].index : undefined;
      if (mapped && column !== undefined && (this.isDimension(column) || named.has(column)))
        this.add(mapped, column, place);
      else this.others.push(part);
    }
    this.lookAlikes = parts.flatMap((part, place) => this.lookAlikeOf(part, place) ?? []);
  }

  /** The axes that a shape spans. */
  axesOf(shape: ShapeTerm): readonly Axis[] {
    if (!shape.over) return this.allAxesFor(shape);
    const { alias, plan } = this.joined;
    const names = plan.fields.map(({ name }) => name);
    return shape.over.map((name) => {
      const axis = this.axes[indexOfName(this.axes, name.text)];
      if (axis) return axis;
      if (indexOfName(plan.fields, name.text) >= 0)
        this.refuse(name, `ON does not map ${name.text}, so no shape can span it`);
      const hint = suggestion(name.text, names) || `, only ${listed(names)}`;
      return this.refuse(name, `${alias} has no column ${name.text}${hint}`);
    });
  }

  /** Refuses the join, and mentions an equality that may be the cause. */
  refuse(at: Span, why: string): never {
    const [first] = this.lookAlikes;
    const hint = first ? `. Note that ${first.cause}, so that term of ON is a plain equality` : "";
    return this.binding.sql.refuse(at, why + hint);
  }

  private add([origin, target]: Mapped, column: number, place: number): void {
    const { join, joined, scope, binding } = this;
    const { name, type } = joined.plan.fields[column];
    const refuse = (why: string): never => binding.sql.refuse(join.on, why);
    if (!isNumeric(type) && !isTime(type))
      refuse(`a shape spans numbers or times, and ${name} is of type ${type}; leave it out of OVER to have it equal`);
    const source =
      monotoneColumn(origin) ??
      refuse(`the mapping to ${name} must be one column, an affine function of one, or FLOOR of that`);
    if (indexOfName(this.axes, name) >= 0) refuse(`ON maps ${name} twice`);
    const from = scope.columns[source].name;
    // A dimension's values were checked when they came.
    const mapped: Mapped = this.isDimension(column) ? [origin, target] : [asAxis(origin, from), asAxis(target, name)];
    this.axes.push({ name, from, mapped, place });
  }

  private allAxesFor(shape: ShapeTerm): readonly Axis[] {
    const { axes, lookAlikes, binding } = this;
    if (axes.length === 0) {
      const { alias, plan } = this.joined;
      const example = plan.fields.find((_, column) => this.isDimension(column))?.name || "x";
      const cure = lookAlikes.some(({ isAlone }) => isAlone)
        ? `or the shape must name its columns, as in ${overOf(lookAlikes)}`
        : `as in ${this.scope.relations[0].alias}.${example} = ${alias}.${example}, or a column that OVER names`;
      this.refuse(this.join.on, `ON must map at least one dimension of ${alias}, ${cure}`);
    }
    const suspects = lookAlikes.filter(({ answer }) => answer);
    for (const { name, cause, isAlone, answer } of suspects) {
      const asAnAxis = `${isAlone ? "" : "move the arithmetic to the other side and "}write ${overOf([...axes, ...suspects])}`;
      const message = `${cause}, so the shape does not span it. To make ${name} an axis, ${asAnAxis}; to keep a plain equality, write ${overOf(axes)}`;
      if (answer === "notice") binding.notices.add(message);
      else raiseDoubt({ kind: "axis or equality", at: shape.name, message, shape, over: overOf(axes) }, binding);
    }
    return axes;
  }

  private lookAlikeOf(part: Expression, place: number): LookAlike | undefined {
    const { joined, scope } = this;
    const mapped = equalityOf(part, joined);
    const [source, column] = mapped?.map(monotoneColumn) ?? [];
    if (!mapped || source === undefined || column === undefined) return undefined;
    const { name, type } = joined.plan.fields[column];
    if (indexOfName(this.axes, name) >= 0 || (!isNumeric(type) && !isTime(type))) return undefined;
    const isAlone = mapped[1].kind === "column";
    const isFromDimension = scope.dimensionAt(source) !== undefined;
    const isMeasure = isFloating(type) && (isFromDimension || isFloating(scope.columns[source].expression.type));
    return {
      name,
      place,
      cause: `${joined.alias}.${name} ${isAlone ? "is no dimension" : "does not stand alone on its side of the ="}`,
      isAlone,
      answer: this.isDimension(column) || isMeasure ? "refusal" : isFromDimension ? "notice" : undefined,
    };
  }

  private isDimension(column: number): boolean {
    return this.scope.dimensionAt(this.joined.offset + column) !== undefined;
  }
}

/**
 * The `OVER` to suggest. It keeps the order of `ON`, which is the order that the shape's arguments were written for.
 */
function overOf(axes: readonly (Axis | LookAlike)[]): string {
  const names = axes.toSorted((a, b) => a.place - b.place).map(({ name }) => sqlName(name));
  return `OVER (${[...new Set(names)].join(", ")})`;
}

function asAxis(value: Expression, name: string): Expression {
  return isWide(value.type) ? call("axis", [value, literal(`column ${name}`, "string")], value.type) : value;
}
