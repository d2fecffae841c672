/** Each test provokes a cause, follows the fix as the doctor words it, and sees the finding end. */
import { copyFileSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { makeSecrets } from "../../../shared/wire/secrets/make.ts";
import { servePostgres } from "../../postgres/support.ts";
import { TestCluster } from "../../support/cluster.ts";
import { freePort } from "../../support/postgres.ts";
import { arrayview, scratch, server, up } from "../../support/processes.ts";
import { brief, clocked, csv, doctor, patient } from "./support.ts";

const SET_UP = `CREATE ARRAY A <v:int> [i=1,100]; INSERT INTO A VALUES (1, 1); SET view.max_rows = 8;
  CREATE ARRAY VIEW pairs AS SELECT a.i, b.i AS j FROM A a SIMILARITY JOIN A b ON a.i = b.i WITH SHAPE L1(2)`;
const sql = (text) => (cluster) => cluster.sql(text);
const load = (rows, options) => (cluster) => cluster.batch("A", `i,v\n${rows}\n`, options);
const inTurn = (first, second) => (cluster) => first(cluster).then(() => second(cluster));
const THREE = load("2,1\n3,1\n4,1");

test.each([
  ["bad_rows", load("200,1", { id: "a" }), /--on-error skip.*same id/, load("200,1", { id: "a", onError: "skip" })],
  ["bad_rows", sql("INSERT INTO A VALUES (200, 1)"), /^Mend the value/, sql("INSERT INTO A VALUES (20, 1)")],
  ["bad_rows", sql("SELECT 1 / (v - 1) FROM A"), /TRY/, sql("SELECT TRY(1 / (v - 1)) FROM A")],
  ["conflict", load("1,2"), /--mode upsert/, load("1,2", { mode: "upsert" })],
  [
    "conflict",
    sql("INSERT INTO A VALUES (1, 2)"),
    /ON CONFLICT/,
    sql("INSERT INTO A VALUES (1, 2) ON CONFLICT DO NOTHING"),
  ],
  ["conflict", inTurn(load("20,1", { id: "a" }), load("30,1", { id: "a" })), /new id/, load("30,1", { id: "b" })],
  ["conflict", sql("DROP ARRAY A"), /^Do as the error says/, sql("DROP ARRAY A CASCADE")],
  ["not_found", sql("INSERT INTO AA VALUES (20, 1)"), /SHOW ARRAYS/, load("20,1")],
  ["bad_sql", sql("UPDATE A SET w = 1"), /^Mend the place/, sql("UPDATE A SET v = 2")],
  ["over_limit", sql(`SELECT '' ~ REPEAT('a', 10001)`), /ask for less/, sql("SELECT '' ~ 'a'")],
  ["view_too_large", THREE, /raise view.max_rows/, inTurn(sql("SET view.max_rows = 100"), THREE)],
])("%s (%#) has a fix that fits the request", async (cause, provoke, fix, follow) => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(SET_UP);
  await expect(provoke(cluster)).rejects.toThrow();
  expect(await cluster.rows("SELECT cause, fix FROM sys.findings")).toEqual([[cause, expect.stringMatching(fix)]]);
  await follow(cluster);
  expect(await cluster.rows("SELECT cause FROM sys.findings WHERE severity <> 'advice'")).toEqual([]);
});

test("a transaction that is left open is named, for its rows or its old version, until it ends", async () => {
  const cluster = await clocked();
  await cluster.sql(SET_UP);
  const { connect } = await servePostgres(cluster);
  const [reader, writer] = [await connect({ user: "reader" }), await connect({ user: "writer" })];
  const findings = () => cluster.rows("SELECT severity, cause, subject FROM sys.findings WHERE client IS NOT NULL");
  await reader.query("DISCARD ALL");
  await reader.query("BEGIN; SELECT * FROM A");
  await writer.query("BEGIN; INSERT INTO A VALUES (50, 1)");
  expect(await findings()).toEqual([]);
  await cluster.leap(60_000);
  expect(await findings()).toEqual([["warning", "open_transaction", "writer"]]);
  await writer.query("COMMIT");
  expect(await findings()).toEqual([["advice", "open_transaction", "reader"]]);
  await reader.query("ROLLBACK");
  expect(await findings()).toEqual([]);
});

test("load --create leaves the doctor nothing to say", async () => {
  const dir = join(scratch(onTestFinished), "data");
  await arrayview(["load", "points", "-", "--create", "--dims", "x,y", "--dir", dir], { input: csv(5) });
  const { findings } = await doctor("--dir", dir);
  const { requests } = await doctor("requests", "--dir", dir);
  expect([findings.map(({ cause }) => cause), requests.at(-1).rows]).toEqual([["cluster_stopped"], 5]);
});

