/**
 * What lasts from one of a connection's statements to the next.
 *
 * Outside `BEGIN`, each statement commits on its own. The exception is a driver's batch: inserts that come one after
 * the other before one Sync are held in the transaction too, and commit with that Sync.
 */
import { setMaxListeners } from "node:events";
import type { BatchResult } from "../../../../shared/wire/protocol/api.ts";
import type { Caller } from "../../../storage/index.ts";
import type { Coordinator } from "../../coordinator.ts";
import { hangUp, PostgresError, refuse } from "../errors.ts";
import type { Channel, Client } from "../wire/handshake.ts";
import { Block } from "./block.ts";
import type { Insertion } from "./insertion.ts";
import { Named, PORTALS, type Portal, type Prepared, STATEMENTS } from "./portals.ts";
import { Settings } from "./settings.ts";
import { ClientTransaction } from "./transaction.ts";

export class Session {
  readonly settings: Settings;
  readonly statements: Named<Prepared>;
  readonly portals: Named<Portal>;
  readonly transaction: ClientTransaction;
  block?: Block;
  /** That of its latest `INSERT`. */
  insertion?: Insertion;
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
    this.transaction = new ClientTransaction(coordinator);
  }

  get caller(): Caller {
    return { client: this.client.user, signal: this.stop.signal };
  }

  get isReadOnly(): boolean {
    const byDefault = this.settings.values.get("default_transaction_read_only") === "on";
    return this.client.mayOnlyRead || (this.block?.isReadOnly ?? byDefault);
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
    if (this.isReadOnly)
      refuse(
        "readOnly",
        `the ${this.client.mayOnlyRead ? "token" : "transaction"} is read-only, and the statement writes`,
      );
  }

  begin(isReadOnly = this.isReadOnly): void {
    if (this.block) this.notify("a transaction has begun already", "WARNING");
    else this.block = new Block(this.transaction, this.settings, isReadOnly);
  }

  /** Ends the block, if there is one, and applies the rows that are held. */
  async commit(): Promise<void> {
    const { block } = this;
    if (block) this.portals.clear();
    this.block = undefined;
    let batch: BatchResult | undefined;
    try {
      batch = await this.transaction.commit(this.caller);
    } catch (error) {
      block?.end(false);
      throw error;
    }
    block?.end(true);
    if (batch) this.commits++;
    for (const notice of batch?.notices ?? []) this.notify(notice);
    if (batch?.passedOver)
      this.notify(`${batch.passedOver} of the rows were passed over, as their keys were taken`, "WARNING");
  }

  rollBack(): void {
    this.portals.clear();
    this.transaction.rollBack();
    this.block?.end(false);
    this.block = undefined;
  }

  /** Before a statement that cannot join a driver's batch, and at a Sync. In a block it only checks the rows. */
  async settle(): Promise<void> {
    if (!this.block) await this.commit();
    else if (!this.block.hasFailed) await this.transaction.check();
  }

  /** After an error. */
  fail(): void {
    if (this.block) this.block.hasFailed = true;
    else this.rollBack();
  }

  close(): void {
    this.rollBack();
    this.statements.clear();
  }
}

function newStop(): AbortController {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  return stop;
}
