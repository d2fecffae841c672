import { expect, test, vi } from "vitest";
import { runsOf } from "../../../coordinator/catalog/model.ts";
import { RewriteQuota } from "../../../coordinator/storage/rewriting/quota.ts";
import { TestCluster } from "../../support/cluster.ts";

const rowsFrom = (start, count) => ["x", ...Array.from({ length: count }, (_, i) => start + i)].join("\n");

/** Sends the batches, and returns how often each row was written, in the mean, and the most runs that a chunk had. */
async function writing(cluster, batches) {
  const seen = new Map();
  let mostRuns = 0;
  for (const batch of batches) {
    await cluster.batch("A", batch);
    await cluster.coordinator.database.between(() => undefined);
    for (const { runs } of cluster.coordinator.catalog.writable("A").chunks.values()) {
      mostRuns = Math.max(mostRuns, runs.length);
      for (const { id, rows } of runs) seen.set(id, rows);
    }
  }
  const [[rows]] = await cluster.rows("SELECT COUNT(*) FROM A");
  return { writes: [...seen.values()].reduce((a, b) => a + b) / rows, mostRuns };
}

test("rows that arrive in order fill one chunk after another, and none is rewritten", async () => {
  const cluster = await TestCluster.start();
  await cluster.sql("SET chunk.max_rows = 100; CREATE ARRAY A <> [x=0,*]");
  const batches = Array.from({ length: 30 }, (_, i) => rowsFrom(20 * i, 20));
  await writing(cluster, batches);
  const { chunks } = cluster.coordinator.catalog.writable("A");
  expect([...chunks.values()].flatMap(({ runs }) => runs.map(({ rows }) => rows))).toEqual(batches.map(() => 20));
  expect(chunks.size).toBeGreaterThanOrEqual(6);
  await cluster.restart();
  await expect(cluster.batch("A", "x\n317")).rejects.toMatchObject({ code: "conflict" });
});

test("a long series of small batches rewrites each row a few times, and leaves few runs", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <> [x=0,9999,10000]");
  const batches = Array.from({ length: 1000 }, (_, i) => rowsFrom(i, 1));
  const { writes, mostRuns } = await writing(cluster, batches);
  expect(writes).toBeLessThan(8);
  expect(mostRuns).toBeLessThanOrEqual(16);
  const runCount = () => [...cluster.coordinator.catalog.writable("A").chunks.values()][0].runs.length;
  await vi.waitFor(() => expect(runCount()).toBeLessThanOrEqual(8), 30_000);
});

test("a view's build first merges the runs that large batches left", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("SET batch.slice_rows = 200; SET history.versions = 0; CREATE ARRAY A <> [x=0,9999,10000]");
  for (const start of [0, 200, 400]) await cluster.batch("A", rowsFrom(start, 200));
  const runCount = () => [...runsOf(cluster.coordinator.catalog.writable("A"))].length;
  expect(runCount()).toBe(3);
  await cluster.sql(
    "CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1) GROUP BY a.x",
  );
  expect([runCount(), await cluster.rows("SELECT SUM(n) FROM V")]).toEqual([1, [[3 * 600 - 2]]]);
});

test("between two batches each node takes one large rewrite, and any number of small ones", () => {
  const quota = new RewriteQuota();
  const taken = [
    [0, 200_000],
    [0, 200_000],
    [1, 200_000],
    [0, 1000],
  ].map(([home, rows], id) => quota.take({ id, home }, rows));
  expect([taken, [...quota.refused]]).toEqual([[true, false, true, true], [1]]);
});

test("chunks whose merge was put off get their turn, though no batch follows", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <> [x=0,*,60000]");
  await cluster.batch("A", rowsFrom(0, 180_000));
  await cluster.sql("DELETE FROM A WHERE x % 3 = 0");
  const storedRows = () =>
    [...cluster.coordinator.catalog.writable("A").chunks.values()].map(({ runs }) => runs[0].rows);
  await expect.poll(storedRows, { timeout: 60_000 }).toEqual([40_000, 40_000, 40_000]);
});
