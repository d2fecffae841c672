import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { PostMortem } from "../../../coordinator/doctor/post-mortem/post-mortem.ts";
import { rowsOfSheet } from "../../../coordinator/doctor/sheets.ts";
import { Session } from "../../../dist/client/session.js";
import { readDelimited } from "../../../formats/csv/reader.ts";
import { TestCluster } from "../../support/cluster.ts";
import { clocked, csv, doctor, JOIN, NEAR, POINTS, patient, ROGUE } from "./support.ts";

const eventually = (read) => expect.poll(read, { timeout: 120_000 });
const sheet = async (cluster, name) => rowsOfSheet(name, await cluster.coordinator.doctor.facts());

/** Waits for a new heartbeat from every node. A node's counters rise in a pulse only if one has come since the last. */
async function heartbeats(folder) {
  const sinceDateMs = Date.now();
  await eventually(async () => {
    const { events, pulse } = (await PostMortem.of(folder)).facts;
    const later = events.between("pulse").filter(({ dateMs, spanMs }) => dateMs - spanMs > sinceDateMs);
    return pulse.nodes.every((_, node) => later.some(({ nodes }) => nodes[node].counters.cpuMs > 0));
  }).toBe(true);
}

test("an alert is logged and posted once for each finding, and a webhook's path is shown to nobody", async () => {
  const posts = [];
  const hook = createServer(async (request, response) => {
    posts.push([request.url, await json(request)]);
    response.writeHead(request.url === "/broken" ? 500 : 200).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => hook.close().closeAllConnections());
  await once(hook, "listening");
  // This also counts a post that has yet to arrive.
  const sent = vi.spyOn(globalThis, "fetch");
  onTestFinished(() => sent.mockRestore());
  const origin = `http://127.0.0.1:${hook.address().port}`;
  const cluster = await clocked();
  await cluster.sql(`${POINTS};
    CREATE RULE noted WHEN (severity <> 'advice') THEN LOG;
    CREATE RULE paged WHEN category = 'data' AND client = 'tester' THEN POST '${origin}/secret';
    CREATE RULE lost ON requests WHEN state = 'failed' THEN POST '${origin}/broken';
    CREATE RULE never WHEN cause = 'disk_full' THEN LOG`);
  await cluster.batch("points", 'x,y\n1,"<b>""high"\n', { id: "night-3", client: "tester" }).catch(() => undefined);
  await cluster.pass(1500);

  const actions = async () =>
    (await sheet(cluster, "actions")).map(({ rule, outcome }) => `${rule} ${outcome.split(",")[0]}`).sort();
  const expected = ["lost not delivered: the answer had the status 500", "noted warning", "paged delivered: warning"];
  await eventually(actions).toEqual(expected);
  await cluster.pass(5000);
  expect(await actions()).toEqual(expected);
  expect(new Map(posts).get("/secret")).toMatchObject({
    rule: "paged",
    finding: { cause: "bad_rows", subject: "night-3", evidence: expect.stringContaining("<b>") },
  });
  expect([posts.length, sent.mock.calls.length]).toEqual([2, 2]);
  const [rules, requests, events] = await Promise.all(
    ["rules", "requests", "events"].map((name) => sheet(cluster, name)),
  );
  expect(events.map(({ message }) => message).join("\n")).toMatch(/the rule noted: warning, bad_rows, night-3/);
  const shown = JSON.stringify([rules, requests, events]);
  expect([shown.includes(origin), shown.includes("secret")]).toEqual([true, false]);
});

test("no mistake in a rule shows its webhook to other clients, and other statements are recorded as they are", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  const token = "secret".repeat(20);
  for (const ending of [
    `POST 'https://user:${token}@hooks.example/'`,
    `POST 'https://hooks.example/${token}' twice`,
    `POST 'hooks.example/${token}'`,
    `PSOT 'https://hooks.example/${token}'`,
    `POST 'https://hooks.example/${token}'; SELECT nothing`,
  ])
    await expect(cluster.sql(`CREATE RULE r WHEN FALSE THEN ${ending}`)).rejects.toThrow();
  const plain = "SELECT 'https://example.org/page', nothing";
  await expect(cluster.sql(plain)).rejects.toThrow();
  await expect(cluster.sql(`SELECT nothing, '${"x".repeat(1982)}😀'`)).rejects.toThrow();
  for (const table of ["queries", "requests", "findings"]) {
    const values = (await cluster.rows(`SELECT * FROM sys.${table}`)).flat();
    expect(values.join()).not.toMatch(/secret|\p{Surrogate}/u);
    expect(values.includes(plain)).toBe(table !== "findings");
  }
});

