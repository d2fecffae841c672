/** `CREATE VIEW` and `CREATE TABLE … AS`. Each returns what it did, in words. */
import { fail } from "../../../shared/base/errors.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { foldName } from "../../../shared/data/schema.ts";
import { counted } from "../../../shared/data/values/amounts.ts";
import { createFilledTable } from "../../ingest/index.ts";
import type { Execution } from "../../query/index.ts";
import {
  type Binding,
  bindQuery,
  checkPlainViews,
  dependentsOf,
  type Plan,
  refuseRepeatedFields,
  refuseReserved,
  renamed,
  type StatementOf,
} from "../../sql/index.ts";
import type { Transaction, WriteSet } from "../../storage/index.ts";
import { isTaken } from "./definitions.ts";

export function createPlainView(statement: StatementOf<"createPlainView">, binding: Binding, writes: WriteSet): string {
  const { catalog, sql } = binding;
  const {
    name: { text: name },
    query,
    columns,
  } = statement;
  const isReplaced = statement.orReplace && catalog.plainViews.has(foldName(name));
  if (!isReplaced && isTaken(statement, catalog)) return `${name} exists already`;
  const named = new Set<string>();
  rowsOf(statement, { ...binding, parameters: [], onRead: (read) => named.add(read) }, "the view");
  if (catalog.namesUnder([...named]).has(foldName(name)))
    sql.refuse(query, `${name} cannot read itself, even through another view`);
  const reads = [...named].map((read) => {
    const relation = catalog.find(read);
    return { name: read, attributes: relation?.kind === "array" ? relation.array.schema.attributes.length : undefined };
  });
  const view = { name, sql: sql.toStore(query), columns: columns?.map(({ text }) => text), reads };

  const [stored] = isReplaced ? dependentsOf(name, catalog).views : [];
  if (stored)
    fail(
      "conflict",
      `the materialized view ${stored.name} reads ${name}; drop it first, and create it again afterwards`,
    );
  if (isReplaced) {
    const draft = catalog.frozen();
    draft.plainViews.set(foldName(name), view);
    checkPlainViews(name, { ...binding, catalog: draft });
  }
  writes.record({ kind: "plainView", name, view });
  writes.makeVersion();
  return `${isReplaced ? "replaced" : "created"} the view ${name}`;
}

/** `execution` reads the version before it. */
export async function createTableAs(
  statement: StatementOf<"createTableAs">,
  binding: Binding,
  transaction: Transaction,
  execution: Execution,
): Promise<string> {
  const name = statement.name.text;
  if (isTaken(statement, binding.catalog)) return `${name} exists already`;
  const plan = rowsOf(statement, binding, "the table");
  for (const field of plan.fields) {
    refuseReserved({ ...statement.query, text: field.name }, binding.sql);
    checkLimit(field.name.length, "nameLength", "the length of a column's name", "; give it another with AS");
  }
  const rows = await createFilledTable(transaction, name, plan.fields, execution.rows(plan));
  return `created the table ${name}, with ${counted(rows, "row")}`;
}

function rowsOf(
  { query, columns }: StatementOf<"createPlainView" | "createTableAs">,
  binding: Binding,
  what: string,
): Plan {
  const plan = renamed(bindQuery(query, binding, "nothing"), columns, binding);
  refuseRepeatedFields(plan, what, query, binding.sql);
  return plan;
}
