import { createRequire } from "node:module";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { cli, db, file, rows } from "./support.ts";

/** A copy of the package with classes of its own. */
const arrow = createRequire(import.meta.url)("apache-arrow");

test("an Arrow table of another copy of the package loads", async () => {
  const part = (from) =>
    new arrow.Table({
      x: arrow.makeVector(Float64Array.of(from, from + 1)),
      id: arrow.vectorFromArray([2n ** 62n + BigInt(from), null], new arrow.Int64()),
      word: arrow.vectorFromArray([`w${from}`, "é"]),
      ok: arrow.vectorFromArray([true, false]),
      seen: arrow.vectorFromArray([1000 * from, null], new arrow.TimestampMillisecond()),
      tags: arrow.vectorFromArray([[1], [2, 3]], new arrow.List(new arrow.Field("item", new arrow.Int32()))),
    });
  await db.load("copied", part(1).slice(1), { create: true, dims: ["x"] });
  await db.load("copied", part(3));
  expect(await rows(`SELECT x, id, word, ok, seen FROM copied ORDER BY x`)).toEqual([
    [2, null, "é", false, null],
    [3, "4611686018427387907", "w3", true, "1970-01-01T00:00:03Z"],
    [4, null, "é", false, null],
  ]);
});

test("dates and typed arrays of another realm are taken", async () => {
  await db.sql("CREATE ARRAY realm <seen:timestamp> [x=0,9]");
  const seen = runInNewContext("new Date(5000)");
  await db.load("realm", [{ x: 1, seen }]);
  const data = arrow.makeData({ type: new arrow.Int32(), data: runInNewContext("Int32Array.of(2)") });
  await db.load("realm", new arrow.Table({ x: arrow.makeVector(data) }));
  expect((await db.sql("SELECT x FROM realm WHERE seen = $1 OR seen IS NULL ORDER BY x", [seen])).rows).toEqual([
    [1],
    [2],
  ]);
});

test("a 64-bit integer keeps every digit on its way out", async () => {
  const ids = [
    "-9223372036854775808",
    "-9007199254740993",
    "9007199254740992",
    "1152921504606846976",
    "9223372036854775807",
  ];
  await db.sql("CREATE ARRAY wide <id:int64> [x=0,9] KEY (id); CREATE ARRAY VIEW ids AS SELECT x, id FROM wide");
  const path = file("wide.csv", `x,id\n${ids.map((id, x) => `${x},${id}\n`).join("")}`);
  await db.load("wide", path);
  const query = "SELECT id, x AS lon, x AS lat FROM wide ORDER BY id";
  expect((await rows(query)).map(([id]) => id)).toEqual(ids);
  const outputs = await Promise.all([
    ...["table", "csv", "json", "ndjson", "geojson"].map((format) => cli(["sql", query, "--format", format])),
    cli(["sql", query, "--format", "csv", "--escape-formulas"]),
    cli(["watch", "ids", "--since", "0", "--no-follow"]),
  ]);
  for (const { stdout } of outputs) expect(stdout.match(/-?\d{16,}/g).sort()).toEqual(ids.toSorted());
  const { rejects } = await db.load("wide", path, { onError: "skip" });
  for (const [i, id] of ids.entries()) expect(JSON.stringify(rejects[i])).toContain(id);
  await expect(db.ndarray("wide", "id", { x: [1, 1] })).rejects.toThrow(
    `has ${ids[1]} in id, which a grid of doubles would round`,
  );
  expect((await db.ndarray("wide", "id", { x: [3, 3] })).get(0)).toBe(2 ** 60);
});
