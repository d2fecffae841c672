/** The statements that give rows. */
import type { Table } from "../../../../shared/data/columns/table.ts";
import {
  type Binding,
  isSystemTable,
  namesIn,
  type Parameter,
  type ParsedStatement,
  type Query,
  type SqlText,
} from "../../../sql/index.ts";
import type { Reader } from "../../../storage/index.ts";
import { copyOut } from "../copy/copy-out.ts";
import { type OwnFacts, PostgresDialect } from "../dialect/dialect.ts";
import type { RowWriter } from "../values/rows.ts";
import type { AnyStatement, CommandOf } from "./commands.ts";
import { Rows } from "./rows.ts";
import type { Session } from "./session.ts";

/** These statements' texts are not stored, and so may use all that the dialect has. */
const WITH_DIALECT: readonly ParsedStatement["kind"][] = [
  "select",
  "explain",
  "insert",
  "update",
  "delete",
  "createTableAs",
];

/** The `SELECT` inside another statement. */
export function selectIn({ start, end, sources }: AnyStatement, query: Query): ParsedStatement {
  return { kind: "select", query, start, end, sources };
}

export async function bindingFor(
  session: Session,
  statement: ParsedStatement,
  sql: SqlText,
  parameters: readonly Parameter[],
  at?: Reader,
): Promise<Binding> {
  const { coordinator, client, number } = session;
  const binding = await coordinator.bindingFor([statement], sql, parameters, at);
  if (!WITH_DIALECT.includes(statement.kind)) return binding;
  const own = (): OwnFacts => ({
    settings: new Map([...session.settings.values, ...Object.entries(session.modes)]),
    cursors: session.portals.names.filter((name) => name !== ""),
  });
  return { ...binding, dialect: new PostgresDialect(binding, client.user, number, own) };
}

/** After `BEGIN`, the reader that keeps its version. The tables under `sys.` have none, and so can be read while a node is down. */
export async function versionFor(
  { explicit, transaction }: Session,
  statement: ParsedStatement,
): Promise<Reader | undefined> {
  return explicit && (statement.kind !== "select" || !statement.sources.every(isSystemTable))
    ? transaction.reader()
    : undefined;
}

export async function openQuery(
  session: Session,
  statement: ParsedStatement,
  sql: SqlText,
  parameters: readonly Parameter[],
): Promise<Rows> {
  const { coordinator, transaction } = session;
  if (!session.explicit) await session.endInserts();
  const at = await versionFor(session, statement);
  transaction.checkRead(namesIn(statement));
  const answer = await coordinator.run(
    statement,
    await bindingFor(session, statement, sql, parameters, at),
    session.caller,
    at,
  );
  for (const notice of answer.notices) session.notify(notice);
  return new Rows(coordinator, answer);
}

/** Writes rows as fast as the client reads them, and in turns with the coordinator's other work. Returns their number. */
export async function sendRows(
  session: Session,
  tables: AsyncIterable<Table> | Iterable<Table>,
  write: RowWriter,
): Promise<number> {
  const { outbox } = session.channel;
  let count = 0;
  for await (const table of tables) {
    for (let row = 0; row < table.length; row++) {
      write(table, row);
      if (!outbox.isFull) continue;
      await outbox.flush();
      await session.coordinator.database.context.rota.wait();
      session.stop.signal.throwIfAborted();
    }
    count += table.length;
  }
  return count;
}

export async function copyQuery(
  session: Session,
  command: CommandOf<"copyOut">,
  sql: SqlText,
  parameters: readonly Parameter[],
): Promise<number> {
  const rows = await openQuery(session, selectIn(command, command.query), sql, parameters);
  return copyOut(session.channel.outbox, rows.fields, command.format, (writerFor) =>
    sendRows(session, rows.take(Infinity), writerFor(rows.fields)),
  ).finally(() => rows.close());
}
