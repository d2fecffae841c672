/**
 * The paper's search for a setting at which some work succeeds, and that is no more cautious than it must be.
 *
 * With only a failure known, the next try is twice as cautious. With a success too, it is halfway between the two,
 * until they are close. For slices that fail at 8,000 rows and work at 2,500: 8,000 fails, 4,000 fails and 2,000 works,
 * in one batch. The next tries 3,000, which fails, and falls back to 2,000. The third tries 2,500, and there it stays.
 */

import type { Bracket } from "../../catalog/index.ts";

/** The search ends when neither the failing nor the working value is more than this many times the other. */
const CLOSE = 1.25;

/** `caution` is the factor of a step towards safety: ½ for a slice, and 2 for a time-out. */
export function nextTry({ failing, working }: Bracket, caution: number): number {
  if (working === undefined) return Math.max(1, Math.floor(failing * caution));
  return Math.max(failing / working, working / failing) <= CLOSE ? working : Math.round((failing + working) / 2);
}

/** A success that is no more cautious than a failure no longer counts, as the work has changed. */
export function afterFailure(bracket: Bracket | undefined, tried: number, caution: number): Bracket {
  const working = bracket?.working;
  return { failing: tried, working: working !== undefined && isSafer(working, tried, caution) ? working : undefined };
}

/** Undefined if the success shows that the failure was an accident. */
export function afterSuccess({ failing, working }: Bracket, used: number, caution: number): Bracket | undefined {
  if (!isSafer(used, failing, caution)) return undefined;
  return { failing, working: working !== undefined && isSafer(used, working, caution) ? working : used };
}

function isSafer(a: number, b: number, caution: number): boolean {
  return caution < 1 ? a < b : a > b;
}
