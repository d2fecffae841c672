import { groupBy } from "../../../shared/base/collections.ts";
import {
  columnAt,
  columnsIn,
  type Expression,
  shiftColumns,
  substitute,
} from "../../../shared/compute/expressions/expression.ts";
import type { Measure } from "../../../shared/compute/plan/aggregation-spec.ts";
import { type Dimension, foldName, indexOfName } from "../../../shared/data/schema.ts";
import type { DataType } from "../../../shared/data/types.ts";
import { suggestion } from "../../catalog/index.ts";
import { type Output, outputsOf, type Plan } from "../plan.ts";
import type { Span, SqlText } from "../text.ts";
import type { Name } from "../tokens.ts";
import { traitsOf } from "../traits.ts";

export interface Outer {
  readonly scope: Scope;
  /** Set in the parts of a subquery that may not read it. */
  readonly isSealed?: boolean;
}

/** In a subquery's expressions, the columns of the outer row count from here, and those of the row around that from twice this. */
export const OUTER = 2 ** 20;

export function readsOuter(expression: Expression): boolean {
  return columnsIn(expression).some((column) => column >= OUTER);
}

export interface Relation {
  readonly alias: string;
  readonly plan: Plan;
  /** Where its columns begin among the scope's. */
  offset: number;
  /** Whether an outer join may put NULLs in its place. */
  isPadded?: boolean;
  /** The relations that its join maps from. That join fills in this field and those below. */
  sources: readonly Relation[];
  /** Whether one row of `sources` can match several rows of this relation. */
  isToMany?: boolean;
  distance?: Distance;
  /** What `NEAREST_RANK` gives for this relation. */
  rank?: Expression;
}

/** What `DISTANCE` gives for a relation, in the unit of its join or in another. */
export interface Distance extends Measure {
  readonly expression: Expression;
  inUnit(unit: string, refuse: (why: string) => never): Expression;
  /** The relations that it is measured from. */
  readonly from: readonly Relation[];
}

type Visible = Output & { readonly relation: Relation; readonly isHidden?: boolean };

/** The columns that a `FROM` clause makes visible. */
export class Scope {
  readonly relations: Relation[] = [];
  readonly columns: Visible[] = [];
  /** What `*` gives, and what a name reaches alone. `USING` makes one column of two here. */
  private listed: Visible[] = [];
  private byName?: Map<string, Visible[]>;

  constructor(
    private readonly sql: SqlText,
    private readonly outer?: Outer,
  ) {}

  add(alias: Name, plan: Plan): Relation {
    const relation = { alias: alias.text, plan, offset: this.columns.length, sources: [] };
    const columns = outputsOf(plan).map(({ name, expression }) => ({
      name,
      expression: shiftColumns(expression, relation.offset),
      relation,
    }));
    this.append(
      [relation],
      columns,
      columns.filter(({ name }) => name !== ""),
      alias,
    );
    return relation;
  }

  /** Puts the columns of another scope after its own. `at` is where that one's sources stand. Returns what restates its expressions. */
  adopt(other: Scope, at: Span): (expression: Expression) => Expression {
    const shift = this.columns.length;
    const moved = (expression: Expression): Expression =>
      substitute(expression, (column, type) => columnAt(column < OUTER ? column + shift : column, type));
    for (const relation of other.relations) {
      const { distance, rank } = relation;
      relation.offset += shift;
      relation.rank = rank && moved(rank);
      relation.distance = distance && {
        ...distance,
        expression: moved(distance.expression),
        inUnit: (...given) => moved(distance.inUnit(...given)),
      };
    }
    const [columns, listed] = [other.columns, other.listed].map((own) =>
      own.map((column) => ({ ...column, expression: moved(column.expression) })),
    );
    this.append(other.relations, columns, listed, at);
    return moved;
  }

