/**
 * The targets are judged with these, and not with d3-array's, which would be more lenient: its mean skips a NaN, and
 * its quantile interpolates, which lowers a 99th percentile.
 */
import { sumOf } from "../../shared/base/collections.ts";

export function mean(times: readonly number[]): number {
  return sumOf(times, (ms) => ms) / times.length;
}

export function geometricMean(ratios: readonly number[]): number {
  return Math.exp(mean(ratios.map(Math.log)));
}

export function quantile(times: readonly number[], share: number): number {
  return times.toSorted((a, b) => a - b)[Math.min(times.length - 1, Math.floor(times.length * share))];
}

export function median(times: readonly number[]): number {
  return quantile(times, 0.5);
}
