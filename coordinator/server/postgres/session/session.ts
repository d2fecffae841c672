/**
 * What lasts from one of a connection's statements to the next.
 *
 * Outside `BEGIN`, each statement commits on its own. The exception is a driver's batch: inserts that come one after
 * the other before one Sync are held in the transaction too, and commit with that Sync.
 */
import { setMaxListeners } from "node:events";
import type { BatchMode, BatchResult } from "../../../../shared/wire/protocol/api.ts";
import type { Caller } from "../../../storage/index.ts";
import type { Coordinator } from "../../coordinator.ts";
import { hangUp, PostgresError, refuse } from "../errors.ts";
import type { Channel, Client } from "../wire/handshake.ts";
import { ExplicitTransaction } from "./explicit.ts";
import { Named, PORTALS, type Portal, type Prepared, STATEMENTS } from "./portals.ts";
import { type Modes, Settings } from "./settings.ts";
import { ClientTransaction, needsAutocommit } from "./transaction.ts";

export class Session {
  readonly settings: Settings;
  readonly statements: Named<Prepared>;
  readonly portals: Named<Portal>;
  readonly transaction: ClientTransaction;
  /** Set between `BEGIN` and its end. */
  explicit?: ExplicitTransaction;
  /** How often it has committed since the client last waited for it, outside `BEGIN`. */
  commits = 0;
  /** Stops the statement that is running, and the queries of all its portals. It is then replaced. */
  stop = newStop();
  private isWorking = false;

  constructor(
    readonly coordinator: Coordinator,
    readonly channel: Channel,
    readonly client: Client,
    /** What PostgreSQL calls the id of its process. */
    readonly number: number,
  ) {
    const { memory } = coordinator.database.context;
    this.settings = new Settings(client.options);
    this.statements = new Named(STATEMENTS, memory.shareFor({ isAlive: true }));
    this.portals = new Named(PORTALS, memory.shareFor({ isAlive: true }));
    this.transaction = new ClientTransaction(coordinator, client.user);
  }

  get caller(): Caller {
    return { client: this.client.user, signal: this.stop.signal };
  }

  /** Outside `BEGIN`, a statement has the default modes. */
  get modes(): Required<Modes> {
    const own = (name: string): string => this.settings.values.get(this.explicit ? name : `default_${name}`) ?? "";
    return {
      transaction_isolation: own("transaction_isolation"),
      transaction_read_only: this.client.mayOnlyRead ? "on" : own("transaction_read_only"),
    };
  }

  /** Runs the work for one message, which the client can cancel, and `statement_timeout` ends. */
  async working<T>(work: () => Promise<T>): Promise<T> {
    if (this.channel.socket.destroyed) hangUp("protocol", "the connection has closed");
    const { timeoutMs } = this.settings;
    const tooLong = (): void => this.cancel("the statement was cancelled, as it took longer than statement_timeout");
    const timer = timeoutMs > 0 ? setTimeout(tooLong, timeoutMs) : undefined;
    if (this.stop.signal.aborted) this.stop = newStop();
    this.isWorking = true;
    try {
      return await work();
    } catch (error) {
      throw this.stop.signal.reason ?? error;
    } finally {
      this.isWorking = false;
      clearTimeout(timer);
    }
  }

  cancel(why = "the statement was cancelled"): void {
    if (this.isWorking) this.stop.abort(new PostgresError("cancelled", why));
  }

  notify(message: string, severity: "NOTICE" | "WARNING" = "NOTICE"): void {
    const least = this.settings.values.get("client_min_messages");
    if (least === "error" || (least === "warning" && severity === "NOTICE")) return;
    this.channel.outbox.report("N", { S: severity, C: severity === "NOTICE" ? "00000" : "01000", M: message });
  }

  checkWritable(): void {
    if (this.modes.transaction_read_only === "on")
      refuse(
        "readOnly",
        `the ${this.client.mayOnlyRead ? "token" : "transaction"} is read-only, and the statement writes`,
      );
  }

  /** Nothing checks at the commit whether others have changed what the transaction has read. */
  checkIsolated(mode: BatchMode): void {
    const level = this.explicit && this.modes.transaction_isolation;
    if (level === "serializable") needsAutocommit("at the level SERIALIZABLE, an insert");
    if (level === "repeatable read" && mode !== "insert")
      needsAutocommit("at the level REPEATABLE READ, an ON CONFLICT");
  }

  begin(modes: Modes): void {
    if (this.explicit) this.notify("a transaction has begun already", "WARNING");
    this.explicit ??= new ExplicitTransaction(this.transaction, this.settings, this.portals);
    this.settings.setModes(modes);
  }

  /** Ends the explicit transaction, if there is one, and applies the rows that are held. */
  async commit(): Promise<void> {
    const { explicit } = this;
    if (explicit) this.portals.clear();
    this.explicit = undefined;
    let batch: BatchResult | undefined;
    try {
      batch = await this.transaction.commit(this.caller);
    } catch (error) {
      explicit?.end(false);
      throw error;
    }
    explicit?.end(true);
    if (batch) this.commits++;
    for (const notice of batch?.notices ?? []) this.notify(notice);
    if (batch?.passedOver)
      this.notify(`${batch.passedOver} of the rows were passed over, as their keys were taken`, "WARNING");
  }

  rollBack(): void {
    this.portals.clear();
    this.transaction.rollBack();
    this.explicit?.end(false);
    this.explicit = undefined;
  }

  /** Before a statement that cannot join a driver's batch, and at a Sync: commits that batch, or after `BEGIN` checks its rows. */
  async endInserts(): Promise<void> {
    if (!this.explicit) await this.commit();
    else if (!this.explicit.hasFailed) await this.transaction.checkRows();
  }

  /** After an error. */
  fail(): void {
    if (this.explicit) this.explicit.hasFailed = true;
    else this.rollBack();
  }

  discard(): void {
    this.rollBack();
    this.statements.clear();
  }

  close(): void {
    this.discard();
    this.transaction.close();
  }
}

function newStop(): AbortController {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  return stop;
}
