import { entryOf } from "../../shared/base/collections.ts";
import type { Clock } from "../../shared/base/runtime/clock.ts";
import type { Spending } from "../../shared/wire/protocol/vitals.ts";

/** Charges a node's processor time to whichever job last had a turn, and its messages to their jobs. */
export class Meter {
  private spending = new Map<number, Spending>();
  /** By job: all its processor time, which `take` leaves alone. */
  private readonly totalsMs = new Map<number, number>();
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

  /** The processor time that a running job has had. */
  cpuMsOf(job: number): number {
    if (this.current?.job === job) this.charge();
    return entryOf(this.totalsMs, job, () => 0);
  }

  forget(job: number): void {
    this.totalsMs.delete(job);
  }

  /** What was spent since the last call. */
  take(): Spending[] {
    this.endTurn();
    const { spending } = this;
    this.spending = new Map();
    return [...spending.values()];
  }

  private endTurn(): void {
    this.charge();
    this.current = undefined;
  }

  private charge(): void {
    const { current, totalsMs, markCpuMs } = this;
    this.markCpuMs = this.clock.cpuMs();
    if (!current) return;
    current.cpuMs += this.markCpuMs - markCpuMs;
    const totalMs = totalsMs.get(current.job);
    if (totalMs !== undefined) totalsMs.set(current.job, totalMs + this.markCpuMs - markCpuMs);
  }
}
