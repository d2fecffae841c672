import { expect, test } from "vitest";
import { TestCluster } from "../../support/cluster.ts";

test.each([[["tuning"]], [["doctor"]], [["tuning", "doctor"]]])("a cluster runs without %j", async (without) => {
  const cluster = await TestCluster.start({ nodes: 2, without });
  await cluster.sql("CREATE ARRAY A <id:int, v:int> [x=0,*] KEY (id)");
  await cluster.batch("A", "x,id,v\n1,1,10\n2,2,20\n9,3,30");
  await cluster.sql(
    "CREATE ARRAY VIEW V AS SELECT a.id, SUM(b.v) AS total FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1) GROUP BY a.id",
  );
  await cluster.sql("UPDATE A SET x = 8 WHERE id = 2");
  await cluster.restart();
  expect(await cluster.rows("SELECT id, total FROM V ORDER BY id")).toEqual([
    [1, 10],
    [2, 50],
    [3, 50],
  ]);
  expect(await cluster.differences()).toBe(0);

  const needs = {
    tuning: ["CREATE INDEX ON A (v)", "SELECT * FROM sys.indexes"],
    doctor: ["ALTER ARRAY VIEW V SET FRESHNESS '1 minute'", "SELECT * FROM sys.findings"],
  };
  for (const [addOn, [statement, query]] of Object.entries(needs)) {
    const outcomes = await Promise.allSettled([cluster.sql(statement), cluster.rows(query)]);
    expect(outcomes.map(({ reason }) => reason?.message)).toEqual(
      without.includes(addOn)
        ? [expect.stringContaining("runs without"), expect.stringContaining("there is no table sys.")]
        : [undefined, undefined],
    );
  }
  expect(cluster.errors).toEqual([]);
});
