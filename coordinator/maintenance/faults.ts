import { sumOf } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import type { FaultWeights } from "../../shared/wire/protocol/messages.ts";

/** Fails if some row whose expressions failed is still in a view. */
export function failOnFaults(byNode: readonly FaultWeights[]): void {
  for (const message of byNode.flatMap((faults) => [...faults.keys()]))
    if (sumOf(byNode, (faults) => faults.get(message) ?? 0) !== 0) fail("bad_input", message);
}
