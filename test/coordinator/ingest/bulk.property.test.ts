import { expect, test } from "vitest";
import { readDelimited } from "../../../formats/csv/reader.ts";
import { seeds } from "../../fuzz/support.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";
import { Follower } from "../../support/follower.ts";

const SEEDS = seeds(6);

const COLUMNS = ["x", "y", "id", "name", "v"];
const IDENTITIES = {
  "KEY (id)": ["id"],
  "KEY (name, id)": ["id", "name"],
  "": ["x", "y"],
  DUPLICATES: undefined,
};
const VIEWS = `CREATE ARRAY VIEW near AS SELECT a.x, a.y, COUNT(*) AS n, MAX(b.name) AS last
    FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE L1(2) GROUP BY a.x, a.y;
  CREATE ARRAY VIEW total AS SELECT COUNT(*) AS n FROM near;
  CREATE ARRAY VIEW twice AS SELECT 2 * n AS n FROM total`;
const CHAIN = `CREATE ARRAY VIEW chain AS SELECT a.x, COUNT(*) AS n FROM A a
    SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE L1(1)
    SIMILARITY JOIN A c ON b.x = c.x AND b.y = c.y WITH SHAPE L1(1) WHERE a.v > 3 AND b.v > 0 GROUP BY a.x`;
const WIDE = 2n ** 62n;

const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
const csvOf = (rows, columns = COLUMNS) =>
  [columns, ...rows.map((row) => columns.map((name) => row[name] ?? ""))].join("\n");

/** Counts the calls of each kind that go to the nodes. */
function watchCalls(cluster) {
  const calls = {};
  cluster.network.onSend = ({ method }) => (calls[method] = (calls[method] ?? 0) + 1);
  return calls;
}

test.each(SEEDS)("a bulk load stores and refuses what its rows one by one would (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const nodes = dice.int(1, 4);
  const cluster = await TestCluster.start({ nodes, seed, cacheBytes: dice.pick([2 ** 30, 60_000]) });
  const [clause, identity] = dice.pick(Object.entries(IDENTITIES));
  const dimensions = dice.pick(["x=0,999; y=0,999", "x=0,999,100; y=0,999,250", "x=0,999,300; y=0,999"]);
  await cluster.sql(`SET batch.slice_rows = ${dice.pick([7, 60])}; SET chunk.max_rows = ${dice.pick([8, 50, 5000])};
    SET cluster.replicas = ${dice.int(1, Math.min(2, nodes))};
    SET maintenance.strategy = '${dice.pick(["reassign", "static"])}';
    CREATE ARRAY A <id:int64, name:string, v:double> [${dimensions}] ${clause}`);
  const hasViews = dice.chance(0.4);
  if (hasViews) await cluster.sql(VIEWS);
  const calls = watchCalls(cluster);
  const keyOf = (row) => identity?.map((name) => row[name]).join();
  const tableOf = (rows) => sorted(rows.map((row) => COLUMNS.map((name) => row[name])));
  const read = async (asOf = "") => sorted(await cluster.rows(`SELECT ${COLUMNS} FROM A ${asOf}`));
  let stored = [];
  const past = new Map();

  for (let batch = 0; batch < 4; batch++) {
    const spread = dice.pick([30, 1000, 1000]);
    const rows = dice.times(dice.int(60, 300), () => ({
      x: dice.chance(0.002) ? 1000 : dice.int(0, spread - 1),
      y: dice.int(0, spread - 1),
      id: String(WIDE + BigInt(dice.int(0, spread * 30))),
      name: dice.pick(["g", "r", "é", "😀"]),
      v: dice.pick([null, 0.5, 1e300, dice.int(-9, 9)]),
    }));
    const ignoring = identity ? [{ mode: "ignore", onError: "skip" }] : [];
    const options = dice.pick([{}, { onError: "skip" }, { onError: "skip" }, ...ignoring]);

    const lines = new Map(stored.map((row) => [keyOf(row), 0]));
    const [kept, outside, conflicts] = [[], [], []];
    for (const [i, row] of rows.entries()) {
      const earlier = identity && lines.get(keyOf(row));
      if (row.x === 1000) outside.push([i + 2, "is outside"]);
      else if (earlier === undefined) kept.push(row) && lines.set(keyOf(row), i + 2);
      else if (!options.mode)
        conflicts.push([i + 2, earlier ? `comes twice, first in line ${earlier}` : "is already in A"]);
    }

    const loading = cluster.batch("A", csvOf(rows), options);
    const [fault] = [...outside, ...conflicts];
    if (fault && !options.onError) {
      await expect(loading).rejects.toThrow(new RegExp(`^line ${fault[0]}, .*${fault[1]}`));
    } else {
      const { version, rejected, rejects } = await loading;
      const expected = [...outside, ...conflicts].sort(([a], [b]) => a - b);
      expect(rejects.map(({ line, reason }) => [line, reason])).toEqual(
        expected.map(([line, why]) => [line, expect.stringContaining(why)]),
      );
      expect(rejected).toBe(expected.length);
      stored = [...stored, ...kept];
      past.set(version, stored);
    }
    expect([await read(), await cluster.differences()]).toEqual([tableOf(stored), 0]);

    // The key directory must lead to the rows, and a deleted row must free its identity.
    if (stored.length === 0) continue;
    const gone = dice.pick(stored);
    await cluster.sql(`DELETE FROM A WHERE id = ${gone.id}`);
    stored = stored.filter(({ id }) => id !== gone.id);
    if (dice.chance(0.3)) await cluster.restart();
  }

  for (const [version, rows] of past) expect(await read(`AS OF VERSION ${version}`)).toEqual(tableOf(rows));
  expect(await read()).toEqual(tableOf(stored));
  expect([calls.stage > 0, cluster.errors]).toEqual([true, []]);
});

