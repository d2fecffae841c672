/** The statements that change something. Each returns its *tag*, by which a client learns what was done. */
import { indexOfName, namedFieldsOf } from "../../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../../shared/data/source.ts";
import { SQL_SPELLING } from "../../../../shared/data/values/spelling.ts";
import {
  type Binding,
  type Insert,
  type Parameter,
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
import { bindingFor, openQuery, selectIn } from "./queries.ts";
import type { Session } from "./session.ts";
import { needsAutocommit } from "./transaction.ts";

const TAG_WORDS = /^(?:(CREATE|ALTER|DROP)(?:\s+OR\s+REPLACE)?\s+((?:MATERIALIZED\s+|ARRAY\s+)VIEW\b|\w+)|(\w+))/i;

/** `isAlone` if no further statement comes before the client waits for the answer. */
export async function write(
  session: Session,
  statement: ParsedStatement,
  sql: SqlText,
  parameters: readonly Parameter[],
  isAlone: boolean,
): Promise<string> {
  session.checkWritable();
  const binding = await bindingFor(session, statement, sql, parameters);
  const held = statement.kind === "insert" ? await hold(session, statement, binding, isAlone) : undefined;
  if (held !== undefined) return `INSERT 0 ${held}`;
  const words = wordsOf(statement, sql);
  if (session.block)
    needsAutocommit(
      statement.kind === "insert" ? "an ON CONFLICT that does not take each column from excluded" : words,
    );
  await session.settle();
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
  binding: Binding,
  isAlone: boolean,
): Promise<number | undefined> {
  const { block, transaction, coordinator } = session;
  const { rows } = statement;
  const { array, target, mode, values } = (session.insertion = insertionOf(statement, binding, session.insertion));
  if (!mode || (!block && "query" in rows)) return undefined;
  if (!block && !transaction.takes(array, mode)) await session.settle();
  if (!block && isAlone && !transaction.holdsRows) return undefined;
  const blocks =
    "query" in rows
      ? blocksOfQuery(session, statement, rows.query, binding)
      : textRowsOf(values(), target, binding, coordinator.database.context.rota);
  const count = await transaction.add(array, mode, blocks);
  if (isAlone) await session.settle();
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

/** Outside a block its rows go to the nodes as they come, like those of any load. */
export async function copyIn(session: Session, command: CommandOf<"copyIn">, sql: SqlText): Promise<string> {
  const { coordinator, channel, transaction, block } = session;
  session.checkWritable();
  await session.settle();
  const insert = { ...command, kind: "insert", replace: false, rows: { valuesAt: 0 } } as const;
  const { names } = targetOf(insert, await coordinator.bindingFor([], sql, []));
  const array = coordinator.catalog.writable(command.array.text);
  const all = namedFieldsOf(array.schema);
  const fields = names.map((name) => all[indexOfName(all, name)]);
  const count = await receiveRows(channel, fields, command.format, async (blocks) => {
    if (block) return transaction.add(array, "insert", blocks);
    const { rows, notices } = await coordinator.batch(command.array.text, blocks, {
      ...session.caller,
      spelling: SQL_SPELLING,
    });
    session.commits++;
    for (const notice of notices) session.notify(notice);
    return rows;
  });
  await session.settle();
  return `COPY ${count}`;
}
