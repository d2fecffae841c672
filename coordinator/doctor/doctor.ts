import type { Logbook } from "../../shared/base/events/logbook.ts";
import { repeat } from "../../shared/base/runtime/clock.ts";
import type { Gauges } from "../../shared/wire/gauges.ts";
import type { NodesAdvice } from "../../shared/wire/protocol/api.ts";
import { SHEET_NAMES } from "../../shared/wire/protocol/doctor.ts";
import type { SystemTables } from "../sql/index.ts";
import type { Database, OpenTransaction } from "../storage/index.ts";
import { Collector, PULSE_MS } from "./collect/collector.ts";
import type { Action } from "./events.ts";
import { Facts } from "./facts.ts";
import { Remedies } from "./remedies/remedies.ts";
import { Enforcer } from "./rules/enforcer.ts";
import { setPolicy } from "./rules/statements.ts";
import { rowsOfSheet, tableOfSheet } from "./sheets.ts";

/** Scheduling the recorded jobs on clusters of every size takes too long to do for each question. */
const NODES_ADVICE_MS = 60_000;

/**
 * The doctor of a cluster that runs. It collects events, and once a second has the rules act on what it makes of them.
 * `docs/doctor.md` tells what it does for users.
 */
export class Doctor {
  readonly remedies: Remedies;
  /** The doctor's tables under `sys.`. They include what earlier processes recorded only after `recall`. */
  readonly tables: SystemTables = SHEET_NAMES.map((name) => [
    name,
    () => tableOfSheet(name, rowsOfSheet(name, this.factsNow())),
  ]);
  readonly setPolicy = setPolicy;
  private readonly collector: Collector;
  private readonly enforcer: Enforcer;
  private recalling?: Promise<void>;
  private nodesAdvice?: { readonly ms: number; readonly advice?: NodesAdvice };
  private stopTicks?: () => void;

  constructor(
    private readonly database: Database,
    private readonly logbook: Logbook,
    gauges: Gauges,
    private readonly adviseNodes: () => NodesAdvice | undefined,
  ) {
    this.collector = new Collector(database, logbook, gauges);
    const note = (action: Action): void => this.collector.noteAction(action);
    this.remedies = new Remedies(database, note);
    this.enforcer = new Enforcer(database, note);
  }

  async start(): Promise<void> {
    await this.collector.resume();
    this.stopTicks = repeat(this.database.context.clock, PULSE_MS, () => this.safely(() => this.tick()));
  }

  /**
   * Reads what earlier processes recorded. This is put off until the first question, because most coordinators are
   * started for one short command.
   */
  recall(): Promise<void> {
    const { files } = this.logbook;
    return (this.recalling ??= files ? this.collector.events.load(files) : Promise.resolve());
  }

  async facts(): Promise<Facts> {
    await this.recall();
    return this.factsNow();
  }

  /** Takes a last pulse, which records an orderly stop unless the coordinator has lost its catalog. */
  async stop(): Promise<void> {
    if (!this.stopTicks) return;
    this.stopTicks();
    this.stopTicks = undefined;
    await this.safely(() => this.collector.tick(this.database.failure === undefined));
  }

  private async tick(): Promise<void> {
    this.collector.tick();
    if (this.database.context.catalog.rules.length === 0) return;
    await this.recall();
    await this.enforcer.enforce(this.factsNow(false));
  }

  private factsNow(isFresh = true): Facts {
    const { collector } = this;
    const { catalog, clock } = this.database.context;
    if (isFresh) collector.refresh();
    const adviseNodes = (): NodesAdvice | undefined => {
      if (!this.nodesAdvice || clock.now() - this.nodesAdvice.ms > NODES_ADVICE_MS)
        this.nodesAdvice = { ms: clock.now(), advice: this.adviseNodes() };
      return this.nodesAdvice.advice;
    };
    const transactions = (): OpenTransaction[] => [...this.database.requests.clientTransactions];
    const live = { requests: () => collector.unstoredRequests(), transactions, adviseNodes };
    return new Facts(collector.events, catalog, clock.dateMs(), live);
  }

  /** No fault of the doctor may end the process. */
  private async safely(work: () => Promise<void> | void): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.database.context.log.error({ err: error }, "the doctor failed");
    }
  }
}
