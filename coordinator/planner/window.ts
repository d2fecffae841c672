import { entryOf, sumOf } from "../../shared/collections.ts";

/** A join's size: its work, and the pairs that it finds. */
export interface Size {
  work: number;
  pairs: number;
}

/** What one batch did with one array chunk. */
export interface Use {
  readonly array: number;
  /** Of the joins that searched it: as its bounds suggested, and as the nodes counted. */
  readonly guessed: Size;
  readonly counted: Size;
  /** The view chunks that it fed. */
  readonly met: number[];
}

/** Newest first. Each batch is its uses by chunk id. */
export type SavedWindow = readonly (readonly (readonly [chunk: number, use: Use])[])[];

/** Each batch counts this much less than the next. */
const FADING = 0.8;

/** The latest batches, which the planner takes as its forecast of the next ones. */
export class Window {
  /** Whether it has changed since it was last saved. */
  hasChanged = false;
  private batches: ReadonlyMap<number, Use>[];
  private readonly byArray = new Map<number, Size>();

  constructor(saved: SavedWindow = []) {
    this.batches = saved.map((uses) => new Map(uses));
  }

  save(): SavedWindow {
    this.hasChanged = false;
    return this.batches.map((uses) => [...uses]);
  }

  add(uses: ReadonlyMap<number, Use>, length: number): void {
    this.batches = [uses, ...this.batches].slice(0, length);
    this.byArray.clear();
    this.hasChanged = true;
  }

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
   * The share of a transfer of the chunk that the current batch is charged. Under λ × this batch + (1 − λ) × the window,
   * a replica that the window's batches would have used too is worth that much more, or, which is the same, costs that much less.
   */
  shareOfTransfer(chunk: number, lambda: number): number {
    const reuse = (1 - lambda) * this.faded(chunk, () => 1);
    // Never free, or λ = 0 would copy everything everywhere.
    return reuse === 0 ? 1 : Math.max(0.05, lambda / (lambda + reuse));
  }

  /** By how much guesses of a chunk's joins have been short, as bounds do not show how rows cluster. For a new chunk, its array's. */
  correction(array: number, chunk: number): Size {
    const own = this.batches.flatMap((uses) => uses.get(chunk) ?? []);
    if (own.length > 0) return correctionFrom(own);
    return entryOf(this.byArray, array, () =>
      correctionFrom(this.batches.flatMap((uses) => [...uses.values()].filter((use) => use.array === array))),
    );
  }
}

function correctionFrom(uses: readonly Use[]): Size {
  const ratio = (key: keyof Size): number =>
    (1 + sumOf(uses, (use) => use.counted[key])) / (1 + sumOf(uses, (use) => use.guessed[key]));
  return { work: ratio("work"), pairs: ratio("pairs") };
}
