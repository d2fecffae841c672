import { columnAt, type Expression } from "../../../shared/expressions/expression.ts";
import { foldName } from "../../../shared/schema.ts";
import type { JsonValue } from "../../../shared/values/display.ts";
import type { Catalog } from "../../catalog/catalog.ts";
import type { Output, Plan } from "../plan.ts";
import { suggestion } from "../suggest.ts";
import type { SqlText } from "../text.ts";
import type { Name } from "../tokens.ts";

/** What a statement is bound against. */
export interface Binding {
  readonly sql: SqlText;
  readonly catalog: Catalog;
  readonly parameters?: readonly JsonValue[];
  /** The tables under `sys.`, by name. */
  readonly system?: ReadonlyMap<string, () => Plan>;
  readonly isView?: boolean;
}

export interface Relation {
  readonly alias: string;
  readonly plan: Plan;
  /** Where its columns begin among the scope's. */
  readonly offset: number;
}

/** The columns that a `FROM` clause makes visible. */
export class Scope {
  readonly relations: Relation[] = [];
  readonly columns: (Output & { readonly relation: Relation })[] = [];

  constructor(private readonly sql: SqlText) {}

  add(alias: Name, plan: Plan): Relation {
    if (this.relations.some((other) => foldName(other.alias) === foldName(alias.text))) {
      this.sql.refuse(
        alias,
        `${alias.text} is used twice; give each side its own name, as in FROM A a SIMILARITY JOIN A b`,
      );
    }
    const relation = { alias: alias.text, plan, offset: this.columns.length };
    this.relations.push(relation);
    for (const { name, type } of plan.fields)
      this.columns.push({ name, expression: columnAt(this.columns.length, type), relation });
    return relation;
  }

  /** The columns of one relation, or of all. */
  columnsOf(table: Name | undefined): Scope["columns"] {
    if (!table) return this.columns;
    const aliases = this.relations.map(({ alias }) => alias);
    const relation = this.relations.find(({ alias }) => foldName(alias) === foldName(table.text));
    if (!relation)
      this.sql.refuse(
        table,
        `FROM names no ${table.text}${suggestion(table.text, aliases) || `, only ${aliases.join(", ") || "nothing"}`}`,
      );
    return this.columns.filter((column) => column.relation === relation);
  }

  has(name: Name): boolean {
    return this.columns.some((column) => foldName(column.name) === foldName(name.text));
  }

  resolve(table: Name | undefined, name: Name): Expression {
    const candidates = this.columnsOf(table);
    const found = candidates.filter((column) => foldName(column.name) === foldName(name.text));
    if (found.length === 1) return found[0].expression;
    const names = [...new Set(candidates.map((column) => column.name))];
    if (found.length === 0) {
      const hint =
        suggestion(name.text, names) || (names.length > 0 ? `; there are ${names.slice(0, 20).join(", ")}` : "");
      this.sql.refuse(name, `there is no column ${name.text}${hint}`);
    }
    return this.sql.refuse(
      name,
      `${name.text} is ambiguous: write ${found.map((column) => `${column.relation.alias}.${column.name}`).join(" or ")}`,
    );
  }
}
