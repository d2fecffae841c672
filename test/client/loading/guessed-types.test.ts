import { expect, test } from "vitest";
import { cli, db, file, rows } from "./support.ts";

const typeOf = async (array, column) => (await rows(`DESCRIBE ${array}`)).find(([name]) => name === column)[1];
const create = (array, objects, options) => db.load(array, objects, { create: true, dims: ["x"], ...options });

test("a fraction at the end of a long pipe widens its column", async () => {
  await create("piped", [{ x: 0, v: 1 }]);
  await db.sql("SET batch.slice_rows = 10000; CREATE ARRAY VIEW sum AS SELECT SUM(v) AS v FROM piped");
  const { stderr } = await cli(["load", "piped", "-"], `x,v\n${"1,1\n".repeat(60_000)}2,0.5\n`);
  expect(stderr).toContain("v was widened from int64 to double");
  expect(await rows("SELECT v FROM sum")).toEqual([[60_001.5]]);

  const late = await cli(["load", "piped", "-"], `x,v\n${"1,1.5\n".repeat(300_000)}2,9007199254740993\n`);
  expect(late.stderr).toMatch(/line 300002, column v: 9007199254740993 would become .* ALTER ARRAY piped/);
});

test("a number that lost digits in a spreadsheet widens a measure, but is no id", async () => {
  await create("objects", [{ x: 0, objid: 123456789012, flux: 5 }]);
  const load = (row) => db.load("objects", file("sheet.csv", `x,objid,flux\n${row}\n`));
  await expect(load("1,1.23457E+11,5")).rejects.toThrow(/objid: 1.23457E\+11 .*lost digits/);
  await load("1,7,1.23457E+11");
  expect([await typeOf("objects", "objid"), await typeOf("objects", "flux")]).toEqual(["int64", "double"]);
});

test("a stream widens a column, stops at a value for ALTER, and then goes on where it was", async () => {
  await db.sql("CREATE ARRAY nights <n:int32, mjd:float> [x] DUPLICATES GUESSED (n, mjd)");
  file("nights.csv", "x,n,mjd\n1,1,17.3\n2,2.5,17.4\n3,3,60000.1234\n");
  const stream = () => cli(["stream", "nights", "nights.csv", "--batch-rows", "1"]);
  await db.sql(/ALTER ARRAY .*/.exec((await stream()).stderr)[0]);
  expect((await stream()).stderr).toContain("streamed 1 row in 1 batch");
  expect(await rows("SELECT SUM(n), MAX(mjd) FROM nights")).toEqual([[6.5, 60000.1234]]);
});

test("a computed column widens, unless it was cast", async () => {
  const set = ["half=v*2", "fixed=CAST(v AS int32)"];
  await create("computed", file("whole.csv", "x,v\n1,1\n"), { set });
  await db.load("computed", file("part.csv", "x,v\n2,1.25\n3,2\n"), { set });
  expect(await rows("SELECT half FROM computed ORDER BY x")).toEqual([[2], [2.5], [4]]);
  await expect(db.load("computed", [{ x: 4, fixed: 0.5 }])).rejects.toThrow("is not a whole number");
  expect(await typeOf("computed", "fixed")).toBe("int32");
});

test("a JavaScript number beyond 2^53 is no id, whatever comes with it", async () => {
  await db.sql("CREATE ARRAY ids <id:int64> [x] KEY (id)");
  const rounded = { x: 1, id: Number(5853498713190525697n) };
  await expect(db.load("ids", [rounded])).rejects.toThrow("lost digits");
  await expect(db.load("ids", [rounded, { x: 2, id: 2n }])).rejects.toThrow("lost digits");
  expect((await db.load("ids", [{ x: 1, id: 1e18 }])).rows).toBe(1);
});
