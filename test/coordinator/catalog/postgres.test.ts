import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { TIMING } from "../../../coordinator/catalog/postgres/lease.ts";
import { postgresLog } from "../../../coordinator/catalog/postgres-log.ts";
import { Coordinator } from "../../../coordinator/server/coordinator.ts";
import { toSqlResult } from "../../../coordinator/server/http/results.ts";
import { startNode } from "../../../node-server/server/node.ts";
import { Logbook } from "../../../shared/base/events/logbook.ts";
import { systemClock } from "../../../shared/base/runtime/clock.ts";
import { seededRandom } from "../../../shared/base/runtime/random.ts";
import { Link } from "../../support/link.ts";
import { MemoryDisk } from "../../support/memory-disk.ts";
import { MemoryNetwork } from "../../support/memory-network.ts";
import { freePort, PASSWORD, POSTGRES_PROGRAMS, TestPostgres } from "../../support/postgres.ts";

const QUICK = { ...TIMING, renewMs: 50, trustMs: 200, silenceMs: { disconnected: 300, connected: 600 }, pauseMs: 20 };
/** For a standby that must never take over from silence, however slow the machine. */
const PATIENT = { ...QUICK, silenceMs: { disconnected: Infinity, connected: Infinity } };
const TAKEN_OVER = { code: "unavailable", message: expect.stringContaining("another coordinator has taken over") };

const commit = (version, value = "") => ({ version, idFloor: 1, changes: [{ kind: "setting", name: "s", value }] });
const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 10 });

if (!POSTGRES_PROGRAMS)
  process.stderr.write("Skipping the tests of a catalog in PostgreSQL: install Debian's postgresql to run them.\n");

