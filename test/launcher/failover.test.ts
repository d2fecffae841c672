import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { whileUnavailable } from "../../client/retry.ts";
import { Session } from "../../client/session.ts";
import { upTo } from "../../shared/base/collections.ts";
import { freePort, POSTGRES_PROGRAMS, TestPostgres } from "../support/postgres.ts";
import { arrayview, scratch, server, up } from "../support/processes.ts";

const CELLS = 24;
const TWO_OF_THREE = ["--nodes", "3", "--replicas", "2"];

const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

if (!POSTGRES_PROGRAMS)
  process.stderr.write("Skipping the test of a standby coordinator: install Debian's postgresql to run it.\n");

function sessionAt(url) {
  const session = new Session(url);
  onTestFinished(() => session.close());
  return session;
}

async function upUntilFinished(folder, args) {
  const running = await up(folder, args);
  onTestFinished(() => running.stop());
  return running;
}

/** Returns how to wake it, which is done in any case, as a stopped process would not hear that the test is over. */
function freeze(pid) {
  let isFrozen = process.kill(pid, "SIGSTOP");
  const wake = () => {
    if (isFrozen) process.kill(pid, "SIGCONT");
    isFrozen = false;
  };
  onTestFinished(wake);
  return wake;
}

/** Each batch adds a row to every cell, so one that is lost or doubled shows all over the array and the view. */
function createLedger(session) {
  return session.sql(`CREATE ARRAY A <batch:int> [i=1,${CELLS},2] DUPLICATES;
    CREATE ARRAY VIEW V AS SELECT a.i, COUNT(*) AS cnt FROM A a SIMILARITY JOIN A b ON a.i = b.i
    WITH SHAPE L1(1) GROUP BY a.i`);
}

function sendOnce(session, batch) {
  const parts = ["i,batch\n", ...upTo(CELLS).map((i) => `${i + 1},${batch}\n`)];
  return session.http.json({ path: `/v1/arrays/A/batches?id=${batch}`, body: { type: "text/csv", parts } });
}

const send = (session, batch) => whileUnavailable(() => sendOnce(session, batch));

async function expectBatches(session, batches) {
  const rowsOf = async (sql) => (await whileUnavailable(() => session.sql(sql))).rows;
  expect(await rowsOf("SELECT batch, COUNT(*) FROM A GROUP BY batch ORDER BY batch")).toEqual(
    batches.map((batch) => [batch, CELLS]),
  );
  expect(await rowsOf("SELECT i, cnt FROM V ORDER BY i")).toEqual(
    upTo(CELLS).map((i) => [i + 1, batches.length ** 2 * (i === 0 || i === CELLS - 1 ? 2 : 3)]),
  );
}

const nodeOf = async (session, id) => (await session.status()).nodes.find((node) => node.id === id);

function untilWhole(session, ids) {
  const whole = { nodes: ids.map((id) => ({ id, state: "up" })), runsToCopy: 0, viewChunksToRecompute: 0 };
  return until(async () => expect(await session.status()).toMatchObject(whole));
}

test("with two copies, batches and reads go on without a frozen node, and it is used again when it wakes", async () => {
  const session = sessionAt((await upUntilFinished(scratch(onTestFinished), TWO_OF_THREE)).url);
  await createLedger(session);
  await send(session, 1);
  const { id, pid } = (await session.status()).nodes.find(({ rows }) => rows > 0);

  const wake = freeze(pid);
  await send(session, 2);
  await expectBatches(session, [1, 2]);
  expect(await nodeOf(session, id)).toMatchObject({ state: "down" });

  wake();
  await untilWhole(session, ["n1", "n2", "n3"]);
  await until(async () => expect((await nodeOf(session, id)).rows).toBeGreaterThan(0));
  const { report } = await send(session, 3);
  expect(report.nodes.find((node) => node.id === id).bytesReceived).toBeGreaterThan(0);
  expect(await nodeOf(session, id)).toMatchObject({ state: "up", pid });
  await expectBatches(session, [1, 2, 3]);
});

test("a node that is drained under up is gone for good, and its rows are not", async () => {
  const folder = scratch(onTestFinished);
  const first = await upUntilFinished(folder, TWO_OF_THREE);
  const before = sessionAt(first.url);
  await createLedger(before);
  await send(before, 1);
  expect((await nodeOf(before, "n2")).rows).toBeGreaterThan(0);

  expect(await arrayview(["node", "drain", "n2", "--dir", folder])).toMatchObject({ status: 0 });
  await until(() => expect(existsSync(join(folder, "n2"))).toBe(false));
  await untilWhole(before, ["n1", "n3"]);
  await send(before, 2);
  const refused = await arrayview(["node", "drain", "n3", "--url", first.url]);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("cluster.replicas is 2") });
  expect(await first.stop()).toBe(0);

  const after = sessionAt((await upUntilFinished(folder, [])).url);
  await untilWhole(after, ["n1", "n3"]);
  expect(await after.status()).toMatchObject({ replicas: 2 });
  await send(after, 3);
  await expectBatches(after, [1, 2, 3]);
});

