import { entryOf } from "../../shared/collections.ts";
import type { Delivery } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";

/** Hands partial results to the nodes that are to merge them, in one message each. */
export async function deliver(results: readonly ReadonlyMap<number, Delivery>[], job: Job): Promise<void> {
  const outgoing = new Map<number, Delivery[]>();
  for (const byNode of results) for (const [node, delivery] of byNode) entryOf(outgoing, node, () => []).push(delivery);
  job.receive(outgoing.get(job.self) ?? []);
  outgoing.delete(job.self);
  await Promise.all([...outgoing].map(([node, deliveries]) => job.call(node, "deliver", deliveries)));
}
