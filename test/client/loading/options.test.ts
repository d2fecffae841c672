import { expect, test } from "vitest";
import { cluster, db, file, rows } from "./support.ts";

let count = 0;

test("the batch route takes set and null, and finds a header by the names that they read", async () => {
  await db.sql("CREATE ARRAY cells <v:double> [x]");
  const query = new URLSearchParams([
    ["set", "x=FLOOR(a * 10)"],
    ["set", "v=b"],
    ["null", "?"],
    ["null", "-1"],
    ["id", "one"],
  ]);
  const request = {
    method: "POST",
    headers: { "content-type": "text/csv" },
    body: "x marks it\na,b\n0.15,?\n0.25,-1\n1,2\n",
  };
  const send = async () => (await fetch(`${cluster.url}/v1/arrays/cells/batches?${query}`, request)).json();
  expect([await send(), await send()]).toMatchObject([{ rows: 3, duplicate: false }, { duplicate: true }]);
  expect(await rows("SELECT * FROM cells ORDER BY x")).toEqual([
    [1, null],
    [2, null],
    [10, 2],
  ]);
});

test.each([
  [
    ["-99,00", "-99,9", "-9,9E+01", "-99,5", "-99,001"],
    [null, null, null, -99.5, -99.001],
  ],
  [
    ["-99.00", "-99.90", "-9.99e1", "-9.9E+02", "-99,000"],
    [null, null, null, -990, -99000],
  ],
])("--null finds its numbers among %j", async (texts, values) => {
  const array = `c${count++}`;
  const path = file(`${array}.csv`, `x;v\n${texts.map((text, i) => `${i};${text}\n`).join("")}`);
  await db.load(array, path, { create: true, dims: ["x"], null: ["-99", "-99.9"] });
  expect((await rows(`SELECT v FROM ${array} ORDER BY x`)).flat()).toEqual(values);
});
