/** Stopping the statements of a client that has gone. */

import { fail } from "../../shared/base/errors.ts";
import type { Database, Reader, Write } from "./database.ts";
import type { OpenRequest } from "./requests/request.ts";
import type { Transaction } from "./transaction/transaction.ts";
import type { TaskSize } from "./turns/turns.ts";

export function checkWanted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) fail("unavailable", "the statement was cancelled");
}

/** `reader`, which also closes as soon as `signal` is aborted. */
export function cancellableReader(reader: Reader, signal: AbortSignal | undefined): Reader {
  const close = (): void => {
    signal?.removeEventListener("abort", close);
    reader.close();
  };
  if (signal?.aborted) close();
  else signal?.addEventListener("abort", close);
  return { ...reader, close };
}

/** `database.write` for a request, whose signal aborts the transaction. */
export function requestedWrite(database: Database, request: OpenRequest, size?: TaskSize): Write {
  const { clock } = database.context;
  return (work) => {
    let askedMs = clock.now();
    return database.write(
      (transaction) => {
        request.turnMs += clock.now() - askedMs;
        request.attach(transaction);
        return unlessCancelled(transaction, request.signal, work).finally(() => (askedMs = clock.now()));
      },
      request.asking.names,
      size,
    );
  };
}

/** `database.reader` for a request that is a writer. The request's signal closes the reader. */
export function requestedReader(database: Database, request: OpenRequest): Reader {
  const reader = database.reader(request.asking.names);
  request.enlist(reader.transaction.job.id);
  return cancellableReader(reader, request.signal);
}

/** `requestedWrite` for a statement, which says in its own words that it was cancelled. */
export function cancellableWrite(database: Database, request: OpenRequest, size?: TaskSize): Write {
  const write = requestedWrite(database, request, size);
  return (work) =>
    write(work).catch((error) => {
      checkWanted(request.signal);
      throw error;
    });
}

/**
 * `signal` fails `work`, even while the nodes are busy with it. After `work` the transaction is left to commit, as the
 * nodes must not undo what the catalog records.
 */
async function unlessCancelled<T>(
  transaction: Transaction,
  signal: AbortSignal | undefined,
  work: (transaction: Transaction) => Promise<T>,
): Promise<T> {
  const stop = (): void => transaction.job.finish();
  signal?.throwIfAborted();
  signal?.addEventListener("abort", stop);
  return work(transaction).finally(() => {
    signal?.removeEventListener("abort", stop);
    signal?.throwIfAborted();
  });
}
