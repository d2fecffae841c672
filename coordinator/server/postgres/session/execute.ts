/** Runs a portal, whatever its statement. */
import type { Field } from "../../../../shared/data/types.ts";
import type { ParsedStatement } from "../../../sql/index.ts";
import { onlyReads } from "../../statements/asking.ts";
import { refuse } from "../errors.ts";
import { describeRows, rowWriter } from "../values/rows.ts";
import type { AnyStatement, CommandOf } from "./commands.ts";
import type { ExplicitTransaction } from "./explicit.ts";
import { PARSED_BYTES, type Portal } from "./portals.ts";
import { copyQuery, openQuery, selectIn, sendRows } from "./queries.ts";
import { checkSameTypes, type Rows } from "./rows.ts";
import type { Session } from "./session.ts";
import { subscribe } from "./subscribe.ts";
import { copyIn, write } from "./writes.ts";

export interface Execution {
  /** After so many rows the portal is suspended. */
  readonly most: number;
  /** Set if no further statement comes before the client waits for the answer. */
  readonly isAlone: boolean;
  /** Set if the client has not asked for the columns, and expects them all the same. */
  readonly describes?: boolean;
}

export function isQuery(statement: AnyStatement): statement is ParsedStatement {
  return onlyReads(statement);
}

export function checkRunnable({ explicit }: Session, { kind }: AnyStatement): void {
  if (explicit?.hasFailed && !["commit", "rollback", "rollbackTo"].includes(kind))
    refuse("failedTransaction", "the transaction has failed, and takes no statement before its ROLLBACK");
}

/** The columns that a portal gives, if it gives rows. A query begins here, so that they are those of the version that it reads. */
export async function fieldsOfPortal(session: Session, portal: Portal): Promise<readonly Field[] | undefined> {
  return (await rowsOf(session, portal))?.fields;
}

async function rowsOf(session: Session, portal: Portal): Promise<Rows | undefined> {
  const { sql, statement, describedFields } = portal.prepared;
  if (!statement) return undefined;
  checkRunnable(session, statement);
  if (statement.kind === "fetch") return cursorNamed(session, statement.cursor);
  if (!isQuery(statement)) return undefined;
  portal.rows ??= await openQuery(session, statement, sql, portal.parameters);
  if (describedFields) checkSameTypes(describedFields, portal.rows.fields);
  return portal.rows;
}

async function cursorNamed(session: Session, name: string): Promise<Rows> {
  const portal = session.portals.get(name);
  const rows = portal.prepared.statement?.kind === "fetch" ? undefined : await rowsOf(session, portal);
  return rows ?? refuse("noPortal", `${name} gives no rows`);
}

/** Returns false if the portal is suspended. */
export async function execute(
  session: Session,
  portal: Portal,
  { most, isAlone, describes }: Execution,
): Promise<boolean> {
  const { outbox } = session.channel;
  const { statement } = portal.prepared;
  const rows = await rowsOf(session, portal);
  let tag: string | undefined;
  if (rows) {
    const isFetch = statement?.kind === "fetch";
    if (describes) describeRows(outbox, rows.fields, portal.formats);
    const count = await sendRows(
      session,
      rows.take(isFetch ? statement.count : most),
      rowWriter(outbox, rows.fields, portal.formats),
    );
    if (count === most && !isFetch) {
      outbox.message("s");
      return false;
    }
    tag = `${isFetch ? "FETCH" : "SELECT"} ${count}`;
  } else if (statement) {
    if (portal.hasRun) refuse("noPortal", "the statement has been run; bind it again");
    portal.hasRun = true;
    tag = await act(session, statement, portal, isAlone);
  }
  outbox.message(tag ? "C" : "I", () => tag && outbox.text(tag));
  return true;
}

/** For a statement that gives no rows of the usual kind. Returns its tag. */
async function act(session: Session, statement: AnyStatement, portal: Portal, isAlone: boolean): Promise<string> {
  const {
    prepared: { sql },
    parameters,
  } = portal;
  const explicit = (what: string): ExplicitTransaction =>
    session.explicit ??
    refuse("noTransaction", `${what} needs a transaction; send BEGIN first, or turn autocommit off`);
  switch (statement.kind) {
    case "begin":
      session.begin(statement.modes);
      return "BEGIN";
    case "commit":
    case "rollback":
      return end(session, statement.kind === "commit" && !session.explicit?.hasFailed);
    case "setTransaction":
      explicit("SET TRANSACTION");
      session.settings.setModes(statement.modes);
      return "SET";
    case "setDefaults":
      session.settings.setModes(statement.modes, "default_");
      return "SET";
    case "savepoint":
      await explicit("a savepoint").save(statement.point);
      return "SAVEPOINT";
    case "release":
      await explicit("a savepoint").release(statement.point);
      return "RELEASE";
    case "rollbackTo":
      explicit("a savepoint").rollBackTo(statement.point);
      return "ROLLBACK";
    case "setOwn":
      return set(session, statement);
    case "copyIn":
      return copyIn(session, statement, sql);
    case "copyOut":
      return `COPY ${await copyQuery(session, statement, sql, parameters)}`;
    case "subscribe":
      await subscribe(session, statement);
      return "COPY";
    case "declare":
      explicit("a cursor");
      return declare(session, statement, portal);
    case "fetch":
    case "move": {
      const rows = await cursorNamed(session, statement.cursor);
      return `MOVE ${await sendRows(session, rows.take(statement.count), () => undefined)}`;
    }
    case "close":
    case "deallocate": {
      const named = statement.kind === "close" ? session.portals : session.statements;
      const { target } = statement;
      if (target === undefined) named.clear();
      else if (named.get(target)) named.remove(target);
      return `${statement.kind === "close" ? "CLOSE CURSOR" : "DEALLOCATE"}${target === undefined ? " ALL" : ""}`;
    }
    case "discard":
      if (session.explicit) refuse("inTransaction", "DISCARD ALL cannot be part of a transaction");
      await session.endInserts();
      session.discard();
      session.settings.resetAll();
      return "DISCARD ALL";
    case "unlisten":
      return "UNLISTEN";
    default:
      return write(session, statement, portal, isAlone);
  }
}

async function end(session: Session, commits: boolean): Promise<string> {
  if (!session.explicit) session.notify("no transaction has begun", "WARNING");
  if (commits) await session.commit();
  else session.rollBack();
  return commits ? "COMMIT" : "ROLLBACK";
}

function set(session: Session, { setting, value, isLocal }: CommandOf<"setOwn">): string {
  const { explicit, settings } = session;
  if (setting === undefined) {
    settings.resetAll();
  } else if (isLocal && !explicit) {
    session.notify("SET LOCAL has no effect outside a transaction", "WARNING");
  } else {
    explicit?.willSet(setting, isLocal);
    settings.set(setting, value);
  }
  if (setting === "timezone" && !/^(etc\/)?(utc|gmt)$/i.test(value ?? "UTC"))
    session.notify("times are still read, computed and sent in UTC", "WARNING");
  return value === undefined ? "RESET" : "SET";
}

async function declare(
  session: Session,
  command: CommandOf<"declare">,
  { prepared: { sql }, parameters, bytes }: Portal,
): Promise<string> {
  const prepared = { sql, statement: selectIn(command, command.query), oids: [] };
  const cursor = { prepared, parameters, formats: [], bytes };
  session.portals.add(command.cursor, cursor, PARSED_BYTES * sql.text.length + bytes);
  await rowsOf(session, cursor);
  return "DECLARE CURSOR";
}
