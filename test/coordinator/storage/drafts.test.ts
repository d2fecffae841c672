import { expect, onTestFinished, test, vi } from "vitest";
import { Job } from "../../../coordinator/cluster/job.ts";
import { TestCluster } from "../../support/cluster.ts";
import { pauseNextDraft } from "../../support/pauses.ts";

const NEAR =
  "SELECT l.x, COUNT(*) AS n, MAX(r.v) AS top FROM a l SIMILARITY JOIN a r ON l.x = r.x WITH SHAPE L1(30) GROUP BY l.x";

/** One chunk of nine runs whose rows interleave, and whose merge has been drafted but not swapped in. */
async function drafted(replicas = 1) {
  const cluster = await TestCluster.start({ nodes: replicas });
  await cluster.sql(`SET cluster.replicas = ${replicas}; SET chunk.max_rows = 4000; SET maintenance.strategy = 'static';
    CREATE ARRAY a <v:int> [x]; CREATE ARRAY VIEW near AS ${NEAR}`);
  const pause = pauseNextDraft();
  for (let batch = 0; batch < 9; batch++)
    await cluster.sql(`INSERT INTO a VALUES ${Array.from({ length: 100 }, (_, i) => `(${10 * i + batch}, ${i})`)}`);
  const draft = await pause.reached;
  const runs = () => [...cluster.coordinator.catalog.writable("a").chunks.values()].flatMap((chunk) => chunk.runs);
  const swap = async () => {
    pause.resume();
    await expect.poll(() => runs().length).toBeLessThan(9);
    return runs();
  };
  return { cluster, draft, swap };
}

test.each([1, 2])(
  "batches commit during a large merge, and the swap keeps what they did (%i copies)",
  async (copies) => {
    const { cluster, draft, swap } = await drafted(copies);
    await cluster.sql(`INSERT INTO a VALUES (9, 500), (19, 1); DELETE FROM a WHERE x IN (5, 19, 708);
    UPDATE a SET v = -1 WHERE x BETWEEN 300 AND 302`);
    const before = await cluster.rows("SELECT * FROM a ORDER BY x");
    expect(await swap()).toMatchObject([
      { id: draft, rows: 900 },
      { rows: 4, tombstones: 5 },
    ]);
    expect(await cluster.differences()).toBe(0);
    await cluster.restart();
    expect(await cluster.rows("SELECT * FROM a ORDER BY x")).toEqual(before);
    expect([before.length, await cluster.differences(), cluster.errors]).toEqual([899, 0, []]);
  },
);

test("a draft that no batch has followed becomes the chunk's only run", async () => {
  const { cluster, draft, swap } = await drafted();
  expect(await swap()).toMatchObject([{ id: draft, rows: 900 }]);
  expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
});

test("batches commit during a split, and each part keeps what they did to it", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(`SET chunk.max_rows = 1000; CREATE ARRAY a <v:int> [x]; CREATE ARRAY VIEW near AS ${NEAR}`);
  const pause = pauseNextDraft();
  for (const [from, count] of [
    [0, 600],
    [600, 395],
  ])
    await cluster.sql(
      `INSERT INTO a VALUES ${Array.from({ length: count }, (_, i) => `(${((from + i) * 7) % 995}, ${i})`)}`,
    );
  const draft = await pause.reached;
  await cluster.sql(
    "DELETE FROM a WHERE x IN (3, 497, 498, 990); INSERT INTO a VALUES (-5, 900), (498, 901), (1000, 902)",
  );
  const before = await cluster.rows("SELECT * FROM a ORDER BY x");
  pause.resume();
  const chunks = () => [...cluster.coordinator.catalog.writable("a").chunks.values()];
  await expect.poll(() => chunks().length).toBe(2);
  expect(chunks().map(({ runs }) => runs)).toMatchObject([
    [
      { id: draft, rows: 497 },
      { rows: 1, tombstones: 1 },
    ],
    [{ rows: 498 }, { rows: 2, tombstones: 3 }],
  ]);
  expect(await cluster.rows("SELECT * FROM a ORDER BY x")).toEqual(before);
  expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
});

test.each([
  ["gains a column", "ALTER ARRAY a ADD COLUMN w:double"],
  ["is split", "SET chunk.max_rows = 600; INSERT INTO a VALUES (9, 1); DELETE FROM a WHERE x = 9"],
])("a draft is dropped if its chunk %s", async (_, sql) => {
  const { cluster, draft, swap } = await drafted();
  await cluster.sql(sql);
  expect((await swap()).map(({ id }) => id)).not.toContain(draft);
  await cluster.settle();
  expect(await cluster.rows("SELECT COUNT(*) FROM a")).toEqual([[900]]);
  expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
});

test("a merge whose drafts keep failing is done in its turn", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY a <v:int> [x=0,*,200000]");
  const { call } = Job.prototype;
  let failures = 0;
  const spy = vi.spyOn(Job.prototype, "call").mockImplementation(function (node, method, request) {
    return request?.areDrafts
      ? Promise.reject(new Error(`failure ${++failures}`))
      : call.call(this, node, method, request);
  });
  onTestFinished(() => spy.mockRestore());
  await cluster.sql(`INSERT INTO a VALUES ${Array.from({ length: 14_000 }, (_, i) => `(${9 * i}, 0)`)}`);
  for (let batch = 1; batch < 9; batch++) await cluster.sql(`INSERT INTO a SELECT x + ${batch}, 1 FROM a WHERE v = 0`);
  const runs = () => [...cluster.coordinator.catalog.writable("a").chunks.values()].flatMap((chunk) => chunk.runs);
  await expect.poll(runs).toMatchObject([{ rows: 126_000 }]);
  expect(failures).toBe(1);
});
