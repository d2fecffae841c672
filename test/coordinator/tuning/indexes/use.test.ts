import { describe, expect, onTestFinished, test, vi } from "vitest";
import { dump } from "../../../../coordinator/ingest/backup/dump.ts";
import { restore } from "../../../../coordinator/ingest/backup/restore.ts";
import { toSqlResult } from "../../../../coordinator/server/http/results.ts";
import { readBackup } from "../../../../formats/backup/records.ts";
import { INDEXES } from "../../../../node-server/tuning/indexes/run-index.ts";
import { TestCluster } from "../../../support/cluster.ts";
import { detections, listed, ROWS, skyCluster, spyOnCalls } from "./support.ts";

const MANUAL = { settings: "SET indexes.auto = false" };
const LOOKUP = "SELECT id FROM stars WHERE name = 'ZTF77' ORDER BY id";
const FOUND = Array.from({ length: 10 }, (_, i) => [770 + i]);
const NEIGHBOURS = "stars a SIMILARITY JOIN stars b ON a.x = b.x AND a.y = b.y WITH SHAPE L1(3)";

async function indexed(column = "name", options = {}) {
  const cluster = await skyCluster({ ...MANUAL, ...options });
  await cluster.sql(`CREATE INDEX by_${column} ON stars (${column})`);
  return cluster;
}

/** Checks that the query gives the same with the index as without, and returns how it ran with it. */
async function compared(cluster, index, sql) {
  const plain = await cluster.sql(sql);
  await cluster.sql(`CREATE INDEX tried ON ${index}`);
  const { rows, stats } = await cluster.sql(sql);
  await cluster.sql("DROP INDEX tried");
  expect(plain.rows.length).toBeGreaterThan(0);
  expect(rows).toEqual(plain.rows);
  expect(plain.stats.indexes).toEqual([]);
  return stats;
}

describe("a lookup", () => {
  test("reads only its rows, and asks only the node that has them", async () => {
    const cluster = await indexed();
    const calls = spyOnCalls(cluster);
    expect(await cluster.sql(LOOKUP)).toMatchObject({ rows: FOUND, stats: { rowsScanned: 10, indexes: ["by_name"] } });
    expect(calls.map(({ method, body }) => [method, body.source.chunks.length])).toEqual([["scan", 1]]);
  });

  test("of a key that is nowhere asks hardly any node", async () => {
    const cluster = await indexed();
    const calls = spyOnCalls(cluster);
    for (let i = 0; i < 100; i++)
      expect(await cluster.rows(`SELECT id FROM stars WHERE name = 'ZTF${i}x'`)).toEqual([]);
    expect(calls.length).toBeLessThan(20);
  });

  test("by the key goes through the key directory, with no index", async () => {
    const cluster = await TestCluster.start();
    await cluster.sql("CREATE ARRAY stars <id:int, name:string> [x=0,999,250; y=0,999,250] KEY (name, id)");
    await cluster.batch("stars", detections(0, ROWS));
    const sql = "SELECT id FROM stars WHERE id IN (771, 5, -1) AND name = 'ZTF77'";
    const { rows, stats } = await cluster.sql(sql);
    expect(rows).toEqual([[771]]);
    expect(stats.rowsScanned).toBeLessThan(1500);
    expect(String(await cluster.rows(`EXPLAIN ${sql}`))).toContain("by the key directory");
  });

  test("serves UPDATE and DELETE, and sees what they did", async () => {
    const cluster = await indexed();
    const { stats } = await cluster.sql("DELETE FROM stars WHERE name = 'ZTF77' AND id > 771");
    expect(stats).toMatchObject({ rowsScanned: 10, indexes: ["by_name"] });
    const { version } = await cluster.sql("UPDATE stars SET name = 'ZTF78' WHERE name = 'ZTF77' AND id = 771");
    expect(await cluster.rows(LOOKUP)).toEqual([[770]]);
    const before = await cluster.sql(LOOKUP.replace("stars", `stars AS OF VERSION ${version - 2}`));
    expect(before).toMatchObject({ rows: FOUND, stats: { indexes: ["by_name"] } });
  });
});

