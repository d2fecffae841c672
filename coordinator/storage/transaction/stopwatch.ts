import { type Clock, roundMs } from "../../../shared/base/runtime/clock.ts";
import { BATCH_STEPS, type BatchStep } from "../../../shared/wire/protocol/api.ts";

/** Shares out a batch's time among its steps. */
export class Stopwatch {
  private readonly ms = new Map<BatchStep, number>();
  private lapMs: number;

  constructor(private readonly clock: Clock) {
    this.lapMs = clock.now();
  }

  /** Charges `step` with the time since the last lap, or until `endMs`. */
  lap(step: BatchStep, endMs = this.clock.now()): void {
    this.ms.set(step, this.msOf(step) + endMs - this.lapMs);
    this.lapMs = endMs;
  }

  /** Begins again, at an earlier moment. */
  restartAt(startMs: number): void {
    this.ms.clear();
    this.lapMs = startMs;
  }

  /** Finds that up to `ms` of one step belong to another. */
  move(ms: number, from: BatchStep, to: BatchStep): void {
    const moved = Math.min(ms, this.msOf(from));
    this.ms.set(from, this.msOf(from) - moved).set(to, this.msOf(to) + moved);
  }

  get sinceLapMs(): number {
    return roundMs(this.clock.now() - this.lapMs);
  }

  private msOf(step: BatchStep): number {
    return this.ms.get(step) ?? 0;
  }

  get stepsMs(): Record<BatchStep, number> {
    const steps = {
      decode: 0,
      wait: 0,
      route: 0,
      split: 0,
      lookup: 0,
      plan: 0,
      transfer: 0,
      join: 0,
      merge: 0,
      sync: 0,
    };
    for (const step of BATCH_STEPS) steps[step] = roundMs(this.msOf(step));
    return steps;
  }
}