  /** A further column that no name reaches. */
  addHidden(relation: Relation, type: DataType): Expression {
    const expression = columnAt(this.columns.length, type);
    this.columns.push({ name: "", expression, relation, isHidden: true });
    return expression;
  }

  /** Lists some columns first, each in place of all that have its name. */
  merge(columns: readonly Visible[]): void {
    this.listed = [...columns, ...this.listed.filter(({ name }) => indexOfName(columns, name) < 0)];
    this.byName = undefined;
  }

  relationOf(table: Name): Relation {
    const relation = this.find(table.text);
    if (relation) return relation;
    const aliases = this.relations.map(({ alias }) => alias);
    if (aliases.length === 0)
      this.sql.refuse(table, `${table.text} cannot be read here, where only constants can stand`);
    return this.sql.refuse(
      table,
      `FROM names no ${table.text}${suggestion(table.text, aliases) || `, only ${aliases.join(", ")}`}`,
    );
  }

  /** The columns of one relation, or of all. */
  columnsOf(table: Name | undefined): Visible[] {
    const relation = table && this.relationOf(table);
    return relation ? this.columns.filter((column) => column.name !== "" && column.relation === relation) : this.listed;
  }

  dimensionAt(column: number): Dimension | undefined {
    const relation = this.columns.at(column)?.relation;
    return relation && traitsOf(relation.plan).dimensions[column - relation.offset];
  }

  has(name: Name): boolean {
    return this.named(name.text).length > 0;
  }

  /** The columns that a name reaches alone. */
  named(name: string): readonly Visible[] {
    this.byName ??= groupBy(this.listed, (column) => foldName(column.name));
    return this.byName.get(foldName(name)) ?? [];
  }

  /** Whether it has the relation or, with none, the column. A scope around it will do. */
  reaches(table: Name | undefined, name: Name): boolean {
    return this.isOwn(table, name) || (this.outer?.scope.reaches(table, name) ?? false);
  }

  resolve(table: Name | undefined, name: Name): Expression {
    const { outer, sql } = this;
    if (outer && !this.isOwn(table, name) && outer.scope.reaches(table, name)) {
      if (outer.isSealed)
        sql.refuse(
          table ?? name,
          "a subquery cannot read the outer row in its FROM, its WITH or a set operation; compare with that row in its WHERE",
        );
      return shiftColumns(outer.scope.resolve(table, name), OUTER);
    }
    const folded = foldName(name.text);
    const found = table
      ? this.columnsOf(table).filter((column) => foldName(column.name) === folded)
      : this.named(name.text);
    if (found.length === 1) return found[0].expression;
    const choices = [...new Set(found.map((column) => `${column.relation.alias}.${column.name}`))];
    if (found.length > 1)
      sql.refuse(
        name,
        `${name.text} is ambiguous: ${choices.length > 1 ? `write ${choices.join(" or ")}` : "rename one of the columns with AS"}`,
      );
    const names = [...new Set(this.columnsOf(table).map((column) => column.name))];
    const hint =
      suggestion(name.text, names) || (names.length > 0 ? `; there are ${names.slice(0, 20).join(", ")}` : "");
    return sql.refuse(name, `there is no column ${name.text}${hint}`);
  }

  private isOwn(table: Name | undefined, name: Name): boolean {
    return table ? this.find(table.text) !== undefined : this.has(name);
  }

  private find(name: string): Relation | undefined {
    return this.relations.find(({ alias }) => foldName(alias) === foldName(name));
  }

  private append(
    relations: readonly Relation[],
    columns: readonly Visible[],
    listed: readonly Visible[],
    at: Span,
  ): void {
    const twice = relations.find(({ alias }) => this.find(alias));
    if (twice)
      this.sql.refuse(
        at,
        `${twice.alias} is used twice; give each side its own name, as in FROM A a SIMILARITY JOIN A b`,
      );
    this.relations.push(...relations);
    this.columns.push(...columns);
    this.listed.push(...listed);
    this.byName = undefined;
  }
}
