/** What one batch did with one array chunk. */
export interface Use {
  /** The join work of the pairs that searched it. */
  work: number;
  /** The view chunks that it fed. */
  readonly met: number[];
}

/** Each batch counts this much less than the next. */
const FADING = 0.8;

/** The latest batches, which the planner takes as its forecast of the next ones. */
export class Window {
  /** Newest first. Each holds its uses by chunk id. */
  private batches: ReadonlyMap<number, Use>[] = [];

  add(uses: ReadonlyMap<number, Use>, length: number): void {
    this.batches = [uses, ...this.batches].slice(0, length);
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
}