test("a rule acts on every request of a burst", async () => {
  const cluster = await clocked();
  await cluster.sql("CREATE RULE failures ON requests WHEN state = 'failed' THEN LOG");
  for (let i = 0; i < 50; i++) await cluster.sql("SELECT nothing").catch(() => undefined);
  await cluster.pass(10_000);
  expect(await cluster.rows("SELECT COUNT(DISTINCT request), COUNT(*) FROM sys.actions")).toEqual([[50, 50]]);
});

test("a throttled query gives up most of its time, and no rule touches a batch", async () => {
  const cluster = await clocked({ readMs: 5 });
  await cluster.sql(POINTS);
  await cluster.batch("points", csv(60_000));
  await cluster.sql(NEAR);
  cluster.sql(ROGUE).catch(() => undefined);
  const rogue = async () => (await sheet(cluster, "requests")).find(({ text }) => text === ROGUE);
  async function shareOfProcessor(ms) {
    await cluster.pass(1000);
    const before = await rogue();
    await cluster.pass(ms);
    const after = await rogue();
    expect([after.state, after.cpuMs > before.cpuMs]).toEqual(["running", true]);
    return (after.cpuMs - before.cpuMs) / (after.ms - before.ms);
  }
  expect(await shareOfProcessor(1000)).toBeGreaterThan(0.6);

  await cluster.sql(`CREATE RULE slow ON requests WHEN kind = 'query' AND ms > 500 THEN THROTTLE;
    CREATE RULE all_batches ON requests WHEN kind = 'batch' AND batch_id = 'kept' THEN CANCEL`);
  await cluster.pass(1500);
  expect((await sheet(cluster, "actions")).map(({ action }) => action)).toEqual(["throttle"]);
  expect(await shareOfProcessor(3000)).toBeLessThan(0.4);

  async function* slowly() {
    yield* readDelimited([Buffer.from(csv(100))], { expected: ["x", "y", "v"] });
    await cluster.pass(2500);
  }
  expect((await cluster.coordinator.batch("points", slowly(), { id: "kept" })).rows).toBe(100);
  expect((await sheet(cluster, "actions")).at(-1)).toMatchObject({
    rule: "all_batches",
    outcome: expect.stringMatching(/^left alone/),
  });
  expect((await cluster.batch("points", csv(10))).rows).toBe(10);
});

test("each client and view is charged what it cost, and the totals outlive the cluster", async () => {
  const { session, send, running, folder } = await patient({
    rows: 30_000,
    setUp: `SET cluster.timeout_seconds = 3600; ${POINTS}`,
  });
  const other = new Session(running.url, undefined, { client: "Zoë's notebook" });
  await session.sql(`CREATE ARRAY VIEW wide AS SELECT a.x, a.y, COUNT(*) AS n ${JOIN} L2(10) GROUP BY a.x, a.y`);
  await other.http.json({ path: "/v1/arrays/points/batches", body: { type: "text/csv", parts: [csv(10_000)] } });
  await other.close();
  await send(csv(10_000));
  // The second heartbeat has what a node spent on ending the batch's job.
  await heartbeats(folder);
  await heartbeats(folder);
  const charges = await session.sheet("charges");
  const of = (name) => charges.find((each) => each.name === name);
  const total = (part, isClient) =>
    charges.reduce((sum, each) => sum + ((each.kind === "client") === isClient ? each[part] : 0), 0);
  expect(of("wide").cpuMs).toBeGreaterThan(2 * of("near").cpuMs);
  expect(of("Zoë's notebook")).toMatchObject({
    requests: 1,
    storedBytes: expect.closeTo(of("points").storedBytes / 5, -1),
  });
  expect(of("Zoë's notebook").networkBytes).toBeGreaterThan(10_000 * 24);
  for (const part of ["cpuMs", "networkBytes"]) expect(total(part, false) / total(part, true)).toBeCloseTo(1, 1);

  await running.stop();
  expect((await doctor("charges", "--dir", folder)).charges.find(({ name }) => name === "wide")).toEqual(of("wide"));
});
