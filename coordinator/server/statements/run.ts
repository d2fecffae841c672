import { fail } from "../../../shared/base/errors.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { BatchResult, Status } from "../../../shared/wire/protocol/api.ts";
import type { Doctor } from "../../doctor/index.ts";
import { alterColumn, dropColumn, type Loader, type Retries, renameColumn } from "../../ingest/index.ts";
import { answering, type Execution, executionOn, explainQuery, explainView } from "../../query/index.ts";
import {
  type Binding,
  bindCount,
  bindQuery,
  type Insert,
  type ParsedStatement,
  type Plan,
  type Revision,
  type StatementOf,
} from "../../sql/index.ts";
import {
  type Answer,
  cancellableWrite,
  checkWanted,
  type Database,
  type OpenRequest,
  type Outcome,
  type Reader,
  requestedReader,
  type Transaction,
  type Write,
} from "../../storage/index.ts";
import type { Tuning } from "../../tuning/index.ts";
import { change } from "./changes.ts";
import { bindCreateView, createView } from "./create-view.ts";
import { addColumn, createArray, set } from "./definitions.ts";
import { drop } from "./drop.ts";
import { createPlainView, createTableAs } from "./from-query.ts";
import { insertValues } from "./insert-values.ts";
import { describe, showArrays, showLines, showViews } from "./listings.ts";
import { rename } from "./rename.ts";

const PAST_TENSE = { insert: "inserted", update: "updated", delete: "deleted" };

/** What statements act on. */
export interface Services {
  readonly database: Database;
  readonly loader: Loader;
  readonly retries: Retries;
  readonly tuning?: Tuning;
  readonly doctor?: Doctor;
  status(): Status;
}

export function runStatement(
  statement: ParsedStatement,
  binding: Binding,
  services: Services,
  request: OpenRequest,
  at?: Reader,
): Promise<Answer> {
  const { database, tuning, doctor, retries } = services;
  const { signal } = request;
  checkWanted(signal);
  const write = cancellableWrite(database, request);
  const { catalog } = database.context;
  const { reading, query, done } = answering(statement, binding, database, request, at);
  const define = (act: (transaction: Transaction) => string): Promise<Answer> =>
    cancellableWrite(
      database,
      request,
      "small",
    )(async (transaction) => {
      const message = act(transaction);
      return done(transaction.writes.version, message);
    });
  // Definitions that take more than one commit must not interleave.
  const alone = <T>(act: () => Promise<T>): Promise<T> => database.definitions.run(request.asking.names, act);
  const build = (act: () => Promise<Outcome>): Promise<Answer> =>
    alone(act).then(({ version, message }) => done(version, message));
  const openReader = (): Reader => requestedReader(database, request);
  const writeRowsOf = (name: string): Write => {
    const relation = catalog.find(name);
    return relation?.kind === "array" ? retries.guard(write, request, relation.array.id) : write;
  };
  /** For a definition that reads rows, and writes them. */
  const rewrite = (name: string, act: (transaction: Transaction, reader: Reader) => Promise<string>): Promise<Answer> =>
    alone(() =>
      writeRowsOf(name)(async (transaction) => {
        const reader = openReader();
        const message = await act(transaction, reader).finally(reader.close);
        return done(transaction.writes.version, message);
      }),
    );
  const changed = (own: Insert | Revision, batch: BatchResult, execution?: Execution): Answer => {
    const rows = batch.rows - (batch.passedOver ?? 0);
    return {
      ...done(batch.version, `${PAST_TENSE[own.kind]} ${rows} ${rows === 1 ? "row" : "rows"}`, execution),
      batch,
    };
  };
  const changeByQuery = (own: Insert | Revision): Promise<Answer> =>
    writeRowsOf(own.array.text)(async (transaction) => {
      const reader = openReader();
      const execution = executionOn(reader);
      return changed(
        own,
        await change(own, binding, transaction, execution, openReader).finally(reader.close),
        execution,
      );
    });

  switch (statement.kind) {
    case "select":
    case "show":
    case "describe":
      return query(() => planOfQuery(statement, binding, services));
    case "createArray":
      return define((transaction) => createArray(statement, binding, transaction));
    case "explain":
      return reading((execution) => explain(statement, binding, execution));
    case "explainMaintenance":
      return query(() =>
        showLines(database.context.journal.explain(statement.version && bindCount(statement.version, binding))),
      );
    case "createView":
      return build(() => createView(statement, binding, database, retries, request));
    case "createIndex":
    case "dropIndex":
    case "setLayout":
    case "rechunk":
      return build(async () => (tuning ?? lacks("tuning")).run(statement, binding, request));
    case "addColumn":
      return define((transaction) => addColumn(statement, binding, transaction));
    case "alterColumn":
      return rewrite(statement.name.text, (...means) => alterColumn(statement, binding, ...means));
    case "renameColumn":
      return rewrite(statement.name.text, (...means) => renameColumn(statement, binding, ...means));
    case "dropColumn":
      return rewrite(statement.name.text, (...means) => dropColumn(statement, binding, ...means));
    case "createTableAs":
      return rewrite(statement.name.text, (transaction, reader) =>
        createTableAs(statement, binding, transaction, executionOn(reader)),
      );
    case "createPlainView":
      return alone(() => define((transaction) => createPlainView(statement, binding, transaction.writes)));
    case "rename":
      return alone(() => define((transaction) => rename(statement, binding, transaction.writes)));
    case "drop":
      return alone(() => define((transaction) => drop(statement, binding, transaction.writes)));
    case "set":
      return define((transaction) => set(statement, binding, transaction.writes));
    case "createRule":
    case "dropRule":
    case "setFreshness":
      return define((transaction) => (doctor ?? lacks("the doctor")).setPolicy(statement, binding, transaction));
    case "insert": {
      const { rows } = statement;
      if ("query" in rows || statement.onConflict?.assignments) return changeByQuery(statement);
      return insertValues({ ...statement, rows }, binding, services, request).then((batch) =>
        changed(statement, batch),
      );
    }
    default:
      return changeByQuery(statement);
  }
}

/** A result has the grouping columns that its select list lacks, except over PostgreSQL's protocol. */
export function planOfQuery(
  statement: StatementOf<"select" | "show" | "describe">,
  binding: Binding,
  services: Pick<Services, "status">,
): Plan {
  if (statement.kind === "select") return bindQuery(statement.query, binding, binding.dialect ? "nothing" : "keys");
  if (statement.kind === "describe") return describe(statement.name.text, binding);
  return statement.what === "arrays" ? showArrays(services.status()) : showViews(binding.catalog);
}

function lacks(addOn: string): never {
  return fail("bad_sql", `this statement needs ${addOn}, which this coordinator runs without`);
}

function explain(
  { statement, analyze }: StatementOf<"explain">,
  binding: Binding,
  execution: Execution,
): Pick<Answer, "fields" | "tables"> {
  const { transaction } = execution;
  const bound =
    statement.kind === "select"
      ? bindQuery(statement.query, binding, "keys")
      : bindCreateView(statement, binding, transaction.job.nextId);
  async function* tables(): AsyncGenerator<Table> {
    const lines = "stages" in bound ? explainView(bound, transaction) : await explainQuery(bound, execution, analyze);
    yield showLines(lines).table;
  }
  return { fields: showLines([]).fields, tables: tables() };
}
