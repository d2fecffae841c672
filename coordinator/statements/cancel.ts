/** Stopping the statements of a client that has gone. */
import { fail } from "../../shared/errors.ts";
import { unlessCancelled } from "../batch/cancellations.ts";
import type { Database } from "../database.ts";

export type Write = Database["write"];

export function checkWanted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) fail("unavailable", "the statement was cancelled");
}

/** Calls `stop` if the signal has come, or comes before the returned function is called. */
export function onCancel(signal: AbortSignal | undefined, stop: () => void): () => void {
  if (signal?.aborted) stop();
  else signal?.addEventListener("abort", stop);
  return () => signal?.removeEventListener("abort", stop);
}

/** `database.write`, whose transactions the signal aborts as it does a batch's. */
export function cancellableWrite(database: Database, signal: AbortSignal | undefined): Write {
  return (work) =>
    database.write((transaction) =>
      unlessCancelled(transaction, signal, () => work(transaction)).finally(() => checkWanted(signal)),
    );
}
