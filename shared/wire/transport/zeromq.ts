import { isIP } from "node:net";
import { Context, Pull, Push } from "zeromq";
import { entryOf } from "../../base/collections.ts";
import { ArrayViewError, fail, messageOf } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Logger } from "../../base/log.ts";
import { COORDINATOR_KEY, type Keys } from "../secrets/folder.ts";
import { type Address, formatAddress, isWildcard, parseAddress, requireLoopback } from "./address.ts";
import { admitAuthorised, outboxOptions } from "./curve.ts";
import { HostNames, type Resolver } from "./host-names.ts";
import { connectWithTicket, ONLY_ONE_HAS_SECRETS, serveTicket, Ticket } from "./same-user.ts";
import { requireKnownUsers } from "./socket-users.ts";
import type { Endpoint, Sentinel, Transport } from "./transport.ts";
import { type Admission, serveZap } from "./zap.ts";

export interface NetworkOptions {
  /** Without keys, the only peers are processes of the same user, on loopback. */
  readonly keys?: Keys;
  /** Where peers reach this process, if not where it listens. */
  readonly advertise?: string;
  readonly resolver?: Resolver;
}

/** The size and the time together bound what a stranger can make an inbox hold before it is refused. */
const MESSAGE_BYTES = LIMITS.messageBytes;
const HANDSHAKE_MS = 10_000;
/** Room for what CURVE adds to a message. */
const FRAMING_BYTES = 1024;

/** A host name may move to another machine, and is looked up again only once the old connection is given up. */
const MOVING_HOST = { tcpMaxRetransmitTimeout: 20_000, connectTimeout: 5000 };

/** ZeroMQ's own pings, which it answers in a thread of its own. On a connection with messages they would wait in line. */
const PINGS = { heartbeatInterval: 250, heartbeatTimeout: 1000 };

/** One PULL socket for each process, and a PUSH socket for each of its peers. */
export function zeromqTransport(log: Logger, { keys, advertise, resolver }: NetworkOptions = {}): Transport {
  return {
    async bind(address) {
      const listen = parseAddress(address);
      const known = parseAddress(advertise ?? address);
      if (!keys) {
        requireLoopback(listen.host, `--listen ${address}`);
        requireLoopback(known.host, `--advertise ${advertise}`);
        await requireKnownUsers();
      }
      if (isWildcard(known.host))
        fail("bad_input", `peers cannot reach ${formatAddress(known)}; give --advertise tcp://HOST:PORT that they can`);

      const warn = sparingly(log);
      const names = new HostNames(resolver);
      const inbox = await openInbox(listen, keys, names, warn).catch((error) =>
        fail("unavailable", `cannot listen at ${address}: ${messageOf(error)}`),
      );
      const port = known.port === "*" || Number(known.port) === 0 ? inbox.port : known.port;
      const keyName = keys?.name === COORDINATOR_KEY ? undefined : keys?.name;
      return new ZeromqEndpoint(formatAddress({ host: known.host, port, keyName }), inbox, keys, names, warn);
    },
  };
}

type Warn = (message: string) => void;

interface Inbox {
  readonly socket: Pull;
  readonly port: string;
  close(): void;
}

async function openInbox(listen: Address, keys: Keys | undefined, names: HostNames, warn: Warn): Promise<Inbox> {
  const host = listen.host === "*" ? listen.host : await names.currentAddress(listen.host);
  const ticket = new Ticket();
  const admits: Admission = keys ? admitAuthorised(keys, warn) : (_host, [_name, password]) => ticket.accepts(password);
  // A context has one ZAP handler, so each inbox has a context of its own.
  const context = new Context({ blocky: false });
  const zap = await serveZap(context, admits, warn);
  const socket = new Pull({
    context,
    linger: 0,
    ipv6: isIP(host) === 6,
    maxMessageSize: MESSAGE_BYTES + FRAMING_BYTES,
    handshakeInterval: HANDSHAKE_MS,
    // A domain turns away ZMTP 1.0, which has no authentication. Unless it is enforced, libzmq admits everyone while no
    // handler is bound.
    zapDomain: "arrayview",
    zapEnforceDomain: true,
    ...(keys ? { curveServer: true, curveSecretKey: keys.secretKey } : { plainServer: true }),
  });
  socket.events.on("handshake:error:protocol", ({ error }) => warn(`refused a connection: ${causeOf(error)}`));
  const parts: { close(): void }[] = [socket, zap];
  const close = (): void => {
    for (const part of parts) part.close();
  };
  try {
    await socket.bind(keys ? formatAddress({ host, port: listen.port }) : ticket.address);
    if (keys) return { socket, port: parseAddress(socket.lastEndpoint ?? "").port, close };
    const port = listen.port === "*" ? 0 : Number(listen.port);
    const server = await serveTicket(ticket, { host, port, patienceMs: HANDSHAKE_MS }, warn);
    parts.unshift(server);
    return { socket, port: String(server.port), close };
  } catch (error) {
    close();
    throw error;
  }
}

