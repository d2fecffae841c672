import { expect, test } from "vitest";
import { TestCluster } from "../../support/cluster.ts";

const SCHEMA = `CREATE ARRAY A <v:int> [x=0,99,10] DUPLICATES;
  CREATE ARRAY VIEW V AS SELECT a.x, SUM(b.v) AS total FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(100) GROUP BY a.x`;

function broken() {
  throw new Error("planted");
}

async function loaded() {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(SCHEMA);
  await cluster.batch("A", "x,v\n1,1\n50,2");
  return cluster;
}

async function expectBothBatches(cluster) {
  expect(await cluster.rows("SELECT x, total FROM V ORDER BY x")).toEqual([1, 2, 50, 90].map((x) => [x, 15]));
  expect(await cluster.rows("SELECT COUNT(*), SUM(v) FROM A")).toEqual([[4, 15]]);
}

test.each([
  ["the catalog", ({ context }) => (context.catalog.apply = broken)],
  ["an access path", ({ paths }) => paths.push({ offers: async () => [], follow: broken })],
  ["an action on commit", ({ context }) => (context.calibration.learn = broken)],
])("if %s fails past the commit point, the batch stands and the coordinator halts", async (_, plant) => {
  const cluster = await loaded();
  plant(cluster.coordinator.database);
  expect(await cluster.batch("A", "x,v\n2,4\n90,8")).toMatchObject({ rows: 2, duplicate: false });

  const halted = { code: "unavailable", message: expect.stringMatching(/must start again.*planted/) };
  expect(await cluster.coordinator.failed).toMatchObject(halted);
  for (const statement of ["SELECT * FROM A", "INSERT INTO A (x, v) VALUES (3, 16)", "SET cluster.replicas = 1"])
    await expect(cluster.sql(statement)).rejects.toMatchObject(halted);
  await cluster.settle();
  await cluster.restart(["coordinator"]);
  await expectBothBatches(cluster);
  await cluster.restart();
  await expectBothBatches(cluster);
});

test("a listener that fails neither fails the batch nor silences the watchers", async () => {
  const cluster = await loaded();
  const { database } = cluster.coordinator;
  let heard = 0;
  database.events.on("committed", broken);
  database.events.on("committed", () => heard++);
  await cluster.batch("A", "x,v\n2,4\n90,8");
  expect(heard).toBeGreaterThan(0);
  expect(cluster.errors.join()).toContain("planted");
  await expectBothBatches(cluster);
});
