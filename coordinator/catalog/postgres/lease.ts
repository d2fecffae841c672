/**
 * Which coordinator leads.
 *
 * Writes are safe by the *epoch*: a takeover raises it, and each write checks it under the same row lock. Reads are
 * answered from memory, so they are safe by time: the leader trusts a renewal for `trustMs` from when it was sent, and
 * a standby takes over only after it has seen none for longer than that. Each measures on its own monotonic clock, so
 * no two clocks need agree. A leader whose trust has run out is not deposed by that: it asks, and goes on if the
 * epoch is still its own.
 *
 * Say A sends a renewal at 0 s and then freezes. It trusts that renewal until 1.5 s. B sees no other for 4 s, and
 * raises the epoch. When A wakes, it must renew before it answers a read. The renewal finds another epoch, so A gives
 * up.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { QueryResultRow } from "pg";
import { ArrayViewError, asArrayViewError, messageOf } from "../../../shared/base/errors.ts";
import type { Logger } from "../../../shared/base/log.ts";
import { repeat, systemClock } from "../../../shared/base/runtime/clock.ts";
import type { Server } from "./server.ts";
import { type CatalogRow, FORMAT_VERSION, readCatalogRow } from "./tables.ts";

/** All coordinators of a catalog must have the same timing, and `trustMs` must be well below both times of silence. */
export const TIMING = {
  renewMs: 400,
  trustMs: 1500,
  /** A standby takes over after this long without a renewal. A leader that is still connected may just be busy. */
  silenceMs: { disconnected: 2000, connected: 4000 },
  /** Between a standby's looks, and between tries of a call. */
  pauseMs: 100,
  callMs: 5000,
  /** How long the leader goes on trying a call that has failed. */
  patienceMs: 15_000,
};

export type Timing = typeof TIMING;

export class Lease {
  /** Set, for good, once the lease is lost or given up. */
  failure?: ArrayViewError;
  private renewal?: Promise<void>;
  private readonly stopRenewing: () => void;

  private constructor(
    private readonly server: Server,
    /** The catalog's row as the takeover left it. */
    readonly taken: CatalogRow,
    private renewedMs: number,
    private readonly timing: Timing,
    private readonly log: Logger,
  ) {
    // A renewal that fails has set `failure`.
    this.stopRenewing = repeat(systemClock, timing.renewMs, () => this.renew().catch(() => undefined));
  }

  /** Waits as a standby for as long as another coordinator leads, or the server is away. */
  static async take(server: Server, timing: Timing, log: Logger): Promise<Lease> {
    let seen: { row: CatalogRow; sinceMs: number } | undefined;
    let [isStandby, isAway] = [false, false];
    for (; ; await sleep(timing.pauseMs)) {
      try {
        const row = await readCatalogRow(server);
        const nowMs = systemClock.now();
        isAway = false;
        if (seen?.row.beat !== row.beat) seen = { row, sinceMs: nowMs };
        const silenceMs = timing.silenceMs[row.is_connected ? "connected" : "disconnected"];
        if (row.leader_pid === null || nowMs - seen.sinceMs > silenceMs) {
          const [taken] = await server.run<CatalogRow>(`
            UPDATE arrayview_catalog
            SET format = ${FORMAT_VERSION}, epoch = epoch + 1, beat = beat + 1, leader_pid = pg_backend_pid()
            WHERE epoch = ${row.epoch} AND beat = ${row.beat} RETURNING *, true AS is_connected`);
          if (taken && isStandby) log.info(`took over ${server.name}`);
          if (taken) return new Lease(server, taken, nowMs, timing, log);
        }
        if (!isStandby) log.info(`another coordinator holds ${server.name}; waiting as a standby`);
        isStandby = true;
      } catch (error) {
        if (!isStandby || asArrayViewError(error).code !== "unavailable") throw error;
        if (!isAway) log.warn(`${messageOf(error)}; still waiting as a standby`);
        // The leader may not have reached the server either, so its time starts again.
        [seen, isAway] = [undefined, true];
      }
    }
  }

  /** See `CatalogLog.confirm`. */
  async confirm(): Promise<void> {
    const calledMs = systemClock.now();
    while (this.renewedMs + this.timing.trustMs <= calledMs) await this.renew();
    if (this.failure) throw this.failure;
  }

  /**
   * Runs `changes`, which are clauses of a WITH, and `assignments` to the catalog's row, in one transaction. The
   * clauses must depend on the table `led`, which has that row if this coordinator still leads, and otherwise none.
   * `condition` says what else must hold of the row. All must be safe to run twice, even much later.
   */
  async write({ assignments = [], changes = [], condition = "true" }: Write): Promise<void> {
    const led = `led AS (UPDATE arrayview_catalog SET ${["beat = beat + 1", ...assignments].join(", ")}
      WHERE epoch = ${this.taken.epoch} AND leader_pid IS NOT NULL AND ${condition} RETURNING *)`;
    const rows = await this.insist(`WITH ${[led, ...changes].join(", ")} SELECT epoch FROM led`);
    if (rows.length === 0)
      throw this.lose(`another coordinator has taken over ${this.server.name}, or it was set back to an earlier state`);
  }

  /** Tries again until the server answers. If it never does the outcome is unknown, and the lease is lost. */
  async insist<Row extends QueryResultRow>(statements: string): Promise<Row[]> {
    let failingSinceMs: number | undefined;
    for (; !this.failure; await sleep(this.timing.pauseMs)) {
      try {
        return await this.server.run<Row>(statements);
      } catch (error) {
        if (failingSinceMs === undefined && !this.failure) this.log.warn(`${messageOf(error)}; trying again`);
        failingSinceMs ??= systemClock.now();
        if (systemClock.now() - failingSinceMs > this.timing.patienceMs)
          throw this.lose(`${messageOf(error)}; this coordinator has given up, so start it again`);
      }
    }
    throw this.failure;
  }

  /** Lets a standby take over at once. */
  async release(): Promise<void> {
    const wasLost = this.failure !== undefined;
    this.failure ??= new ArrayViewError("unavailable", `${this.server.name} is closed`);
    this.stopRenewing();
    if (wasLost) return;
    await this.server
      .run(`UPDATE arrayview_catalog SET leader_pid = NULL WHERE epoch = ${this.taken.epoch}`)
      .catch((error) => this.log.warn(`${messageOf(error)}; a standby must wait for the lease to run out`));
  }

  private renew(): Promise<void> {
    const sentMs = systemClock.now();
    this.renewal ??= this.write({ assignments: ["leader_pid = pg_backend_pid()"] })
      .then(() => {
        this.renewedMs = sentMs;
      })
      .finally(() => {
        this.renewal = undefined;
      });
    return this.renewal;
  }

  private lose(message: string): ArrayViewError {
    if (!this.failure) this.log.error(message);
    this.stopRenewing();
    return (this.failure ??= new ArrayViewError("unavailable", message));
  }
}

interface Write {
  readonly assignments?: readonly string[];
  readonly changes?: readonly string[];
  readonly condition?: string;
}
