import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { userInfo } from "node:os";
import pg from "pg";
import { fail, messageOf } from "../../../shared/base/errors.ts";
import { type ConnectionSettings, choiceOf } from "./connection-string.ts";
import { ChannelBoundClient, encryptionsOf } from "./encryption.ts";

/** One connection for commits, and one so that a renewal of the lease need not queue behind them. */
const CONNECTIONS = 2;
const DEFAULT_PORT = 5432;
/** Where PostgreSQL's packages put its socket. */
const SOCKET_FOLDER = process.platform === "linux" ? "/var/run/postgresql" : "/tmp";
const HAS_NO_TLS = "does not support SSL";

interface Host {
  readonly name: string;
  /** A pool for each way to encrypt, in the order in which they are tried. */
  readonly pools: readonly pg.Pool[];
}

/** Connections to whichever of a URL's hosts takes writes. */
export class Hosts {
  /** For messages. It leaves out the user, the password and the URL's parameters. */
  readonly url: string;
  /** The host that last answered comes first. */
  private hosts: Host[];

  constructor(parameters: ConnectionSettings, timeoutMs: number) {
    const config = configOf(parameters, timeoutMs);
    this.hosts = placesOf(parameters).map(({ host, address, port }) => ({
      name: `${isIP(host) === 6 ? `[${host}]` : host.replaceAll("/", "%2F")}:${port}`,
      pools: (address.startsWith("/") ? [false] : encryptionsOf(parameters, host)).map((ssl) =>
        // The pool drops an idle connection that breaks, and the next call reports the cause if it lasts.
        new pg.Pool({ ...config, host: address, port, ssl }).on("error", () => undefined),
      ),
    }));
    this.url = `postgres://${this.hosts.map(({ name }) => name).join()}/${config.database}`;
  }

  /** Tries each host in turn. The caller must release the connection. */
  async connect(): Promise<pg.PoolClient> {
    const causes = new Set<string>();
    for (const host of this.hosts)
      for (const pool of host.pools.toSorted((a, b) => b.idleCount - a.idleCount))
        try {
          const client = await pool.connect();
          this.hosts = [host, ...this.hosts.filter((other) => other !== host)];
          return client;
        } catch (error) {
          const errors: unknown[] = error instanceof AggregateError ? error.errors : [error];
          // A server's lack of TLS is not worth reporting if the server is also tried without TLS.
          const messages = errors
            .map(messageOf)
            .filter((text) => host.pools.length === 1 || !text.includes(HAS_NO_TLS));
          for (const text of messages) causes.add(this.hosts.length > 1 ? `${host.name}: ${text}` : text);
          // Another way to encrypt is no help with a host that does not answer.
          if (errors.some(isSilence)) break;
        }
    return fail("unavailable", [...causes].join("; "));
  }

  async close(): Promise<void> {
    await Promise.all(this.hosts.flatMap(({ pools }) => pools.map((pool) => pool.end())));
  }
}

function isSilence(error: unknown): boolean {
  return error instanceof Error && ("syscall" in error || error.message.includes("timeout"));
}

/** `host` is the name that a certificate must have, and `address` is what is connected to. */
function placesOf(parameters: ConnectionSettings): { host: string; address: string; port: number }[] {
  const [hosts, addresses, ports] = [parameters.host, parameters.hostaddr, parameters.port].map(
    (list) => list?.split(",") ?? [],
  );
  const length = Math.max(hosts.length, addresses.length, 1);
  if ([hosts, addresses, ports.length > 1 ? ports : []].some((list) => list.length > 0 && list.length !== length))
    fail("bad_input", "the catalog's URL must have as many hosts as it has ports and addresses, or one port for all");
  return Array.from({ length }, (_, i) => {
    const port = Number(ports[ports.length > 1 ? i : 0] || DEFAULT_PORT);
    if (!Number.isInteger(port) || port < 1 || port > 65_535)
      fail("bad_input", "the catalog's port must be a whole number from 1 to 65535");
    const host =
      hosts[i] || addresses[i] || (existsSync(`${SOCKET_FOLDER}/.s.PGSQL.${port}`) ? SOCKET_FOLDER : "localhost");
    return { host, address: addresses[i] || host, port };
  });
}

function configOf(parameters: ConnectionSettings, timeoutMs: number): pg.PoolConfig {
  const { user = userInfo().username, dbname = user, password, passfile, options, application_name } = parameters;
  // All of these lead to a server that takes writes, as a catalog can use no other.
  choiceOf(parameters, "target_session_attrs", ["any", "read-write", "primary", "prefer-standby"]);
  choiceOf(parameters, "gssencmode", ["disable", "prefer"]);
  const binding = choiceOf(parameters, "channel_binding", ["disable", "prefer", "require"]);
  // `pg` reads the file of passwords itself, and takes its name from nowhere else.
  if (passfile !== undefined) process.env.PGPASSFILE = passfile;
  const connectSeconds = Number(parameters.connect_timeout ?? 0);
  if (Number.isNaN(connectSeconds)) fail("bad_input", "the catalog's connect_timeout must be a number of seconds");
  return {
    ...{ user, password, database: dbname, options, application_name },
    fallback_application_name: "arrayview",
    sslnegotiation: choiceOf(parameters, "sslnegotiation", ["postgres", "direct"]),
    enableChannelBinding: binding !== "disable",
    Client: binding === "require" ? ChannelBoundClient : pg.Client,
    onConnect: requireWritable,
    max: CONNECTIONS,
    connectionTimeoutMillis: connectSeconds > 0 ? 1000 * connectSeconds : timeoutMs,
    query_timeout: timeoutMs,
    // A standby takes the end of the leader's connection for a sign of its death.
    idleTimeoutMillis: 0,
    allowExitOnIdle: true,
  };
}

async function requireWritable(client: pg.ClientBase): Promise<void> {
  // While a connection is in use the pool does not listen for its errors, which also fail its query.
  client.on("error", () => undefined);
  const { rows } = await client.query<{ transaction_read_only: string }>("SHOW transaction_read_only");
  if (rows[0].transaction_read_only === "on") fail("unavailable", "the server is read-only");
}
