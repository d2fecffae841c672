import { expect, test } from "vitest";
import { tableOfRows } from "../../../shared/data/columns/table.ts";
import { TestCluster } from "../../support/cluster.ts";

const fields = ["x", "y", "v"].map((name) => ({ name, type: "string" }));
const blockOf = (start, v = 1, y = 0) => ({
  fields,
  table: tableOfRows(
    ["string", "string", "string"],
    Array.from({ length: 9 }, (_, i) => [start + i, y, v].map(String)),
  ),
});
const nearOf = (shape) => `CREATE ARRAY VIEW near AS SELECT a.x, COUNT(*) AS n, SUM(b.v) AS total
  FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE ${shape} GROUP BY a.x`;

/** Begins a large batch whose sender pauses after the block `first`. `finish` sends nine more rows. */
async function slowUpload(first = blockOf(10), setUp = "") {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`SET batch.slice_rows = 4; CREATE ARRAY A <v:int32> [x:double; y:double] GUESSED (v); ${setUp}`);
  let resume;
  const resumed = new Promise((resolve) => (resume = resolve));
  async function* blocks() {
    yield first;
    await resumed;
    yield blockOf(20);
  }
  const result = cluster.coordinator.batch("A", blocks());
  result.catch(() => undefined);
  await cluster.settle();
  return { cluster, finish: () => resume() ?? result };
}

test.each([
  ["integers", 1, 19],
  ["values for which a column must widen", 0.5, 14.5],
])("a slow upload of %s holds up no other writer of its array", async (_, v, sum) => {
  const { cluster, finish } = await slowUpload(blockOf(10, v), nearOf("L1(1)"));
  const { version } = await cluster.sql("INSERT INTO A VALUES (9, 0, 1)");
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[1]]);
  expect(await finish()).toMatchObject({ version: version + 1, rows: 18 });
  expect([await cluster.rows("SELECT SUM(v) FROM A"), await cluster.differences()]).toEqual([[[sum]], 0]);
});

test("a row that comes during an upload takes its identity first", async () => {
  const { cluster, finish } = await slowUpload();
  await cluster.sql("INSERT INTO A VALUES (11, 0, 7)");
  await expect(finish()).rejects.toThrow("row 2, column x, y: (11, 0) is already in A");
  expect(await cluster.rows("SELECT v FROM A")).toEqual([[7]]);
});

test.each([
  nearOf("L1(1)"),
  "ALTER ARRAY A ADD COLUMN note string",
  "ALTER ARRAY A RECHUNK (x = 2)",
  "ALTER ARRAY A ALTER COLUMN v TYPE double",
  "INSERT INTO A VALUES (0, 0, 0.5); DELETE FROM A",
])("an upload outlasts %s", async (sql) => {
  const { cluster, finish } = await slowUpload();
  await cluster.sql(sql);
  await finish();
  expect([await cluster.rows("SELECT SUM(v) FROM A"), await cluster.differences()]).toEqual([[[18]], 0]);
  expect(await cluster.rows("SELECT * FROM A")).toHaveLength(18);
});

test("an upload's long integers are refused if the column became a double meanwhile", async () => {
  const wide = "9007199254740993";
  const { cluster, finish } = await slowUpload(blockOf(10, wide), "INSERT INTO A VALUES (0, 0, 5000000000)");
  await cluster.sql("INSERT INTO A VALUES (1, 0, 0.5)");
  await expect(finish()).rejects.toThrow(wide);
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[2]]);
});

test("an upload's rows beyond a pole are refused by a view that was made meanwhile", async () => {
  const { cluster, finish } = await slowUpload(blockOf(10, 1, 91));
  await cluster.sql(nearOf("SPHERE(1 deg)"));
  await expect(finish()).rejects.toThrow(/column y: 91/);
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[0]]);
});

test("an upload fails if its array is dropped, and begins again if a node restarts", async () => {
  const dropped = await slowUpload();
  await dropped.cluster.sql("DROP ARRAY A");
  await expect(dropped.finish()).rejects.toThrow("the array A was dropped");
  const { cluster, finish } = await slowUpload();
  await cluster.restart(["n1"]);
  expect(await finish()).toMatchObject({ rows: 18 });
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[18]]);
});

test("an upload outlasts the joining of a node", async () => {
  const { cluster, finish } = await slowUpload();
  cluster.ids.push("n3");
  await cluster.boot();
  await cluster.coordinator.settle();
  expect([cluster.coordinator.catalog.nodes.length, (await finish()).rows]).toEqual([3, 18]);
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[18]]);
});
