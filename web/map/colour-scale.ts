import { clamp, toStep, toTime, whole } from "../page/format.ts";
import { isDark } from "../page/theme.ts";
import type { Cell, Measure } from "./queries.ts";

/** Each runs one way in lightness, away from its ground, so it reads the same without colour vision. */
const RAMPS = {
  light: ["#a9d8c8", "#58b6b8", "#2b88b0", "#2b549b", "#2d2370", "#1c0a35"],
  dark: ["#2c4478", "#2a6f9b", "#26a0a3", "#62cb8b", "#c9e561", "#fffbc8"],
};

export const SHADES = 256;
/** At each end, this share of the cells is let off the scale, or one stray value would flatten the rest. */
const OUTLYING_SHARE = 0.01;

export function ramp(): readonly string[] {
  return isDark() ? RAMPS.dark : RAMPS.light;
}

export interface ColourScale {
  /** From 0 to `SHADES` − 1. */
  shadeOf(value: number): number;
  show(value: number): string;
  /** For the two ends of the legend. */
  readonly ends: readonly [string, string];
}

/** Counts span orders of magnitude, and so are shaded by their logarithm. */
export function scaleFor(cells: readonly Cell[], measure: Measure | undefined): ColourScale {
  const values = Float64Array.from(cells, ({ value }) => value)
    .filter(Number.isFinite)
    .sort();
  const shade = (share: number): number => Math.round(clamp(share, 0, 1) * (SHADES - 1));
  const [least = 0, most = 0] = [values.at(0), values.at(-1)];
  if (!measure) {
    // With one row in every cell, the palest shade would be all that there is to see.
    const shadeOf = (count: number): number => shade(most > 1 ? Math.log(count) / Math.log(most) : 0.5);
    return { shadeOf, show: whole, ends: ["1", whole(Math.max(1, most))] };
  }
  const skipped = Math.floor(values.length * OUTLYING_SHARE);
  const inner = [values.at(skipped) ?? 0, values.at(-1 - skipped) ?? 0];
  const [low, high] = inner[0] < inner[1] ? inner : [least, most];
  const step = (high - low || Math.abs(high) || 1) / 500;
  // A value that is small beside the whole scale still has digits of its own.
  const show = (value: number): string =>
    measure.column.kind === "time" ? toTime(value, step) : toStep(value, Math.min(step, Math.abs(value) / 100 || step));
  return {
    shadeOf: (value) => shade(high > low ? (value - low) / (high - low) : 0.5),
    show,
    ends: [(low > least ? "≤ " : "") + show(low), (high < most ? "≥ " : "") + show(high)],
  };
}
