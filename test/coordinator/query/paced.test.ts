import { expect, test } from "vitest";
import { systemClock } from "../../../shared/base/runtime/clock.ts";
import { TestCluster } from "../../support/cluster.ts";

const rowsWith = (text) => ["x,s", ...Array.from({ length: 300 }, (_, x) => `${x},${text}`)].join("\n");

test.each([
  ["by rows", "SELECT a.x, MAX(b.s) AS s FROM places a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(0) GROUP BY a.x"],
  ["in buckets", "SELECT x + 0 AS x, MAX(s) AS s FROM A GROUP BY x + 0"],
])("a scan of a view's states %s sees one version, though a batch commits between its steps", async (_, select) => {
  let [ms, atPause] = [0, undefined];
  const clock = {
    ...systemClock,
    cpuMs: () => 0,
    now: () => (ms += atPause ? 10 : 0),
    async pause() {
      const act = atPause;
      atPause = undefined;
      await (act ? act() : systemClock.pause());
    },
  };
  const cluster = await TestCluster.start({ nodes: 1, clock });
  await cluster.sql("CREATE ARRAY A <s:string> [x] DUPLICATES");
  await cluster.batch("A", rowsWith("old"));
  await cluster.sql("CREATE ARRAY places <> [x]; INSERT INTO places SELECT x FROM A");
  await cluster.sql(`CREATE ARRAY VIEW V AS ${select}`);
  atPause = () => cluster.batch("A", rowsWith("young"));
  expect(await cluster.rows("SELECT COUNT(*) FROM V WHERE s LIKE 'o%'")).toEqual([[300]]);
  expect(await cluster.rows("SELECT COUNT(*) FROM V WHERE s LIKE 'o%'")).toEqual([[0]]);
});
