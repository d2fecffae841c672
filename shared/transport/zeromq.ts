import { Pull, Push } from "zeromq";
import { entryOf } from "../collections.ts";
import { fail, messageOf } from "../errors.ts";
import type { Logger } from "../runtime/log.ts";
import type { Endpoint, Transport } from "./transport.ts";

/** One PULL socket for each process, and a PUSH socket for each of its peers. */
export function zeromqTransport(log: Logger): Transport {
  return {
    async bind(address) {
      const inbox = new Pull({ linger: 0 });
      await inbox.bind(address).catch((error) => {
        inbox.close();
        fail("unavailable", `cannot listen at ${address}: ${messageOf(error)}; the form is tcp://127.0.0.1:7071`);
      });
      return new ZeromqEndpoint(inbox, log);
    },
  };
}

class ZeromqEndpoint implements Endpoint {
  readonly address: string;
  /** A socket takes one send at a time, so each waits for `sent`, the one before it. */
  private readonly outboxes = new Map<string, { socket: Push; sent: Promise<void> }>();

  constructor(
    private readonly inbox: Pull,
    private readonly log: Logger,
  ) {
    this.address = inbox.lastEndpoint ?? "";
  }

  async onMessage(receive: (message: Uint8Array) => void): Promise<void> {
    for await (const [message] of this.inbox) receive(message);
  }

  send(to: string, message: Uint8Array): void {
    if (this.inbox.closed) return;
    const outbox = entryOf(this.outboxes, to, () => {
      // No high-water mark: callers wait for their replies, which bounds what can queue up.
      const socket = new Push({ linger: 0, sendHighWaterMark: 0 });
      socket.connect(to);
      return { socket, sent: Promise.resolve() };
    });
    outbox.sent = outbox.sent
      .then(() => (outbox.socket.closed ? undefined : outbox.socket.send(message)))
      .catch((error) => {
        if (!outbox.socket.closed) this.log.warn({ err: error, to }, "a message could not be sent");
      });
  }

  forget(address: string): void {
    this.outboxes.get(address)?.socket.close();
    this.outboxes.delete(address);
  }

  close(): void {
    this.inbox.close();
    for (const address of this.outboxes.keys()) this.forget(address);
  }
}
