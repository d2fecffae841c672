import { expect, test } from "vitest";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";

const ROWS = 20_000;
const NAMES = ["a", "b", "c", "d", "e", "f"];

/** One chunk with six columns of doubles, on a node that has just started and has read none of it. */
async function coldCluster(nodes = 1) {
  // The tuner's samples would be counted among a query's reads.
  const cluster = await TestCluster.start({ nodes, without: ["tuning"] });
  const dice = new Dice(1);
  await cluster.sql(`SET cluster.replicas = ${nodes};
    CREATE ARRAY A <${NAMES.map((name) => `${name}:double`)}> [x]`);
  const rows = dice.times(ROWS, (x) => [x, ...NAMES.map(() => dice.random())]);
  await cluster.batch("A", [["x", ...NAMES], ...rows].join("\n"));
  await cluster.restart();
  const most = (column) => rows.reduce((best, row) => Math.max(best, row[column]), 0);
  return { cluster, rows, most };
}

async function bytesReadBy(cluster, sql) {
  let bytes = 0;
  cluster.disks.get("n1").onRead = (length) => (bytes += length);
  const rows = await cluster.rows(sql);
  return { rows, columns: Math.round(bytes / (8 * ROWS)) };
}

test("a scan reads the columns that it uses, once, and a later scan adds others", async () => {
  const { cluster, rows, most } = await coldCluster();
  expect(await bytesReadBy(cluster, "SELECT MAX(b) FROM A")).toEqual({ rows: [[most(2)]], columns: 1 });
  expect(await bytesReadBy(cluster, "SELECT MAX(b) FROM A")).toEqual({ rows: [[most(2)]], columns: 0 });
  expect(await bytesReadBy(cluster, "SELECT MAX(b), MAX(f) FROM A")).toEqual({
    rows: [[most(2), most(6)]],
    columns: 1,
  });
  expect(await cluster.rows("SELECT * FROM A WHERE x = 77")).toEqual([rows[77]]);
});

test("a join reads the columns that it uses, and a delete then finds whole rows", async () => {
  const { cluster, rows, most } = await coldCluster();
  const join = "SELECT MAX(q.c) FROM A p SIMILARITY JOIN A q ON p.x = q.x WITH SHAPE L1(1)";
  expect(await bytesReadBy(cluster, join)).toEqual({ rows: [[most(3)]], columns: 1 });
  const { version } = await cluster.batch("A", "x\n5", { mode: "delete" });
  expect(await cluster.rows(`SELECT * FROM A AS OF VERSION ${version - 1} WHERE x = 5`)).toEqual([rows[5]]);
});

test("an update picks its rows from a run on the disk, and only a run that is used again is cached whole", async () => {
  const { cluster, rows } = await coldCluster();
  await cluster.sql("ALTER ARRAY A ADD COLUMN g:string");
  await cluster.batch("A", "x,a,g\n5,0.5,new", { mode: "upsert" });
  expect((await bytesReadBy(cluster, "SELECT MAX(b), MAX(f) FROM A")).columns).toBe(2);
  const { version } = await cluster.batch("A", "x\n6", { mode: "delete" });
  expect((await bytesReadBy(cluster, "SELECT MAX(c), MAX(d) FROM A")).columns).toBe(0);
  expect(await cluster.rows(`SELECT x, a, f FROM A AS OF VERSION ${version - 2} WHERE x = 5`)).toEqual([
    [5, rows[5][1], rows[5][6]],
  ]);
});

test.each([1, 2])("a damaged column is never read as data, with %i copies", async (copies) => {
  const { cluster, most } = await coldCluster(copies);
  const [{ home }] = cluster.coordinator.catalog.writable("A").chunks.values();
  const { bytes } = cluster.disks.get(`n${home + 1}`).files.get("runs-000000001");
  bytes[bytes.length - 100] ^= 1;
  expect(await cluster.rows("SELECT MAX(a) FROM A")).toEqual([[most(1)]]);
  const last = cluster.rows("SELECT MAX(f) FROM A");
  if (copies === 1) await expect(last).rejects.toThrow(/runs-000000001 is damaged/);
  else expect(await last).toEqual([[most(6)]]);
});