function causeOf({ code, message }: { code: string; message: string }): string {
  if (code === "ERR_ZMTP_MECHANISM_MISMATCH") return ONLY_ONE_HAS_SECRETS;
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

/** Each send wakes a thread at both ends, so small messages wait for those that the same event leads to. */
const MOST_COALESCED_BYTES = 16_384;

interface Outbox {
  readonly socket: Push;
  /** Set while the socket connects or sends, as it takes one send at a time. */
  busy?: Promise<void>;
  /** The messages that will be the parts of the next send. */
  readonly waiting: Uint8Array[];
}

function occupy(outbox: Outbox, work: Promise<void>): Outbox {
  const busy = work.then(() => {
    if (outbox.busy === busy) outbox.busy = undefined;
  });
  outbox.busy = busy;
  return outbox;
}

class ZeromqEndpoint implements Endpoint {
  private readonly outboxes = new Map<string, Outbox>();
  private readonly sentinels = new Set<Sentinel>();

  constructor(
    readonly address: string,
    private readonly inbox: Inbox,
    private readonly keys: Keys | undefined,
    private readonly names: HostNames,
    private readonly warn: Warn,
  ) {}

  async onMessage(receive: (message: Uint8Array) => void): Promise<void> {
    for await (const parts of this.inbox.socket) for (const message of parts) receive(message);
  }

  send(to: string, message: Uint8Array): void {
    if (this.inbox.socket.closed) return;
    // The peer would drop it without a word.
    if (message.length > MESSAGE_BYTES) fail("limit", `a message to ${to} is limited to 2 GiB`);
    const failed = (error: unknown): void => this.warn(`cannot send to ${to}: ${messageOf(error)}`);
    try {
      const outbox = entryOf(this.outboxes, to, () => this.connect(to, () => this.forget(to)));
      const { socket, waiting } = outbox;
      const flush = (): void => {
        const parts = waiting.splice(0);
        const send = async (): Promise<void> => (socket.closed || parts.length === 0 ? undefined : socket.send(parts));
        // A free socket sends at once. Behind a promise, the message would wait until its sender had stopped working.
        occupy(
          outbox,
          (outbox.busy?.then(send) ?? send()).catch((error) => (socket.closed ? undefined : failed(error))),
        );
      };
      waiting.push(message);
      if (message.length > MOST_COALESCED_BYTES) flush();
      else if (waiting.length === 1) process.nextTick(flush);
    } catch (error) {
      failed(error);
    }
  }

  forget(address: string): void {
    this.outboxes.get(address)?.socket.close();
    this.outboxes.delete(address);
  }

  watch(address: string): Sentinel | undefined {
    if (this.inbox.socket.closed) return undefined;
    const close = (): void => {
      sentinel.isAnswered = false;
      sentinel.isClosed = true;
      this.sentinels.delete(sentinel);
      socket.close();
    };
    const sentinel = { isAnswered: false, isClosed: false, close };
    const { socket } = this.connect(address, close, PINGS);
    socket.events.on("handshake", () => (sentinel.isAnswered = !sentinel.isClosed)).on("disconnect", close);
    this.sentinels.add(sentinel);
    return sentinel;
  }

  close(): void {
    this.inbox.close();
    for (const sentinel of this.sentinels) sentinel.close();
    for (const address of this.outboxes.keys()) this.forget(address);
  }

  private connect(to: string, onGivenUp: () => void, options?: typeof PINGS): Outbox {
    const peer = parseAddress(to);
    if (!this.keys) requireLoopback(peer.host, "it");
    const socket = new Push({
      context: this.inbox.socket.context,
      linger: 0,
      // No high-water mark: callers wait for their replies, which bounds what can queue up.
      sendHighWaterMark: 0,
      ipv6: isIP(peer.host) === 6,
      ...(isIP(peer.host) === 0 && MOVING_HOST),
      ...(this.keys && outboxOptions(this.keys, peer)),
      ...options,
    });
    const giveUp: GiveUp = (why) => {
      if (socket.closed) return;
      if (why) this.warn(`cannot send to ${to}: ${why}`);
      onGivenUp();
    };
    const connecting = this.keys ? this.connectByKey(socket, peer, giveUp) : this.connectAsUser(socket, peer, giveUp);
    return occupy(
      { socket, waiting: [] },
      connecting.catch((error) => giveUp(messageOf(error))),
    );
  }

  private async connectByKey(socket: Push, peer: Address, giveUp: GiveUp): Promise<void> {
    const host = await this.names.lastAddress(peer.host);
    if (socket.closed) return;
    // While no name server answers, the last address is the best there is.
    const followMove = async (): Promise<void> => {
      if ((await this.names.currentAddress(peer.host).catch(() => host)) !== host) giveUp();
    };
    // libzmq connects again by itself, but never after a refusal.
    socket.events
      .on("connect:retry", followMove)
      .on("handshake:error:auth", () => giveUp(`it refused our key; copy ${this.keys?.name}.pub to its secrets`))
      .on("handshake:error:protocol", ({ error }) => giveUp(causeOf(error)))
      .on("handshake:error:other", () =>
        this.warn(`${formatAddress(peer)} hung up during the handshake; if this lasts, its secrets differ from ours`),
      );
    socket.connect(formatAddress({ host, port: peer.port }));
  }

  private async connectAsUser(socket: Push, peer: Address, giveUp: GiveUp): Promise<void> {
    const host = await this.names.lastAddress(peer.host);
    if (socket.closed) return;
    socket.events.on("disconnect", () => giveUp());
    await connectWithTicket(socket, host, Number(peer.port), AbortSignal.timeout(HANDSHAKE_MS)).catch((error) =>
      // A peer that is down is no news, as processes start in any order.
      giveUp(error instanceof ArrayViewError && error.code === "unauthorized" ? error.message : undefined),
    );
  }
}

/** Drops an outbox with what waits in it, so that the next message makes a new connection. */
type GiveUp = (why?: string) => void;
