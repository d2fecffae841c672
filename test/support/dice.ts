import { seededRandom } from "../../shared/runtime/random.ts";

export class Dice {
  constructor(seed) {
    this.random = seededRandom(seed);
  }

  /** From `low` to `high`, both included. */
  int(low, high) {
    return low + Math.floor(this.random() * (high - low + 1));
  }

  chance(probability) {
    return this.random() < probability;
  }

  pick(items) {
    return items[this.int(0, items.length - 1)];
  }

  shuffled(items) {
    return items
      .map((item) => [this.random(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  }

  /** At least `least` of `items`, in any order. */
  some(items, least = 1) {
    return this.shuffled(items).slice(0, this.int(least, items.length));
  }

  times(count, make) {
    return Array.from({ length: count }, (_, i) => make(i));
  }
}
