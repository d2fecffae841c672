import { entryOf, groupBy, sumOf } from "../../../shared/base/collections.ts";
import type { Frame } from "../../../shared/data/columns/frame.ts";
import type { Delivery, Sign } from "../../../shared/wire/protocol/messages.ts";
import { type Job, LEAST_TRANSFER_BYTES } from "../../jobs/index.ts";
import { Inbox } from "./inbox.ts";
import { pendingOf } from "./pending.ts";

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

/** `outbox`, with all that it ships addressed to a draft. */
export function forDraft(outbox: Outbox, draft: number): Outbox {
  return {
    get heldBytes() {
      return outbox.heldBytes;
    },
    ship: () => outbox.ship().map(({ node, delivery }) => ({ node, delivery: { ...delivery, draft } })),
  };
}

/** Whether the outboxes hold a step's worth, which should be sent before they take more. */
export function areFull(outboxes: readonly Outbox[], job: Job): boolean {
  let bytes = 0;
  for (const { heldBytes } of outboxes) bytes += heldBytes;
  return bytes >= job.budget.stepBytes;
}

/**
 * Empties the outboxes, and sends each node its partial results in one message. A node that is `awaiting` gets a
 * message even if there are no results for it.
 */
export async function deliverFrom(
  outboxes: readonly Outbox[],
  job: Job,
  awaiting: readonly number[] = [],
): Promise<void> {
  // A node that awaits a delivery cannot merge without it, so a small one needs no reply.
  const isSmall = sumOf(outboxes, ({ heldBytes }) => heldBytes) < LEAST_TRANSFER_BYTES;
  const shipments = outboxes.flatMap((outbox) => outbox.ship());
  const byNode = groupBy(shipments, ({ node }) => node);
  const sending = [...new Set([...awaiting, ...byNode.keys()])].map((node) => {
    const deliveries = byNode.get(node)?.map(({ delivery }) => delivery) ?? [];
    if (node === job.self) return receive(deliveries, false, job);
    const request = { deliveries, isAwaited: awaiting.includes(node) };
    return isSmall && request.isAwaited ? job.tell(node, "deliver", request) : job.call(node, "deliver", request);
  });
  await job.whileAlive(Promise.all(sending));
}

/** Keeps partial results for the job's next merge, or for a draft unless that has been dropped. */
export function receive(deliveries: readonly Delivery[], isAwaited: boolean, job: Job): Promise<void> {
  const pending = pendingOf(job);
  try {
    for (const delivery of deliveries) {
      const owner = delivery.draft === undefined ? job : job.running.get(delivery.draft);
      if (owner) entryOf(pendingOf(owner).inboxes, delivery.aggregation, () => new Inbox()).add(delivery, owner);
    }
  } catch (error) {
    pending.lostDelivery = { error };
    throw error;
  } finally {
    if (isAwaited && ++pending.sendersDone === 0) pending.onSendersDone?.();
  }
  return job.makeRoom();
}

/** Waits until so many nodes have sent the last deliveries of a round, some of which may have come already. */
export async function lastDeliveries(senders: number, job: Job): Promise<void> {
  const pending = pendingOf(job);
  if ((pending.sendersDone -= senders) < 0)
    await job.whileAlive(new Promise<void>((resolve) => job.onAbort((pending.onSendersDone = resolve))));
  if (pending.lostDelivery) throw pending.lostDelivery.error;
}

/** Takes weighted rows on their way to a stage of a view. */
export interface Sink extends Outbox {
  /** It must be done with `frame` when it returns, and have taken none of it if it throws. */
  add(frame: Frame, sign: Sign): void;
}

/** Does all the steps, and delivers what they put in the outboxes whenever those are full. */
export async function deliverAmid(steps: Iterable<void>, outboxes: readonly Outbox[], job: Job): Promise<void> {
  for (const _ of steps) {
    if (areFull(outboxes, job)) await deliverFrom(outboxes, job);
    if (job.turnIsOver) await job.pause();
  }
}
