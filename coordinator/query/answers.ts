import { roundMs } from "../../shared/base/runtime/clock.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { type Binding, type ParsedStatement, type Plan, readsSystemTable } from "../sql/index.ts";
import { type Answer, cancellableReader, type Database, type OpenRequest, type Reader } from "../storage/index.ts";
import { Execution } from "./execute.ts";

async function* noTables(): AsyncGenerator<Table> {}

interface Answering {
  /** For a statement that reads one version. */
  reading(open: (execution: Execution) => Pick<Answer, "fields" | "tables">): Promise<Answer>;
  /** For a query. `bind` is called once the reader is open, so that it binds to the version that is read. */
  query(bind: () => Plan): Promise<Answer>;
  /** For a statement that has changed something. */
  done(version: number, message: string, execution?: Execution): Answer;
}

/** The ways to answer a statement that begins now. It reads the version of `at`, or else the latest. */
export function answering(
  statement: ParsedStatement,
  binding: Binding,
  database: Database,
  request: OpenRequest,
  at?: Reader,
): Answering {
  const { clock } = database.context;
  const startMs = clock.now();
  const accountOf = (execution?: Execution): Pick<Answer, "notices" | "reading" | "stats"> => ({
    notices: [...binding.notices],
    reading: execution?.transaction,
    stats: () => ({
      ms: roundMs(clock.now() - startMs),
      rowsScanned: execution?.transaction.profile.rowsScanned ?? 0,
      views: execution?.views ?? [],
      indexes: [...(execution?.transaction.profile.indexesUsed ?? [])],
    }),
  });
  const reading: Answering["reading"] = (open) =>
    database.read(
      (reader) => {
        request.attach(reader.transaction);
        const execution = executionOn(reader);
        const { fields, tables } = open(execution);
        const { version, close } = cancellableReader(reader, request.signal);
        return { version, fields, tables, close, ...accountOf(execution) };
      },
      { needsNoNode: readsNoNode(statement), isQuery: true, names: request.asking.names, at },
    );
  const query: Answering["query"] = (bind) =>
    reading((execution) => {
      const plan = bind();
      return { fields: plan.fields, tables: execution.rows(plan) };
    });
  const done: Answering["done"] = (version, message, execution) => {
    return { version, fields: [], tables: noTables(), message, close: () => undefined, ...accountOf(execution) };
  };
  return { reading, query, done };
}

/**
 * Whether a query reads only a system table. Such a query is answered even while the cluster is not whole, which is
 * when it is wanted most.
 */
function readsNoNode(statement: ParsedStatement): boolean {
  return statement.kind === "select" && statement.sources.length === 1 && readsSystemTable(statement);
}

/** An execution for a client's statement, whose reads are recorded for the tuning to learn from. */
export function executionOn(reader: Reader): Execution {
  reader.transaction.isForClient = true;
  return new Execution(reader);
}
