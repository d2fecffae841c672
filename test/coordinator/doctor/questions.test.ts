/** The six questions, and the advice, on clusters in this process and on events that are made up. */
import { once } from "node:events";
import { expect, test } from "vitest";
import { Facts } from "../../../coordinator/doctor/facts.ts";
import { findingsOf } from "../../../coordinator/doctor/findings.ts";
import { inquire } from "../../../coordinator/doctor/questions/inquiry.ts";
import { EventStore } from "../../../coordinator/doctor/store.ts";
import { readDelimited } from "../../../formats/csv/reader.ts";
import { upTo } from "../../../shared/base/collections.ts";
import { TestCluster } from "../../support/cluster.ts";
import { pauseNextSeal } from "../../support/pauses.ts";
import { brief, clocked, csv, NEAR, POINTS } from "./support.ts";

const why = async (cluster, reference) => inquire(await cluster.coordinator.doctor.facts(), reference);
const verdictsOf = ({ answers }) =>
  Object.values(answers)
    .map(({ verdict }) => verdict)
    .join(" ");

async function withView() {
  const cluster = await clocked({ nodes: 2 });
  await cluster.sql(`${POINTS}; ${NEAR}`);
  return cluster;
}

test("a batch is found by its id, its version or its number, and one that failed says why", async () => {
  const cluster = await withView();
  await cluster.sql("ALTER ARRAY VIEW near SET FRESHNESS '1 minute'");
  const { version } = await cluster.batch("points", csv(100), { id: "night-1" });
  const good = await why(cluster, "night-1");
  expect([verdictsOf(good), good.diagnosis]).toEqual(["no no ended met new neither", null]);
  for (const reference of [`v${version}`, `${good.request.request}`])
    expect((await why(cluster, reference)).request).toEqual(good.request);
  await expect(why(cluster, "night-2")).rejects.toThrow(/no recorded request has .* night-2/);

  await cluster.batch("points", csv(100), { id: "night-1" }).catch(() => undefined);
  const bad = await why(cluster);
  expect([verdictsOf(bad), bad.diagnosis.cause]).toEqual(["failed no ended missed new neither", "conflict"]);
});

test("a version leads to the definition that made it, and not to a statement that changed nothing", async () => {
  const cluster = await withView();
  const definitions = ["CREATE TABLE t (n int)", "CREATE ARRAY VIEW v AS SELECT * FROM points", "DROP ARRAY VIEW v"];
  for (const text of definitions) {
    const { version } = await cluster.sql(text);
    await cluster.sql("CREATE TABLE IF NOT EXISTS t (n int)");
    expect((await why(cluster, `V${version}`)).request).toMatchObject({ text, version });
  }
});

test("a client that stalls is found, and holds up no other", async () => {
  const cluster = await withView();
  await cluster.sql("SET batch.slice_rows = 50");
  let goOn;
  async function* stalling() {
    yield* readDelimited([Buffer.from(csv(60))], { expected: ["x", "y"] });
    await new Promise((resolve) => (goOn = resolve));
  }
  const first = cluster.coordinator.batch("points", stalling(), { id: "first", client: "dome" });
  await cluster.pass(300);
  await cluster.batch("points", csv(10), { id: "second" });
  await cluster.pass(5000);
  expect(verdictsOf(await why(cluster, "first"))).toMatch(/^no client blocked/);
  expect(brief(findingsOf(await cluster.coordinator.doctor.facts()))).toEqual(["slow_client first"]);
  goOn();
  await first;
});

test("of two long writers, the one at its own array is blamed for a batch's wait and its late view", async () => {
  const cluster = await withView();
  await cluster.sql(`${POINTS.replace("points", "other")}; ALTER ARRAY VIEW near SET FRESHNESS '2 seconds'`);
  const [pauses, long] = [[], []];
  for (const array of ["other", "points"]) {
    pauses.push(pauseNextSeal());
    long.push(cluster.batch(array, csv(60), { id: array }));
    await pauses.at(-1).reached;
  }
  await cluster.pass(300);
  const waiting = cluster.batch("points", csv(10), { id: "waiting" });
  await cluster.pass(5000);
  expect(verdictsOf(await why(cluster, "waiting"))).toBe("no turn unknown missed new victim");
  expect((await why(cluster, "waiting")).answers.stuck.detail).toMatch(/behind batch \d+ to points/);
  for (const pause of pauses) pause.resume();
  await Promise.all(long);
  // The next batch waits a moment for the last writer to come back.
  await cluster.settle();
  await cluster.pass(10);
  await waiting;
  expect((await why(cluster, "waiting")).answers.blame.detail).toMatch(/behind batch \d+ to points/);
});

