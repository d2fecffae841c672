import { sumOf } from "../../shared/collections.ts";
import { fail } from "../../shared/errors.ts";
import type { FaultWeights } from "../../shared/protocol/messages.ts";

/** Fails if some row whose expressions failed is still in a view. */
export function failOnFaults(byNode: readonly FaultWeights[]): void {
  for (const message of byNode.flatMap((faults) => [...faults.keys()]))
    if (sumOf(byNode, (faults) => faults.get(message) ?? 0) !== 0) fail("bad_input", message);
}