describe.skipIf(!POSTGRES_PROGRAMS)("a catalog in PostgreSQL (needs Debian's postgresql)", () => {
  let postgres;
  beforeAll(async () => {
    postgres = await TestPostgres.create();
  });
  afterAll(() => postgres?.remove());

  /** Starts to open a log. `opened` resolves to it, once it leads. */
  function begin(url, timing = QUICK) {
    const [said, commits] = [[], []];
    const logger = pino({}, { write: (line) => said.push(JSON.parse(line).msg) });
    const opened = postgresLog(
      url,
      logger,
      timing,
    )((each) => commits.push(each)).then((log) => {
      let closing;
      const close = () => (closing ??= log.close());
      onTestFinished(close);
      return { log, close, commits, said };
    });
    return { opened, said, waiting: () => until(() => expect(said.join()).toContain("waiting as a standby")) };
  }
  const open = (url, timing) => begin(url, timing).opened;

  async function linked(timing) {
    const database = await postgres.newDatabase();
    const link = await Link.to(postgres.port);
    return { link, url: postgres.url(database), leader: await open(postgres.url(database, link.port), timing) };
  }

  test("commits come back in order and unchanged, whatever their text, size and number", async () => {
    const url = postgres.url(await postgres.newDatabase());
    const commits = [
      commit(1, "\u0000 ' \\ $$ \n \ud800 é 😀"),
      commit(2, "é".repeat(3_000_000)),
      ...Array.from({ length: 510 }, (_, i) => commit(3 + i)),
    ];
    const first = await open(url);
    for (const each of commits) await first.log.append(each);
    await first.close();
    await expect(first.log.append(commit(0))).rejects.toThrow("is closed");
    expect((await open(url, PATIENT)).commits).toEqual(commits);
  });

  test("a compaction replaces the log when it is due, and one that is cut off changes nothing", async () => {
    const { link, url, leader } = await linked({ ...QUICK, patienceMs: 0 });
    await leader.log.append(commit(1));
    await leader.log.compact(() => expect.unreachable());
    await leader.log.append(commit(2, "x".repeat(2 ** 20)));
    function* cutOff() {
      yield* [commit(7), commit(8), commit(9)];
      link.cut();
      yield commit(10);
    }
    await expect(leader.log.compact(cutOff)).rejects.toMatchObject({ code: "unavailable" });

    const second = await open(url);
    await second.log.append(commit(3));
    await second.close();
    const third = await open(url);
    expect(third.commits.map(({ version }) => version)).toEqual([1, 2, 3]);
    await third.log.compact(() => [commit(3, "a"), commit(3, "b")]);
    await third.log.append(commit(4));
    await third.close();
    expect((await open(url)).commits).toEqual([commit(3, "a"), commit(3, "b"), commit(4)]);
    expect(await postgres.query(url.split("/").at(-1), "SELECT FROM arrayview_log")).toHaveLength(3);
  });

  test("of coordinators that start at once one leads, and the others follow as each closes", async () => {
    const url = postgres.url(await postgres.newDatabase());
    const all = [0, 1, 2].map(() => begin(url, PATIENT));
    const left = new Map(all.map((each) => [each, each.opened.then((leader) => [each, leader])]));
    for (let turn = 0; turn < 3; turn++) {
      const [winner, leader] = await Promise.race(left.values());
      left.delete(winner);
      for (const standby of left.keys()) await standby.waiting();
      expect(leader.commits).toHaveLength(turn);
      await leader.log.append(commit(turn));
      await leader.close();
    }
    expect(all.flatMap(({ said }) => said).filter((line) => line.includes("standby"))).toHaveLength(2);
  });

  test.each(["freeze", "cut"])(
    "after a %s a standby takes over, and the old leader can neither read nor commit",
    async (how) => {
      const { link, url, leader } = await linked();
      await leader.log.append(commit(1));
      link[how]();
      const late = leader.log.append(commit(2, "late")).catch((error) => error);
      const successor = await open(url);
      const read = leader.log.confirm().catch((error) => error);
      link.mend();
      expect(await late).toMatchObject(TAKEN_OVER);
      expect(await read).toMatchObject(TAKEN_OVER);
      expect(leader.log.failure).toMatchObject(TAKEN_OVER);

      await leader.close();
      await successor.log.append(commit(2));
      await successor.close();
      expect((await open(url)).commits).toEqual([commit(1), commit(2)]);
    },
  );

  test("a silent leader is given longer while it is still connected", async () => {
    const { link, url } = await linked({ ...QUICK, patienceMs: 0 });
    link.freeze();
    const standby = begin(url, { ...QUICK, silenceMs: { disconnected: -1, connected: Infinity } });
    await standby.waiting();
    link.mend();
    link.cut();
    await standby.opened;
  });

  test("a leader that freezes in the middle of a write blocks nobody, and cannot compact", async () => {
    const { link, url, leader } = await linked();
    await leader.log.append(commit(1, "x".repeat(2 ** 20)));
    link.onRequest = (bytes) => bytes.includes("INSERT") && link.freeze(["replies"]);
    const compacting = leader.log.compact(() => [commit(8), commit(9)]).catch((error) => error);
    const successor = await open(url);
    await successor.log.append(commit(2));
    link.onRequest = undefined;
    link.mend();
    expect(await compacting).toMatchObject(TAKEN_OVER);
    await successor.close();
    expect((await open(url)).commits.map(({ version }) => version)).toEqual([1, 2]);
  });

  test("a commit whose answer is lost is sent again, and counts once", async () => {
    const { link, url, leader } = await linked();
    link.onRequest = (bytes) => bytes.includes("INSERT") && link.freeze(["replies"]);
    const appending = leader.log.append(commit(1));
    const stored = () => postgres.query(url.split("/").at(-1), "SELECT FROM arrayview_log");
    await until(async () => expect(await stored()).toHaveLength(1));
    link.onRequest = undefined;
    link.cut();
    link.mend();
    await appending;
    await leader.log.append(commit(2));
    await leader.close();
    expect((await open(url)).commits).toEqual([commit(1), commit(2)]);
  });

  test("when the server stays silent, calls end and the log has failed", async () => {
    const timing = { ...QUICK, callMs: 1000, patienceMs: 0 };
    const { link, leader } = await linked(timing);
    link.freeze();
    await expect(leader.log.append(commit(1))).rejects.toThrow(/timeout.*given up/);
    await expect(leader.log.confirm()).rejects.toBe(leader.log.failure);
    await leader.close();
  });

  test("a lone leader outlives a stall of its own and a crash of the server, which loses no commit", async () => {
    const url = postgres.url(await postgres.newDatabase());
    const leader = await open(url, { ...QUICK, patienceMs: 60_000 });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, QUICK.silenceMs.connected);
    await leader.log.confirm();
    const standby = begin(url, PATIENT);
    await standby.waiting();
    await leader.log.append(commit(1));
    await postgres.crash();
    const appending = leader.log.append(commit(2));
    await postgres.start();
    await appending;
    await leader.log.confirm();
    await leader.close();
    expect((await standby.opened).commits).toEqual([commit(1), commit(2)]);
  });

  test.each([
    [
      "UPDATE arrayview_log SET body = overlay(body PLACING '7' FROM 12) WHERE part = 2",
      "part 2 of arrayview_log fails",
    ],
    ["DELETE FROM arrayview_log WHERE part = 2", "part 2 of arrayview_log is missing"],
    ["DELETE FROM arrayview_log WHERE part = 3", "part 3 of arrayview_log is missing"],
    ["DROP TABLE arrayview_catalog", "arrayview_catalog has 0 rows"],
    ["UPDATE arrayview_catalog SET format = 3", "has format 3"],
  ])("after %s it is refused", async (damage, message) => {
    const database = await postgres.newDatabase();
    const first = await open(postgres.url(database));
    for (const version of [1, 2, 3]) await first.log.append(commit(version));
    await first.close();
    await postgres.query(database, damage);
    await expect(open(postgres.url(database))).rejects.toMatchObject({
      code: "corrupt",
      message: expect.stringContaining(message),
    });
  });

  test("a catalog of format 1 opens whole, and is of format 2 from then on", async () => {
    const database = await postgres.newDatabase();
    const first = await open(postgres.url(database));
    await first.log.append(commit(1));
    await first.close();
    await postgres.query(database, "UPDATE arrayview_catalog SET format = 1");
    expect((await open(postgres.url(database))).commits).toEqual([commit(1)]);
    expect(await postgres.query(database, "SELECT format FROM arrayview_catalog")).toEqual([{ format: 2 }]);
  });

  test("an error names its cause, and never the password", async () => {
    const here = `127.0.0.1:${postgres.port}`;
    for (const [url, cause] of [
      [postgres.url("absent"), `${here}/absent: database "absent" does not exist`],
      [`postgres://tester:${PASSWORD}2@${here}/postgres`, "password authentication failed"],
      [`postgres://tester@${here}/postgres?password=${PASSWORD}2`, "password authentication failed"],
      [postgres.url("postgres", await freePort()), "ECONNREFUSED"],
      [`postgres://${here}/${PASSWORD}@${here}/postgres`, "percent-encoded"],
      [`postgres://tester:${PASSWORD}#?@@${here}/postgres`, "password authentication failed"],
      [`postgres://tester:${PASSWORD}/x@${here}/postgres`, "percent-encoded"],
      [`postgres://tester:${PASSWORD}%@${here}/postgres`, "percent-encoded"],
    ]) {
      const error = await open(url).catch((thrown) => thrown);
      expect(error.message).toContain(cause);
      expect(JSON.stringify(pino.stdSerializers.err(error))).not.toContain(PASSWORD);
    }
  });

  test("a standby coordinator carries on with the nodes, the rows and the views of one that was cut off", async () => {
    const database = await postgres.newDatabase();
    const link = await Link.to(postgres.port);
    const random = seededRandom(1);
    const network = new MemoryNetwork(random);
    const log = pino({ level: "silent" });
    const environment = () => ({
      transport: network,
      disk: new MemoryDisk().mount(),
      clock: systemClock,
      random,
      log,
      logbook: new Logbook("process", systemClock),
      pid: 0,
    });
    const lead = async (port) => {
      const openLog = postgresLog(postgres.url(database, port), log, QUICK);
      const coordinator = await Coordinator.open("coordinator", environment(), { openLog });
      await coordinator.start(2);
      return coordinator;
    };
    const rows = async (coordinator, sql) => (await toSqlResult(await coordinator.sql(sql))).rows;
    for (const id of ["n1", "n2"]) {
      const options = { id, address: `${id}:*`, coordinators: ["coordinator"], cacheBytes: 2 ** 30 };
      const node = await startNode(options, environment());
      onTestFinished(() => node.stop());
    }

    const old = await lead(link.port);
    onTestFinished(() => old.stop());
    await rows(
      old,
      `CREATE ARRAY A <v:int> [i=0,99,2]; INSERT INTO A VALUES (1, 1), (2, 2), (3, 3);
       CREATE ARRAY VIEW V AS SELECT SUM(b.v) AS s FROM A a SIMILARITY JOIN A b ON a.i = b.i WITH SHAPE L1(1) GROUP BY a.i`,
    );
    link.freeze();
    const successor = await lead(postgres.port);
    onTestFinished(() => successor.stop());
    link.mend();
    await expect(rows(old, "CREATE ARRAY B <v:int> [i=0,9]")).rejects.toMatchObject({ code: "unavailable" });

    await rows(successor, "INSERT INTO A VALUES (4, 4)");
    expect((await rows(successor, "SELECT s FROM V ORDER BY i")).flat()).toEqual([3, 6, 9, 7]);
    expect(await successor.verify()).toMatchObject([{ differences: 0 }]);
  });
});
