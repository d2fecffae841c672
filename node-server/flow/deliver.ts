import { groupBy } from "../../shared/collections.ts";
import type { Delivery } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";

/** Partial results, and the node that is to merge them. */
export interface Shipment {
  readonly node: number;
  readonly delivery: Delivery;
}

/** Sends each node its own, in one message. */
export async function deliver(shipments: readonly Shipment[], job: Job): Promise<void> {
  const sending = [...groupBy(shipments, ({ node }) => node)].map(([node, own]) => {
    const deliveries = own.map(({ delivery }) => delivery);
    return node === job.self ? job.receive(deliveries) : job.call(node, "deliver", deliveries);
  });
  await Promise.all(sending);
}
