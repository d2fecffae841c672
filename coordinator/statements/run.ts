import type { Table } from "../../shared/columns/table.ts";
import type { BatchResult, QueryStats, Status } from "../../shared/protocol/api.ts";
import { roundMs } from "../../shared/runtime/clock.ts";
import type { Field } from "../../shared/values/types.ts";
import type { Database } from "../database.ts";
import { Execution } from "../query/execute.ts";
import type { Binding } from "../sql/bind/scope.ts";
import { bindSelect } from "../sql/bind/select.ts";
import type { Plan } from "../sql/plan.ts";
import type { Statement } from "../sql/syntax.ts";
import type { Transaction } from "../transaction.ts";
import { change } from "./changes.ts";
import { createArray, createView, drop, set } from "./definitions.ts";
import { describe, showArrays, showViews } from "./listings.ts";

/** A statement's result. A query's rows are computed as they are read, and its version is kept until `close`. */
export interface Answer {
  readonly version: number;
  readonly fields: readonly Field[];
  readonly tables: AsyncIterable<Table>;
  /** For a statement that is not a query. */
  readonly message?: string;
  readonly batch?: BatchResult;
  /** Complete once the rows have been read. */
  stats(): QueryStats;
  close(): void;
}

async function* noTables(): AsyncGenerator<Table> {}

const PAST_TENSE = { insert: "inserted", update: "updated", delete: "deleted" };

export function runStatement(
  statement: Statement,
  binding: Binding,
  database: Database,
  status: () => Status,
): Promise<Answer> {
  const { clock, catalog } = database.context;
  const startMs = clock.now();
  const statsOf = (execution?: Execution): QueryStats => ({
    ms: roundMs(clock.now() - startMs),
    rowsScanned: execution?.rowsScanned ?? 0,
    views: [...(execution?.views ?? [])],
    indexes: [],
  });
  const query = (bind: () => Plan): Promise<Answer> =>
    database.read((reader) => {
      const plan = bind();
      const execution = new Execution(reader);
      return {
        version: reader.version,
        fields: plan.fields,
        tables: execution.rows(plan),
        stats: () => statsOf(execution),
        close: reader.close,
      };
    });
  const done = (version: number, message: string, execution?: Execution): Answer => ({
    version,
    fields: [],
    tables: noTables(),
    message,
    stats: () => statsOf(execution),
    close: () => undefined,
  });
  const define = (act: (transaction: Transaction) => string | Promise<string>): Promise<Answer> =>
    database.write(async (transaction) => {
      const message = await act(transaction);
      return done(transaction.version, message);
    });

  switch (statement.kind) {
    case "select":
      return query(() => bindSelect(statement.select, binding));
    case "show":
      return query(() => (statement.what === "arrays" ? showArrays(status()) : showViews(catalog)));
    case "describe":
      return query(() => describe(catalog.get(statement.name.text), catalog));
    case "createArray":
      return define((transaction) => createArray(statement, binding, transaction));
    case "createView":
      return define((transaction) => createView(statement, binding, transaction));
    case "drop":
      return define((transaction) => drop(statement, binding, transaction));
    case "set":
      return define((transaction) => set(statement, binding, transaction));
    default:
      return database.write(async (transaction) => {
        const reader = database.reader();
        const execution = new Execution(reader);
        const batch = await change(statement, binding, transaction, execution).finally(reader.close);
        return {
          ...done(
            batch.version,
            `${PAST_TENSE[statement.kind]} ${batch.rows} ${batch.rows === 1 ? "row" : "rows"}`,
            execution,
          ),
          batch,
        };
      });
  }
}
