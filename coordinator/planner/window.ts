import { groupBy } from "../../shared/base/collections.ts";
import type { SavedWindow, Size, Use } from "../catalog/index.ts";

export function addSize(total: Size, { work, pairs }: Size): void {
  total.work += work;
  total.pairs += pairs;
}

/** Each batch counts this much less than the next. */
const FADING = 0.8;

/** The latest batches that used each array, which the planner takes as its forecast of the next ones. */
export class Window {
  /** Whether it has changed since it was last saved. */
  hasChanged = false;
  private readonly arrays = new Map<number, ArrayWindow>();

  constructor(saved: SavedWindow = []) {
    for (const uses of saved.toReversed()) this.add(new Map(uses), Infinity);
    this.hasChanged = false;
  }

  of(array: number): ArrayWindow {
    return this.arrays.get(array) ?? new ArrayWindow([]);
  }

  /** Forgets the arrays that are not among `existing`. */
  save(existing: { has(array: number): boolean }): SavedWindow {
    this.hasChanged = false;
    for (const array of this.arrays.keys()) if (!existing.has(array)) this.arrays.delete(array);
    return [...this.arrays.values()].flatMap(({ batches }) => batches.map((uses) => [...uses]));
  }

  add(uses: ReadonlyMap<number, Use>, length: number): void {
    for (const [array, own] of groupBy(uses, ([, use]) => use.array)) {
      this.arrays.set(array, new ArrayWindow([new Map(own), ...this.of(array).batches].slice(0, length)));
      this.hasChanged = true;
    }
  }
}

class ArrayWindow {
  private overall?: Size;

  /** Newest first. */
  constructor(readonly batches: readonly ReadonlyMap<number, Use>[]) {}

  /** The sum of `amount` over the batches that used the chunk, older ones fading. */
  faded(chunk: number, amount: (use: Use) => number): number {
    let sum = 0;
    let weight = 1;
    for (const uses of this.batches) {
      const use = uses.get(chunk);
      weight *= FADING;
      if (use) sum += weight * amount(use);
    }
    return sum;
  }

  /**
   * The share of a transfer of the chunk that the current batch is charged. Under λ × this batch + (1 − λ) × the
   * window, a replica that the window's batches would have used too is worth that much more, or, which is the same,
   * costs that much less.
   */
  shareOfTransfer(chunk: number, lambda: number): number {
    const reuse = (1 - lambda) * this.faded(chunk, () => 1);
    // Never free, or λ = 0 would copy everything everywhere.
    return reuse === 0 ? 1 : Math.max(0.05, lambda / (lambda + reuse));
  }

  /**
   * By how much guesses of a chunk's joins have been short, as bounds do not show how rows cluster. Undefined if it had
   * none.
   */
  correction(chunk: number): Size | undefined {
    const own = this.batches.map((uses) => uses.get(chunk)).filter((use) => use !== undefined);
    return own.length > 0 ? correctionFrom(own) : undefined;
  }

  /** The `correction` of all chunks together. */
  get overallCorrection(): Size {
    this.overall ??= correctionFrom(this.batches.map((uses) => totalOf([...uses.values()])));
    return this.overall;
  }
}

type Sizes = Pick<Use, "guessed" | "counted">;

function totalOf(uses: readonly Sizes[]): Sizes {
  const [guessed, counted] = [0, 1].map(() => ({ work: 0, pairs: 0 }));
  for (const use of uses) {
    addSize(guessed, use.guessed);
    addSize(counted, use.counted);
  }
  return { guessed, counted };
}

function correctionFrom(uses: readonly Sizes[]): Size {
  const { guessed, counted } = totalOf(uses);
  return { work: (1 + counted.work) / (1 + guessed.work), pairs: (1 + counted.pairs) / (1 + guessed.pairs) };
}
