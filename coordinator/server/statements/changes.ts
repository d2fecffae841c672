import { columnAt, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { identityColumns, indexOfName } from "../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import type { BatchMode, BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { placedRowsWhere } from "../../execution/index.ts";
import { Attempt, deletionOf, Ingest, type Slice } from "../../ingest/index.ts";
import type { Execution } from "../../query/index.ts";
import {
  arrayPlan,
  type Binding,
  bindSelect,
  filtered,
  type Insert,
  type Plan,
  projected,
  refuseRepeats,
  Scope,
  type Select,
  type StatementOf,
  TermBinder,
} from "../../sql/index.ts";
import type { Reader, Transaction } from "../../storage/index.ts";
import { SPELLING, targetOf } from "./target.ts";

type InsertSelect = Insert<{ readonly select: Select }>;

/** Rows for a batch to apply in one mode. The plan's fields are named after the array's columns. */
interface Pass {
  readonly mode: BatchMode;
  readonly plan: Plan;
}

/** Runs an `INSERT … SELECT`, an `UPDATE` or a `DELETE` as one batch. `execution` reads the version before it. */
export async function change(
  statement: InsertSelect | StatementOf<"update" | "delete">,
  binding: Binding,
  transaction: Transaction,
  execution: Execution,
  openReader: () => Reader,
): Promise<BatchResult> {
  const arrivalMs = transaction.context.clock.now();
  const array = binding.catalog.writable(statement.array.text);
  const scope = new Scope(binding.sql);
  scope.add(statement.array, arrayPlan(array));
  const where = statement.kind === "insert" ? undefined : statement.where;
  const condition = where && new TermBinder(binding, scope).condition(where);
  const passes =
    statement.kind === "insert"
      ? [insertion(statement, binding)]
      : revision(statement, array, condition, scope, binding);

  const ingest = new Ingest(array, { spelling: SPELLING });
  async function* blocksOf(plan: Plan): AsyncGenerator<SourceBlock> {
    for await (const table of execution.rows(plan)) yield { fields: plan.fields, table };
  }
  async function* slices(): AsyncGenerator<Slice> {
    // The scan of a delete finds the very rows that go, which spares looking them up again.
    const found = statement.kind === "delete" && (await placedRowsWhere(execution.transaction, array.id, condition));
    if (found === "none") return;
    if (typeof found === "object") return yield deletionOf(found.table, found.places);
    for (const { plan, mode } of passes)
      yield* ingest.slices(blocksOf(plan), mode, transaction.snapshot.settings["batch.slice_rows"]);
  }
  for (const notice of binding.notices) ingest.notices.add(notice);
  const mode = passes.length === 1 ? passes[0].mode : undefined;
  const batch = { array, mode, arrivalMs, slices: slices(), ingest, openReader };
  const result = await new Attempt(batch).apply(transaction);
  return { ...result, rows: result.rows / passes.length };
}

function insertion(statement: InsertSelect, binding: Binding): Pass {
  const { select } = statement.rows;
  const { mode, names, expected } = targetOf(statement, binding);
  const plan = bindSelect(select, binding);
  if (plan.fields.length !== names.length)
    binding.sql.refuse(select, `${expected}, but this gives ${plan.fields.length}`);
  const outputs = names.map((name, i) => ({ name, expression: columnAt(i, plan.fields[i].type) }));
  return { mode, plan: projected(plan, outputs) };
}

function revision(
  statement: StatementOf<"update" | "delete">,
  array: ArrayEntry,
  condition: Expression | undefined,
  scope: Scope,
  binding: Binding,
): Pass[] {
  const binder = new TermBinder(binding, scope);
  const rows = filtered(arrayPlan(array), condition);
  const identity = identityColumns(array.schema);
  const identityOutputs = identity.map((column) => scope.columns[column]);
  const deletion: Pass = { mode: "delete", plan: projected(rows, identityOutputs) };
  if (statement.kind === "delete") return [deletion];

  const names = statement.assignments.map(({ column }) => column);
  refuseRepeats(names, binding.sql);
  const outputs = scope.columns.map(({ name, expression }) => ({ name, expression }));
  const assigned = statement.assignments.map(({ column, value }) => {
    scope.resolve(undefined, column);
    const index = indexOfName(outputs, column.text);
    outputs[index].expression = binder.bind(value);
    return index;
  });
  const plan = projected(rows, outputs);
  // Where identities change, all the old rows go before any new one comes, so that `SET i = i + 1` meets no conflict.
  return assigned.some((column) => identity.includes(column))
    ? [deletion, { mode: "insert", plan }]
    : [{ mode: "upsert", plan }];
}
