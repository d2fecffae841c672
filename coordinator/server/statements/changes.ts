import { fail } from "../../../shared/base/errors.ts";
import { columnAt, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { tableOfRows } from "../../../shared/data/columns/table.ts";
import { identityColumns, indexOfName } from "../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import type { Field } from "../../../shared/data/types.ts";
import { toJson } from "../../../shared/data/values/display.ts";
import type { BatchMode, BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { placedRowsWhere } from "../../execution/index.ts";
import { Attempt, deletionOf, Ingest, type Loader, type Slice } from "../../ingest/index.ts";
import type { Execution } from "../../query/index.ts";
import {
  arrayPlan,
  type Binding,
  bindConstant,
  bindSelect,
  constantOf,
  filtered,
  type Insert,
  type Plan,
  projected,
  refuseRepeats,
  Scope,
  type StatementOf,
  TermBinder,
} from "../../sql/index.ts";
import { checkWanted, type OpenRequest, type Reader, type Transaction } from "../../storage/index.ts";

/** Rows for a batch to apply in one mode. The plan's fields are named after the array's columns. */
interface Pass {
  readonly mode: BatchMode;
  readonly plan: Plan;
}

const SPELLING = { decimal: ".", dates: "year-first" } as const;

/** Runs `INSERT … VALUES`, whose rows are known before its turn, as any batch that a client sends. */
export async function insertValues(
  statement: Insert,
  binding: Binding,
  loader: Loader,
  request: OpenRequest,
): Promise<BatchResult> {
  const name = statement.array.text;
  const scope = new Scope(binding.sql);
  scope.add(statement.array, arrayPlan(binding.catalog.writable(name)));
  const { mode, plan } = insertion(statement, scope, binding);
  const blocks =
    plan.kind === "table" ? [{ fields: plan.fields, table: plan.table }] : fail("internal", "VALUES gave no table");
  const result = await loader.load(name, blocks, { mode, spelling: SPELLING, isTiny: true }, request).catch((error) => {
    checkWanted(request.signal);
    throw error;
  });
  return { ...result, notices: [...binding.notices, ...result.notices] };
}

/** Runs any other `INSERT`, an `UPDATE` or a `DELETE` as one batch. `execution` reads the version before it. */
export async function change(
  statement: StatementOf<"insert" | "update" | "delete">,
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
      ? [insertion(statement, scope, binding)]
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

function insertion(statement: Insert, scope: Scope, binding: Binding): Pass {
  const { sql } = binding;
  refuseRepeats(statement.columns ?? [], sql);
  for (const column of statement.columns ?? []) scope.resolve(undefined, column);
  const names = statement.columns?.map(({ text }) => text) ?? scope.columns.map(({ name }) => name);
  const expected = `expected ${names.length} values (${names.join(", ")})`;
  const mode = statement.replace ? "upsert" : "insert";
  if ("select" in statement.rows) {
    const plan = bindSelect(statement.rows.select, binding);
    if (plan.fields.length !== names.length)
      sql.refuse(statement.rows.select, `${expected}, but this gives ${plan.fields.length}`);
    const outputs = names.map((name, i) => ({ name, expression: columnAt(i, plan.fields[i].type) }));
    return { mode, plan: projected(plan, outputs) };
  }
  // Values of any type may share a column here, so they go as text, which loses nothing, and are checked like a file's.
  const rows = statement.rows.values.map((terms) => {
    if (terms.length !== names.length) sql.refuse(terms[0], `${expected}, but this row has ${terms.length}`);
    return terms.map((term) => {
      if (term.kind === "number") return term.text;
      const expression = bindConstant(term, binding);
      const value = constantOf(expression);
      // In plain digits, a double beyond 2^53 would pass for an exact integer.
      if (expression.type === "double" && Math.abs(Number(value)) >= 2 ** 53) return Number(value).toExponential();
      return value === null ? null : String(toJson(value, expression.type));
    });
  });
  const fields = names.map((name): Field => ({ name, type: "string" }));
  const types = fields.map(({ type }) => type);
  return { mode, plan: { kind: "table", table: tableOfRows(types, rows), fields } };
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
