import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { TestCluster } from "./support/cluster.ts";

const page = (name) => readFileSync(new URL(`../docs/${name}.md`, import.meta.url), "utf8");
const blocksIn = (text) => [...text.matchAll(/```sql\n([^`]*)```/g)].map(([, sql]) => sql);

test("every statement in the reference runs, and its views have the columns that it says", async () => {
  const cluster = await TestCluster.start();
  const blocks = blocksIn(page("sql"));
  for (const sql of [...blocks.slice(0, -1), ...blocksIn(page("views"))])
    expect((await cluster.sql(sql)).notices).toEqual([]);
  const names = async (view) => (await cluster.rows(`DESCRIBE ${view}`)).map(([name]) => name).join(", ");
  expect([await names("seen"), await names("company")]).toEqual(["id, times, brightest, ra, dec", "t, x, y, n"]);
  await cluster.sql(blocks.at(-1));
  expect((await cluster.rows("SHOW VIEWS")).map(([name]) => name)).toEqual(["coarse"]);
});

const recipes = page("recipes")
  .split(/^## /m)
  .slice(1)
  .map((text) => [text.split("\n")[0], text]);

test.each(recipes)("the recipe '%s' gives the table that it shows", async (_, text) => {
  const cluster = await TestCluster.start();
  const { columns, rows, notices } = await cluster.sql(blocksIn(text).join(""));
  const [header, , ...shown] = [...text.matchAll(/^\|(.*)\|$/gm)].map(([, line]) =>
    line.split("|").map((cell) => cell.trim()),
  );
  expect(columns.map(({ name }) => name)).toEqual(header);
  expect(rows.map((row) => row.map((cell) => String(cell ?? "NULL")))).toEqual(shown);
  expect(notices).toEqual([]);
});
