import { constants } from "node:os";
import { note } from "./print.ts";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;
/** `npx` passes on a Ctrl-C that the terminal has sent us too, so a signal that follows sooner is the same one. */
const ECHO_MS = 1000;

/**
 * Runs `work` with a signal that Ctrl-C or SIGTERM aborts, so that it can clean up. A failure after that is reported
 * only as "cancelled", and the exit status is the shell's for the signal: 130 for Ctrl-C. A second Ctrl-C ends the
 * process at once.
 */
export async function interruptibly(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const interruption = new AbortController();
  let firstMs: number | undefined;
  const interrupt = (name: (typeof SIGNALS)[number]): void => {
    process.exitCode = 128 + constants.signals[name];
    firstMs ??= performance.now();
    if (performance.now() - firstMs > ECHO_MS) process.exit();
    interruption.abort();
  };
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    await work(interruption.signal);
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
    note("cancelled");
  } finally {
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}
