import { pino } from "pino";
import { onTestFinished } from "vitest";
import { Session } from "../../client/session.ts";
import { serveHttp } from "../../coordinator/server/http/server.ts";

/** Serves a `TestCluster`'s present coordinator over HTTP until the test ends, and gives a session with it. */
export async function sessionWith(cluster) {
  const http = await serveHttp(cluster.coordinator, { host: "127.0.0.1", port: 0 }, pino({ level: "silent" }));
  const session = new Session(http.url);
  onTestFinished(() => session.close().then(http.close));
  return session;
}
