/** The steps of an extended query before it runs: Parse, Bind and Describe. Each takes its message's body. */
import { upTo } from "../../../shared/base/collections.ts";
import type { Field } from "../../../shared/data/types.ts";
import { SqlText } from "../../sql/index.ts";
import { showLines } from "../statements/listings.ts";
import { planOfQuery } from "../statements/run.ts";
import { refuse } from "./errors.ts";
import { type AnyStatement, parseCommand } from "./session/commands.ts";
import { bindChange, placeholdersFor } from "./session/describe.ts";
import { checkRunnable, fieldsOfPortal } from "./session/execute.ts";
import { PARSED_BYTES, type Prepared } from "./session/portals.ts";
import { bindingFor, selectIn, versionFor } from "./session/queries.ts";
import type { Session } from "./session/session.ts";
import { DATE_AND_MORE, parameterOf } from "./values/parameters.ts";
import { binaryAmong, describeRows } from "./values/rows.ts";
import { type PostgresType, typeOf, typeWithOid } from "./values/types.ts";
import type { Body } from "./wire/inbox.ts";

/** What a character of `VALUES` takes, as their rows stay text. */
const TEXT_BYTES = 4;
const MOST_PARAMETERS = 65_535;
const UNKNOWN_OID = 705;

export async function parse(session: Session, body: Body): Promise<void> {
  const { coordinator, statements, channel } = session;
  const [name, sql] = [body.text(), new SqlText(body.text(), true)];
  const named = body.list(() => body.int32());
  if (name === "") statements.remove(name);
  const share = coordinator.database.context.memory.shareFor({ isAlive: true });
  const [statement, second] = await coordinator.parse(sql, share, session.caller, parseCommand).finally(share.release);
  if (second) sql.refuse(second, "a prepared statement is only one statement");
  if (statement) checkRunnable(session, statement);
  if (sql.parameterCount > MOST_PARAMETERS) refuse("protocol", `a statement can have ${MOST_PARAMETERS} parameters`);
  const oids = upTo(Math.max(named.length, sql.parameterCount)).map((i) =>
    named[i] === UNKNOWN_OID ? 0 : (named[i] ?? 0),
  );
  const isValues = statement?.kind === "insert" && "valuesAt" in statement.rows;
  statements.add(
    name,
    { sql, statement, oids },
    (isValues ? TEXT_BYTES : PARSED_BYTES) * sql.text.length + 8 * oids.length,
  );
  channel.outbox.message("1");
}

export async function bind(session: Session, body: Body): Promise<void> {
  const [name, statementName] = [body.text(), body.text()];
  const [given, values, formats] = [
    body.list(() => body.uint16()),
    body.list(() => body.value()),
    body.list(() => body.uint16()),
  ];
  const prepared = session.statements.get(statementName);
  const { oids } = prepared;
  if (values.length !== oids.length)
    refuse("protocol", `${values.length} parameters are given, and the statement has ${oids.length}`);
  const areBinary = binaryAmong(given, values.length);
  // Any other parameter with no type can stay a text, and take its type when the statement is bound.
  const needsType = values.map(
    (value, i) =>
      oids[i] === 0 && value !== null && (areBinary[i] || DATE_AND_MORE.test(value.toString("latin1", 0, 11))),
  );
  if (needsType.includes(true) && !prepared.wanted) await examine(session, prepared);
  const parameters = values.map((value, i) =>
    parameterOf(value, areBinary[i], needsType[i] ? wantedType(prepared, i) : typeWithOid(oids[i]), `$${i + 1}`),
  );
  const bytes = 2 * body.whole.length + PARSED_BYTES * values.length;
  session.portals.add(name, { prepared, parameters, formats, bytes }, bytes);
  session.channel.outbox.message("2");
}

export async function describe(session: Session, body: Body): Promise<void> {
  const { outbox } = session.channel;
  const [isStatement, name] = [body.letter() === "S", body.text()];
  const portal = isStatement ? undefined : session.portals.get(name);
  const fields = await (portal
    ? fieldsOfPortal(session, portal)
    : describeStatement(session, session.statements.get(name)));
  if (fields) describeRows(outbox, fields, portal?.formats ?? []);
  else outbox.message("n");
}

/** Sends the types of its parameters, and returns its columns. */
async function describeStatement(session: Session, prepared: Prepared): Promise<readonly Field[] | undefined> {
  const { outbox } = session.channel;
  prepared.describedFields = await examine(session, prepared);
  outbox.message("t", () => {
    outbox.int16(prepared.oids.length);
    for (const [i, oid] of prepared.oids.entries()) outbox.int32(oid || wantedType(prepared, i).oid);
  });
  return prepared.describedFields;
}

function wantedType({ wanted }: Prepared, parameter: number): PostgresType {
  return wanted?.[parameter] ?? typeOf({ type: "string" });
}

/** Learns the types that the statement wants, and returns its columns if it gives rows. */
async function examine(session: Session, prepared: Prepared): Promise<readonly Field[] | undefined> {
  const { statement, sql } = prepared;
  const wanted: (PostgresType | undefined)[] = [];
  try {
    const fields = statement && (await fieldsOf(session, statement, prepared, wanted));
    prepared.wanted = wanted;
    return fields;
  } catch (error) {
    return session.coordinator.database.requests.refuse(sql.text, session.caller, error);
  }
}

async function fieldsOf(
  session: Session,
  statement: AnyStatement,
  { sql, oids }: Prepared,
  wanted: (PostgresType | undefined)[],
): Promise<readonly Field[] | undefined> {
  checkRunnable(session, statement);
  if (statement.kind === "fetch") return fieldsOfPortal(session, session.portals.get(statement.cursor));
  const placeholders = placeholdersFor(oids.map(typeWithOid), wanted);
  if (statement.kind === "insert" || statement.kind === "update" || statement.kind === "delete")
    return void bindChange(statement, await bindingFor(session, statement, sql, placeholders));
  const inner = statement.kind === "explain" ? statement.statement : statement;
  const own = "query" in inner ? selectIn(statement, inner.query) : statement;
  const isQuery = own.kind === "select" || own.kind === "show" || own.kind === "describe";
  const plan =
    isQuery &&
    planOfQuery(
      own,
      await bindingFor(session, own, sql, placeholders, await versionFor(session, own)),
      session.coordinator,
    );
  if (statement.kind === "explain" || statement.kind === "explainMaintenance") return showLines([]).fields;
  return plan && own.kind === statement.kind ? plan.fields : undefined;
}