test.each(SEEDS)("large upserts, deletes and changes do what their rows one by one would (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const nodes = dice.int(1, 4);
  const cluster = await TestCluster.start({ nodes, seed, cacheBytes: dice.pick([2 ** 30, 2 ** 30, 60_000, 1000]) });
  const [clause, identity = COLUMNS] = dice.pick(Object.entries(IDENTITIES));
  const [isBag, kept] = [identity === COLUMNS, dice.pick([0, 100, 100])];
  const dimensions = dice.pick(["x=0,999; y=0,999", "x=0,999,4; y=0,999,9", "x=0,999,6; y=0,999"]);
  await cluster.sql(`SET batch.slice_rows = ${dice.pick([7, 40])}; SET chunk.max_rows = ${dice.pick([8, 50, 5000])};
    SET cluster.replicas = ${dice.int(1, Math.min(2, nodes))}; SET history.versions = ${kept};
    CREATE ARRAY A <id:int64, name:string, v:double> [${dimensions}] ${clause}`);
  const views = [VIEWS, "CREATE ARRAY VIEW least AS SELECT name, MIN(v) AS v FROM A GROUP BY name", CHAIN];
  for (const view of views) if (dice.chance(0.5)) await cluster.sql(view);
  const calls = watchCalls(cluster);
  const keyOf = (row) => identity.map((name) => row[name]).join();
  const tableOf = (rows) => sorted(rows.map((row) => COLUMNS.map((name) => row[name])));
  const read = async (asOf = "") => sorted(await cluster.rows(`SELECT ${COLUMNS} FROM A ${asOf}`));
  const stored = [];
  const past = new Map();

  for (let batch = 0; batch < 5; batch++) {
    const mode = dice.pick(["changes", "changes", "delete", "ignore", isBag ? "insert" : "upsert"]);
    const fresh = () => ({
      x: dice.int(0, 15 + 3 * batch),
      y: dice.int(0, 15),
      id: String(WIDE + BigInt(dice.int(0, 150))),
      name: dice.pick(["g", "é"]),
      v: dice.pick([null, 0.5, dice.int(-9, 9)]),
    });
    const rows = dice.times(dice.int(40, 160), () => ({
      ...(stored.length > 0 && dice.chance(0.4) ? dice.pick(stored) : fresh()),
      op: mode === "changes" ? dice.pick(["insert", "insert", isBag ? "insert" : "update", "delete"]) : mode,
    }));
    const conflicts = [];
    for (const [i, row] of rows.entries()) {
      const at = stored.findIndex((other) => keyOf(other) === keyOf(row));
      if (at >= 0 && row.op === "ignore") continue;
      if (at >= 0 && row.op === "insert" && !isBag) conflicts.push(i + 2);
      else if (at >= 0 && row.op !== "insert") stored.splice(at, 1);
      if (row.op !== "delete" && conflicts.at(-1) !== i + 2) stored.push(row);
    }

    const columns = { changes: [...COLUMNS, "op"], delete: identity }[mode] ?? COLUMNS;
    const { version, rejects } = await cluster.batch("A", csvOf(rows, columns), { mode, onError: "skip" });
    expect(rejects.map(({ line }) => line)).toEqual(conflicts);
    expect([await read(), await cluster.differences()]).toEqual([tableOf(stored), 0]);
    past.set(version, tableOf(stored));
    if (dice.chance(0.2)) await cluster.restart();
  }

  if (kept > 0) for (const [version, rows] of past) expect(await read(`AS OF VERSION ${version}`)).toEqual(rows);
  expect([calls.stage > 0, cluster.errors]).toEqual([true, []]);
});

