/**
 * A view's followers get its changes from its arrays' histories. So those are held from the version that has been worked
 * out, whatever the settings say, and writers that run too far ahead of it are slowed to its pace.
 */

import { sumOf } from "../../../shared/base/collections.ts";
import type { Clock } from "../../../shared/base/runtime/clock.ts";
import { type Catalog, countAfter } from "../../catalog/index.ts";

/** Writers are slowed once a hold is this many batches further behind than it was at its best. */
const SLACK_BATCHES = 32;
/** One large batch can take minutes to work out, and the next must not wait for that. */
const LONGEST_WAIT_MS = 500;

export interface HistoryHold {
  /** Holds the arrays' batches after `version`, in place of what it held. */
  moveTo(version: number, arrays: readonly number[]): void;
  release(): void;
}

interface Position {
  readonly version: number;
  readonly arrays: readonly number[];
  /** The fewest batches that it has been behind. */
  readonly leastLag: number;
}

export class HistoryHolds {
  private readonly positions = new Map<HistoryHold, Position>();
  /** Oldest first. */
  private readonly waiting = new Set<{ readonly array: number; go(): void }>();

  constructor(
    private readonly catalog: Catalog,
    private readonly clock: Clock,
  ) {}

  open(): HistoryHold {
    const hold: HistoryHold = {
      moveTo: (version, arrays) => {
        const leastLag = Math.min(this.positions.get(hold)?.leastLag ?? Infinity, this.lagOf({ version, arrays }));
        this.positions.set(hold, { version, arrays, leastLag });
        // One batch is worked out, so one more may come.
        [...this.waiting].find(({ array }) => arrays.includes(array))?.go();
      },
      release: () => {
        this.positions.delete(hold);
        for (const { array, go } of this.waiting) if (!this.isBehind(array)) go();
      },
    };
    return hold;
  }

  /** The version after which the array's history must stay. Infinity if nothing holds it. */
  heldAfter(array: number): number {
    return Math.min(...this.holdsOn(array).map(({ version }) => version));
  }

  /** To be awaited before a batch asks for its turn. */
  async giveWay(array: number): Promise<void> {
    if (!this.isBehind(array)) return;
    await new Promise<void>((resolve) => {
      const go = (): void => {
        this.waiting.delete(waiter);
        cancel();
        resolve();
      };
      const [waiter, cancel] = [{ array, go }, this.clock.after(LONGEST_WAIT_MS, go)];
      this.waiting.add(waiter);
    });
  }

  private isBehind(array: number): boolean {
    return this.holdsOn(array).some((position) => this.lagOf(position) > position.leastLag + SLACK_BATCHES);
  }

  private holdsOn(array: number): Position[] {
    return [...this.positions.values()].filter(({ arrays }) => arrays.includes(array));
  }

  private lagOf({ version, arrays }: Omit<Position, "leastLag">): number {
    return sumOf(arrays, (id) => countAfter(this.catalog.arrays.get(id)?.history ?? [], version));
  }
}
