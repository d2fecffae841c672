/**
 * How processes with no secrets keep other users out, at no cost for each message.
 *
 * libzmq does not say which connection it is being asked to admit, so it cannot be given the TCP port. We answer there
 * ourselves, and the inbox listens at an abstract Unix socket, with a password. A sender connects like this:
 *
 *  1. It greets the TCP port. The listener checks that the caller is of its own user, and answers with a *ticket*: the
 *     inbox's address and password.
 *  2. It checks that the listener is of its own user too, and connects to the inbox.
 *  3. It has the listener echo a line. Anyone may take the inbox's address once its process has gone, and the echo
 *     shows that it had not. For the same reason the sender never reconnects without a new ticket.
 */
import { randomBytes, timingSafeEqual } from "node:crypto";
import { on, once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import type { Push } from "zeromq";
import { fail } from "../../base/errors.ts";
import { describeUser, OWN_USER, peerUser } from "./socket-users.ts";

const GREETING = "arrayview\n";
/** The first byte of ZeroMQ's own greeting, which a process with secrets sends. */
const ZEROMQ_GREETING = "\xff";
const TICKET = /^(ipc:\/\/@\S+) (\S+)\n$/;

export const ONLY_ONE_HAS_SECRETS = "only one of the two processes has --secrets";
const OTHER_USERS_NEED_SECRETS = "processes of several users need --secrets";

export class Ticket {
  readonly address = `ipc://@arrayview-${randomBytes(12).toString("hex")}`;
  readonly password = randomBytes(32).toString("hex");

  accepts(password: Buffer): boolean {
    return password.length === this.password.length && timingSafeEqual(password, Buffer.from(this.password));
  }
}

/** Listens at a TCP port, and gives the ticket to processes of our own user. */
export async function serveTicket(
  ticket: Ticket,
  { host, port, patienceMs }: { host: string; port: number; patienceMs: number },
  warn: (why: string) => void,
): Promise<{ port: number; close(): void }> {
  const callers = new Set<Socket>();
  const answer = async (socket: Socket, greeting: string): Promise<unknown> => {
    if (greeting.startsWith(ZEROMQ_GREETING)) warn(`refused a connection: ${ONLY_ONE_HAS_SECRETS}`);
    if (greeting !== GREETING) return socket.destroy();
    const user = await peerUser(socket);
    if (user === OWN_USER)
      return socket.once("data", () => socket.end("\n")).write(`${ticket.address} ${ticket.password}\n`);
    if (user !== undefined) warn(`refused a process of ${describeUser(user)}: ${OTHER_USERS_NEED_SECRETS}`);
    // The caller hangs up, as it needs our end to be open to see whose it is.
    return socket.write("refused\n");
  };
  const server = createServer((socket) => {
    callers.add(socket);
    const timer = setTimeout(() => socket.destroy(), patienceMs);
    socket.setEncoding("latin1").once("data", (greeting: string) => answer(socket, greeting));
    socket.on("error", () => undefined);
    socket.once("close", () => {
      clearTimeout(timer);
      callers.delete(socket);
    });
  });
  await once(server.listen(port, host), "listening");
  server.on("error", (error) => warn(`cannot accept a connection: ${error.message}`));
  const address = server.address();
  return {
    port: typeof address === "object" && address ? address.port : port,
    close() {
      server.close();
      for (const socket of callers) socket.destroy();
    },
  };
}

/** Connects `outbox` to the inbox of the process at a TCP port. Nothing may be sent until this has resolved. */
export async function connectWithTicket(outbox: Push, host: string, port: number, signal: AbortSignal): Promise<void> {
  const socket = connect({ host, port, signal }).setEncoding("latin1");
  socket.on("error", () => undefined);
  const answers = on(socket, "data", { close: ["close"] });
  const ask = async (line: string): Promise<string> => {
    socket.write(line);
    return (await answers.next()).value?.[0] ?? fail("unavailable", "it hung up");
  };
  try {
    const answer = await ask(GREETING);
    if (answer.startsWith(ZEROMQ_GREETING)) fail("unauthorized", ONLY_ONE_HAS_SECRETS);
    const user = await peerUser(socket);
    if (user !== OWN_USER)
      fail("unauthorized", `it is a process of ${describeUser(user)}; ${OTHER_USERS_NEED_SECRETS}`);
    const [, address, password] = TICKET.exec(answer) ?? fail("unauthorized", "it is no coordinator or node");
    if (outbox.closed) return;
    outbox.reconnectInterval = -1;
    outbox.plainUsername = "arrayview";
    outbox.plainPassword = password;
    await new Promise((resolve, reject) => {
      outbox.events.on("handshake", resolve);
      socket.once("close", () => reject(new Error("it hung up")));
      if (socket.destroyed) fail("unavailable", "it hung up");
      outbox.connect(address);
    });
    await ask("\n");
  } finally {
    socket.destroy();
  }
}