test("the findings of a frozen node, and of the batch that failed for it, end when it thaws", async () => {
  const { session, send, soon, freeze, thaw, pidOf } = await patient({ args: ["--nodes", "1"] });
  await session.sql("SET cluster.timeout_seconds = 2; SET doctor.auto_fix = false");
  freeze(await pidOf("n1"));
  await expect(send(csv(500), "night-1")).rejects.toMatchObject({ code: "unavailable" });
  await soon().toEqual(["node_unresponsive n1", "node_unresponsive night-1"]);
  thaw();
  await soon().toEqual([]);
  expect(await session.sheet("findings")).toMatchObject([
    { cause: "node_unresponsive", subject: "n1" },
    { cause: "node_unresponsive", fix: expect.stringMatching(/Send it again/) },
  ]);
});

test("too few nodes are enough once cluster.replicas is lowered, and a client that stalls can be stopped", async () => {
  const { session, send, soon, freeze, pidOf } = await patient({ args: ["--replicas", "2"] });
  await session.sql("SET cluster.timeout_seconds = 2");
  const stop = new AbortController();
  async function* stalling() {
    yield csv(5);
    await new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
  }
  const body = { type: "text/csv", parts: stalling() };
  const stalled = session.http
    .json({ path: "/v1/arrays/points/batches", body, signal: stop.signal })
    .catch(() => undefined);
  await soon().toEqual(["slow_client points"]);
  stop.abort();
  await stalled;
  await soon().toEqual([]);

  freeze(await pidOf("n2"));
  await expect(send(csv(5))).rejects.toThrow(/lower cluster.replicas/);
  await soon().toEqual(["node_unresponsive n2", "too_few_nodes cluster", "too_few_nodes points"]);
  await session.sql("SET cluster.replicas = 1");
  await soon().toEqual(["node_unresponsive n2"]);
  expect((await send(csv(5))).rows).toBe(5);
});

test("a damaged file is well once it is put back, and a refused node once it has its own folder", async () => {
  const { folder, running } = await patient({ args: ["--nodes", "1"] });
  await running.stop();
  const findings = async () => brief((await doctor("--dir", folder)).findings);
  const runs = join(
    folder,
    "n1",
    readdirSync(join(folder, "n1")).find((name) => name.startsWith("runs-")),
  );
  const bytes = readFileSync(runs);
  writeFileSync(runs, Buffer.from(bytes).fill(7, 200, 210));
  expect(await findings()).toEqual(["damaged_file n1"]);
  writeFileSync(runs, bytes);
  expect(await findings()).toEqual([]);

  const again = await up(folder);
  onTestFinished(() => again.stop());
  const { pid } = (await (await fetch(`${again.url}/v1/status`)).json()).nodes[0];
  const live = ({ url }) => expect.poll(async () => brief((await doctor("--url", url)).findings), { timeout: 30_000 });
  renameSync(join(folder, "n1"), join(folder, "volume"));
  process.kill(pid, "SIGKILL");
  await live(again).toEqual(["node_refused n1"]);
  await again.stop();
  renameSync(join(folder, "n1"), join(folder, "empty"));
  renameSync(join(folder, "volume"), join(folder, "n1"));
  const mended = await up(folder);
  onTestFinished(() => mended.stop());
  await live(mended).toEqual([]);
});

test("of nodes that are run by hand, one with an unknown key is named, and one that is stopped has not died", async () => {
  const folder = scratch(onTestFinished);
  const [ours, theirs] = [join(folder, "ours"), join(folder, "theirs")];
  await Promise.all([makeSecrets(ours, ["n1"]), makeSecrets(theirs, ["n2"])]);
  copyFileSync(join(ours, "coordinator.pub"), join(theirs, "coordinator.pub"));
  const start = (command, name, secrets, ...args) => {
    const running = server([command, "--dir", join(folder, name), "--secrets", secrets, ...args]);
    onTestFinished(() => running.stop("SIGKILL"));
    return running;
  };
  const address = `tcp://127.0.0.1:${await freePort()}`;
  const node = (id, secrets) => start("node", id, secrets, "--id", id, "--coordinator", address);
  const [first] = [node("n1", ours), node("n2", theirs)];
  const url = await start("coordinator", "c", ours, "--nodes", "1", "--listen", address, "--port", "0").url();
  const headers = { authorization: `Bearer ${readFileSync(join(ours, "read.token"), "utf8").trim()}` };
  const findings = async () => (await (await fetch(`${url}/v1/doctor`, { headers })).json()).findings;
  const soon = () => expect.poll(findings, { timeout: 15_000 });
  const refused = { cause: "node_refused", fix: expect.stringMatching(/copy its .pub file/) };
  await soon().toMatchObject([refused]);
  await first.stop();
  await soon().toMatchObject([{ cause: "node_unresponsive", fix: "Start it again on its folder." }, refused]);
  node("n1", ours);
  await soon().toMatchObject([refused, { severity: "advice", cause: "node_restarted" }]);
});
