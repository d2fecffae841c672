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

/** Rows with one label are equal. Rows with different labels may be equal too. */
export interface Labels {
  /** By row. They rise in order of first appearance. */
  readonly labels: Int32Array;
  /** By label: the first row that has it. */
  readonly firsts: Int32Array;
}

/** The most numbers that rows may be read as. */
export const MOST_CODES = 2 ** 20;

/** For each code, its label plus one. All zeros between calls. */
let labelOfCode = new Int32Array(0);

/** Labels rows by their `codes`, which lie from 0 to `count` − 1. */
export function labelCodes(codes: Int32Array, count: number): Labels {
  if (labelOfCode.length < count && count <= MOST_CODES) labelOfCode = new Int32Array(Math.min(MOST_CODES, 2 * count));
  const known = count <= MOST_CODES ? labelOfCode : new Int32Array(count);
  const labels = new Int32Array(codes.length);
  const firsts = new Int32Array(Math.min(count, codes.length));
  let found = 0;
  for (let row = 0; row < codes.length; row++) {
    let label = known[codes[row]];
    if (label === 0) {
      firsts[found] = row;
      known[codes[row]] = label = ++found;
    }
    labels[row] = label - 1;
  }
  for (let label = 0; label < found; label++) known[codes[firsts[label]]] = 0;
  return { labels, firsts: firsts.subarray(0, found) };
}
