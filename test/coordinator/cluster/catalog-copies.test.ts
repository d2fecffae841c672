import { expect, test } from "vitest";
import { systemClock } from "../../../shared/base/runtime/clock.ts";
import { TestCluster } from "../../support/cluster.ts";

/** Four times as fast, so that a wait for nodes soon ends. */
const HURRIED = {
  ...systemClock,
  cpuMs: () => 0,
  now: () => 4 * systemClock.now(),
};
const STATE = "SELECT COUNT(*), SUM(v), MAX(n) FROM A JOIN near ON A.x = near.x";

async function withCopies(nodes = 2) {
  const cluster = await TestCluster.start({ nodes, clock: HURRIED });
  await cluster.sql(`CREATE ARRAY A <v:int> [x]; INSERT INTO A VALUES (1, 1); SET cluster.replicas = 2;
    CREATE ARRAY VIEW near AS SELECT a.x, COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1) GROUP BY a.x;
    CREATE INDEX ON A (v)`);
  await cluster.batch("A", "x,v\n2,10", { id: "last" });
  return cluster;
}

async function loseCatalog(cluster) {
  await cluster.crash();
  cluster.disks.delete("coordinator");
  await cluster.boot();
}

test("the catalog comes back from the nodes whole, again and again", async () => {
  const cluster = await withCopies();
  const { version } = cluster.coordinator.catalog;
  await loseCatalog(cluster);
  expect(await cluster.sql(STATE)).toMatchObject({ version, rows: [[2, 11, 2]] });
  expect(await cluster.batch("A", "x,v\n2,10", { id: "last" })).toMatchObject({ version, duplicate: true });
  await cluster.sql("INSERT INTO A VALUES (3, 100)");
  await loseCatalog(cluster);
  await cluster.restart();
  expect([await cluster.rows(STATE), await cluster.rows(`SELECT x FROM A AS OF VERSION ${version - 1}`)]).toEqual([
    [[3, 111, 3]],
    [[1]],
  ]);
  expect([cluster.coordinator.catalog.indexes.length, await cluster.differences(), cluster.errors]).toEqual([1, 0, []]);
});

test.each(["coordinator", "n2"])("a batch whose commit %s could not write does not come back", async (name) => {
  const cluster = await withCopies();
  const { rpc } = cluster.coordinator.database.members;
  const [log, call] = [cluster.coordinator.database.log, rpc.call.bind(rpc)];
  const full = () => Promise.reject(new Error("no space left"));
  if (name === "coordinator") log.append = full;
  else
    rpc.call = (to, method, ...rest) =>
      method === "extendCatalog" && to.startsWith(name) ? full() : call(to, method, ...rest);
  await expect(cluster.sql("INSERT INTO A VALUES (3, 100)")).rejects.toThrow("no space left");
  await cluster.settle();
  await loseCatalog(cluster);
  expect(await cluster.rows(STATE)).toEqual([[2, 11, 2]]);
});

test("it is refused while a node that may know more stays away, and not once that is back", async () => {
  const cluster = await withCopies(3);
  const { ids } = cluster;
  await cluster.crash();
  cluster.ids = ids.slice(0, 2);
  await expect(loseCatalog(cluster)).rejects.toThrow("node n3 may have later commits, and has shown no copy");
  cluster.ids = ids;
  await cluster.restart();
  expect(await cluster.rows(STATE)).toEqual([[2, 11, 2]]);
});

test("copies that went stale when cluster.replicas became 1 are not taken", async () => {
  const cluster = await withCopies();
  await cluster.sql("SET cluster.replicas = 1; INSERT INTO A VALUES (3, 100)");
  await expect(loseCatalog(cluster)).rejects.toThrow("the copies end where cluster.replicas became 1");
});
