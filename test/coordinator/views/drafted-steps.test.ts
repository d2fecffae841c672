import { describe, expect, test } from "vitest";
import { TestCluster } from "../../support/cluster.ts";
import { pauseNextStep } from "../../support/pauses.ts";

const JOIN = "FROM a l SIMILARITY JOIN a r ON l.x = r.x WITH SHAPE L1(30)";

describe.each([
  ["anchored", `SELECT l.id, COUNT(*) AS n, MAX(r.v) AS top ${JOIN} GROUP BY l.id`],
  ["grouped", `SELECT l.v, COUNT(*) AS n, MAX(r.v) AS top ${JOIN} GROUP BY l.v`],
])("while a step of an %s view's build joins", (_, select) => {
  /** `finish` lets the build end, checks the view, and says whether the step's results were used. */
  async function joining() {
    const cluster = await TestCluster.start({ nodes: 2 });
    await cluster.sql(`SET chunk.max_rows = 400; CREATE ARRAY a <id:int, v:int> [x] KEY (id);
      INSERT INTO a (x, id, v) VALUES ${Array.from({ length: 600 }, (_, i) => `(${10 * i}, ${i}, ${i % 50})`)}`);
    const pause = pauseNextStep();
    const building = cluster.sql(`CREATE ARRAY VIEW near AS ${select}`);
    await pause.reached;
    const [[{ draft }]] = cluster.coordinator.database.context.builds.begun.values();
    const finish = async () => {
      pause.resume();
      await building;
      expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
      await cluster.restart();
      expect(await cluster.differences()).toBe(0);
      return draft.swappingJob !== undefined;
    };
    return { cluster, finish };
  }

  test("batches commit, and the view has what they did", async () => {
    const { cluster, finish } = await joining();
    await cluster.sql(`INSERT INTO a (x, id, v) VALUES (5, 1000, 99), (2995, 1001, 98), (9000, 1002, 1);
      DELETE FROM a WHERE v = 49 OR id = 1001; UPDATE a SET x = x + 500 WHERE id BETWEEN 280 AND 290`);
    expect(await finish()).toBe(true);
  });

  test("the merges of its chunks wait", async () => {
    const { cluster, finish } = await joining();
    for (let i = 0; i < 40; i++) await cluster.sql(`INSERT INTO a (x, id, v) VALUES (${i}, ${1000 + i}, ${i})`);
    expect(await finish()).toBe(true);
  });

  test("a batch that fails leaves nothing in the view", async () => {
    const { cluster, finish } = await joining();
    await expect(cluster.sql("INSERT INTO a (x, id, v) VALUES (5, 1000, 99), (15, 7, 99)")).rejects.toThrow("7");
    expect(await finish()).toBe(false);
  });

  test("a batch may split its chunks", async () => {
    const { cluster, finish } = await joining();
    await cluster.sql(
      `INSERT INTO a (x, id, v) VALUES ${Array.from({ length: 500 }, (_, i) => `(${i}, ${1000 + i}, 3)`)}`,
    );
    expect(await finish()).toBe(false);
  });
});
