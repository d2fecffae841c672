/**
 * Delivers messages once and in order, over a transport that does neither.
 *
 * A *link* numbers the messages from one process to one address, and keeps each until it is acknowledged. Most
 * acknowledgements ride on the next message back. Nothing is sent again on a mere time-out, since a peer that is busy
 * would be sent a large message many times over. Instead the sender *probes*: "I have sent up to 7". If the answer is
 * "I wait for 6", then 6 and 7 go again.
 *
 * A receiver that restarts takes a link up at its oldest message that was not acknowledged. So only across a restart
 * can a message be missed, or handled by both processes.
 */

import { entryOf } from "../../base/collections.ts";
import { fail } from "../../base/errors.ts";
import type { Logger } from "../../base/log.ts";
import type { Clock } from "../../base/runtime/clock.ts";
import { repeat } from "../../base/runtime/clock.ts";
import type { Random } from "../../base/runtime/random.ts";
import { randomInteger } from "../../base/runtime/random.ts";
import { decodeFrame, encodeFrame } from "./frame.ts";
import type { Endpoint, Sentinel } from "./transport.ts";

const TICK_MS = 250;
/** TCP backs off for minutes in a partition, so a link that is stuck this long gets a new connection. */
const RECONNECT_TICKS = 20_000 / TICK_MS;
const IDLE_TICKS_KEPT = 600_000 / TICK_MS;
/** A larger message is acknowledged at once, so that its sender can free it. */
const PATIENT_BYTES = 65_536;

interface Receipt {
  readonly link: number;
  /** All before this number have arrived. */
  readonly next: number;
}

/** `first` is the sender's oldest message that was not acknowledged. */
type Packet<Message> = { readonly from: string; readonly receipt?: Receipt } & (
  | {
      readonly kind: "message";
      readonly link: number;
      readonly first: number;
      readonly number: number;
      readonly message: Message;
    }
  | { readonly kind: "probe"; readonly link: number; readonly first: number; readonly probe: Probe }
  | { readonly kind: "receipt"; readonly probe?: Probe }
);

type Deliver<Message> = (message: Message, from: string, bytes: number) => void;

interface Probe {
  readonly tick: number;
  /** The number after the last message that was sent before it. */
  readonly end: number;
}

interface Outbox {
  readonly link: number;
  first: number;
  /** The messages from `first` on. */
  readonly frames: Uint8Array[];
  /** The tick since which no message has been acknowledged, or the outbox has been empty. */
  sinceTick: number;
  resentTick: number;
}

interface Inbox<Message> {
  readonly from: string;
  next: number;
  readonly early: Map<number, { readonly message: Message; readonly bytes: number }>;
  heardTick: number;
}

/**
 * Checks a packet's numbers, as a wrong one would stay in a link's state and stall it for good. The message inside is
 * for its receiver to check.
 */
function isWellFormed<Message>(packet: Packet<Message> | undefined): packet is Packet<Message> {
  if (typeof packet?.from !== "string") return false;
  const { receipt } = packet;
  if (receipt !== undefined && !areCounts(receipt?.link, receipt?.next)) return false;
  if (packet.kind === "message")
    return areCounts(packet.link, packet.first, packet.number) && packet.first <= packet.number;
  const isProbe = areCounts(packet.probe?.tick, packet.probe?.end);
  if (packet.kind === "probe") return isProbe && areCounts(packet.link, packet.first);
  return packet.kind === "receipt" && (isProbe || packet.probe === undefined);
}

function areCounts(...values: (number | undefined)[]): boolean {
  return values.every((value) => value !== undefined && Number.isSafeInteger(value) && value >= 0);
}

/** What a process passes in besides its socket. */
export interface Surroundings {
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Logger;
}

