import { describe, expect, test } from "vitest";
import { Catalog } from "../../../../coordinator/catalog/index.ts";
import { gainOf, isWorthBuilding, isWorthKeeping } from "../../../../coordinator/tuning/indexes/gain.ts";
import { systemClock } from "../../../../shared/base/runtime/clock.ts";
import { detections, listed, ROWS, skyCluster } from "./support.ts";

describe("the gains of the paper's Table 2", () => {
  // The paper gives α and D, and these outcomes. It leaves out the prices, the window and the time of a build.
  const terms = { alpha: 0.5, fading: 60, window: 120, nodePrice: 0.1, storagePrice: 0.004 };
  const saved = (rows) => rows.map(([at, time, nodeTime]) => ({ at, time, nodeTime }));
  const A = [
    saved([
      [50, 2, 8],
      [100, 3, 5],
    ]),
    { time: 0.28, nodeTime: 0.28, gigabytes: 0.1 },
  ];
  const B = [
    saved([
      [10, 1, 3],
      [30, 2, 5],
      [50, 3, 8],
    ]),
    { time: 1.4, nodeTime: 1.4, gigabytes: 0.5 },
  ];
  const times = Array.from({ length: 200 }, (_, time) => time);

  test("follow its formulas", () => {
    const faded = Math.exp(-20 / 60);
    const [time, money] = [faded * 1 + 2 - 1.4, 0.1 * (faded * 3 + 5) - (0.1 * 1.4 + 0.24)];
    expect(gainOf(...B, 30, terms)).toEqual({
      time: expect.closeTo(time, 12),
      money: expect.closeTo(money, 12),
      total: expect.closeTo(0.5 * 0.1 * time + 0.5 * money, 12),
    });
  });

  test("make B worth building at 30, and no longer worth keeping at about 125", () => {
    const built = times.find((time) => isWorthBuilding(gainOf(...B, time, terms)));
    const dropped = times.find((time) => time > built && !isWorthKeeping(gainOf(...B, time, terms)));
    expect(built).toBe(30);
    expect(Math.abs(dropped - 125)).toBeLessThanOrEqual(3);
  });

  test("are negative for both at first, and keep A after B has gone", () => {
    expect([A, B].map((index) => gainOf(...index, 0, terms).total < 0)).toEqual([true, true]);
    expect(times.find((time) => isWorthBuilding(gainOf(...A, time, terms)))).toBe(50);
    expect(isWorthKeeping(gainOf(...A, 140, terms))).toBe(true);
  });
});

