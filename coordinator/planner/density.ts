import type { Size } from "../catalog/index.ts";

/** Each round that searches a chunk counts this much less than the next. */
const FADING = 0.5;

/**
 * What it has taken one row to search each chunk of an array, in builds and in batches. It stands in for the window
 * where that has not seen a chunk. Unlike a chunk's bounds and counts, it is much the same after a split.
 */
export class Density {
  private readonly totals = new Map<number, Size & { readonly probes: number }>();

  ofOneProbe(chunk: number): Size | undefined {
    const total = this.totals.get(chunk);
    return total && { work: total.work / total.probes, pairs: total.pairs / total.probes };
  }

  add(chunk: number, probes: number, { work, pairs }: Size): void {
    if (probes < 1) return;
    const old = this.totals.get(chunk) ?? { work: 0, pairs: 0, probes: 0 };
    this.totals.set(chunk, {
      work: FADING * old.work + work,
      pairs: FADING * old.pairs + pairs,
      probes: FADING * old.probes + probes,
    });
  }

  noteSplit(chunk: number, into: readonly number[]): void {
    const size = this.ofOneProbe(chunk);
    this.totals.delete(chunk);
    if (size) for (const part of into) this.add(part, 1, size);
  }
}