test("each batch of a group has its own version, its group's place, and its share of the work", async () => {
  const cluster = await withView();
  const first = pauseNextSeal();
  const leading = cluster.batch("points", csv(10));
  await first.reached;
  const group = Object.entries({ small: 100, large: 300 }).map(([client, rows]) =>
    cluster.batch("points", csv(rows, 1), { id: client, client }),
  );
  await cluster.pass(200);
  const second = pauseNextSeal();
  first.resume();
  await leading;
  await cluster.pass(200);
  await second.reached;
  for (const id of ["small", "large"])
    expect((await why(cluster, id)).answers.stuck.detail).toBe("It is being worked on by the coordinator.");
  second.resume();
  const [small, large] = await Promise.all(group);
  await cluster.pass(2000);
  expect((await why(cluster, `v${large.version}`)).request.batchId).toBe("large");
  const { requests } = await cluster.coordinator.doctor.facts();
  const pairs = requests.slice(-2).map(({ profile }) => profile.pairs);
  expect([large.version - small.version, pairs[1] / pairs[0]]).toEqual([1, expect.closeTo(3, 2)]);
  const charges = await cluster.rows("SELECT cpu_ms FROM sys.charges WHERE name IN ('small', 'large') ORDER BY 1");
  expect(charges[1][0] / charges[0][0]).toBeCloseTo(3, 1);
});

test("a batch that waits for memory says so, until the stalled clients that hold it are stopped", async () => {
  const cluster = await clocked({ memoryBytes: 2 ** 30 });
  await cluster.sql("CREATE ARRAY notes <note:string> [i]");
  const notes = `i,note\n${upTo(800)
    .map((i) => `${i},${String(i).padEnd(10_000, ".")}\n`)
    .join("")}`;
  const blocks = [];
  for await (const block of readDelimited([Buffer.from(notes)], { expected: ["i"] })) blocks.push(block);
  const stop = new AbortController();
  const stopped = once(stop.signal, "abort");
  async function* stalling() {
    yield* blocks;
    await stopped;
    stop.signal.throwIfAborted();
  }
  const stalled = upTo(9).map(() => cluster.coordinator.batch("notes", stalling(), { signal: stop.signal }));
  await cluster.pass(300);
  const waiting = cluster.coordinator.batch("notes", blocks, { id: "waiting" });
  await cluster.pass(5000);
  const inquiry = await why(cluster, "waiting");
  expect([verdictsOf(inquiry), inquiry.diagnosis.cause]).toEqual([
    "no memory unknown none new victim",
    "too_many_uploads",
  ]);
  const findings = async () => brief(findingsOf(await cluster.coordinator.doctor.facts()));
  expect(await findings()).toEqual(["slow_client notes", "too_many_uploads coordinator"]);
  const [{ request }] = findingsOf(await cluster.coordinator.doctor.facts()).slice(-1);
  expect((await why(cluster, `${request}`)).answers.blame.verdict).toBe("rogue");
  stop.abort();
  await Promise.allSettled(stalled);
  expect([(await waiting).rows, await findings()]).toEqual([800, []]);
});

