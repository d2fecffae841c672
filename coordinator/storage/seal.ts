import { sumOf } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import type { FaultWeights } from "../../shared/wire/protocol/messages.ts";
import { mirrorChanges } from "./mirrors.ts";
import type { Transaction } from "./transaction/transaction.ts";

/** The last step before a commit: waits until all that the transaction wrote is durable, at homes and mirrors. */
export async function seal(transaction: Transaction): Promise<void> {
  const { ledger, stopwatch } = transaction.profile;
  if (transaction.writes.isSealed) return;
  await mirrorChanges(transaction);
  const replies = await transaction.job.seal();
  failOnFaults(replies.map(({ faults }) => faults));
  transaction.writes.isSealed = true;
  ledger.measured = replies;
  stopwatch.lap("sync");
}

/** Fails if some row whose expressions failed is still in a view. */
export function failOnFaults(byNode: readonly FaultWeights[]): void {
  for (const message of byNode.flatMap((faults) => [...faults.keys()]))
    if (sumOf(byNode, (faults) => faults.get(message) ?? 0) !== 0) fail("bad_input", message);
}
