import { entryOf } from "../../../shared/base/collections.ts";
import { columnAt, type Expression } from "../../../shared/compute/expressions/expression.ts";
import type { Measure } from "../../../shared/compute/plan/aggregation-spec.ts";
import { type Dimension, foldName } from "../../../shared/data/schema.ts";
import type { DataType } from "../../../shared/data/types.ts";
import type { JsonValue } from "../../../shared/data/values/display.ts";
import { type Catalog, suggestion } from "../../catalog/index.ts";
import type { Doubt } from "../doubt.ts";
import type { Output, Plan } from "../plan.ts";
import type { Term } from "../syntax.ts";
import type { SqlText } from "../text.ts";
import type { Name } from "../tokens.ts";
import { traitsOf } from "../traits.ts";

/** The value of a `$1`. A `bigint` is an int64 beyond 2^53. */
export type Parameter = JsonValue | bigint;

/** What a statement is bound against. */
export interface Binding {
  readonly sql: SqlText;
  readonly catalog: Catalog;
  readonly parameters?: readonly Parameter[];
  /** The tables under `sys.`, by name. */
  readonly system?: ReadonlyMap<string, () => Plan>;
  readonly isView?: boolean;
  /** The rows that a name after `FROM` stands for. */
  readonly resolve?: (name: string) => Plan | undefined;
  /** What `NOW()` gives. */
  readonly dateMs?: number;
  /** Gathers what the user should know of a statement that is not wrong. */
  readonly notices: Set<string>;
  /** If set, it is called with each doubt, and the statement is not refused for the doubt. */
  readonly onDoubt?: (doubt: Doubt) => void;
  /** Is called with each term and the expression that the term was bound to. */
  readonly onTerm?: (term: Term, expression: Expression) => void;
}

export interface Relation {
  readonly alias: string;
  readonly plan: Plan;
  /** Where its columns begin among the scope's. */
  readonly offset: number;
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

/** The columns that a `FROM` clause makes visible. */
export class Scope {
  readonly relations: Relation[] = [];
  readonly columns: (Output & { readonly relation: Relation; readonly isHidden?: boolean })[] = [];
  private readonly byName = new Map<string, Scope["columns"]>();

  constructor(private readonly sql: SqlText) {}

  add(alias: Name, plan: Plan): Relation {
    if (this.find(alias))
      this.sql.refuse(
        alias,
        `${alias.text} is used twice; give each side its own name, as in FROM A a SIMILARITY JOIN A b`,
      );
    const relation = { alias: alias.text, plan, offset: this.columns.length, sources: [] };
    this.relations.push(relation);
    for (const { name, type } of plan.fields) {
      const column = { name, expression: columnAt(this.columns.length, type), relation };
      this.columns.push(column);
      entryOf(this.byName, foldName(name), () => []).push(column);
    }
    return relation;
  }

  /** A further column that no name reaches. */
  addHidden(relation: Relation, type: DataType): Expression {
    const expression = columnAt(this.columns.length, type);
    this.columns.push({ name: "", expression, relation, isHidden: true });
    return expression;
  }

  relationOf(table: Name): Relation {
    const relation = this.find(table);
    if (relation) return relation;
    const aliases = this.relations.map(({ alias }) => alias);
    const hint = suggestion(table.text, aliases) || `, only ${aliases.join(", ") || "nothing"}`;
    return this.sql.refuse(table, `FROM names no ${table.text}${hint}`);
  }

  private find(table: Name): Relation | undefined {
    return this.relations.find(({ alias }) => foldName(alias) === foldName(table.text));
  }

  /** The columns of one relation, or of all. */
  columnsOf(table: Name | undefined): Scope["columns"] {
    const relation = table && this.relationOf(table);
    return this.columns.filter((column) => column.name !== "" && (!relation || column.relation === relation));
  }

  dimensionAt(column: number): Dimension | undefined {
    const relation = this.columns.at(column)?.relation;
    return relation && traitsOf(relation.plan).dimensions[column - relation.offset];
  }

  has(name: Name): boolean {
    return this.byName.has(foldName(name.text));
  }

  resolve(table: Name | undefined, name: Name): Expression {
    const relation = table && this.relationOf(table);
    const named = this.byName.get(foldName(name.text)) ?? [];
    const found = named.filter((column) => !relation || column.relation === relation);
    if (found.length === 1) return found[0].expression;
    const choices = found.map((column) => `${column.relation.alias}.${column.name}`);
    if (found.length > 1) this.sql.refuse(name, `${name.text} is ambiguous: write ${choices.join(" or ")}`);
    const names = [...new Set(this.columnsOf(table).map((column) => column.name))];
    const hint =
      suggestion(name.text, names) || (names.length > 0 ? `; there are ${names.slice(0, 20).join(", ")}` : "");
    return this.sql.refuse(name, `there is no column ${name.text}${hint}`);
  }
}
