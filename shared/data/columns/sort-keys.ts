import { kernels } from "../../base/kernels.ts";

/** Sorts each stretch of `step` keys, and moves `rows` with them. It is stable. No key may be NaN. */
export function sortKeys(keys: Float64Array, rows: Int32Array, step = keys.length): void {
  if (keys.length > 1) kernels.sortStretches(keys, rows, keys.length, step, 20 * step);
}
