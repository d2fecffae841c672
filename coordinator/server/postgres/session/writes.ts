/** The statements that change something. Each returns its *tag*, by which a client learns what was done. */
import { indexOfName, namedFieldsOf } from "../../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../../shared/data/source.ts";
import { type Spelling, SQL_SPELLING } from "../../../../shared/data/values/spelling.ts";
import {
  type Binding,
  type Insert,
  type Parsed,
  type ParsedStatement,
  type Query,
  type SqlText,
  targetOf,
} from "../../../sql/index.ts";
import { textRowsOf } from "../../statements/insert-values.ts";
import { receiveRows } from "../copy/copy-in.ts";
import type { CommandOf } from "./commands.ts";
import { insertionOf } from "./insertion.ts";
import type { Portal, Prepared } from "./portals.ts";
import { bindingFor, openQuery, selectIn } from "./queries.ts";
import type { Session } from "./session.ts";
import { needsAutocommit } from "./transaction.ts";

const COPY_SPELLING: Spelling = { ...SQL_SPELLING, hasOwnNull: true };
const TAG_WORDS = /^(?:(CREATE|ALTER|DROP)(?:\s+OR\s+REPLACE)?\s+((?:MATERIALIZED\s+|ARRAY\s+)VIEW\b|\w+)|(\w+))/i;

/** `isAlone` if no further statement comes before the client waits for the answer. */
export async function write(
  session: Session,
  statement: ParsedStatement,
  { prepared, parameters }: Portal,
  isAlone: boolean,
): Promise<string> {
  const { sql } = prepared;
  session.checkWritable();
  const binding = await bindingFor(session, statement, sql, parameters);
  const held = statement.kind === "insert" ? await hold(session, statement, prepared, binding, isAlone) : undefined;
  if (held !== undefined) return `INSERT 0 ${held}`;
  const words = wordsOf(statement, sql);
  if (session.explicit)
    needsAutocommit(
      statement.kind === "insert" ? "an ON CONFLICT that does not take each column from excluded" : words,
    );
  await session.endInserts();
  const { batch, notices } = await session.coordinator.run(statement, binding, session.caller);
  session.commits++;
  for (const notice of new Set([...notices, ...(batch?.notices ?? [])])) session.notify(notice);
  if (statement.kind === "set") session.notify(`${statement.name.text} is set for the whole cluster`);
  if (!batch || words === "TRUNCATE") return batch ? "TRUNCATE TABLE" : words;
  return `${statement.kind === "insert" ? "INSERT 0" : words} ${batch.rows - (batch.passedOver ?? 0)}`;
}

/** Such as `CREATE TABLE` or `DELETE`. */
function wordsOf(statement: ParsedStatement, sql: SqlText): string {
  const [, ...words] = TAG_WORDS.exec(sql.of(statement)) ?? [];
  const written = words.filter(Boolean).join(" ").replace(/\s+/g, " ").toUpperCase();
  return written === "WITH" ? statement.kind.toUpperCase() : written;
}

/** Leaves an insert's rows in the transaction, and returns their number. Undefined if it must run on its own. */
async function hold(
  session: Session,
  statement: Parsed<Insert>,
  prepared: Prepared,
  binding: Binding,
  isAlone: boolean,
): Promise<number | undefined> {
  const { explicit, transaction, coordinator } = session;
  const { rows } = statement;
  const { array, target, mode, values } = (prepared.insertion = insertionOf(statement, binding, prepared.insertion));
  if (!mode || (!explicit && "query" in rows)) return undefined;
  session.checkIsolated(mode);
  if (!explicit && !transaction.takes(array, mode)) await session.endInserts();
  if (!explicit && isAlone && !transaction.holdsRows) return undefined;
  const blocks =
    "query" in rows
      ? blocksOfQuery(session, statement, rows.query, binding)
      : textRowsOf(values(), target, binding, coordinator.database.context.rota);
  const count = await transaction.add(array, mode, blocks);
  if (isAlone) await session.endInserts();
  return count;
}

async function* blocksOfQuery(
  session: Session,
  statement: Parsed<Insert>,
  body: Query,
  binding: Binding,
): AsyncGenerator<SourceBlock> {
  const { sql, parameters = [] } = binding;
  const [{ tables, start, end }, { names, expected }] = [statement, targetOf(statement, binding)];
  const query: Query = tables ? { kind: "with", tables, body, start, end } : body;
  const rows = await openQuery(session, selectIn(statement, query), sql, parameters);
  try {
    if (rows.fields.length !== names.length) sql.refuse(body, `${expected}, but this gives ${rows.fields.length}`);
    const fields = rows.fields.map(({ type }, i) => ({ name: names[i], type }));
    for await (const table of rows.take(Infinity)) yield { fields, table };
  } finally {
    rows.close();
  }
}

/** Outside `BEGIN` its rows go to the nodes as they come, like those of any load. */
export async function copyIn(session: Session, command: CommandOf<"copyIn">, sql: SqlText): Promise<string> {
  const { coordinator, channel, transaction, explicit } = session;
  session.checkWritable();
  await session.endInserts();
  session.checkIsolated("insert");
  const { names } = targetOf({ ...command, replace: false }, await coordinator.bindingFor([], sql, []));
  const array = coordinator.catalog.writable(command.array.text);
  const all = namedFieldsOf(array.schema);
  const fields = names.map((name) => all[indexOfName(all, name)]);
  const count = await receiveRows(channel, fields, command.format, session.stop.signal, async (blocks) => {
    if (explicit) return transaction.add(array, "insert", blocks, COPY_SPELLING);
    const { rows, notices } = await coordinator.batch(command.array.text, blocks, {
      ...session.caller,
      spelling: COPY_SPELLING,
    });
    session.commits++;
    for (const notice of notices) session.notify(notice);
    return rows;
  });
  await session.endInserts();
  return `COPY ${count}`;
}
