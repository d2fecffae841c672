import type { Section } from "./shape.ts";

/**
 * Covers rounding: a shape is taken to be this much smaller for what is surely in it, and this much larger otherwise.
 */
const MARGIN = 1e-9;

/**
 * The section of a round shape, from its half-width at some offset across it. `margin` is just below or just
 * above 1. Where the shape does not reach, `halfWidth` is negative or NaN.
 */
export function sectionOf(halfWidth: (origin: number, across: number, margin: number) => number): Section {
  return (_, origin, low, high, surely, into) => {
    const half = surely
      ? halfWidth(origin, Math.max(-low, high), 1 - MARGIN)
      : halfWidth(origin, Math.max(0, low, -high), 1 + MARGIN);
    into[0] = half >= 0 ? -half : Infinity;
    into[1] = half >= 0 ? half : -Infinity;
  };
}