test("a new row of a large batch never meets an old one that the batch removes", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`SET batch.slice_rows = 10; SET chunk.max_rows = 8; CREATE ARRAY A <v:int> [x];
    CREATE ARRAY VIEW ratio AS SELECT a.x, SUM(1 / (a.v + b.v)) AS s
      FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(3) GROUP BY a.x`);
  for (const v of [1, -1])
    await cluster.batch(
      "A",
      linesOf("x,v", 100, (x) => [x, v]),
      { mode: "upsert" },
    );
  expect(await cluster.rows("SELECT MIN(s), MAX(s) FROM ratio")).toEqual([[-3.5, -2]]);
});

test("a watcher of an empty view gets the rows of a bulk load, and then those of later batches", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`SET batch.slice_rows = 10; CREATE ARRAY A <id:int, name:string> [x; y]; ${VIEWS}`);
  const calls = watchCalls(cluster);
  const follower = new Follower(cluster.coordinator, "near", cluster.coordinator.catalog.version);
  const { report } = await cluster.batch(
    "A",
    `x,y,id,name\n${Array.from({ length: 50 }, (_, i) => [i, 0, i, "a"]).join("\n")}`,
  );
  await cluster.sql("DELETE FROM A WHERE x < 5");
  const followed = await follower.catchUp();
  expect(followed.sort((a, b) => a[0] - b[0])).toEqual(await cluster.rows("SELECT * FROM near ORDER BY x"));
  expect([calls.stage, report.viewRowsUpdated >= 50]).toEqual([5, true]);
});

test("each chunk of a load is written once, as one run, and the coordinator is sent no row", async () => {
  const cluster = await TestCluster.start({ nodes: 3 });
  await cluster.sql(
    "SET batch.slice_rows = 500; SET chunk.max_rows = 400; CREATE ARRAY A <id:int> [x:double; y:double] KEY (id)",
  );
  const dice = new Dice(1);
  const calls = watchCalls(cluster);
  await cluster.batch("A", `id,x,y\n${dice.times(6000, (id) => [id, dice.random(), dice.random()]).join("\n")}`);
  const chunks = [...cluster.coordinator.catalog.writable("A").chunks.values()];
  expect(chunks.every(({ runs }) => runs.length === 1 && runs[0].rows <= 400)).toBe(true);
  const held = [0, 1, 2].map((node) => chunks.reduce((sum, { home, runs }) => sum + (home === node) * runs[0].rows, 0));
  expect(Math.max(...held)).toBeLessThan(1.25 * 2000);
  expect([calls.stage, calls.join, calls.lookup, calls.rewrite]).toEqual([12, undefined, undefined, undefined]);
});

test("conflicts in a load of several files name the file, and beyond a thousand they are still counted", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql("SET batch.slice_rows = 500; CREATE ARRAY A <id:int> [x] KEY (id)");
  const text = `id,x\n${Array.from({ length: 1500 }, (_, id) => [id, id % 7]).join("\n")}`;
  async function* files() {
    for (const file of ["a.csv", "b.csv"]) yield* readDelimited([Buffer.from(text)], { file, expected: ["id", "x"] });
  }
  await expect(cluster.coordinator.batch("A", files())).rejects.toThrow(
    "b.csv, line 2, column id: 0 comes twice, first in line 2",
  );
  const { rows, rejected, rejects } = await cluster.coordinator.batch("A", files(), { onError: "skip" });
  expect([rows, rejected, rejects.length, rejects.at(-1)]).toMatchObject([
    1500,
    1500,
    1000,
    { file: "b.csv", line: 1001 },
  ]);
  expect(await cluster.rows("SELECT COUNT(*), COUNT(DISTINCT id) FROM A")).toEqual([[1500, 1500]]);
});

const linesOf = (header, count, rowAt) => [header, ...Array.from({ length: count }, (_, i) => rowAt(i))].join("\n");

test("a large batch that comes while its array's first view is being built counts once", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql("SET batch.slice_rows = 10; CREATE ARRAY A <name:string> [x=0,999,5; y=0,0]");
  const rowsFrom = (start) => linesOf("x,y,name", 100, (i) => [start + 2 * i, 0, "a"]);
  await cluster.batch("A", rowsFrom(0));
  let loading;
  cluster.network.onSend = ({ method }) => {
    if (method === "merge") loading ??= cluster.batch("A", rowsFrom(1));
  };
  await cluster.sql(VIEWS);
  await loading;
  expect(await cluster.rows("SELECT COUNT(*), MAX(n) FROM near")).toEqual([[200, 5]]);
});

