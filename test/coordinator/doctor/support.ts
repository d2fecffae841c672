import { expect, onTestFinished } from "vitest";
import { Session } from "../../../dist/client/session.js";
import { systemClock } from "../../../shared/base/runtime/clock.ts";
import { seededRandom } from "../../../shared/base/runtime/random.ts";
import { TestCluster } from "../../support/cluster.ts";
import { arrayview, scratch, up } from "../../support/processes.ts";

export const POINTS = "CREATE ARRAY points <v:double> [x:double=0,100; y:double=0,100] DUPLICATES";
export const JOIN = "FROM points a SIMILARITY JOIN points b ON a.x = b.x AND a.y = b.y WITH SHAPE";
export const NEAR = `CREATE ARRAY VIEW near AS SELECT a.x, a.y, COUNT(*) AS n ${JOIN} L2(0.2) GROUP BY a.x, a.y`;
/** Billions of pairs, on 60,000 rows. */
export const ROGUE = `SELECT SUM(SIN(a.v * b.v)) ${JOIN} LINF(100)`;

const random = seededRandom(1);

/** CSV of rows in a square from 0 to `side`. */
export function csv(rows, side = 100) {
  return `x,y,v\n${Array.from({ length: rows }, () => [side * random(), side * random(), random()]).join("\n")}\n`;
}

export function brief(findings) {
  return findings.filter(({ severity }) => severity !== "advice").map(({ cause, subject }) => `${cause} ${subject}`);
}

/**
 * A cluster in this process, on a clock that does not depend on the machine. Timers fire only during `pass`. Otherwise
 * time moves only by `readMs` for each look at the clock, which also counts as processor time, so that work takes time.
 */
export async function clocked({ nodes = 1, readMs = 0.1, memoryBytes } = {}) {
  let [nowMs, cpuMs] = [0, 0];
  const timers = new Set();
  const clock = {
    now() {
      cpuMs += readMs;
      return (nowMs += readMs);
    },
    dateMs: () => Date.UTC(2030, 0) + Math.floor(nowMs),
    cpuMs: () => cpuMs,
    after(ms, action) {
      const timer = { atMs: nowMs + ms, action };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    pause: systemClock.pause,
  };
  async function pass(ms) {
    for (const endMs = nowMs + ms; nowMs < endMs; nowMs++) {
      for (const timer of [...timers]) if (timer.atMs <= nowMs && timers.delete(timer)) timer.action();
      await clock.pause();
    }
  }
  const cluster = await TestCluster.start({ nodes, clock, memoryBytes });
  await cluster.sql("SET cluster.timeout_seconds = 3600");
  /** As `pass`, but at once, so that each timer fires only once. */
  async function leap(ms) {
    nowMs += ms;
    await pass(1000);
  }
  return Object.assign(cluster, { pass, leap });
}

/** Real processes, with the array and its view. */
export async function patient({ args = [], rows = 5000, setUp = POINTS, folder = scratch(onTestFinished) } = {}) {
  const running = await up(folder, args);
  const session = new Session(running.url, undefined, { client: "tester" });
  const frozen = [];
  onTestFinished(async () => {
    for (const pid of frozen) process.kill(pid, "SIGCONT");
    await session.close();
    await running.stop();
  });
  const send = (text, id) =>
    session.http.json({ path: `/v1/arrays/points/batches?id=${id ?? ""}`, body: { type: "text/csv", parts: [text] } });
  await session.sql(`SET chunk.max_rows = 20000; ${setUp}`);
  await send(csv(rows));
  await session.sql(NEAR);
  return {
    ...{ folder, running, session, send },
    pidOf: async (id) => (await session.status()).nodes.find((node) => node.id === id).pid,
    freeze(pid) {
      process.kill(pid, "SIGSTOP");
      frozen.push(pid);
    },
    thaw: () => process.kill(frozen.pop(), "SIGCONT"),
    /** What the doctor warns of, within the 15 seconds that it has. */
    soon: () => expect.poll(async () => brief(await session.sheet("findings")), { timeout: 15_000, interval: 250 }),
  };
}

export async function doctor(...args) {
  const { status, stdout, stderr } = await arrayview(["doctor", ...args, "--json"]);
  expect([status, stderr]).toEqual([0, ""]);
  return JSON.parse(stdout);
}