describe("the tuner", () => {
  /** Time passes only when `pass` or `skip` says so. */
  async function tuned(settings = "") {
    let nowMs = 0;
    const clock = { ...systemClock, cpuMs: () => 0, now: () => nowMs };
    const cluster = await skyCluster({
      settings: `SET cluster.timeout_seconds = 3600; SET indexes.window = '1 minute'; SET indexes.fading = '10 seconds'; ${settings}`,
      clock,
    });
    const settle = () => cluster.coordinator.tuning.settle();
    const ask = async (count, sqlOf) => {
      for (let i = 0; i < count; i++) await cluster.sql(sqlOf(i));
      await settle();
    };
    const pass = (ms) => (nowMs += ms);
    return Object.assign(cluster, { ask, pass, skip: (ms) => pass(ms) && settle() });
  }
  const byName = (i) => `SELECT mag FROM stars WHERE name = 'ZTF${1500 + (i % 40)}'`;
  const byId = (i) => `SELECT mag FROM stars WHERE id = ${15_000 + i}`;

  test("forgets what a view's column has earned once a change of type has moved its rows", async () => {
    const cluster = await tuned();
    await cluster.sql(
      "CREATE ARRAY VIEW named AS SELECT name, mag FROM stars WHERE id >= 0; SET indexes.budget_mb = 100",
    );
    await cluster.ask(180, (i) => byName(i).replace("stars", "named"));
    expect(await listed(cluster)).toEqual([["auto_named_name", "auto", "ready"]]);
    await cluster.sql("ALTER ARRAY stars ALTER COLUMN mag TYPE string");
    const { tuner } = cluster.coordinator.tuning;
    expect([tuner.review(), tuner.review()]).toEqual([false, false]);
  });

  test("builds an index once queries have paid for it, and drops it when they stop", async () => {
    const cluster = await tuned();
    await cluster.ask(20, byName);
    expect(await listed(cluster)).toEqual([]);
    await cluster.ask(160, byName);
    expect(await listed(cluster)).toEqual([["auto_stars_name", "auto", "ready"]]);
    expect((await listed(cluster, "gain > 0, reason"))[0]).toEqual([
      true,
      expect.stringMatching(/would have sped up \d+ recent queries/),
    ]);
    expect((await cluster.sql(byName(5))).stats).toMatchObject({ rowsScanned: 10, indexes: ["auto_stars_name"] });

    const [[uses]] = await listed(cluster, "uses");
    for (let phase = 0; phase < 4; phase++) {
      await cluster.skip(5000);
      await cluster.ask(120, byName);
    }
    expect(await listed(cluster, "state, uses")).toEqual([["ready", uses + 480]]);
    await cluster.skip(30_000);
    expect(await listed(cluster, "state, reason")).toEqual([["dropped", expect.stringContaining("no longer pay")]]);
    expect((await cluster.sql(byName(5))).stats.indexes).toEqual([]);
  });

  test("gives a new index a head start, without waiting for idle time", async () => {
    const cluster = await tuned();
    await cluster.ask(1, byName);
    for (let i = 0; i < 160; i++) await cluster.sql(byName(i));
    await expect.poll(() => listed(cluster, "coverage > 0"), { timeout: 60_000 }).toEqual([[true]]);
  });

  test("keeps an index that is half built, though it saves only half as much so far", async () => {
    const cluster = await tuned();
    const { tuning, database } = cluster.coordinator;
    tuning.stop();
    await cluster.ask(1, byName);
    for (let i = 0; i < 104; i++) await cluster.sql(byName(i));
    tuning.tuner.review();
    const [{ work, part }] = tuning.indexes.tasks();
    await database.read(({ transaction, close }) => work(transaction, new Set([part]), false).finally(close));
    for (let second = 0; second < 60; second++) {
      cluster.pass(1000);
      for (let i = 0; i < 16; i++) await cluster.sql(byName(i));
      tuning.tuner.review();
      expect(await listed(cluster, "state, coverage > 0")).toEqual([["building", true]]);
    }
  });

  test("takes candidates from joins and from orders", async () => {
    const cluster = await tuned();
    await cluster.sql("CREATE ARRAY wanted <object:int> [k=0,*]; INSERT INTO wanted VALUES (0, 5), (1, 77)");
    await cluster.ask(25, () => "SELECT COUNT(*) FROM wanted w JOIN stars s ON s.object = w.object");
    await cluster.ask(25, () => "SELECT id FROM stars ORDER BY mag LIMIT 3");
    expect(await listed(cluster, "name")).toEqual([["auto_stars_mag"], ["auto_stars_object"]]);
  });

  test("builds nothing for a condition that most rows meet, or that another index already serves", async () => {
    const cluster = await tuned();
    await cluster.sql("CREATE INDEX mine ON stars (name)");
    await cluster.ask(40, () => "SELECT COUNT(*) FROM stars WHERE mag > 12");
    await cluster.ask(40, (i) => `${byName(i)} AND id = ${15_000 + 10 * i}`);
    expect(await listed(cluster, "name")).toEqual([["mine"]]);
  });

  test.each(["SET indexes.auto = false", "SET indexes.budget_mb = 0.1", "SET price.gb_hour = 1e6"])(
    "builds nothing after %s",
    async (setting) => {
      const cluster = await tuned(setting);
      await cluster.ask(320, byName);
      expect(await listed(cluster)).toEqual([]);
    },
  );

  test("keeps to its budget, and gives it to the index that gains most", async () => {
    const cluster = await tuned("SET indexes.budget_mb = 0.3");
    await cluster.ask(20, byId);
    await cluster.ask(640, byName);
    expect(await listed(cluster, "name, state")).toEqual([
      ["auto_stars_id", "dropped"],
      ["auto_stars_name", "ready"],
    ]);
    await cluster.batch("stars", detections(ROWS, ROWS));
    await cluster.skip(1);
    expect(await listed(cluster, "reason")).toEqual([
      [expect.stringContaining("made room")],
      [expect.stringContaining("outgrew")],
    ]);
  });

  test("never drops an index that a user made, even one that was its own", async () => {
    const cluster = await tuned();
    await cluster.ask(200, byName);
    await cluster.sql("CREATE INDEX mine ON stars (name); SET indexes.budget_mb = 0");
    await cluster.skip(120_000);
    expect(await listed(cluster)).toEqual([["mine", "user", "ready"]]);
  });

  test("does not build again at once what a user has dropped", async () => {
    const cluster = await tuned();
    await cluster.ask(200, byName);
    await cluster.sql("DROP INDEX auto_stars_name");
    await cluster.ask(1, byName);
    expect(await listed(cluster)).toEqual([]);
  });

  describe("after a restart", () => {
    async function restarted(statement) {
      const cluster = await tuned();
      await cluster.ask(200, byName);
      // No review follows the statement, as if the crash came at once.
      cluster.coordinator.tuning.stop();
      if (statement) await cluster.sql(statement);
      await cluster.restart();
      return cluster;
    }

    test("builds its index again in idle time, and gives it a whole window to be used in", async () => {
      const cluster = await restarted();
      // The second start reads the catalog as the first left it.
      await cluster.restart();
      await expect
        .poll(() => cluster.pass(10) && listed(cluster), { timeout: 60_000 })
        .toEqual([["auto_stars_name", "auto", "ready"]]);
      await cluster.skip(30_000);
      expect((await cluster.sql(byName(5))).stats).toMatchObject({ rowsScanned: 10, indexes: ["auto_stars_name"] });
      await cluster.skip(31_000);
      expect(await listed(cluster, "state, reason")).toEqual([["dropped", expect.stringContaining("no longer pay")]]);
      await cluster.restart();
      expect([await listed(cluster), cluster.errors]).toEqual([[], []]);
    });

    test.each(["SET indexes.auto = false", "SET indexes.budget_mb = 0.1"])("drops it upon %s", async (setting) => {
      const cluster = await restarted();
      await cluster.ask(1, () => setting);
      expect(await listed(cluster)).toEqual([["auto_stars_name", "auto", "dropped"]]);
    });

    test.each([
      ["DROP INDEX auto_stars_name", []],
      ["DROP ARRAY stars", []],
      ["CREATE INDEX mine ON stars (name)", [["mine", "user"]]],
      ["CREATE INDEX mine ON stars (name); DROP INDEX mine", []],
      ["CREATE INDEX auto_stars_name ON stars (id)", [["auto_stars_name", "user"]]],
    ])("does not bring back what %s had just ended", async (statement, left) => {
      expect(await listed(await restarted(statement), "name, origin")).toEqual(left);
    });
  });

  test("stores its choice without making a version, and in a snapshot of the catalog", async () => {
    const cluster = await tuned();
    const { catalog } = cluster.coordinator.database.context;
    const { version } = catalog;
    await cluster.ask(200, byName);
    const copy = new Catalog();
    for (const commit of catalog.snapshot()) copy.apply(commit);
    expect(copy).toMatchObject({ version, indexes: [], automaticIndexes: [{ name: "auto_stars_name" }] });
  });

  test.each(["knapsack", "interleave"])("gets its indexes by %s from a cluster that is never idle", async (fill) => {
    const cluster = await skyCluster({ settings: `SET indexes.fill = '${fill}'` });
    let stats;
    for (let i = 0; i < 20_000 && stats?.rowsScanned !== 10; i++) ({ stats } = await cluster.sql(byName(i % 400)));
    expect(stats).toMatchObject({ rowsScanned: 10, indexes: ["auto_stars_name"] });
    expect(cluster.errors).toEqual([]);
  });
});
