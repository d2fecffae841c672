import { type Clock, roundMs } from "../../../shared/base/runtime/clock.ts";
import { BATCH_STEPS, type BatchStep } from "../../../shared/wire/protocol/api.ts";

const NO_TIME = { decode: 0, wait: 0, route: 0, split: 0, lookup: 0, plan: 0, transfer: 0, join: 0, merge: 0, sync: 0 };

/** Shares out a batch's time among its steps. */
export class Stopwatch {
  private ms: Record<BatchStep, number> = { ...NO_TIME };
  private lapMs: number;

  constructor(private readonly clock: Clock) {
    this.lapMs = clock.now();
  }

  /** Charges `step` with the time since the last lap, or until `endMs`. */
  lap(step: BatchStep, endMs = this.clock.now()): void {
    this.ms[step] += endMs - this.lapMs;
    this.lapMs = endMs;
  }

  /** Begins again, at an earlier moment. */
  restartAt(startMs: number): void {
    this.ms = { ...NO_TIME };
    this.lapMs = startMs;
  }

  /** Moves up to `ms` of the time that was charged to one step to another. */
  move(ms: number, from: BatchStep, to: BatchStep): void {
    const moved = Math.min(ms, this.ms[from]);
    this.ms[from] -= moved;
    this.ms[to] += moved;
  }

  get sinceLapMs(): number {
    return roundMs(this.clock.now() - this.lapMs);
  }

  get stepsMs(): Record<BatchStep, number> {
    const steps = { ...this.ms };
    for (const step of BATCH_STEPS) steps[step] = roundMs(steps[step]);
    return steps;
  }
}
