import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { TestCluster } from "./support/cluster.ts";

test("every statement in the SQL reference runs, and its view has the columns that it says", async () => {
  const cluster = await TestCluster.start();
  const blocks = [
    ...readFileSync(new URL("../docs/sql.md", import.meta.url), "utf8").matchAll(/```sql\n([^`]*)```/g),
  ].map(([, sql]) => sql);
  for (const sql of blocks.slice(0, -1)) await cluster.sql(sql);
  const names = async (view) => (await cluster.rows(`DESCRIBE ${view}`)).map(([name]) => name).join(", ");
  expect([await names("seen"), await names("company")]).toEqual(["id, times, brightest, ra, dec", "t, x, y, n"]);
  await cluster.sql(blocks.at(-1));
  expect(await cluster.rows("SHOW VIEWS")).toEqual([]);
});