describe("an index", () => {
  test("takes in just the rows that a batch adds", async () => {
    const cluster = await indexed();
    const calls = spyOnCalls(cluster);
    await cluster.batch("stars", detections(ROWS, 100));
    await cluster.coordinator.tuning.settle();
    const asked = new Set(
      calls.flatMap(({ method, body }) => (method === "index" ? body.source.chunks.flatMap(({ runs }) => runs) : [])),
    );
    const runs = [...cluster.coordinator.catalog.writable("stars").chunks.values()].flatMap((chunk) => chunk.runs);
    expect(runs.reduce((sum, { id, rows }) => sum + (asked.has(id) ? rows : 0), 0)).toBe(100);
    expect(await listed(cluster, "state, coverage")).toEqual([["ready", 1]]);
  });

  test("is brought up to date in idle time, with no query to ask for it", async () => {
    const cluster = await indexed();
    await cluster.batch("stars", detections(ROWS, 5000));
    await expect.poll(() => listed(cluster, "coverage"), { timeout: 60_000 }).toEqual([[1]]);
  });

  test("costs little more than 4 bytes for a row whose key repeats", async () => {
    const [[bytes]] = await listed(await indexed("band"), "bytes");
    expect(bytes / ROWS).toBeGreaterThan(4);
    expect(bytes / ROWS).toBeLessThan(5);
  });

  test("outlives a restart, a drain and the loss of a node", async () => {
    const cluster = await indexed("name", {
      nodes: 4,
      settings: "SET cluster.replicas = 2; SET cluster.timeout_seconds = 2",
    });
    const [[home]] = await cluster.rows("SELECT home FROM sys.chunks");
    const events = [
      () => cluster.restart(),
      () => cluster.coordinator.drain(home),
      () => cluster.crash([home === "n1" ? "n2" : "n1"]),
    ];
    for (const event of events) {
      await event();
      const counts = await cluster.sql("SELECT COUNT(*) FROM stars WHERE name LIKE 'ZTF19_'");
      expect(counts).toMatchObject({ rows: [[100]], stats: { indexes: ["by_name"] } });
      expect(await cluster.sql(LOOKUP)).toMatchObject({ rows: FOUND, stats: { rowsScanned: 10 } });
    }
  });

  test("is in a backup, as are the tuner's settings", async () => {
    const [cluster, other] = [await indexed(), await TestCluster.start({ nodes: 2 })];
    const { bytes, close } = await dump(cluster.coordinator.database);
    await restore(other.coordinator.database, readBackup(bytes, "the backup")).finally(close);
    expect(await other.sql(LOOKUP)).toMatchObject({ rows: FOUND, stats: { rowsScanned: 10, indexes: ["by_name"] } });
    expect(await other.rows("SELECT value FROM sys.settings WHERE name = 'indexes.auto'")).toEqual([["false"]]);
  });

  test("is freed on the nodes when it is dropped, even in the midst of its build", async () => {
    const cluster = await skyCluster(MANUAL);
    const { tuning, catalog, database } = cluster.coordinator;
    const [made, freed] = [vi.spyOn(INDEXES, "making"), vi.spyOn(INDEXES, "detach")];
    onTestFinished(() => vi.restoreAllMocks());
    tuning.stop();
    const index = tuning.indexes.add("brief", catalog.get("stars"), 4, "auto", "");
    const tasks = tuning.indexes.tasks();
    await database.readAll(({ transaction }) => {
      const building = tasks[0].work(transaction, new Set(tasks.map(({ part }) => part)), true);
      tuning.indexes.remove(index);
      return building;
    });
    await cluster.settle();
    expect([made.mock.calls.length, freed.mock.calls.length > 0]).toEqual([tasks.length, true]);
    expect(made.mock.calls.filter(([run, column]) => INDEXES.find(run, column))).toEqual([]);
  });

  test("is passed over where a scan is cheaper", async () => {
    const cluster = await indexed("mag");
    expect((await cluster.sql("SELECT COUNT(*) FROM stars WHERE mag > 11")).stats).toMatchObject({
      rowsScanned: ROWS,
      indexes: [],
    });
    expect((await cluster.sql("SELECT COUNT(*) FROM stars WHERE mag > 19.9")).stats.indexes).toEqual(["by_mag"]);
  });

  test("that is partly built serves its chunks, and the rest are scanned", async () => {
    const cluster = await skyCluster(MANUAL);
    const { tuning, catalog, database } = cluster.coordinator;
    tuning.stop();
    tuning.indexes.add("half", catalog.get("stars"), 4, "auto", "");
    const tasks = tuning.indexes.tasks();
    const { transaction, close } = await database.read((reader) => reader);
    await tasks[0].work(transaction, new Set(tasks.slice(0, 8).map(({ part }) => part)), false).finally(close);

    const [[state, coverage]] = await listed(cluster, "state, coverage");
    const { rows, stats } = await cluster.sql(LOOKUP);
    expect([state, rows, stats.indexes]).toEqual(["building", FOUND, ["half"]]);
    expect([0, 10]).toContain(stats.rowsScanned - Math.round((1 - coverage) * ROWS));
    expect(String(await cluster.rows(`EXPLAIN ${LOOKUP}`))).toContain("it has yet to cover 8 runs");
  });
});

describe("an ordered index serves", () => {
  test.each([
    ["a range", "mag", "SELECT id FROM stars WHERE mag BETWEEN 12 AND 12.01 ORDER BY id", 40],
    ["a prefix", "name", "SELECT id FROM stars WHERE name LIKE 'ZTF123%' ORDER BY id", 110],
    ["the first rows", "mag", "SELECT id, mag FROM stars ORDER BY mag DESC LIMIT 3", 48],
    ["the first rows that pass a filter", "mag", "SELECT id FROM stars WHERE band = 'g' ORDER BY mag LIMIT 3", 800],
    ["the extremes", "mag", "SELECT MIN(mag), MAX(mag) FROM stars", 32],
  ])("%s", async (_, column, sql, mostRows) => {
    const stats = await compared(await skyCluster(MANUAL), `stars (${column})`, sql);
    expect(stats.indexes).toEqual(["tried"]);
    expect(stats.rowsScanned).toBeLessThanOrEqual(mostRows);
  });
});

