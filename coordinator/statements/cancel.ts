/** Stopping the statements of a client that has gone. */
import { fail } from "../../shared/errors.ts";
import type { JsonValue } from "../../shared/values/display.ts";
import type { Database } from "../database.ts";

export type Write = Database["write"];

/** A script is known by its list of parameters, which is its own, and which each of its statements is given. */
const signals = new WeakMap<readonly JsonValue[], AbortSignal>();

export function cancelScriptOn(signal: AbortSignal, parameters: readonly JsonValue[]): void {
  signals.set(parameters, signal);
}

export function signalFor(parameters: readonly JsonValue[] = []): AbortSignal | undefined {
  return signals.get(parameters);
}

export function checkWanted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) fail("unavailable", "the statement was cancelled");
}

/** Calls `stop` if the signal has come, or comes before the returned function is called. */
export function onCancel(signal: AbortSignal | undefined, stop: () => void): () => void {
  if (signal?.aborted) stop();
  else signal?.addEventListener("abort", stop);
  return () => signal?.removeEventListener("abort", stop);
}

/**
 * `database.write`, whose transactions the signal aborts, even while the nodes are at work.
 * Once a transaction's work has returned it is left to commit, as the nodes must not undo what the catalog records.
 */
export function cancellableWrite(database: Database, signal: AbortSignal | undefined): Write {
  return (work) =>
    database.write(async (transaction) => {
      checkWanted(signal);
      const forget = onCancel(signal, () => transaction.job.finish(false));
      const result = await work(transaction).finally(forget);
      checkWanted(signal);
      return result;
    });
}
