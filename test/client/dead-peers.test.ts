import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { Session } from "../../client/session.ts";
import { NDJSON_TYPE } from "../../shared/data/source.ts";
import { HEARTBEAT_MS } from "../../shared/wire/protocol/frames.ts";
import { TestCluster } from "../support/cluster.ts";
import { Link } from "../support/link.ts";
import { sessionWith } from "../support/served.ts";

function fakeTimers(...toFake) {
  vi.useFakeTimers({ toFake });
  onTestFinished(() => vi.useRealTimers());
}

function sessionAt(port) {
  const session = new Session(`http://127.0.0.1:${port}`);
  onTestFinished(() => session.close());
  return session;
}

async function listening(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return server;
}

test("a follower outlasts any quiet, but not a peer that falls silent", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <> [i=0,9]; CREATE ARRAY VIEW V AS SELECT i FROM A");
  const link = await Link.to(new URL((await sessionWith(cluster)).url).port);
  const { http: client } = sessionAt(link.port);
  fakeTimers("setInterval", "clearInterval");
  const response = await client.stream({ path: "/v1/views/V/changes?follow=true", accept: NDJSON_TYPE });
  const next = client.bytesOf(response).next();
  for (let beat = 0; beat < 20; beat++) {
    const heard = once(response, "readable");
    vi.advanceTimersByTime(HEARTBEAT_MS);
    await heard;
    await cluster.settle();
  }
  expect(response.destroyed).toBe(false);
  link.freeze();
  vi.advanceTimersByTime(7 * HEARTBEAT_MS);
  await expect(next).rejects.toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("silent for 30 seconds"),
  });
});

test("a request waits for as long as its peer answers others", async () => {
  let isAlive = true;
  const server = await listening((request, response) => request.method === "HEAD" && isAlive && response.end());
  fakeTimers("setInterval", "clearInterval");
  let outcome;
  const asking = sessionAt(server.address().port)
    .sql("SELECT 1")
    .catch((error) => (outcome = error));
  await once(server, "request");
  for (let tick = 0; tick < 20; tick++) {
    vi.advanceTimersByTime(HEARTBEAT_MS);
    await once(server, "request");
    // The answer has to arrive before the next tick.
    for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
  }
  expect(outcome).toBeUndefined();
  isAlive = false;
  vi.advanceTimersByTime(7 * HEARTBEAT_MS);
  expect(await asking).toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("silent for 30 seconds"),
  });
});

test("a batch whose answer is lost says that it may have been committed", async () => {
  const server = await listening((request) => request.resume().on("end", () => request.socket.destroy()));
  await expect(sessionAt(server.address().port).batch("A", [Buffer.of(1)])).rejects.toThrow("may have been committed");
});

test("a program that was too busy to see its idle connection close makes a new one", async () => {
  const server = await listening((_, response) => response.end("{}"));
  const session = sessionAt(server.address().port);
  await session.status();
  await new Promise(setImmediate);
  fakeTimers("Date");
  vi.setSystemTime(Date.now() + 73_000);
  server.closeAllConnections();
  expect(await session.status()).toEqual({});
});