describe("an equi-join", () => {
  async function withWanted() {
    const cluster = await skyCluster(MANUAL);
    await cluster.sql(
      "CREATE ARRAY wanted <object:int> [k=0,*]; INSERT INTO wanted VALUES (0, 5), (1, 77), (2, 77), (3, -1), (4, NULL)",
    );
    return cluster;
  }

  test.each([
    "SELECT w.k, s.id FROM wanted w JOIN stars s ON s.object = w.object ORDER BY 1, 2",
    "SELECT w.k, AVG(s.mag) FROM stars s JOIN wanted w ON s.object = w.object GROUP BY w.k ORDER BY 1",
    "SELECT w.k, COUNT(s.id) FROM wanted w LEFT JOIN stars s ON s.object = w.object GROUP BY w.k ORDER BY 1",
  ])("reads only the rows with the probes' keys: %s", async (sql) => {
    const stats = await compared(await withWanted(), "stars (object)", sql);
    expect(stats.indexes).toEqual(["tried"]);
    expect(stats.rowsScanned).toBeLessThan(100);
  });

  test("is not narrowed to the keys of a side that has a limit, and will be read again", async () => {
    const cluster = await withWanted();
    // A second reading could keep other rows of those that tie, which a filter by the first one's keys would leave unmatched.
    const calls = spyOnCalls(cluster);
    await cluster.sql(
      "SELECT COUNT(s.id) FROM (SELECT id FROM stars ORDER BY band LIMIT 5) a LEFT JOIN stars s ON s.id = a.id",
    );
    expect(JSON.stringify(calls.flatMap(({ body }) => body.steps ?? []))).not.toContain('"kind":"in"');
  });

  test("sends the probes to the nodes, and stores nothing", async () => {
    const cluster = await withWanted();
    await cluster.sql("CREATE INDEX ON stars (object)");
    const calls = spyOnCalls(cluster);
    const sql = "SELECT COUNT(*) FROM wanted w JOIN stars s ON s.object = w.object";
    expect(await cluster.rows(sql)).toEqual([[30]]);
    expect(new Set(calls.map(({ method }) => method))).toEqual(new Set(["scan"]));
    expect(String(await cluster.rows(`EXPLAIN ${sql}`))).toMatch(/by the index stars_object_idx .*match 3 keys/);
  });

  test("in a view moves the batch's rows, and not the array that they meet", async () => {
    const cluster = await withWanted();
    await cluster.sql(
      "CREATE ARRAY VIEW V AS SELECT w.k, COUNT(*) AS n FROM wanted w JOIN stars s ON s.object = w.object GROUP BY w.k",
    );
    const { report } = await cluster.batch("wanted", "k,object\n5,123");
    expect(await cluster.rows("SELECT n FROM V WHERE k = 5")).toEqual([[10]]);
    expect(report.nodes.reduce((sum, { bytesSent, bytesReceived }) => sum + bytesSent + bytesReceived, 0)).toBeLessThan(
      ROWS,
    );
  });
});

describe("an index on a view", () => {
  async function withView() {
    const cluster = await skyCluster(MANUAL);
    await cluster.sql(`CREATE ARRAY VIEW V AS SELECT a.x, a.y, COUNT(*) AS n FROM ${NEIGHBOURS} GROUP BY a.x, a.y`);
    return cluster;
  }

  test("finds rows by an aggregate, as it is after each batch", async () => {
    const cluster = await withView();
    const sql = "SELECT x, y, n FROM V WHERE n > 100 ORDER BY x, y";
    expect((await compared(cluster, "V (n)", sql)).rowsScanned).toBeLessThan(200);
    await cluster.sql("CREATE INDEX ON V (n)");
    await cluster.batch("stars", `x,y\n${"0,999\n".repeat(30)}`);
    expect(await cluster.sql("SELECT x, y FROM V WHERE n = 900 AND y - x = 999")).toMatchObject({
      rows: [[0, 999]],
      stats: { indexes: ["V_n_idx"] },
    });
  });

  test("gives a slow reader the version that it began with", async () => {
    const cluster = await withView();
    await cluster.sql("CREATE INDEX ON V (n)");
    const sql = "SELECT COUNT(*) FROM V WHERE n >= 900";
    const [[before]] = await cluster.rows(sql);
    const slow = await cluster.coordinator.sql(sql);
    await cluster.batch("stars", `x,y\n${"0,999\n".repeat(30)}`);
    expect(await cluster.rows(sql)).toEqual([[before + 1]]);
    expect((await toSqlResult(slow)).rows).toEqual([[before]]);
  });
});

test("a similarity join probes only from the chunks that hold the key", async () => {
  const stats = await compared(
    await skyCluster(MANUAL),
    "stars (name)",
    `SELECT COUNT(*) FROM ${NEIGHBOURS} WHERE a.name = 'ZTF77'`,
  );
  expect(stats.indexes).toEqual(["tried"]);
});
