import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../shared/base/errors.ts";

/** Long enough for a coordinator or a node to be started again, and to recover. */
export const RETRY_PATIENCE_MS = 60_000;
const LONGEST_DELAY_MS = 2000;

/** Sends a request again while the answer is `unavailable`. It must be one that is safe to repeat. */
export async function whileUnavailable<T>(
  send: (isRepeat: boolean) => Promise<T>,
  onRetry?: (why: string) => void,
  patienceMs = RETRY_PATIENCE_MS,
): Promise<T> {
  // The patience counts from the first failure, as a large batch may itself take longer.
  let deadlineMs: number | undefined;
  let said: string | undefined;
  for (let delayMs = 100; ; delayMs = Math.min(2 * delayMs, LONGEST_DELAY_MS)) {
    try {
      return await send(deadlineMs !== undefined);
    } catch (error) {
      deadlineMs ??= performance.now() + patienceMs;
      if (!hasCode(error, "unavailable") || performance.now() >= deadlineMs) throw error;
      if (messageOf(error) !== said) onRetry?.(messageOf(error));
      said = messageOf(error);
      await sleep(delayMs);
    }
  }
}
