import { groupBy } from "../../shared/collections.ts";
import type { Delivery } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";

/** Partial results, and the node that is to merge them. */
export interface Shipment {
  readonly node: number;
  readonly delivery: Delivery;
}

/** Sums up partial results. */
export interface Outbox {
  /** Roughly the memory of those that `ship` would return. */
  readonly heldBytes: number;
  /** Takes out what is ready to be sent. More may be added afterwards. */
  ship(): Shipment[];
}

/** Whether the outboxes hold a step's worth, which should be sent before they take more. */
export function areFull(outboxes: readonly Outbox[], job: Job): boolean {
  let bytes = 0;
  for (const { heldBytes } of outboxes) bytes += heldBytes;
  return bytes >= job.budget.stepBytes;
}

export function deliverFrom(outboxes: readonly Outbox[], job: Job): Promise<void> {
  const shipments = outboxes.flatMap((outbox) => outbox.ship());
  return deliver(shipments, job);
}

/** Sends each node its own, in one message. */
async function deliver(shipments: readonly Shipment[], job: Job): Promise<void> {
  const sending = [...groupBy(shipments, ({ node }) => node)].map(([node, own]) => {
    const deliveries = own.map(({ delivery }) => delivery);
    return node === job.self ? job.receive(deliveries) : job.call(node, "deliver", deliveries);
  });
  await job.whileAlive(Promise.all(sending));
}
