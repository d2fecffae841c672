import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import pg from "pg";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { PostgresServer } from "../../coordinator/server/postgres/server.ts";
import { TestCluster } from "../support/cluster.ts";

/** Serves a cluster of this process until the test ends. `faults` gathers what the server logs as errors. */
export async function servePostgres(cluster, settings = {}) {
  const faults = [];
  const log = pino({ level: "error" }, { write: (line) => faults.push(line) });
  const server = await PostgresServer.start(cluster.coordinator, { host: "127.0.0.1", port: 0, ...settings }, log);
  onTestFinished(() => server.close());
  const port = Number(new URL(server.url).port);
  return {
    cluster,
    server,
    faults,
    port,
    connect: (options) => clientOf({ host: "127.0.0.1", port, user: "tester", ...options }),
  };
}

/** A new cluster after `sql` and, unless there are `settings`, a first client. */
export async function started(sql, settings) {
  const cluster = await TestCluster.start({ nodes: 2 });
  if (sql) await cluster.sql(sql);
  const served = await servePostgres(cluster, settings);
  return { ...served, db: settings ? undefined : await served.connect() };
}

/** node-postgres, with `texts` for the rows as the server spelt them, and `state` for a SQLSTATE. */
export async function clientOf(options) {
  const client = new pg.Client(options).on("error", () => undefined);
  await client.connect();
  onTestFinished(() => client.end());
  const asTexts = { rowMode: "array", types: { getTypeParser: () => (text) => text } };
  const raw = async (text, values) => [await client.query({ text, values, ...asTexts })].flat().at(-1);
  return Object.assign(client, {
    raw,
    texts: async (...query) => (await raw(...query)).rows,
    state: (...query) =>
      raw(...query).then(
        () => "ok",
        ({ code }) => code,
      ),
  });
}

const int32 = (value) => Buffer.from(Int32Array.of(value).buffer).reverse();
const int16 = (value) => int32(value).subarray(2);
const text = (value) => Buffer.from(`${value}\0`);
const value = (bytes) =>
  bytes === null ? int32(-1) : Buffer.concat([int32(Buffer.byteLength(bytes)), Buffer.from(bytes)]);
const list = (items, write) => Buffer.concat([int16(items.length), ...items.map(write)]);

function message(kind, ...parts) {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from(kind), int32(body.length + 4), body]);
}

/** A client's messages, as bytes. */
export const send = {
  startup: (options = { user: "tester" }, version = 3 << 16) =>
    message("", int32(version), ...[...Object.entries(options).flat(), ""].map(text)),
  cancel: (number, key) => message("", ...[80_877_102, number, key].map(int32)),
  query: (sql) => message("Q", text(sql)),
  parse: (sql, oids = [], name = "") => message("P", text(name), text(sql), list(oids, int32)),
  bind: (values = [], { formats = [], results = [], portal = "", name = "" } = {}) =>
    message("B", text(portal), text(name), list(formats, int16), list(values, value), list(results, int16)),
  describe: (kind, name = "") => message("D", text(kind + name)),
  execute: (most = 0, portal = "") => message("E", text(portal), int32(most)),
  close: (kind, name) => message("C", text(kind + name)),
  data: (bytes) => message("d", Buffer.from(bytes)),
  fail: (why) => message("f", text(why)),
  done: message("c"),
  flush: message("H"),
  sync: message("S"),
  other: message,
};

/** A client that sends bytes, and gives the server's messages up to one of some kind. */
export async function rawClient(port, { starts = true, socket = connectTcp(port, "127.0.0.1") } = {}) {
  let held = Buffer.alloc(0);
  let wake;
  socket.on("error", () => undefined).on("data", (bytes) => wake?.((held = Buffer.concat([held, bytes]))));
  const closed = once(socket, "close")
    .catch(() => undefined)
    .then(() => wake?.());
  onTestFinished(() => void socket.destroy());
  async function until(last, ...messages) {
    if (messages.length > 0) socket.write(Buffer.concat(messages));
    const answers = [];
    while (answers.at(-1)?.kind !== last) {
      const end = held.length >= 5 ? held.readInt32BE(1) + 1 : Infinity;
      if (end <= held.length) {
        answers.push({ kind: String.fromCharCode(held[0]), body: held.subarray(5, end) });
        held = held.subarray(end);
      } else if (socket.destroyed) break;
      else await new Promise((resolve) => (wake = resolve));
    }
    return answers;
  }
  const greeting = starts ? await until("Z", send.startup()) : [];
  return { socket, closed, greeting, until, ask: (...messages) => until("Z", ...messages) };
}

/** Each message's letter, or an error's SQLSTATE. Notices are left out. */
export function outlineOf(answers) {
  return answers
    .filter(({ kind }) => kind !== "N")
    .map(({ kind, body }) => (kind === "E" ? /\0C(\w+)/.exec(body.toString())[1] : kind))
    .join(" ");
}
