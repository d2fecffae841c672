import { sumOf } from "../../shared/base/collections.ts";
import type { Clock } from "../../shared/base/runtime/clock.ts";

/** A step of a job in which the nodes work side by side. */
export interface Fork {
  /** The shares of the parts that could each run on a node of its own. */
  readonly shares: readonly number[];
  /** The time of all its calls together. */
  workMs: number;
}

/** Parts beyond this many are taken together, and later forks count towards the last. */
const MOST_PARTS = 32;
const MOST_FORKS = 6;
/** What a call takes that asks for nothing. More nodes do not shorten it. */
const ROUND_TRIP_MS = 0.3;

/**
 * A job's task graph with measured times: forks one after the other, and the rest of the time, which only one process
 * can work on.
 */
export class Trace {
  readonly forks: Fork[] = [];
  private readonly startMs: number;
  private forkedMs = 0;
  private waiting = 0;
  private waitStartMs = 0;

  constructor(private readonly clock: Clock) {
    this.startMs = clock.now();
  }

  get serialMs(): number {
    return this.clock.now() - this.startMs - this.forkedMs;
  }

  /** The calls from now on work on parts of these sizes. */
  fork(weights: readonly number[]): void {
    const total = sumOf(weights, (weight) => weight);
    if (total === 0 || this.forks.length === MOST_FORKS) return;
    const shares = new Array<number>(Math.min(weights.length, MOST_PARTS)).fill(0);
    for (const [part, weight] of weights.entries()) shares[part % MOST_PARTS] += weight / total;
    this.forks.push({ shares, workMs: 0 });
  }

  async time<T>(call: Promise<T>): Promise<T> {
    const fork = this.forks.at(-1);
    if (!fork) return call;
    const { clock } = this;
    const startMs = clock.now();
    if (this.waiting++ === 0) this.waitStartMs = startMs;
    try {
      return await call;
    } finally {
      fork.workMs += Math.max(0, clock.now() - startMs - ROUND_TRIP_MS);
      if (--this.waiting === 0) this.forkedMs += Math.max(0, clock.now() - this.waitStartMs - ROUND_TRIP_MS);
    }
  }
}
