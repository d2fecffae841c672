/**
 * One client's messages, each answered in turn.
 *
 * A *simple query* is one message with any number of statements. An *extended query* is Parse, Bind and Execute, with
 * any Describe between them; a client may send many, and waits for the answers after a Sync. After an error, all up to
 * that Sync is passed over.
 */
import { asArrayViewError } from "../../../shared/base/errors.ts";
import type { Logger } from "../../../shared/base/log.ts";
import { counted } from "../../../shared/data/values/amounts.ts";
import { SqlText } from "../../sql/index.ts";
import { Metrics } from "../metrics/metrics.ts";
import { hangUp, PostgresError, refuse, stateOf, withPosition } from "./errors.ts";
import { bind, describe, parse } from "./extended.ts";
import { parseCommand } from "./session/commands.ts";
import { type Execution, execute } from "./session/execute.ts";
import type { Portal } from "./session/portals.ts";
import type { Session } from "./session/session.ts";
import type { Body, Message } from "./wire/inbox.ts";

/** The messages of a `COPY` that has failed may still be on their way. */
const COPY_MESSAGES = "dcf";
/** After these, the client waits for `ready`. */
const LAST_MESSAGES = "QSF";

export class Connection {
  private readonly metrics: Metrics;
  private isSkipping = false;
  /** The text that an error's position would be in. */
  private text?: string;

  constructor(
    private readonly session: Session,
    private readonly log: Logger,
  ) {
    this.metrics = Metrics.of(session.coordinator);
  }

  /** Resolves when the client says goodbye. Throws the error that ends the connection otherwise. */
  async serve(): Promise<void> {
    await this.ready();
    // In a function of its own, a message is let go before the wait for the next.
    while (await this.takeNext());
  }

  /** Returns whether more are to come. */
  private async takeNext(): Promise<boolean> {
    const { inbox, outbox } = this.session.channel;
    const message = await inbox.next();
    const { kind } = message;
    if (kind === "X") return false;
    this.isSkipping &&= kind !== "S";
    if (!this.isSkipping && !COPY_MESSAGES.includes(kind))
      await this.answer(message).catch((error) => this.report(error, kind));
    if (LAST_MESSAGES.includes(kind) && !this.isSkipping) await this.ready();
    else if (kind === "H" || outbox.isFull || this.isSkipping) await outbox.flush();
    return true;
  }

  private async answer({ kind, body }: Message): Promise<void> {
    const { session } = this;
    switch (kind) {
      case "Q":
        return this.query(body.text());
      case "P":
        this.text = body.whole.toString("utf8", body.whole.indexOf(0) + 1);
        return session.working(() => parse(session, body));
      case "B":
        return session.working(() => bind(session, body));
      case "D":
        return session.working(() => describe(session, body));
      case "E":
        return this.executeNamed(body);
      case "C":
        (body.letter() === "S" ? session.statements : session.portals).remove(body.text());
        return session.channel.outbox.message("3");
      case "S":
        return session.working(() => session.endInserts());
      case "H":
        return;
      case "F":
        return refuse("unsupported", "a function cannot be called by its oid");
      default:
        return hangUp("protocol", `there is no message ${JSON.stringify(kind)}`);
    }
  }

  private async query(text: string): Promise<void> {
    const { session } = this;
    const { coordinator, portals } = session;
    const sql = new SqlText((this.text = text), true);
    const share = coordinator.database.context.memory.shareFor({ isAlive: true });
    try {
      const statements = await session.working(async () => {
        await session.endInserts();
        return coordinator.parse(sql, share, session.caller, parseCommand);
      });
      for (const statement of statements.length > 0 ? statements : [undefined]) {
        const portal = { prepared: { sql, statement, oids: [] }, parameters: [], formats: [], bytes: 0 };
        portals.add("", portal, 0);
        await this.execute(portal, { most: Infinity, isAlone: true, describes: true });
        if (session.channel.outbox.isFull) await session.channel.outbox.flush();
      }
    } finally {
      portals.remove("");
      share.release();
    }
  }

  private async executeNamed(body: Body): Promise<void> {
    const { portals, channel } = this.session;
    const [portal, most] = [portals.get(body.text()), body.int32()];
    // A client gets no answer before it sends Flush or Sync, so one more message is sure to come.
    const isAlone = portal.prepared.statement?.kind === "insert" && (await channel.inbox.peek()).kind === "S";
    await this.execute(portal, { most: most > 0 ? most : Infinity, isAlone });
  }

  private execute(portal: Portal, execution: Execution): Promise<void> {
    const { session } = this;
    const { database } = session.coordinator;
    const startMs = database.context.clock.now();
    this.text = portal.prepared.sql.text;
    return session.working(async () => {
      const isDone = await execute(session, portal, execution);
      if (isDone) this.metrics.countStatement((database.context.clock.now() - startMs) / 1000);
    });
  }

  private report(thrown: unknown, kind: string): void {
    const { session } = this;
    const error = asArrayViewError(thrown);
    if ((error instanceof PostgresError && error.isFatal) || session.channel.socket.destroyed) throw error;
    if (error.code === "internal") this.log.error({ err: thrown }, "a statement failed");
    this.metrics.countError(error.code);
    const { message, position } = withPosition(error, this.text);
    const detail = `${counted(session.commits, "change")} before it committed with autocommit, and nothing undoes that`;
    session.channel.outbox.report("E", {
      S: "ERROR",
      C: stateOf(error),
      M: message,
      P: position,
      D: session.commits > 0 ? detail : undefined,
    });
    session.fail();
    this.isSkipping = !LAST_MESSAGES.includes(kind);
  }

  private ready(): Promise<void> {
    const { session } = this;
    const {
      explicit,
      channel: { outbox },
    } = session;
    if (!explicit) session.portals.clear();
    session.commits = 0;
    this.text = undefined;
    for (const [name, value] of session.settings.changedSettings())
      outbox.message("S", () => outbox.text(name).text(value));
    outbox.message("Z", () => outbox.add(!explicit ? "I" : explicit.hasFailed ? "E" : "T"));
    return outbox.flush();
  }
}
