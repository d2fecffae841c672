import type { Logger } from "../../shared/base/log.ts";
import { type Clock, repeat } from "../../shared/base/runtime/clock.ts";
import type { DurableRuns } from "./durable-runs.ts";

const STEP_MS = 1000;
const BYTES_PER_STEP = 4 * 2 ** 20;
/** From the start of one pass to the start of the next, at the least. */
const PASS_MS = 600_000;
/** Damage that no peer could mend is tried again this often. */
const MEND_MS = 10_000;

/**
 * Reads a node's runs again and again, slowly, and mends them. Nothing else reads a mirror until it is the last copy.
 * Returns how to stop.
 */
export function startScrubbing(runs: DurableRuns, clock: Clock, log: Logger): () => void {
  const { segments } = runs;
  let pass: AsyncIterator<number> | undefined;
  let [passStartMs, mendMs] = [clock.now() - PASS_MS + MEND_MS, -Infinity];
  let isBusy = false;

  async function step(): Promise<void> {
    if (!pass && clock.now() - passStartMs >= PASS_MS) [pass, passStartMs] = [segments.scrub(), clock.now()];
    const damagedBefore = segments.damaged.size;
    for (let bytes = 0; pass && bytes < BYTES_PER_STEP; ) {
      const checked: IteratorResult<number> = await pass.next();
      if (checked.done) pass = undefined;
      // A small block costs its calls rather than its bytes.
      else bytes += Math.max(checked.value, BYTES_PER_STEP / 64);
    }
    if (segments.damaged.size > damagedBefore || (segments.damaged.size > 0 && clock.now() - mendMs >= MEND_MS)) {
      mendMs = clock.now();
      await runs.mendAll();
    }
    await segments.compact();
  }

  return repeat(clock, STEP_MS, () => {
    if (isBusy) return;
    isBusy = true;
    step()
      .catch((error) => log.warn({ err: error }, "the runs could not be checked"))
      .finally(() => (isBusy = false));
  });
}
