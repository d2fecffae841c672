import type { Catalog } from "../../catalog/index.ts";
import { Claim, type Names } from "./claim.ts";

/** So many of each size run at once, as each takes several steps' worth of a node's memory. */
export const MOST_WRITERS = 8;

/** A small task is sure to end soon. Any other counts as large. */
export type TaskSize = "small" | "large";

interface Turn {
  readonly claim: Claim;
  readonly size: TaskSize;
}

/**
 * Runs tasks whose claims overlap one at a time, in the order that they came, and a few others side by side.
 *
 * A task that waits for a long one would make all behind it wait as long, even those that have nothing to do with the
 * long one. So small tasks go ahead of it:
 *
 *     running    a large batch to a
 *     waiting    the balancer, which claims all
 *     arriving   a row for b, which runs at once
 */
export class Turns {
  private readonly running = new Set<Turn>();
  private readonly waiting: { readonly names: Names; readonly size: TaskSize; begin(turn: Turn): void }[] = [];

  constructor(private readonly catalog: Catalog) {}

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  /** Whether a small task waits for the one that has this claim. */
  holdsUpSmall(claim: Claim): boolean {
    const claimOf = Claim.makerFor(this.catalog);
    return this.waiting.some(({ names, size }) => size === "small" && claim.overlaps(claimOf(names)));
  }

  async run<T>(names: Names, task: (claim: Claim) => Promise<T>, size: TaskSize = "large"): Promise<T> {
    const turn = await new Promise<Turn>((begin) => {
      this.waiting.push({ names, size, begin });
      this.grant();
    });
    try {
      return await task(turn.claim);
    } finally {
      this.running.delete(turn);
      this.grant();
    }
  }

  /** Claims are worked out anew each time, as the task that just ended may have made or dropped a view. */
  private grant(): void {
    if (this.waiting.length === 0) return;
    const claimOf = Claim.makerFor(this.catalog);
    const ahead = [...this.running];
    /** The waiters that wait for a task which may be long, or behind one that does. */
    const stalled = new Set<Turn>();
    const isLong = (other: Turn): boolean => stalled.has(other) || (this.running.has(other) && other.size === "large");
    for (const waiter of this.waiting.splice(0)) {
      const { size } = waiter;
      const turn = { claim: claimOf(waiter.names), size };
      const inTheWay = ahead.filter(
        (other) => other.claim.overlaps(turn.claim) && !(size === "small" && stalled.has(other)),
      );
      const isCrowded = [...this.running].filter((other) => other.size === size).length >= MOST_WRITERS;
      if (isCrowded || inTheWay.length > 0) {
        this.waiting.push(waiter);
        if (inTheWay.some(isLong)) stalled.add(turn);
      } else {
        this.running.add(turn);
        waiter.begin(turn);
      }
      ahead.push(turn);
    }
  }
}
