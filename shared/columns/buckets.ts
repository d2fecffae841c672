/** Dealing a column's rows out to ranges of about equal counts, which costs a fraction of a sort. `count` is a power of two. */
import { firstWhere, indexes } from "../collections.ts";
import type { Column } from "./column.ts";
import { compareNumbers, compareStrings } from "./order.ts";

/** The borders are taken from so many values for each bucket. */
const TRIED_PER_BUCKET = 16;
/** Its multiples spread evenly, and keep step with no period in the data. */
export const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** For each row its bucket. Those rise with the values, and NULLs are in the last. */
export function bucketsOf({ values, nulls }: Column, count: number): Int32Array {
  const labels = Array.isArray(values) ? bucketsOfTexts(values, count, nulls) : bucketsOfNumbers(values, count, nulls);
  if (nulls) for (let row = 0; row < labels.length; row++) if (nulls[row] === 1) labels[row] = count - 1;
  return labels;
}

/** `labels` must hold zeros. */
export function bucketsOfNumbers(
  values: Float64Array,
  count: number,
  nulls: Uint8Array | null,
  labels: Int32Array = new Int32Array(values.length),
): Int32Array {
  const borders = new Float64Array(bordersOf(values, count, nulls, compareNumbers));
  // A pass for each bit has no branch on the data, and no load that waits for the last.
  for (let step = count >> 1; step > 0; step >>= 1)
    for (let row = 0; row < values.length; row++)
      labels[row] += step & -!(values[row] <= borders[labels[row] + step - 1]);
  return labels;
}

function bucketsOfTexts(texts: readonly string[], count: number, nulls: Uint8Array | null): Int32Array {
  const borders = bordersOf(texts, count, nulls, compareStrings);
  return Int32Array.from(texts, (text) => firstWhere(0, borders.length, (i) => compareStrings(text, borders[i]) <= 0));
}

/** The greatest value of each bucket but the last. */
function bordersOf<T>(
  values: ArrayLike<T>,
  count: number,
  nulls: Uint8Array | null,
  compare: (a: T, b: T) => number,
): T[] {
  const tried = indexes(Math.min(values.length, count * TRIED_PER_BUCKET))
    .map((i) => Math.floor(((i * GOLDEN_RATIO) % 1) * values.length))
    .flatMap((row) => (nulls?.[row] === 1 ? [] : [values[row]]))
    .sort(compare);
  return indexes(tried.length > 0 ? count - 1 : 0).map((i) => tried[Math.floor(((i + 1) * tried.length) / count)]);
}
