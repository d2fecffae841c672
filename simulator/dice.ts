import { upTo } from "../shared/base/collections.ts";
import { type Random, randomInteger, seededRandom } from "../shared/base/runtime/random.ts";

export class Dice {
  readonly random: Random;

  constructor(seed: number) {
    this.random = seededRandom(seed);
  }

  /** From `low` to `high`, both included. */
  int(low: number, high: number): number {
    return low + randomInteger(this.random, high - low + 1);
  }

  chance(probability: number): boolean {
    return this.random() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(0, items.length - 1)];
  }

  shuffled<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, rank: this.random() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  }

  /** At least `least` of `items`, in any order. */
  some<T>(items: readonly T[], least = 1): T[] {
    return this.shuffled(items).slice(0, this.int(least, items.length));
  }

  times<T>(count: number, make: (index: number) => T): T[] {
    return upTo(count).map((index) => make(index));
  }
}