test("a target does not hold for earlier batches, a refused batch is warned of until it is resent, and a misspelt rule is noticed", async () => {
  const cluster = await clocked();
  const warnings = async () => (await cluster.rows("SELECT cause FROM sys.findings WHERE severity = 'warning'")).flat();
  await cluster.sql(`${POINTS}; ${NEAR}`);
  await cluster.batch("points", "x,y\n1,500\n", { id: "lost" }).catch(() => undefined);
  await cluster.batch("points", csv(2000));
  await cluster.pass(10);
  await cluster.sql("ALTER ARRAY VIEW near SET FRESHNESS '1 millisecond'");
  expect(await warnings()).toEqual(["bad_rows"]);
  await cluster.batch("points", csv(2000), { id: "lost" });
  expect(await cluster.rows("SELECT cause FROM sys.findings")).toEqual([["late_view"]]);
  await cluster.sql("ALTER ARRAY VIEW near SET FRESHNESS '1 hour'");
  expect(await warnings()).toEqual([]);
  expect((await cluster.sql("CREATE RULE r WHEN severity = 'eror' THEN LOG")).notices).toEqual([
    expect.stringContaining("did you mean error"),
  ]);
});

test("a freshness target passes to a view's successor, and goes with the view", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`${POINTS}; ${NEAR}`);
  const targets = () => [...cluster.coordinator.catalog.policies.values()];
  await cluster.sql(`ALTER ARRAY VIEW near SET FRESHNESS '90 seconds'; ${NEAR.replace("CREATE", "CREATE OR REPLACE")}`);
  await cluster.restart(["coordinator"]);
  expect(cluster.coordinator.catalog.freshnessMsOf(cluster.coordinator.catalog.get("near").view.id)).toBe(90_000);
  await cluster.sql("DROP ARRAY VIEW near");
  expect(targets()).toEqual([]);
});

/** Twenty batches, a second apart, with a pulse after each. `change` alters those from the `from`th on. */
async function history(change, { from = 17, settings = "", nodeChange = () => ({}) } = {}) {
  const cluster = await withView();
  if (settings) await cluster.sql(settings);
  const events = new EventStore();
  const counters = { cpuMs: 50, busyMs: 50, syncs: 1, syncMs: 2, diskFaults: 0, evictedBytes: 0, missedBytes: 0 };
  const process = (id) => ({ id, counters, diskWaitMs: 0, startDateMs: 0 });
  const stepsMs = {
    decode: 5,
    wait: 0,
    route: 5,
    split: 0,
    lookup: 0,
    plan: 5,
    transfer: 35,
    join: 40,
    merge: 5,
    sync: 5,
  };
  for (let i = 0; i < 20; i++) {
    const nodes = ["n1", "n2"].map((id) => ({ id, cpuMs: 50, work: 1000, bytesSent: 1000 }));
    const profile = { version: i, stepsMs, nodes, slices: 1, chunks: 8, pairs: 5000 };
    const { ms = 100, ...changed } = i >= from ? change : {};
    events.add({
      ...{
        kind: "write",
        id: `w${i}`,
        dateMs: 1000 * i + ms,
        request: 1e6 + i,
        type: "batch",
        client: "c",
        text: "insert",
      },
      ...{
        subject: "points",
        views: 1,
        jobs: [],
        startDateMs: 1000 * i,
        ms,
        turnMs: 0,
        clientMs: 0,
        memoryMs: 0,
        cpuMs: 100,
      },
      ...{ rows: 1000, rowsScanned: 0, state: "done", profile: { ...profile, ...changed } },
    });
    const node = (id) => ({
      ...{
        ...process(id),
        isMember: true,
        silentMs: 0,
        stalledMs: 0,
        damagedRuns: 0,
        cacheBytes: 1e8,
        storedBytes: 1e9,
        pingMs: 1,
      },
      ...(i >= from && id === "n2" && nodeChange(counters)),
    });
    const pulse = {
      spanMs: 1000,
      coordinator: process("coordinator"),
      nodes: [node("n1"), node("n2")],
      replicas: 1,
      open: [],
      spenders: [],
    };
    events.add({ kind: "pulse", id: `p${i}`, dateMs: 1000 * i + 999, ...pulse });
  }
  return new Facts(events, cluster.coordinator.catalog, 20_000);
}

const counting = (more) => (counters) => ({ counters: { ...counters, ...more } });
const lopsided = () => ["n1", "n2"].map((id, i) => ({ id, cpuMs: 50, work: 2000 * i, bytesSent: 1000 }));