export class Links<Message, Sent = Message> {
  private readonly outboxes = new Map<string, Outbox>();
  private readonly inboxes = new Map<number, Inbox<Message>>();
  /** For each peer's address, the link on which its last packet came. */
  private readonly heardBy = new Map<string, number>();
  /** Time is counted in ticks, so that a stall of this process does not look like one of its peers. */
  private ticks = 0;
  private readonly stopTicking: () => void;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly environment: Surroundings,
  ) {
    this.stopTicking = repeat(environment.clock, TICK_MS, () => this.tick());
  }

  get address(): string {
    return this.endpoint.address;
  }

  onMessage(deliver: Deliver<Message>): void {
    this.endpoint.onMessage((frame) => {
      try {
        const packet = decodeFrame<Packet<Message> | undefined>(frame);
        if (!isWellFormed(packet)) fail("corrupt", "a message is not a packet of a link");
        this.receive(packet, frame.length, deliver);
      } catch (error) {
        this.environment.log.warn({ err: error }, "dropped a message");
      }
    });
  }

  /** Returns the message's size. */
  send(to: string, message: Sent): number {
    const outbox = entryOf(this.outboxes, to, () => {
      const link = randomInteger(this.environment.random, 2 ** 53);
      return { link, first: 0, frames: [], sinceTick: 0, resentTick: 0 };
    });
    const { link, first, frames } = outbox;
    const receipt = this.receiptFor(this.heardBy.get(to));
    const number = first + frames.length;
    const frame = this.transmit(to, { kind: "message", from: this.address, receipt, link, first, number, message });
    if (frames.push(frame) === 1) outbox.sinceTick = this.ticks;
    return frame.length;
  }

  /** How long messages to `address` have waited with none getting through. */
  stalledMs(address: string): number {
    const outbox = this.outboxes.get(address);
    return outbox?.frames.length ? (this.ticks - outbox.sinceTick) * TICK_MS : 0;
  }

  watch(address: string): Sentinel | undefined {
    return this.endpoint.watch?.(address);
  }

  /** Gives up the messages that wait for an address. */
  forget(address: string): void {
    this.endpoint.forget(address);
    this.outboxes.delete(address);
  }

  /** Forgets all other addresses, and counts no wait so far against these. */
  keepOnly(addresses: readonly string[]): void {
    for (const [to, outbox] of this.outboxes) {
      if (!addresses.includes(to)) this.forget(to);
      outbox.sinceTick = this.ticks;
    }
  }

  close(): void {
    this.stopTicking();
    this.endpoint.close();
  }

  private receive(packet: Packet<Message>, bytes: number, deliver: Deliver<Message>): void {
    const { from, receipt } = packet;
    if (receipt) this.acknowledge(from, receipt, packet.kind === "receipt" ? packet.probe : undefined);
    if (packet.kind === "receipt") return;
    const inbox = entryOf(this.inboxes, packet.link, () => ({ from, next: 0, early: new Map(), heardTick: 0 }));
    this.heardBy.set(from, packet.link);
    inbox.heardTick = this.ticks;
    for (const number of inbox.early.keys()) if (number < packet.first) inbox.early.delete(number);
    inbox.next = Math.max(inbox.next, packet.first);
    if (packet.kind === "message" && packet.number >= inbox.next)
      inbox.early.set(packet.number, { message: packet.message, bytes });
    for (let due = inbox.early.get(inbox.next); due; due = inbox.early.get(inbox.next)) {
      inbox.early.delete(inbox.next++);
      try {
        deliver(due.message, from, due.bytes);
      } catch (error) {
        // The messages behind this one must still be delivered.
        this.environment.log.warn({ err: error }, "dropped a message");
      }
    }
    const probe = packet.kind === "probe" ? packet.probe : undefined;
    if (probe || bytes > PATIENT_BYTES)
      this.transmit(from, { kind: "receipt", from: this.address, receipt: this.receiptFor(packet.link), probe });
  }

  /** A peer may know itself by another address than the one that we send to, so the link's id decides. */
  private acknowledge(from: string, { link, next }: Receipt, probe: Probe | undefined): void {
    const to =
      this.outboxes.get(from)?.link === link ? from : [...this.outboxes].find(([, own]) => own.link === link)?.[0];
    const outbox = to === undefined ? undefined : this.outboxes.get(to);
    if (to === undefined || !outbox) return;
    if (next > outbox.first + outbox.frames.length)
      fail("corrupt", `${from} acknowledges a message that was never sent`);
    if (next > outbox.first) {
      outbox.frames.splice(0, next - outbox.first);
      outbox.first = next;
      outbox.sinceTick = this.ticks;
    }
    if (!probe || probe.end <= outbox.first || probe.tick <= outbox.resentTick) return;
    outbox.resentTick = this.ticks;
    for (const frame of outbox.frames) this.endpoint.send(to, frame);
  }

  private tick(): void {
    const tick = ++this.ticks;
    for (const [to, { link, first, frames, sinceTick }] of this.outboxes) {
      const waited = tick - sinceTick;
      if (frames.length === 0) {
        if (waited > IDLE_TICKS_KEPT) this.forget(to);
      } else if (waited > 1) {
        if (waited % RECONNECT_TICKS === 0) this.endpoint.forget(to);
        const probe = { tick, end: first + frames.length };
        this.transmit(to, { kind: "probe", from: this.address, link, first, probe });
      }
    }
    for (const [link, { from, heardTick }] of this.inboxes) {
      if (tick - heardTick <= IDLE_TICKS_KEPT) continue;
      this.inboxes.delete(link);
      if (this.heardBy.get(from) === link) this.heardBy.delete(from);
      if (!this.outboxes.has(from)) this.endpoint.forget(from);
    }
  }

  private receiptFor(link: number | undefined): Receipt | undefined {
    const inbox = link === undefined ? undefined : this.inboxes.get(link);
    return link !== undefined && inbox ? { link, next: inbox.next } : undefined;
  }

  private transmit(to: string, packet: Packet<Sent>): Uint8Array {
    const frame = encodeFrame(packet);
    this.endpoint.send(to, frame);
    return frame;
  }
}
