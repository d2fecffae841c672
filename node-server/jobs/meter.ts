import { entryOf } from "../../shared/base/collections.ts";
import type { Clock } from "../../shared/base/runtime/clock.ts";
import type { Spending } from "../../shared/wire/protocol/vitals.ts";

/** Charges a node's processor time to whichever job last had a turn, and its messages to their jobs. */
export class Meter {
  private spending = new Map<number, Spending>();
  private current?: Spending;
  private markCpuMs = 0;
  private turnStartMs = 0;

  constructor(private readonly clock: Clock) {}

  /**
   * Charges the time from now on to `job`. Call it wherever a job's work may resume. It is nearly free if the job has
   * the turn already.
   */
  turnTo(job: number): Spending {
    if (this.current?.job === job) return this.current;
    this.endTurn();
    this.beginTurn();
    return (this.current = this.spendingOf(job));
  }

  beginTurn(): void {
    this.turnStartMs = this.clock.now();
  }

  /** For how long no other job has had a turn, since the last one began. */
  get turnMs(): number {
    return this.clock.now() - this.turnStartMs;
  }

  spendingOf(job: number): Spending {
    return entryOf(this.spending, job, () => ({ job, cpuMs: 0, bytesSent: 0 }));
  }

  /** What was spent since the last call. */
  take(): Spending[] {
    this.endTurn();
    const { spending } = this;
    this.spending = new Map();
    return [...spending.values()];
  }

  private endTurn(): void {
    const cpuMs = this.clock.cpuMs();
    if (this.current) this.current.cpuMs += cpuMs - this.markCpuMs;
    [this.current, this.markCpuMs] = [undefined, cpuMs];
  }
}
