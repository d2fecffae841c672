import type { ArrayViewError } from "../../shared/base/errors.ts";
import type { Commit } from "./model.ts";

/** Where commits become durable. One call runs at a time. */
export interface CatalogLog {
  /** Durable on return. If it throws the commit did not happen, unless `failure` is set. */
  append(commit: Commit): Promise<void>;
  /**
   * Set, for good, once this coordinator may no longer know the latest commit: a failed `append` may have happened
   * after all, or another coordinator may have taken over. It is read before every request, so it must be cheap.
   */
  readonly failure: ArrayViewError | undefined;
  /**
   * To be awaited before anything is answered from memory, and it may run beside the other calls. Resolves if no other
   * coordinator had taken over when it was called; otherwise sets `failure` and throws it. A log that has it may
   * learn of a takeover only here, so `failure` alone proves nothing. Instant while the log's lease is fresh.
   */
  confirm?(): Promise<void>;
  /** Replaces the commits so far with `snapshot`, if they have grown enough for that to pay, or `always`. */
  compact(snapshot: () => Iterable<Commit>, always?: boolean): Promise<void>;
  close(): Promise<void>;
}

/** Waits until this process is the log's only writer, and hands every commit so far to `replay`, in order. */
export type OpenLog = (replay: (commit: Commit) => void) => Promise<CatalogLog>;

const LEAST_COMPACTED_BYTES = 2 ** 20;

/** Whether a log of `bytes`, which began as a snapshot of `snapshotBytes`, is worth a new one. */
export function isDueForSnapshot(bytes: number, snapshotBytes: number): boolean {
  return bytes >= Math.max(LEAST_COMPACTED_BYTES, 2 * snapshotBytes);
}
