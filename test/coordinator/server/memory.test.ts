/** A request that does not fit the coordinator's memory fails alone, and one that can do with less does. */
import * as arrow from "apache-arrow";
import { expect, test } from "vitest";
import { upTo } from "../../../shared/base/collections.ts";
import { TestCluster } from "../../support/cluster.ts";
import { sessionWith } from "../../support/served.ts";

const REFUSED = { code: "limit", message: expect.stringContaining("raise --memory") };

async function cramped() {
  const cluster = await TestCluster.start({ nodes: 2, memoryBytes: 2 ** 23 });
  await cluster.sql("CREATE ARRAY A <s:string> [x]");
  return cluster;
}

test("a statement with too many terms is refused, but VALUES of any length are not", async () => {
  const cluster = await cramped();
  await cluster.sql(`INSERT INTO A VALUES ${upTo(30_000).map((x) => `(${x}, 's')`)}`);
  const among = (count) => cluster.rows(`SELECT COUNT(*) FROM A WHERE x IN (${upTo(count)})`);
  await expect(among(30_000)).rejects.toMatchObject(REFUSED);
  expect(await among(10_000)).toEqual([[10_000]]);
});

test.each([
  ["a typo", "(1, 'a' 'b')", "expected )"],
  ["a short row", "(1)", "this row has 1"],
  ["a division by zero", "(1 // 0, 'a')", "division by zero", "bad_input"],
])("%s late in long VALUES changes nothing, and is pointed at", async (_, row, message, code = "bad_sql") => {
  const cluster = await cramped();
  const inserting = cluster.sql(`INSERT INTO A VALUES ${upTo(9000).map((x) => `(${x}, 's')`)},\n${row}`);
  await expect(inserting).rejects.toMatchObject({ code, message: expect.stringMatching(/^line 2,/) });
  await expect(inserting).rejects.toThrow(message);
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[0]]);
});

test("a body that outgrows the memory is refused, and the next is read", async () => {
  const session = await sessionWith(await cramped());
  await expect(session.sql(`SELECT LENGTH('${"s".repeat(2e6)}')`)).rejects.toMatchObject(REFUSED);
  expect((await session.sql(`SELECT LENGTH('${"s".repeat(1e6)}')`)).rows).toEqual([[1e6]]);
});

test("a record batch that is too large is refused, and the same rows in smaller ones are not", async () => {
  const cluster = await cramped();
  const session = await sessionWith(cluster);
  const bytesOf = (from, count) => {
    const x = Int32Array.from({ length: count }, (_, i) => from + i);
    const s = arrow.vectorFromArray(Array(count).fill("s".repeat(10_000)), new arrow.Utf8());
    return arrow.tableToIPC(new arrow.Table({ x: arrow.makeVector(x), s }));
  };
  await expect(session.batch("A", [bytesOf(0, 1500)])).rejects.toMatchObject(REFUSED);
  expect(
    await session.batch(
      "A",
      [0, 500, 1000].map((from) => bytesOf(from, 500)),
    ),
  ).toMatchObject({ rows: 1500 });
});

test("with no room for large replies, a result comes whole in small ones", async () => {
  const cluster = await cramped();
  const rows = upTo(20_000).map((x) => [x, `${x}`.padEnd(50, ".")]);
  await cluster.batch("A", ["x,s", ...rows].join("\n"));
  const answer = await cluster.coordinator.sql("SELECT x, s FROM A");
  const lengths = [];
  for await (const { length } of answer.tables) lengths.push(length);
  answer.close();
  expect(Math.max(...lengths)).toBeLessThan(2000);
  expect((await cluster.rows("SELECT x, s FROM A")).sort(([a], [b]) => a - b)).toEqual(rows);
  expect(await cluster.rows("SELECT x, s FROM A LIMIT 15000")).toHaveLength(15_000);
});

test("many sorts at once take smaller steps, and none is refused", async () => {
  const cluster = await TestCluster.start({ nodes: 2, memoryBytes: 2 ** 28 });
  await cluster.sql("CREATE ARRAY A <v:int> [x]");
  await cluster.batch("A", ["x,v", ...upTo(140_000).map((x) => [x, -x])].join("\n"));
  const answers = await Promise.all(upTo(8).map(() => cluster.coordinator.sql("SELECT x, v FROM A ORDER BY v")));
  const firsts = await Promise.all(answers.map(({ tables }) => tables[Symbol.asyncIterator]().next()));
  for (const answer of answers) answer.close();
  expect(firsts.map(({ value }) => value.columns[0].values[0])).toEqual(Array(8).fill(139_999));
});

test("a catalog that has taken all its room takes no more batch ids", async () => {
  const cluster = await cramped();
  await cluster.batch("A", "x,s\n1,a", { id: "first" });
  cluster.coordinator.catalog.writable("A").batches.bytes = 2 ** 30;
  await expect(cluster.batch("A", "x,s\n2,a", { id: "second" })).rejects.toMatchObject(REFUSED);
  expect(await cluster.batch("A", "x,s\n1,a", { id: "first" })).toMatchObject({ duplicate: true });
  expect(await cluster.batch("A", "x,s\n2,a")).toMatchObject({ rows: 1 });
});
