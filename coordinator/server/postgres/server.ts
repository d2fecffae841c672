/**
 * Serves PostgreSQL's protocol, over the same statements as HTTP. `wire/` frames messages and lets clients in,
 * `connection.ts` answers each message, `session/` runs statements, and `dialect/` has the catalog that clients ask.
 */
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer, isIPv6, type Server, type Socket } from "node:net";
import { createSecureContext } from "node:tls";
import { type ArrayViewError, asArrayViewError, fail, messageOf } from "../../../shared/base/errors.ts";
import type { Logger } from "../../../shared/base/log.ts";
import { requireLoopback } from "../../../shared/wire/transport/address.ts";
import type { Coordinator } from "../coordinator.ts";
import type { HttpSettings } from "../http/server.ts";
import { PATIENCE, type Patience } from "../http/slow-clients.ts";
import { Metrics } from "../metrics/metrics.ts";
import { Connection } from "./connection.ts";
import { DATABASE } from "./dialect/relations.ts";
import { hangUp, PostgresError, stateOf } from "./errors.ts";
import { Session } from "./session/session.ts";
import { type Access, Channel, shakeHands } from "./wire/handshake.ts";
import { Scram } from "./wire/scram.ts";

const USUAL_PORT = 7432;
/** A client may hear nothing for hours, so only TCP can tell that it has gone. */
const KEEP_ALIVE_MS = 30_000;
/** The last message gets this long to reach a client that does not hang up. */
const LINGER_MS = 1000;
/** Beyond the limit, so many more may connect: to cancel a statement, or to be told why they are refused. */
const SPARE_CONNECTIONS = 100;

/** With no `port`, it takes the usual one or else any. */
export type PostgresSettings = Omit<HttpSettings, "port"> & { readonly port?: number };

export class PostgresServer {
  url = "";
  private readonly listener: Server;
  private readonly access: Access;
  private readonly patience: Patience;
  private readonly channels = new Set<Channel>();
  /** By what a request to cancel names: a session's number and its secret key. */
  private readonly sessions = new Map<string, Session>();
  private count = 0;

  private constructor(
    private readonly coordinator: Coordinator,
    { tokens, tls, patience = PATIENCE }: PostgresSettings,
    private readonly log: Logger,
  ) {
    this.access = { scram: tokens && new Scram(tokens), tls: tls && createSecureContext(tls) };
    this.patience = patience;
    const options = { noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
    this.listener = createServer(options, (socket) => this.accept(socket));
    this.listener.maxConnections = patience.connections + SPARE_CONNECTIONS;
  }

  static async start(coordinator: Coordinator, settings: PostgresSettings, log: Logger): Promise<PostgresServer> {
    const { host, port, tokens } = settings;
    if (!tokens) requireLoopback(host, `--host ${host}`);
    const server = new PostgresServer(coordinator, settings, log);
    const listen = (own: number): Promise<unknown> => once(server.listener.listen(own, host), "listening");
    await (port === undefined ? listen(USUAL_PORT).catch(() => listen(0)) : listen(port)).catch((error) =>
      fail("unavailable", `cannot serve PostgreSQL's protocol on ${host}, port ${port}: ${messageOf(error)}`),
    );
    const address = server.listener.on("error", (err) => log.warn({ err }, "a connection was not accepted")).address();
    const taken = typeof address === "object" ? address?.port : port;
    server.url = coordinator.postgresUrl = `postgresql://${isIPv6(host) ? `[${host}]` : host}:${taken}/${DATABASE}`;
    return server;
  }

  /** Transactions that are open are rolled back. */
  async close(): Promise<void> {
    const closed = once(this.listener.close(), "close");
    for (const channel of this.channels)
      closeConnection(channel, new PostgresError("stopping", "the coordinator is stopping"));
    for (const session of this.sessions.values()) session.cancel();
    await closed;
  }

  /** It never fails. */
  async accept(socket: Socket): Promise<void> {
    const channel = new Channel(
      socket.on("error", () => socket.destroy()),
      this.patience.bodyMs,
    );
    this.channels.add(channel);
    const error = await this.serve(channel).catch(asArrayViewError);
    if (error?.code === "internal") this.log.error({ err: error }, "a connection failed");
    if (error && !socket.destroyed) Metrics.of(this.coordinator).countError(error.code);
    this.channels.delete(channel);
    closeConnection(channel, error);
  }

  private async serve(channel: Channel): Promise<undefined> {
    const { coordinator, sessions, patience } = this;
    const timer = setTimeout(() => channel.socket.destroy(), patience.headersMs);
    const client = await shakeHands(channel, this.access).finally(() => clearTimeout(timer));
    if ("cancels" in client) return void sessions.get(client.cancels)?.cancel();
    if (sessions.size >= patience.connections)
      hangUp("tooManyConnections", `connections are limited to ${patience.connections}`);
    const { socket, inbox, outbox } = channel;
    const session = new Session(coordinator, channel, client, (this.count = (this.count % 2 ** 30) + 1));
    const keys = [session.number, randomInt(-(2 ** 31), 2 ** 31)];
    inbox.share = coordinator.database.context.memory.shareFor({
      get isAlive() {
        return !socket.destroyed;
      },
    });
    outbox.message("K", () => outbox.int32(keys[0]).int32(keys[1]));
    sessions.set(keys.join(), session);
    socket.once("close", () => session.cancel());
    await new Connection(session, this.log).serve().finally(() => {
      sessions.delete(keys.join());
      session.close();
    });
  }
}

/** Tells the client why, if there is an error, and closes the connection. */
function closeConnection({ socket, outbox }: Channel, error?: ArrayViewError): void {
  if (socket.destroyed || socket.writableEnded) return;
  if (error) outbox.report("E", { S: "FATAL", C: stateOf(error), M: error.message });
  const timer = setTimeout(() => socket.destroy(), LINGER_MS);
  socket.end(outbox.bytes.subarray(0, outbox.size)).once("close", () => clearTimeout(timer));
}
