/** The statements that give rows. */
import { constantColumn } from "../../../../shared/data/columns/column.ts";
import { type Table, tableOfRows } from "../../../../shared/data/columns/table.ts";
import type { Field } from "../../../../shared/data/types.ts";
import { Watch } from "../../../query/index.ts";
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
import { piecesOf } from "../../pieces.ts";
import { copyOut } from "../copy/copy-out.ts";
import { PostgresDialect } from "../dialect/dialect.ts";
import type { RowWriter } from "../values/rows.ts";
import type { AnyStatement, CommandOf } from "./commands.ts";
import { checkSameTypes, Rows } from "./rows.ts";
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
  const settings = (): Map<string, string> =>
    new Map(session.settings.values).set("transaction_read_only", session.isReadOnly ? "on" : "off");
  return { ...binding, dialect: new PostgresDialect(binding, client.user, number, settings) };
}

/** In a block, the reader that keeps its version. The tables under `sys.` have none, and so can be read while a node is down. */
export async function versionFor(
  { block, transaction }: Session,
  statement: ParsedStatement,
): Promise<Reader | undefined> {
  return block && (statement.kind !== "select" || !statement.sources.every(isSystemTable))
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
  if (!session.block) await session.settle();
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

/** Sends a view's changes until it is cancelled. A row whose `diff` is 0 says that its version is complete. */
export async function subscribe(session: Session, { name, since, format }: CommandOf<"subscribe">): Promise<void> {
  const {
    channel: { outbox },
    coordinator,
    transaction,
    stop,
  } = session;
  await session.settle();
  transaction.checkRead([name.text]);
  stop.signal.throwIfAborted();
  const watch = new Watch(coordinator.database, name.text, { since, follow: true });
  const close = (): void => {
    stop.signal.removeEventListener("abort", close);
    watch.close();
  };
  stop.signal.addEventListener("abort", close);
  const fields = (): Field[] => [{ name: "version", type: "int64" }, { name: "diff", type: "int32" }, ...watch.fields];
  const told = fields();
  await copyOut(outbox, told, format, async (writerFor) => {
    await outbox.flush();
    for await (const event of watch.events()) {
      if (format.kind === "binary") checkSameTypes(told, fields());
      const { diff, table } = "commit" in event ? { diff: 0, table: rowOfNulls(watch.fields) } : event;
      const marks = [event.version, diff].map((value) => constantColumn("int64", table.length, value));
      await sendRows(session, piecesOf({ ...table, columns: [...marks, ...table.columns] }), writerFor(fields()));
      await outbox.flush();
    }
  }).finally(close);
}

function rowOfNulls(fields: readonly Field[]): Table {
  return tableOfRows(
    fields.map(({ type }) => type),
    [fields.map(() => null)],
  );
}
