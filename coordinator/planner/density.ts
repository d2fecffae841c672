import type { Size } from "../catalog/index.ts";

/** Each round that searches a chunk counts this much less than the next. */
const FADING = 0.5;

/**
 * For each chunk of an array, the work and the pairs that a search by one row has come to, in builds and in batches.
 * The planner falls back on this for a chunk that its window has not seen. Unlike a chunk's bounds and counts, a
 * chunk's density is much the same after a split.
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
