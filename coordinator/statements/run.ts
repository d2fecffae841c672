import type { Table } from "../../shared/columns/table.ts";
import type { BatchResult, QueryStats, Status } from "../../shared/protocol/api.ts";
import { roundMs } from "../../shared/runtime/clock.ts";
import type { Field } from "../../shared/values/types.ts";
import type { Database, Reader } from "../database.ts";
import { Execution } from "../query/execute.ts";
import { explainQuery, explainView } from "../query/explain.ts";
import type { OpenRequest } from "../requests/request.ts";
import type { Binding } from "../sql/bind/scope.ts";
import { bindSelect } from "../sql/bind/select.ts";
import { bindCount } from "../sql/bind/terms.ts";
import type { Plan } from "../sql/plan.ts";
import type { CreateIndex, DropIndex, Explain, PolicyStatement, Rechunk, SetLayout, Statement } from "../sql/syntax.ts";
import type { Transaction } from "../transaction.ts";
import { cancellableWrite, checkWanted, onCancel, type Write } from "./cancel.ts";
import { change } from "./changes.ts";
import { bindCreateView, createView } from "./create-view.ts";
import type { Outcome } from "./definitions.ts";
import { addColumn, createArray, set } from "./definitions.ts";
import { drop } from "./drop.ts";
import { describe, showArrays, showLines, showViews } from "./listings.ts";

/** A statement's result. A query's rows are computed as they are read, and its version is kept until `close`. */
export interface Answer {
  readonly version: number;
  readonly fields: readonly Field[];
  readonly tables: AsyncIterable<Table>;
  /** For a statement that is not a query. */
  readonly message?: string;
  readonly batch?: BatchResult;
  readonly notices: readonly string[];
  /** The transaction in which it read, if it did. */
  readonly reading?: Transaction;
  /** Complete once the rows have been read. */
  stats(): QueryStats;
  close(): void;
  /** For a query that was interrupted: its answer at the latest version. */
  again?(): Promise<Answer>;
}

async function* noTables(): AsyncGenerator<Table> {}

const PAST_TENSE = { insert: "inserted", update: "updated", delete: "deleted" };

/** What statements act on. */
export interface Services {
  readonly database: Database;
  status(): Status;
  tune(
    statement: CreateIndex | DropIndex | SetLayout | Rechunk,
    binding: Binding,
    request: OpenRequest,
  ): Promise<Outcome>;
  /** Returns what it did, in words. */
  setPolicy(statement: PolicyStatement, binding: Binding, transaction: Transaction): string;
  readonly remedies: {
    /** A `write` that is tried again with other settings, if work on the array runs out of memory or time. */
    guard(write: Write, request: OpenRequest, array: number): Write;
  };
}

export function runStatement(
  statement: Statement,
  binding: Binding,
  services: Services,
  request: OpenRequest,
): Promise<Answer> {
  const { database, status, tune, setPolicy, remedies } = services;
  const { signal } = request;
  checkWanted(signal);
  const write = cancellableWrite(database, request);
  const { clock, catalog } = database.context;
  const startMs = clock.now();
  const statsOf = (execution?: Execution): QueryStats => ({
    ms: roundMs(clock.now() - startMs),
    rowsScanned: execution?.rowsScanned ?? 0,
    views: [...(execution?.views ?? [])],
    indexes: [...(execution?.transaction.indexesUsed ?? [])],
  });
  const reading = (open: (execution: Execution) => Pick<Answer, "fields" | "tables">): Promise<Answer> =>
    database.read((reader) => {
      request.attach(reader.scratch);
      const execution = executionOn(reader);
      const opened = open(execution);
      const forget = onCancel(signal, reader.close);
      const close = (): void => {
        forget();
        reader.close();
      };
      return {
        ...opened,
        version: reader.version,
        notices: [...binding.notices],
        reading: reader.scratch,
        stats: () => statsOf(execution),
        close,
      };
    }, readsNoNode(statement));
  const query = (bind: () => Plan): Promise<Answer> =>
    reading((execution) => {
      const plan = bind();
      return { fields: plan.fields, tables: execution.rows(plan) };
    });
  const done = (version: number, message: string, execution?: Execution): Answer => ({
    version,
    fields: [],
    tables: noTables(),
    message,
    notices: [...binding.notices],
    reading: execution?.transaction,
    stats: () => statsOf(execution),
    close: () => undefined,
  });
  const define = (act: (transaction: Transaction) => string): Promise<Answer> =>
    write(async (transaction) => {
      const message = act(transaction);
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
    case "explain":
      return reading((execution) => explain(statement, binding, execution));
    case "explainMaintenance":
      return query(() =>
        showLines(database.context.journal.explain(statement.version && bindCount(statement.version, binding))),
      );
    case "createView":
      return database.definitions.run(async () => {
        const { version, message } = await createView(statement, binding, services, request);
        return done(version, message);
      });
    case "createIndex":
    case "dropIndex":
    case "setLayout":
    case "rechunk":
      return database.definitions.run(async () => {
        const { version, message } = await tune(statement, binding, request);
        return done(version, message);
      });
    case "addColumn":
      return define((transaction) => addColumn(statement, binding, transaction));
    case "drop":
      return database.definitions.run(() => define((transaction) => drop(statement, binding, transaction)));
    case "set":
      return define((transaction) => set(statement, binding, transaction));
    case "createRule":
    case "dropRule":
    case "setFreshness":
      return define((transaction) => setPolicy(statement, binding, transaction));
    default: {
      const array = catalog.find(statement.array.text);
      const writeBatch = array?.kind === "array" ? remedies.guard(write, request, array.array.id) : write;
      return writeBatch(async (transaction) => {
        const reader = database.reader();
        request.enlist(reader.scratch.job.id);
        const execution = executionOn(reader);
        const forget = onCancel(signal, reader.close);
        const batch = await change(statement, binding, transaction, execution).finally(forget).finally(reader.close);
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
}

/** Such a query is answered even while the cluster is not whole, which is when it is wanted most. */
function readsNoNode(statement: Statement): boolean {
  if (statement.kind !== "select") return false;
  const { from, joins = [] } = statement.select;
  return joins.length === 0 && from?.kind === "named" && from.schema !== undefined;
}

function executionOn(reader: Reader): Execution {
  reader.scratch.reads = [];
  return new Execution(reader);
}

function explain(
  { statement, analyze }: Explain,
  binding: Binding,
  execution: Execution,
): Pick<Answer, "fields" | "tables"> {
  const { transaction } = execution;
  const bound =
    statement.kind === "select"
      ? bindSelect(statement.select, binding)
      : bindCreateView(statement, binding, transaction.job.nextId);
  async function* tables(): AsyncGenerator<Table> {
    const lines = "stages" in bound ? explainView(bound, transaction) : await explainQuery(bound, execution, analyze);
    yield showLines(lines).table;
  }
  return { fields: showLines([]).fields, tables: tables() };
}
