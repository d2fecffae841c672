/**
 * Reading numbers that are not in the processor's cache. A loop that waits for one line after another takes several
 * times as long as one that has many on their way at once. JavaScript has no prefetch, so these loops stand in for it.
 */
export const ROWS_PER_LINE = 8;

/** Takes sums that nobody reads, so that the compiler keeps the loads. */
export const unread = new Float64Array(1);

/** Brings a stretch of `values` into the cache. In order, a line costs about a tenth of what it does at random. */
export function fetchStretch(values: Float64Array, from: number, to: number): void {
  let sum = 0;
  for (let at = from; at < to; at += ROWS_PER_LINE) sum += values[at];
  unread[0] = sum;
}

/**
 * Sets `into[start + i * step]` to `values[rows[i] * width]`, for each i below `count`.
 * Neighbours in `rows` tend to share a line, so it works on four parts of the list at once.
 */
export function gather(
  values: Float64Array,
  width: number,
  rows: Int32Array,
  count: number,
  into: Float64Array,
  step = 1,
  start = 0,
): void {
  const quarter = count >> 2;
  for (let a = 0, b = quarter, c = 2 * quarter, d = 3 * quarter; a < quarter; a++, b++, c++, d++) {
    into[start + a * step] = values[rows[a] * width];
    into[start + b * step] = values[rows[b] * width];
    into[start + c * step] = values[rows[c] * width];
    into[start + d * step] = values[rows[d] * width];
  }
  for (let i = 4 * quarter; i < count; i++) into[start + i * step] = values[rows[i] * width];
}