test.each([
  ["denser data, with 8.5 times the pairs", { pairs: 50_000 }, undefined, "advice denser_data points"],
  ["a slow node, as n2 had a processor for 9%", {}, counting({ busyMs: 650 }), "warning slow_node n2"],
  ["a slow disk, as a sync on n2 took 400 ms", {}, counting({ syncMs: 400 }), "warning slow_disk n2"],
  ["a slow answer from n2, at 90 ms", {}, () => ({ pingMs: 90 }), "warning slow_network n2"],
  ["cache misses, as n2 read back", {}, counting({ missedBytes: 3e7 }), "advice cache_thrashing n2"],
  ["skew, as n2 did 2.0 times its share", { nodes: lopsided() }, undefined, "advice unknown points"],
])("batches that have become slow are explained: %s", async (reason, change, nodeChange, finding) => {
  const facts = await history({ ms: 600, ...change }, { nodeChange, from: 16 });
  expect(inquire(facts, "v19").answers.change).toMatchObject({
    verdict: "slower",
    detail: expect.stringContaining(`suggest 100 ms: ${reason}`),
  });
  expect(inquire(facts, "v10").answers.change.verdict).toBe("usual");
  expect(findingsOf(facts).map(({ severity, cause, subject }) => `${severity} ${cause} ${subject}`)).toEqual([finding]);
});

test("a node's fault is named for as long as it lasts, while denser data becomes the usual", async () => {
  const causesOf = async (change, nodeChange) =>
    findingsOf(await history({ ms: 600, ...change }, { nodeChange, from: 4 })).map(({ cause }) => cause);
  expect(await causesOf({}, counting({ syncMs: 400 }))).toEqual(["slow_disk"]);
  expect(await causesOf({}, () => ({ pingMs: 90 }))).toEqual(["slow_network"]);
  expect(await causesOf({}, counting({ busyMs: 650 }))).toEqual(["slow_node"]);
  expect(await causesOf({ pairs: 50_000 })).toEqual([]);
});

test.each([
  ["SET maintenance.strategy = 'static'", { nodes: lopsided() }, ["SET maintenance.strategy = 'reassign'", 1.3]],
  ["SET maintenance.strategy = 'static'", {}, undefined],
  ["", { nodes: lopsided() }, undefined],
])("the planner is advised only where that would pay (%s, %j)", async (settings, change, advice) => {
  const findings = findingsOf(await history(change, { from: 0, settings }));
  expect(findings.map(({ statement, gain }) => [statement, gain])).toEqual(advice ? [advice] : []);
  for (const { risk } of findings) expect(risk).toMatch(/\w/);
});

test("a busy cluster is advised more nodes, and an idle one fewer", async () => {
  const { events, catalog } = await history({ ms: 990 }, { from: 0 });
  for (const batch of events.between("write")) Object.assign(batch, { ms: 2000, cpuMs: 3000 });
  const sizes = [1, 2, 3, 4, 8].map((nodes) => ({ nodes, busyMs: 10_000 + 60_000 / nodes }));
  const adviceAt = (dateMs) => {
    const live = {
      requests: () => [],
      transactions: () => [],
      adviseNodes: () => ({ current: 2, advised: 1, sizes, spanMs: dateMs }),
    };
    return findingsOf(new Facts(events, catalog, dateMs, live)).map(({ statement, gain }) => [statement, gain]);
  };
  expect(adviceAt(60_000)).toEqual([["arrayview up --nodes 4", 1.6]]);
  expect(adviceAt(600_000)).toEqual([]);
  expect(adviceAt(7_200_000)).toEqual([["arrayview node drain n2", 0.57]]);
});

test("tiny chunks and slices are advised against, in statements that run whatever the array's name, and then no more", async () => {
  const cluster = await clocked({ nodes: 2 });
  await cluster.sql(
    `SET batch.slice_rows = 200; CREATE ARRAY "a ""b""; c" <v:double> [x:double=0,100,2; y:double=0,100,2]`,
  );
  await cluster.batch('a "b"; c', csv(3000));
  const advice = () => cluster.rows("SELECT cause, statement FROM sys.findings WHERE gain > 1 ORDER BY cause");
  const given = await advice();
  expect(given.map(([cause]) => cause)).toEqual(["tiny_chunks", "tiny_slices"]);
  for (const [, statement] of given) await cluster.sql(statement);
  expect(await advice()).toEqual([]);
});
