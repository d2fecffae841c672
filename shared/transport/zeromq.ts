import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { Context, Pull, Push, type Reply } from "zeromq";
import { fail, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { Logger } from "../runtime/log.ts";
import { COORDINATOR_KEY, type Keys } from "../secrets/folder.ts";
import { type Address, formatAddress, isWildcard, parseAddress, requireLoopback } from "./address.ts";
import { admitAuthorised, inboxOptions, outboxOptions } from "./curve.ts";
import type { Endpoint, Transport } from "./transport.ts";

export interface NetworkOptions {
  /** Without them, nothing but loopback is bound or connected to. */
  readonly keys?: Keys;
  /** Where peers reach this process, if not where it listens. */
  readonly advertise?: string;
}

/** The size and the time together bound what a stranger can make an inbox hold before it is refused. */
const MESSAGE_BYTES = LIMITS.messageBytes;
const HANDSHAKE_MS = 10_000;
/** Room for what CURVE adds to a message. */
const FRAMING_BYTES = 1024;

/** A host name may move to another machine, and is looked up again only once the old connection is given up. */
const MOVING_HOST = { tcpMaxRetransmitTimeout: 20_000, connectTimeout: 5000 };

/** One PULL socket for each process, and a PUSH socket for each of its peers. */
export function zeromqTransport(log: Logger, { keys, advertise }: NetworkOptions = {}): Transport {
  return {
    async bind(address) {
      const listen = parseAddress(address);
      const known = parseAddress(advertise ?? address);
      if (!keys) {
        requireLoopback(listen.host, `--listen ${address}`);
        requireLoopback(known.host, `--advertise ${advertise}`);
      }
      if (isWildcard(known.host))
        fail("bad_input", `peers cannot reach ${formatAddress(known)}; give --advertise tcp://HOST:PORT that they can`);

      const warn = sparingly(log);
      const { inbox, gate } = await openInbox(listen, keys, warn).catch((error) =>
        fail("unavailable", `cannot listen at ${address}: ${messageOf(error)}`),
      );
      const port = known.port === "*" || Number(known.port) === 0 ? portOf(inbox) : known.port;
      const keyName = keys?.name === COORDINATOR_KEY ? undefined : keys?.name;
      return new ZeromqEndpoint(formatAddress({ host: known.host, port, keyName }), inbox, gate, keys, warn);
    },
  };
}

type Warn = (message: string) => void;

async function openInbox(
  listen: Address,
  keys: Keys | undefined,
  warn: Warn,
): Promise<{ inbox: Pull; gate: Reply | undefined }> {
  // libzmq looks a name up to connect, but not to bind.
  const host = listen.host === "*" || isIP(listen.host) ? listen.host : (await lookup(listen.host, 4)).address;
  // A context has one ZAP handler, so each inbox has a context of its own.
  const context = new Context({ blocky: false });
  const gate = keys && (await admitAuthorised(context, keys, warn));
  const inbox = new Pull({
    context,
    linger: 0,
    ipv6: isIP(host) === 6,
    maxMessageSize: MESSAGE_BYTES + FRAMING_BYTES,
    handshakeInterval: HANDSHAKE_MS,
    // Even without keys, a domain turns away ZMTP 1.0, which has no greeting, so that a web page's POST can pass for it.
    zapDomain: "arrayview",
    ...(keys && inboxOptions(keys)),
  });
  inbox.events.on("handshake:error:protocol", ({ error }) => warn(`refused a connection: ${causeOf(error)}`));
  await inbox.bind(formatAddress({ host, port: listen.port })).catch((error) => {
    inbox.close();
    gate?.close();
    throw error;
  });
  return { inbox, gate };
}

function portOf({ lastEndpoint }: Pull): string {
  return parseAddress(lastEndpoint ?? "").port;
}

function causeOf({ code, message }: { code: string; message: string }): string {
  if (code === "ERR_ZMTP_MECHANISM_MISMATCH") return "only one of the two processes has --secrets";
  if (code === "ERR_ZMTP_CRYPTOGRAPHIC") return "the sender's .pub file for this process does not match our key";
  return `${message} (${code})`;
}

const REPEAT_WARNING_MS = 60_000;
const WARNINGS_AT_A_TIME = 100;

/** A peer that is refused tries again several times a second, which must not fill the log. */
function sparingly(log: Logger): Warn {
  const said = new Set<string>();
  return (message) => {
    if (said.has(message) || said.size >= WARNINGS_AT_A_TIME) return;
    said.add(message);
    setTimeout(() => said.delete(message), REPEAT_WARNING_MS).unref();
    log.warn(message);
  };
}

/** A socket takes one send at a time, so each waits for `sent`, the one before it. */
interface Outbox {
  readonly socket: Push;
  sent: Promise<void>;
}

class ZeromqEndpoint implements Endpoint {
  private readonly outboxes = new Map<string, Outbox>();

  constructor(
    readonly address: string,
    private readonly inbox: Pull,
    private readonly gate: Reply | undefined,
    private readonly keys: Keys | undefined,
    private readonly warn: Warn,
  ) {}

  async onMessage(receive: (message: Uint8Array) => void): Promise<void> {
    for await (const [message] of this.inbox) receive(message);
  }

  send(to: string, message: Uint8Array): void {
    if (this.inbox.closed) return;
    // The peer would drop it without a word.
    if (message.length > MESSAGE_BYTES) fail("limit", `a message to ${to} is limited to 2 GiB`);
    const failed = (error: unknown): void => this.warn(`cannot send to ${to}: ${messageOf(error)}`);
    try {
      const outbox = this.outboxes.get(to) ?? this.connect(to);
      outbox.sent = outbox.sent
        .then(() => (outbox.socket.closed ? undefined : outbox.socket.send(message)))
        .catch((error) => (outbox.socket.closed ? undefined : failed(error)));
    } catch (error) {
      failed(error);
    }
  }

  forget(address: string): void {
    this.outboxes.get(address)?.socket.close();
    this.outboxes.delete(address);
  }

  close(): void {
    this.inbox.close();
    this.gate?.close();
    for (const address of this.outboxes.keys()) this.forget(address);
  }

  private connect(to: string): Outbox {
    const peer = parseAddress(to);
    if (!this.keys) requireLoopback(peer.host, "it");
    const socket = new Push({
      context: this.inbox.context,
      linger: 0,
      // No high-water mark: callers wait for their replies, which bounds what can queue up.
      sendHighWaterMark: 0,
      ipv6: isIP(peer.host) === 6,
      ...(isIP(peer.host) === 0 && MOVING_HOST),
      ...(this.keys && outboxOptions(this.keys, peer)),
    });
    // libzmq never connects again after a refusal, so the next message needs a new socket.
    const refused = (why: string): void => {
      this.warn(`cannot send to ${to}: ${why}`);
      if (!socket.closed) this.forget(to);
    };
    socket.events
      .on("handshake:error:auth", () => refused(`it refused our key; copy ${this.keys?.name}.pub to its secrets`))
      .on("handshake:error:protocol", ({ error }) => refused(causeOf(error)))
      .on("handshake:error:other", () =>
        this.warn(`${to} hung up during the handshake; if this lasts, its secrets differ from ours`),
      );
    const outbox = { socket, sent: Promise.resolve() };
    socket.connect(formatAddress({ host: peer.host, port: peer.port }));
    this.outboxes.set(to, outbox);
    return outbox;
  }
}
