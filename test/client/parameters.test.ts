import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../client/index.ts";
import { serveHttp } from "../../coordinator/server/http/server.ts";
import { TestCluster } from "../support/cluster.ts";

// As a double, the first is the second, and JavaScript prints that as the third.
const IDS = ["1237645879551066262", "1237645879551066368", "1237645879551066400"];

async function served() {
  const cluster = await TestCluster.start({ nodes: 1 });
  const http = await serveHttp(cluster.coordinator, { host: "127.0.0.1", port: 0 }, pino({ level: "silent" }));
  const db = await connect(http.url);
  onTestFinished(() => db.close().then(http.close));
  await db.sql(`CREATE ARRAY S <id:int64> [x:double] KEY (id); INSERT INTO S VALUES ${IDS.map((id) => `(1, ${id})`)}`);
  return db;
}

test("a number in a request's JSON keeps all its digits, and a string stays one", async () => {
  const { url } = await served();
  const body = `{"params": [\n${IDS[0]}, -9223372036854775808, "${IDS[0]}", 1e30, 18446744073709551616],
    "sql": "SELECT $1 + 1, $2, $3 || 'x', $4, $5, '[${IDS[0]}', id FROM S WHERE id = $1"}`;
  const reply = await fetch(`${url}/v1/sql`, { method: "POST", headers: { "content-type": "application/json" }, body });
  expect((await reply.json()).rows).toEqual([
    ["1237645879551066263", "-9223372036854775808", `${IDS[0]}x`, 1e30, 2 ** 64, `[${IDS[0]}`, IDS[0]],
  ]);
});

test("the library passes a bigint exactly, and a number that JavaScript has rounded names no row", async () => {
  const db = await served();
  const rounded = Number(IDS[0]);
  await expect(db.sql("DELETE FROM S WHERE id = $1", [rounded])).rejects.toThrow("bigint");
  await expect(db.sql("INSERT OR REPLACE INTO S VALUES (2, $1)", [rounded])).rejects.toThrow("1.2376458795510664e+18");
  expect((await db.sql("SELECT COUNT(*), $1 FROM S WHERE x < $1", [rounded])).rows).toEqual([[3, rounded]]);
  await db.sql("DELETE FROM S WHERE id = ABS($1)", [-BigInt(IDS[0])]);
  expect((await db.sql("SELECT id FROM S WHERE x = 1 ORDER BY id")).rows.flat()).toEqual(IDS.slice(1));
});

test("a bigint, a Date and an infinity keep their types, wherever they stand", async () => {
  const db = await served();
  const sql = "SELECT $1 < $2, GREATEST($1, $2), $3 - INTERVAL '1 day', $2 < $4, $5 > $2";
  const { rows } = await db.sql(sql, [9n, 10n, new Date("2024-03-01"), Infinity, 10n ** 20n]);
  expect(rows).toEqual([[true, 10, "2024-02-29T00:00:00Z", true, true]]);
  const body = JSON.stringify({ sql: "SELECT $1", params: [{ type: "date", value: "soon" }] });
  const reply = await fetch(`${db.url}/v1/sql`, {
    method: "POST",
    body,
    headers: { "content-type": "application/json" },
  });
  expect((await reply.json()).error).toMatchObject({
    code: "bad_input",
    message: expect.stringMatching(/^\$1: .*soon/),
  });
});

test("a parameter that no number type holds is stored in a text with all its digits", async () => {
  const db = await served();
  await db.sql("CREATE ARRAY T <s:string> [i]; INSERT INTO T VALUES (1, $1)", [10n ** 30n + 1n]);
  expect((await db.sql("SELECT s FROM T")).rows).toEqual([["1000000000000000000000000000001"]]);
});
