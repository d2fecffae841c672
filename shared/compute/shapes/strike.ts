/**
 * Pairs are thinned out in two loops: one tests each and strikes it in place, and the next closes the gaps. In one
 * loop, each test would wait for the last; `kernels/common.ts` says why.
 */
import type { Pairs } from "./shape.ts";

/** The left row of a pair for which `isKept` is 1, and a mark in its place if that is 0. */
export function struckUnless(isKept: number, left: number): number {
  return left | (isKept - 1);
}

export function dropStruck(pairs: Pairs): void {
  const { left, right, count } = pairs;
  let kept = 0;
  for (let i = 0; i < count; i++) {
    const l = left[i];
    const r = right[i];
    left[kept] = l;
    right[kept] = r;
    kept += 1 + (l >> 31);
  }
  pairs.count = kept;
}
