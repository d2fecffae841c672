/**
 * Forecasts a series by Holt's method: a level and a slope, each of which follows the errors by a share of its own.
 * The shares are those that would have forecast the series best so far. So one method fits both a disk, whose level
 * is its last value, and a batch's time, whose values scatter around theirs.
 *
 * Say the level is 100, the slope 10, and the shares α = 0.4 and β = 0.06. The next value should be 110. If it is 120,
 * the error is 10, so the level becomes 110 + 0.4 × 10 = 114 and the slope 10 + 0.06 × 10 = 10.6.
 */

import { firstWhere, indexOfLeast, medianOf, sumOf, upTo } from "../../../shared/base/collections.ts";

export interface Point {
  readonly ms: number;
  readonly value: number;
}

export interface Forecast {
  readonly expected: number;
  /** Nine times in ten, the value should lie between these. */
  readonly low: number;
  readonly high: number;
}

const LEAST_POINTS = 6;
const MOST_STEPS = 48;
const LEVEL_SHARES = [0.05, 0.1, 0.2, 0.4, 0.7, 1];
/** The slope's share β is one of these times the level's share α. */
const SLOPE_SHARES = [0, 0.05, 0.15, 0.4];
/**
 * An error counts for at most this many times the typical one, so that one bulk load or delete does not become a trend.
 */
const MOST_SURPRISE = 3;
const NINE_IN_TEN = 1.645;
/** The degrees of freedom that are lost, as the first slope and the two shares are fitted to the same errors. */
const FITTED = 3;
/**
 * Widens the range, because a slope from medians scatters more than a mean, and the fitted shares are often too low.
 */
const SLOPE_DOUBT = 3;

interface Fit {
  readonly level: number;
  readonly slope: number;
  readonly alpha: number;
  readonly beta: number;
  readonly errors: readonly number[];
}

/** The forecast for any time after the last of the points, which are in order. Undefined if they are too few. */
export function forecasterOf(points: readonly Point[]): ((aheadMs: number) => Forecast) | undefined {
  if (points.length < LEAST_POINTS) return undefined;
  const steps = Math.min(MOST_STEPS, points.length - 1);
  const stepMs = (points[points.length - 1].ms - points[0].ms) / steps;
  if (!(stepMs > 0)) return undefined;
  const values = upTo(steps + 1).map((step) => valueAt(points, points[0].ms + step * stepMs));
  const fits = LEVEL_SHARES.flatMap((alpha) => SLOPE_SHARES.map((share) => fitOf(values, alpha, alpha * share)));
  const { level, slope, alpha, beta, errors } = fits[indexOfLeast(fits.map((fit) => sumOf(fit.errors, Math.abs)))];
  const variance = sumOf(errors, (error) => error * error) / (errors.length - FITTED);
  return (aheadMs) => {
    const h = Math.max(1, aheadMs / stepMs);
    const growth = 1 + (h - 1) * (alpha ** 2 + alpha * beta * h + (beta ** 2 * h * (2 * h - 1)) / 6);
    // The first slope is itself only an estimate.
    const spread = NINE_IN_TEN * Math.sqrt(variance * (growth + (SLOPE_DOUBT * (alpha * h) ** 2) / steps));
    const expected = level + (slope * aheadMs) / stepMs;
    return {
      expected: Math.max(0, expected),
      low: Math.max(0, expected - spread),
      high: Math.max(0, expected + spread),
    };
  };
}

function fitOf(values: readonly number[], alpha: number, beta: number): Fit {
  const lag = Math.max(1, values.length >> 2);
  const rises = values.slice(1).map((value, i) => value - values[i]);
  let slope = medianOf(upTo(values.length - lag), (i) => (values[i + lag] - values[i]) / lag);
  let level = medianOf(upTo(3), (i) => values[i] - i * slope);
  const limit = MOST_SURPRISE * medianOf(rises, (rise) => Math.abs(rise - slope));
  const errors = values.slice(1).map((value) => {
    const error = value - level - slope;
    level += slope + alpha * error;
    slope += beta * Math.max(-limit, Math.min(limit, error));
    return error;
  });
  return { level, slope, alpha, beta, errors };
}

function valueAt(points: readonly Point[], ms: number): number {
  const next = firstWhere(1, points.length - 1, (i) => points[i].ms >= ms);
  const [a, b] = [points[next - 1], points[next]];
  return b.ms === a.ms ? b.value : a.value + ((b.value - a.value) * (ms - a.ms)) / (b.ms - a.ms);
}