test.skipIf(!POSTGRES_PROGRAMS)(
  "a standby takes over from a frozen leader, which acknowledges nothing more and exits (needs Debian's postgresql)",
  async () => {
    const postgres = await TestPostgres.create();
    onTestFinished(() => postgres.remove());
    const folder = scratch(onTestFinished);
    const start = (name, args) => {
      const running = server([...args, "--dir", join(folder, name)]);
      onTestFinished(() => running.stop("SIGKILL"));
      return running;
    };
    const addresses = [`tcp://127.0.0.1:${await freePort()}`, `tcp://127.0.0.1:${await freePort()}`];
    const flags = ["--nodes", "2", "--port", "0", "--catalog", postgres.url(await postgres.newDatabase())];
    const leader = start("leader", ["coordinator", "--listen", addresses[0], ...flags]);
    for (const id of ["n1", "n2"]) start(id, ["node", "--id", id, "--coordinator", addresses.join()]);
    const old = sessionAt(await leader.url());
    const standby = start("standby", ["coordinator", "--listen", addresses[1], ...flags]);
    await until(() => expect(standby.log()).toContain("waiting as a standby"));
    await createLedger(old);
    await send(old, 1);

    const wake = freeze(JSON.parse(leader.log().split("\n")[0]).pid);
    // These wait in its sockets, and are the first things that it sees when it wakes.
    const late = Promise.allSettled([sendOnce(old, 99), old.sql("SELECT COUNT(*) FROM A")]);
    const current = sessionAt(await standby.url());
    expect(await send(current, 1)).toMatchObject({ duplicate: true });
    await send(current, 2);

    wake();
    const refusal = { status: "rejected", reason: { code: "unavailable" } };
    expect(await late).toMatchObject([refusal, refusal]);
    // The signal 0 does nothing, so this only waits for its status.
    expect(await leader.stop(0)).toBe(1);
    expect(leader.log()).toContain("another coordinator has taken over");
    await send(current, 3);
    await expectBatches(current, [1, 2, 3]);
  },
);

test.each(["coordinator", "n1", "n2", "n3"])(
  "with two copies, no acknowledged batch is lost with the folder %s, after kill -9 amid writers",
  async (lost) => {
    const folder = scratch(onTestFinished);
    const first = await upUntilFinished(folder, TWO_OF_THREE);
    const before = sessionAt(first.url);
    await createLedger(before);
    const { nodes } = await before.status();
    const acknowledged = [];
    const writing = upTo(4).map(async (writer) => {
      for (let batch = writer; ; batch += 4) await sendOnce(before, batch).then(() => acknowledged.push(batch));
    });
    const ended = Promise.allSettled(writing);
    await until(() => expect(acknowledged.length).toBeGreaterThan(30));
    // With its launcher frozen, no process is started again.
    process.kill(first.pid, "SIGSTOP");
    const children = readFileSync(`/proc/${first.pid}/task/${first.pid}/children`, "utf8").trim().split(" ");
    expect(children).toHaveLength(nodes.length + 1);
    for (const pid of children) process.kill(Number(pid), "SIGKILL");
    await Promise.all([first.stop("SIGKILL"), ended]);
    rmSync(join(folder, lost), { recursive: true });

    const after = sessionAt((await upUntilFinished(folder, TWO_OF_THREE)).url);
    const { rows } = await whileUnavailable(() => after.sql("SELECT DISTINCT batch FROM A ORDER BY batch"));
    expect(rows.flat()).toEqual(expect.arrayContaining(acknowledged));
    expect(await send(after, acknowledged.at(-1))).toMatchObject({ duplicate: true });
    await send(after, 1e6);
    await expectBatches(after, [...rows.flat(), 1e6]);
  },
);

test("a node whose thread is busy for longer than the time-out is not taken for dead", async () => {
  const folder = scratch(onTestFinished);
  const spinner = join(folder, "spin.cjs");
  const spin = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 6000)";
  writeFileSync(spinner, `process.on("SIGUSR2", () => ${spin})`);
  vi.stubEnv("NODE_OPTIONS", `--require=${spinner}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const running = await upUntilFinished(join(folder, "data"), TWO_OF_THREE);
  const session = sessionAt(running.url);
  await session.sql("SET cluster.timeout_seconds = 2");
  await createLedger(session);
  await send(session, 1);
  process.kill((await nodeOf(session, "n2")).pid, "SIGUSR2");
  await sendOnce(session, 2);
  await expectBatches(session, [1, 2]);
  expect(running.log()).not.toMatch(/stopped answering|cannot reach/);
});
