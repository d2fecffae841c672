/**
 * Dealing a column's rows out to ranges of about equal counts, which costs a fraction of a sort. `count` is a power of
 * two.
 */

import { firstWhere, upTo } from "../../base/collections.ts";
import { ROWS_PER_STEP, type Stepwise } from "../../base/runtime/stepwise.ts";
import type { Column, StringColumn } from "./column.ts";
import { compareNumbers } from "./order.ts";
import { compareTexts } from "./texts.ts";

/** The borders are taken from so many values for each bucket. */
const TRIED_PER_BUCKET = 16;
/**
 * The fractional parts of this number's multiples spread evenly, so a sample taken by them follows no period in the
 * data.
 */
export const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** The bucket of each row. Greater values are in later buckets, and NULLs in the last. `labels` must hold zeros. */
export function* bucketsOf(
  column: Column,
  count: number,
  labels: Int32Array = new Int32Array(column.length),
): Stepwise<Int32Array> {
  const { nulls } = column;
  const label =
    column.kind === "string" ? labellerOfTexts(column, count) : labellerOfNumbers(column.values, count, nulls);
  for (let from = 0; from < labels.length; from += ROWS_PER_STEP) {
    label(labels, from, Math.min(labels.length, from + ROWS_PER_STEP));
    yield;
  }
  if (nulls) for (let row = 0; row < labels.length; row++) if (nulls[row] === 1) labels[row] = count - 1;
  return labels;
}

type Labeller = (labels: Int32Array, from: number, to: number) => void;

function labellerOfNumbers(values: Float64Array, count: number, nulls: Uint8Array | null): Labeller {
  const borders = new Float64Array(bordersOf(values, count, nulls, compareNumbers));
  return (labels, from, to) => {
    // A pass for each bit has no branch on the data, and no load that waits for the last.
    for (let step = count >> 1; step > 0; step >>= 1)
      for (let row = from; row < to; row++) labels[row] += step & -!(values[row] <= borders[labels[row] + step - 1]);
  };
}

function labellerOfTexts({ texts, codes, nulls }: StringColumn, count: number): Labeller {
  const borders = bordersOf(codes, count, nulls, (a, b) => compareTexts(texts, a, texts, b));
  return (labels, from, to) => {
    for (let row = from; row < to; row++)
      labels[row] = firstWhere(0, borders.length, (i) => compareTexts(texts, codes[row], texts, borders[i]) <= 0);
  };
}

/** The greatest value of each bucket but the last. */
function bordersOf<T>(
  values: ArrayLike<T>,
  count: number,
  nulls: Uint8Array | null,
  compare: (a: T, b: T) => number,
): T[] {
  const tried = upTo(Math.min(values.length, count * TRIED_PER_BUCKET))
    .map((i) => Math.floor(((i * GOLDEN_RATIO) % 1) * values.length))
    .flatMap((row) => (nulls?.[row] === 1 ? [] : [values[row]]))
    .sort(compare);
  return upTo(tried.length > 0 ? count - 1 : 0).map((i) => tried[Math.floor(((i + 1) * tried.length) / count)]);
}
