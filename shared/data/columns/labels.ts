/**
 * Finding equal rows without a hash table, where their values are few. Each row's codes and small integers are read as
 * the digits of one number, and that is an index into a plain array.
 *
 *     band    g r g i r
 *     labels  0 1 0 2 1
 *     firsts  0 1 3
 *
 * Whatever is costly, a function of a text or a search in a hash table, is then done for the `firsts` alone.
 */
import { kernels } from "../../base/kernels.ts";
import { blank } from "../../base/workspace.ts";

/** Rows with one label are equal. Rows with different labels may be equal too. */
export interface Labels {
  /** By row. They rise in order of first appearance. */
  readonly labels: Int32Array;
  /** By label: the first row that has it. */
  readonly firsts: Int32Array;
}

/** Labels rows by their `codes`, which lie from 0 to `count` − 1. */
export function labelCodes(codes: Int32Array, count: number): Labels {
  const labels = blank(Int32Array, codes.length);
  const firsts = blank(Int32Array, Math.min(count, codes.length));
  const found = kernels.labelCodes(codes, codes.length, count, 4 * count, labels, firsts);
  return { labels, firsts: firsts.subarray(0, found) };
}
