/** `INSERT … VALUES`, whose rows are known before its turn, runs as any batch that a client sends. */

import { inGroups } from "../../../shared/base/collections.ts";
import { ArrayViewError } from "../../../shared/base/errors.ts";
import type { Rota } from "../../../shared/base/runtime/rota.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { concatTables, type Table } from "../../../shared/data/columns/table.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import type { Value } from "../../../shared/data/types.ts";
import { toJson } from "../../../shared/data/values/display.ts";
import { SQL_SPELLING } from "../../../shared/data/values/spelling.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { blockOfTexts, Ingest, type Loader, type TextRows } from "../../ingest/index.ts";
import {
  type Binding,
  bindConstant,
  constantOf,
  type Insert,
  namedColumnsOf,
  type Plan,
  parserOf,
  type Target,
  type Term,
  targetOf,
  type Values,
  valueRows,
} from "../../sql/index.ts";
import { checkWanted, type Database, type OpenRequest } from "../../storage/index.ts";

/** A few milliseconds' work. */
const VALUES_PER_BLOCK = 4096;

export async function insertValues(
  statement: Insert<Values>,
  binding: Binding,
  { loader, database }: { readonly loader: Loader; readonly database: Database },
  request: OpenRequest,
): Promise<BatchResult> {
  const target = targetOf(statement, binding);
  const blocks = blocksOf(statement, target, binding, database.context.rota);
  const options = { mode: target.mode, spelling: SQL_SPELLING, isTiny: true };
  const result = await loader.load(statement.array.text, blocks, options, request).catch((error) => {
    checkWanted(request.signal);
    throw error;
  });
  return { ...result, notices: [...binding.notices, ...result.notices] };
}

/** The rows with all the array's columns, checked and converted as a batch would be. */
export async function tableOfValues(
  statement: Insert<Values>,
  { name, schema }: ArrayEntry,
  binding: Binding,
  rota: Rota,
): Promise<Plan> {
  // No column can widen for a value that may never be stored.
  const ingest = new Ingest({ name, schema: { ...schema, guessed: [] } }, { spelling: SQL_SPELLING });
  const tables: Table[] = [];
  for await (const { table } of ingest.slices(
    blocksOf(statement, targetOf(statement, binding), binding, rota),
    "insert",
    Infinity,
  ))
    tables.push(table);
  return namedColumnsOf({ kind: "table", table: concatTables(tables), fields: fieldsOf(schema) });
}

async function* blocksOf(
  { rows }: Insert<Values>,
  target: Target,
  binding: Binding,
  rota: Rota,
): AsyncGenerator<SourceBlock> {
  for await (const own of textRowsOf(valueRows(parserOf(binding.sql, rows.valuesAt)), target, binding, rota))
    yield blockOfTexts(own);
}

/** Values of any type may share a column here, so they go as text, which loses nothing, and are checked like a file's. */
export async function* textRowsOf(
  rows: Iterable<readonly Term[]>,
  { names, expected }: Target,
  binding: Binding,
  rota: Rota,
): AsyncGenerator<TextRows> {
  for (const group of inGroups(rows, VALUES_PER_BLOCK, ({ length }) => length)) {
    const texts = group.map((terms) => {
      if (terms.length !== names.length) binding.sql.refuse(terms[0], `${expected}, but this row has ${terms.length}`);
      return terms.map((term) => textOf(term, binding));
    });
    yield { names, texts };
    if (2 * group.length * names.length > VALUES_PER_BLOCK) await rota.wait();
  }
}

function textOf(term: Term, binding: Binding): string | null {
  if (term.kind === "number") return term.text;
  const expression = bindConstant(term, binding);
  // A `numeric` parameter may have more digits than its double.
  if ("written" in expression) return String(expression.written);
  const value = computed(expression, term, binding);
  // In plain digits, a double beyond 2^53 would pass for an exact integer.
  if (expression.type === "double" && Math.abs(Number(value)) >= 2 ** 53) return Number(value).toExponential();
  return value === null ? null : String(toJson(value, expression.type));
}

function computed(expression: Expression, term: Term, { sql }: Binding): Value {
  try {
    return constantOf(expression);
  } catch (error) {
    if (error instanceof ArrayViewError) sql.refuse(term, error.message, error.code);
    throw error;
  }
}
