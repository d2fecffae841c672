import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Session } from "../../../dist/client/session.js";
import { TestCluster } from "../../support/cluster.ts";
import { csv, doctor, JOIN, patient, ROGUE } from "./support.ts";

const eventually = (read) => expect.poll(read, { timeout: 30_000 });

test("an alert is logged and posted once for each finding, and a webhook's path is shown to nobody", async () => {
  const posts = [];
  const hook = createServer(async (request, response) => {
    posts.push([request.url, await json(request)]);
    response.writeHead(request.url === "/broken" ? 500 : 200).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => hook.close().closeAllConnections());
  await once(hook, "listening");
  const origin = `http://127.0.0.1:${hook.address().port}`;
  const { session, running, send } = await patient();
  await session.sql(`
    CREATE RULE noted WHEN (severity <> 'advice') THEN LOG;
    CREATE RULE paged WHEN category = 'data' AND client = 'tester' THEN POST '${origin}/secret';
    CREATE RULE lost ON requests WHEN state = 'failed' THEN POST '${origin}/broken';
    CREATE RULE never WHEN cause = 'disk_full' THEN LOG`);
  await send('x,y\n1,"<b>""high"\n', "night-3").catch(() => undefined);

  const actions = async () =>
    (await session.sheet("actions")).map(({ rule, outcome }) => `${rule} ${outcome.split(",")[0]}`).sort();
  const expected = ["lost not delivered: the answer had the status 500", "noted warning", "paged delivered: warning"];
  await eventually(actions).toEqual(expected);
  await sleep(2500);
  expect(await actions()).toEqual(expected);
  expect(new Map(posts).get("/secret")).toMatchObject({
    rule: "paged",
    finding: { cause: "bad_rows", subject: "night-3", evidence: expect.stringContaining("<b>") },
  });
  expect(posts).toHaveLength(2);
  expect(running.log()).toMatch(/the rule noted: warning, bad_rows, night-3/);
  const shown = JSON.stringify([
    await session.sheet("rules"),
    await session.sheet("requests"),
    await session.sheet("events"),
  ]);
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
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE RULE failures ON requests WHEN state = 'failed' THEN LOG");
  for (let i = 0; i < 50; i++) await cluster.sql("SELECT nothing").catch(() => undefined);
  await eventually(() => cluster.rows("SELECT COUNT(DISTINCT request), COUNT(*) FROM sys.actions")).toEqual([[50, 50]]);
});

test("a throttled query gives up most of its time, and no rule touches a batch", async () => {
  const { session, send } = await patient({ rows: 60_000 });
  const stop = new AbortController();
  session.sql(ROGUE, [], stop.signal).catch(() => undefined);
  onTestFinished(() => stop.abort());
  await session.sql(`CREATE RULE slow ON requests WHEN kind = 'query' AND ms > 500 THEN THROTTLE;
    CREATE RULE all_batches ON requests WHEN kind = 'batch' AND batch_id = 'kept' THEN CANCEL`);
  await eventually(async () => (await session.sheet("actions")).map(({ action }) => action)).toEqual(["throttle"]);
  const rogue = async () => (await session.sheet("requests")).find(({ text }) => text === ROGUE);
  await sleep(1000);
  const before = await rogue();
  await sleep(3000);
  const after = await rogue();
  // Unthrottled, it has a processor on each of two nodes.
  expect((after.cpuMs - before.cpuMs) / (after.ms - before.ms)).toBeLessThan(0.4);
  expect([after.state, after.cpuMs > before.cpuMs]).toEqual(["running", true]);

  async function* slowly() {
    yield csv(100);
    await sleep(2500);
  }
  const path = "/v1/arrays/points/batches?id=kept";
  expect((await session.http.json({ path, body: { type: "text/csv", parts: slowly() } })).rows).toBe(100);
  expect((await session.sheet("actions")).at(-1)).toMatchObject({
    rule: "all_batches",
    outcome: expect.stringMatching(/^left alone/),
  });
  expect((await send(csv(10))).rows).toBe(10);
});

test("each client and view is charged what it cost, and the totals outlive the cluster", async () => {
  const { session, send, running, folder } = await patient({ rows: 30_000 });
  const other = new Session(running.url, undefined, { client: "Zoë's notebook" });
  await session.sql(`CREATE ARRAY VIEW wide AS SELECT a.x, a.y, COUNT(*) AS n ${JOIN} L2(10) GROUP BY a.x, a.y`);
  await other.http.json({ path: "/v1/arrays/points/batches", body: { type: "text/csv", parts: [csv(10_000)] } });
  await other.close();
  await send(csv(10_000));
  await sleep(1500);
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
