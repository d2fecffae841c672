import type { Clock } from "./clock.ts";
import { Queue } from "./queue.ts";
import type { Stepwise } from "./stepwise.ts";

/** How long one piece of work may keep its thread. */
export const TURN_MS = 5;

/**
 * Shares a thread among long pieces of work. They take turns in a circle, and waiting messages are handled after every
 * turn. So each gets an equal share, and a short request waits for one turn at a time, however many there are.
 */
export class Rota {
  private readonly waiting = new Queue();

  constructor(private readonly clock: Clock) {}

  /** Ends the caller's turn, and resolves when its next begins. */
  wait(): Promise<void> {
    return this.waiting.run(() => this.clock.pause());
  }

  /** Does all the steps of `work`, in turns. `check` may throw, to end it between two. */
  async run<Result>(work: Stepwise<Result>, check?: () => void): Promise<Result> {
    for (let startMs = this.clock.now(); ; ) {
      const step = work.next();
      if (step.done) return step.value;
      if (this.clock.now() - startMs < TURN_MS) continue;
      await this.wait();
      check?.();
      startMs = this.clock.now();
    }
  }
}