test("ignore passes over equal rows of an array without identities, in a large batch too", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql("SET batch.slice_rows = 10; CREATE ARRAY A <v:int> [x] DUPLICATES");
  for (const _ of [1, 2])
    await cluster.batch(
      "A",
      linesOf("x,v", 50, (i) => [i, 1]),
      { mode: "ignore" },
    );
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[50]]);
});

test("rare rows find their emptied cells, though a column widens during the load", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql("SET batch.slice_rows = 20000; CREATE ARRAY A <v:int32> [x=0,9999999,10] DUPLICATES GUESSED (v)");
  await cluster.batch(
    "A",
    linesOf("x,v", 300, (i) => [10 * i + 10, 1]),
  );
  await cluster.sql("DELETE FROM A");
  await cluster.batch(
    "A",
    linesOf("x,v", 300_000, (i) => [i < 300 ? 10 * i + 10 : 0, i === 299_000 ? 1.5 : 1]),
  );
  expect(await cluster.rows("SELECT COUNT(DISTINCT x), SUM(v) FROM A")).toEqual([[301, 300_000.5]]);
});

test("chunks are cut smaller where rows are wide", async () => {
  const cluster = await TestCluster.start({ nodes: 2, cacheBytes: 2 ** 25 });
  await cluster.sql("SET batch.slice_rows = 1000; CREATE ARRAY A <s:string> [x]");
  await cluster.batch(
    "A",
    linesOf("x,s", 100_000, (i) => [i, i < 5000 ? "w".repeat(2500) : "a"]),
  );
  expect(await cluster.rows("SELECT SUM(LENGTH(s)) FROM A")).toEqual([[5000 * 2500 + 95_000]]);
});

test("rows that conflict need no room in their chunk, and rows that stay do", async () => {
  const cluster = await TestCluster.start({ nodes: 2, cacheBytes: 2 ** 22 });
  await cluster.sql(`SET batch.slice_rows = 1000;
    CREATE ARRAY A <id:string> [x] KEY (id); CREATE ARRAY B <id:string> [x=0,999999,1000000]`);
  const idOf = (i) => String(i).padStart(100, "k");
  const repeated = linesOf("x,id", 100_000, (i) => [i, idOf(i % 1000 === 0 ? i : 0)]);
  await expect(cluster.batch("A", repeated)).rejects.toThrow(/^line 3, .*comes twice, first in line 2/);
  await cluster.batch("A", repeated, { mode: "ignore" });
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[100]]);
  await expect(cluster.batch("B", repeated)).rejects.toThrow(/^a chunk of B, at \(0\), would pass/);
  const fitting = linesOf("x,id", 50_000, (i) => [i, idOf(i)]);
  for (const _ of [1, 2]) await cluster.batch("B", fitting, { mode: "ignore" });
  expect(await cluster.rows("SELECT COUNT(*) FROM B")).toEqual([[50_000]]);
});

test("a load that is stored in several rounds checks keys across them, and is atomic", async () => {
  const cluster = await TestCluster.start({ nodes: 2, cacheBytes: 20_000 });
  await cluster.sql("SET batch.slice_rows = 100; CREATE ARRAY A <id:int, s:string> [x] KEY (id)");
  const calls = watchCalls(cluster);
  const lines = linesOf("x,id,s", 2001, (i) => [(i * 7919) % 2000, i % 2000, String(i).padStart(400, "s")]);
  await expect(cluster.batch("A", lines)).rejects.toThrow(/^line 2002, /);
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[0]]);
  calls.beginDeal = 0;
  await cluster.batch("A", lines, { onError: "skip" });
  // In each round, both nodes deal the keys and then the rows.
  expect(calls.beginDeal / 4).toBe(3);
  expect(await cluster.rows("SELECT COUNT(*), SUM(id), SUM(LENGTH(s)) FROM A")).toEqual([[2000, 1_999_000, 800_000]]);
});

test("large deletes from a keyed array that is empty store nothing", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql("SET batch.slice_rows = 10; CREATE ARRAY A <id:int> [x] KEY (id)");
  await cluster.batch(
    "A",
    linesOf("x,id", 30, (i) => [i, i]),
    { mode: "delete" },
  );
  expect([await cluster.rows("SELECT COUNT(*) FROM A"), cluster.errors]).toEqual([[[0]], []]);
});
