import type { Expression } from "../../../../shared/compute/expressions/expression.ts";
import { settingsOf } from "../../../catalog/index.ts";
import type { Binder, Binding, Dialect, Plan, Select } from "../../../sql/index.ts";
import type { Call } from "./calls.ts";
import { FUNCTIONS, type Known } from "./functions.ts";
import { LISTS } from "./lists.ts";
import { type Relation, relationsOf } from "./relations.ts";
import { INFORMATION_SCHEMA, PG_CATALOG, planOfTable } from "./tables.ts";
import { withoutRowFunctions } from "./unnest.ts";

const CALLS = new Map(Object.entries({ ...LISTS, ...FUNCTIONS }));
const TABLES = new Map([
  ["pg_catalog", PG_CATALOG],
  ["information_schema", INFORMATION_SCHEMA],
]);
const BARE_CALLS = new Map([
  ...["user", "current_user", "session_user", "current_role"].map((name) => [name, "CURRENT_USER"] as const),
  ["current_schema", "CURRENT_SCHEMA"],
  ["current_catalog", "CURRENT_DATABASE"],
]);

/** What only the connection knows. */
export type OwnFacts = Pick<Known, "settings" | "cursors">;

/** What our SQL gains for one statement of a connection. The catalog's rows are made only if it asks for them. */
export class PostgresDialect implements Dialect, Known {
  readonly bareCalls = BARE_CALLS;
  private listed?: readonly Relation[];

  constructor(
    private readonly binding: Binding,
    readonly user: string,
    readonly number: number,
    private readonly own: () => OwnFacts,
  ) {}

  get relations(): readonly Relation[] {
    return (this.listed ??= relationsOf({ ...this.binding, notices: new Set() }));
  }

  get settings(): Known["settings"] {
    const ofCluster = Object.entries(settingsOf(this.binding.catalog)).map(
      ([name, value]) => [name, String(value)] as const,
    );
    return new Map([...this.own().settings, ...ofCluster]);
  }

  get cursors(): readonly string[] {
    return this.own().cursors;
  }

  bindCall(term: Call, binder: Binder): Expression | undefined {
    return CALLS.get(term.name)?.(term, binder, this);
  }

  table(schema: string, name: string): Plan | undefined {
    const table = TABLES.get(schema)?.get(name);
    return table && planOfTable(table, this);
  }

  restate(select: Select): Select {
    return withoutRowFunctions(select, this.binding.sql);
  }
}
