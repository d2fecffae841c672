import { once } from "node:events";
import { request } from "node:http";
import { Readable } from "node:stream";
import { json, text } from "node:stream/consumers";
import * as arrow from "apache-arrow";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { serveHttp } from "../../../coordinator/server/http/server.ts";
import { readArrow } from "../../../formats/arrow/reader.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { tableOfRows } from "../../../shared/data/columns/table.ts";
import { ARROW_TYPE } from "../../../shared/data/source.ts";
import { TestCluster } from "../../support/cluster.ts";

const list = (count, item, separator = ", ") => Array.from({ length: count }, (_, i) => item(i)).join(separator);
const nest = (levels, wrap, core) => Array.from({ length: levels }).reduce(wrap, core);
const JOIN = "SELECT COUNT(*) FROM A a SIMILARITY JOIN A b ON a.i = b.i WITH SHAPE";
const LONGEST = "x".repeat(LIMITS.valueCharacters);

async function served() {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <s:string> [i=*,*,10]; INSERT INTO A VALUES (1, 'a'), (2, 'ß')");
  const http = await serveHttp(cluster.coordinator, { host: "127.0.0.1", port: 0 }, pino({ level: "silent" }));
  const requests = [];
  onTestFinished(() => {
    for (const each of requests) each.destroy();
    return http.close();
  });
  /** Resolves at the answer's headers. Unless `ends`, the body is left open. */
  cluster.post = async (path, headers, body, ends = true) => {
    const sending = request(`${http.url}${path}`, { method: "POST", headers, agent: false }).on("error", () => {});
    requests.push(sending);
    sending[ends ? "end" : "write"](body);
    return (await once(sending, "response"))[0];
  };
  cluster.url = http.url;
  cluster.query = (sql, accept = "*/*") =>
    cluster.post("/v1/sql", { "content-type": "application/json", accept }, JSON.stringify({ sql }));
  return cluster;
}

const sql = (statement, params) => (cluster) => cluster.sql(statement(), params);
const csv = (body, options) => (cluster) => cluster.batch("A", body(), options);
const ipc = (columns, form) => Buffer.from(arrow.tableToIPC(new arrow.Table(columns), form));
const rowsOf = (texts, type = new arrow.Utf8()) => ({
  i: arrow.makeVector(Int32Array.from(texts, (_, i) => 10 + i)),
  s: arrow.vectorFromArray(texts, type),
});
const stream = (bytes) => (cluster) => cluster.coordinator.batch("A", readArrow(Readable.from([bytes()])));
const thrown = async (response) => Promise.reject((await json(await response)).error);
/** The body never ends, so the refusal cannot have waited for it. */
const unfinished = (bytes, headers) => (cluster) =>
  thrown(cluster.post("/v1/arrays/A/batches", { "content-type": ARROW_TYPE, ...headers }, bytes(), false));

/** The schema and a record batch's metadata, in which the first 64-bit `real` is now `claimed`. */
function claiming(real, claimed) {
  const bytes = ipc({ i: arrow.makeVector(new Float64Array(777)) });
  bytes.writeBigInt64LE(BigInt(claimed), bytes.indexOf(Buffer.from(BigInt64Array.of(BigInt(real)).buffer)));
  return bytes.subarray(0, -777 * 8);
}

const views = (count, select) => () =>
  list(count, (i) => `CREATE ARRAY VIEW v${i + 1} AS ${select(i ? `v${i}` : "A")}`, ";");

/** The limit, a way past it, and perhaps a lower value for it, where the real one would take gigabytes or minutes. */
const CASES = [
  ["statementBytes", "a statement", sql(() => `DELETE FROM A -- ${LONGEST}`)],
  ["expressionDepth", "parentheses", sql(() => `SELECT ${"(".repeat(201)}1${")".repeat(201)}`)],
  ["expressionDepth", "a chain of operators", sql(() => `UPDATE A SET i = i${" + 1".repeat(201)}`)],
  [
    "expressionTerms",
    "IN",
    sql(() => `DELETE FROM A WHERE ${nest(40, (term) => `(${term} IN (i = 1, i = 2))`, "(i = 1)")}`),
  ],
  [
    "expressionTerms",
    "subqueries",
    sql(() => nest(40, (select) => `SELECT i + i AS i FROM (${select}) t`, "SELECT i FROM A")),
  ],
  [
    "repeatedTerms",
    "a select list",
    sql(() => `SELECT ${list(9, () => nest(16, (term) => `(${term} IN (i = 1, i = 2))`, "(i = 1)"))} FROM A`),
  ],
  [
    "planDepth",
    "subqueries",
    sql(() => nest(7, (select) => `SELECT i${" + 1".repeat(150)} AS i FROM (${select}) t`, "SELECT i FROM A")),
  ],
  [
    "planSources",
    "subqueries",
    sql(() => nest(10, (select) => `SELECT a.i FROM (${select}) a JOIN (${select}) b ON a.i = b.i`, "SELECT i FROM A")),
  ],
  ["joins", "a chain", sql(() => `SELECT A.i FROM A ${list(101, (i) => `JOIN A b${i} ON A.i = b${i}.i`, " ")}`)],
  ["nearest", "a join", sql(() => `${JOIN} L1(1) NEAREST 1001`)],
  ["shapeOffsets", "a join", sql(() => `${JOIN} OFFSETS(${list(101, (i) => `(${i})`)})`), 100],
  [
    "likeSteps",
    "a pattern",
    sql(() => "DELETE FROM A WHERE $1 LIKE $2", ["a".repeat(1000), `%${"a".repeat(500)}b`]),
    1000,
  ],
  ["nameLength", "an array", sql(() => `CREATE ARRAY ${"n".repeat(129)} <> [i]`)],
  ["dimensions", "an array", sql(() => `CREATE ARRAY B <> [${list(33, (i) => `d${i}`, ";")}]`)],
  ["dimensions", "a join", sql(() => `SELECT a.i FROM A a JOIN A b ON ${list(33, () => "a.i = b.i", " AND ")}`)],
  ["columns", "an array", sql(() => `CREATE ARRAY B <${list(1000, (i) => `c${i}:int`)}> [i]`)],
  ["columns", "a result", sql(() => `SELECT ${list(501, () => "*")} FROM A`)],
  ["columns", "GROUP BY", sql(() => `SELECT 1 FROM A GROUP BY ${list(1001, (i) => `i + ${i}`)}`)],
  ["columns", "aggregates", sql(() => `SELECT GREATEST(${list(1001, (i) => `SUM(i + ${i})`)}) FROM A`)],
  ["valueCharacters", "a parameter", sql(() => "INSERT INTO A VALUES (3, $1)", [`${LONGEST}x`])],
  ["valueCharacters", "||", sql(() => "UPDATE A SET s = s || $1", [LONGEST])],
  ["valueCharacters", "UPPER", sql(() => "UPDATE A SET s = UPPER(s || 'abcd')"), 5],
  ["valueCharacters", "text", csv(() => `i,s\n3,${LONGEST}x\n`)],
  ["valueCharacters", "Arrow", stream(() => ipc(rowsOf([`${LONGEST}x`])))],
  ["valueCharacters", "Arrow's views", stream(() => ipc(rowsOf(["x".repeat(101)], new arrow.Utf8View()))), 100],
  [
    "valueCharacters",
    "a dictionary",
    stream(() => ipc(rowsOf(["x".repeat(101)], new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8())))),
    100,
  ],
  ["chunksPerArray", "a batch", csv(() => `i\n${list(101, (i) => 10 * i, "\n")}`), 100],
  ["batchRows", "a batch", csv(() => "i\n3\n4\n5\n"), 2],
  ["bodyBytes", "Content-Length", unfinished(() => "x", { "content-length": LIMITS.bodyBytes + 1 })],
  ["bodyBytes", "a chunked body", unfinished(() => ipc(rowsOf(["a"]))), 100],
  ["batchIdLength", "a batch", csv(() => "i\n3\n", { id: "x".repeat(257) })],
  ["sourceColumns", "text", csv(() => `i${",x".repeat(20_000)}\n`)],
  ["sourceColumns", "Arrow", stream(() => ipc(rowsOf(["a"]))), 1],
  ["textRowCharacters", "an open quote", csv(() => `i,s\n3,"${LONGEST}`)],
  ["arrowBytes", "a header", unfinished(() => claiming(777 * 8, 2 ** 31 + 8))],
  ["arrowBytes", "a file", unfinished(() => ipc(rowsOf(["a"]), "file")), 100],
  ["arrowRows", "a header", unfinished(() => claiming(777, 100_000_001))],
  ["arrowMetadataBytes", "a header", unfinished(() => Buffer.from(Int32Array.of(-1, 2 ** 24 + 8).buffer))],
  ["jsonResultValues", "a query", (cluster) => thrown(cluster.query("SELECT * FROM A")), 3],
  ["jsonResultBytes", "a query", (cluster) => thrown(cluster.query("SELECT * FROM A")), 15],
  ["resultRowBytes", "a query", sql(() => "SELECT $1, $1, $1, $1, $1", [LONGEST])],
];

test.each(CASES)("%s, passed by %s, is refused and changes nothing", async (name, _, attempt, lowered) => {
  const cluster = await served();
  const state = async () => [cluster.coordinator.catalog.version, await cluster.rows("SELECT * FROM A ORDER BY i")];
  const before = await state();
  const real = LIMITS[name];
  const limit = lowered ?? real;
  LIMITS[name] = limit;
  const error = await attempt(cluster).catch((refusal) => refusal);
  LIMITS[name] = real;
  expect(error.code, error.message).toBe("limit");
  expect(error.message.replaceAll(",", "")).toMatch(new RegExp(`limited to.* ${limit}\\b`));
  expect(await state()).toEqual(before);
  expect((await cluster.batch("A", "i\n9\n")).rows).toBe(1);
});

test("views that each read the last one twice are refused before they are too many to verify", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <> [i]");
  const doubling = views(12, (last) => `SELECT a.i FROM ${last} a JOIN ${last} b ON a.i = b.i`);
  await expect(cluster.sql(doubling())).rejects.toMatchObject({ code: "limit" });
  expect(await cluster.rows("SHOW VIEWS")).toHaveLength(9);
});

test("the longest value goes in and comes out, in a result of several pieces", async () => {
  const cluster = await served();
  await stream(() => ipc(rowsOf([LONGEST, "b"])))(cluster);
  const { rows } = await json(await cluster.query("SELECT s FROM A ORDER BY i"));
  expect(rows.map(([s]) => s === LONGEST || s)).toEqual(["a", "ß", true, "b"]);
});

const FIELDS = [
  { name: "i", type: "int64" },
  { name: "ignored", type: "string" },
];
const blockOf = (i, ballast = "") => ({ fields: FIELDS, table: tableOfRows(["int64", "string"], [[i, ballast]]) });

/** Keeps all other writers waiting until the returned function is called. */
function holdWriters({ coordinator }) {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  coordinator.database.write(() => held);
  return release;
}

test("one batch more than may wait is refused, and the others commit", async () => {
  const cluster = await served();
  const release = holdWriters(cluster);
  const send = (i) => cluster.coordinator.batch("A", [blockOf(10 + i)]);
  const waiting = Array.from({ length: LIMITS.queuedBatches }, (_, i) => send(i));
  await expect(send(1000)).rejects.toMatchObject({ code: "limit" });
  release();
  await Promise.all(waiting);
  await send(1000);
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[LIMITS.queuedBatches + 3]]);
});

test("batches that hold too much are read no further, and all end", async () => {
  const cluster = await served();
  const release = holdWriters(cluster);
  const read = Array.from({ length: 35 }, () => 0);
  function* blocks(batch) {
    for (let n = 0; n < 2; n++) {
      read[batch]++;
      // Every fifth batch fails half way, and must give its room to the others.
      yield blockOf(batch % 5 === 0 && n === 1 ? null : 10 + batch * 6 + n, LONGEST);
    }
  }
  const outcomes = [];
  for (const batch of read.keys()) {
    outcomes.push(
      cluster.coordinator.batch("A", blocks(batch)).then(
        ({ rows }) => rows,
        ({ code }) => code,
      ),
    );
    await cluster.settle();
  }
  // A new batch is given its first block for longer, as that may be all of it.
  expect([read[11], ...read.slice(30)]).toEqual([1, 0, 0, 0, 0, 0]);
  release();
  expect(await Promise.all(outcomes)).toEqual(read.map((_, batch) => (batch % 5 === 0 ? "bad_input" : 2)));
});

test("a reader that pauses holds its query back, and no writer", async () => {
  const cluster = await served();
  const rows = 800_000;
  await cluster.sql("CREATE ARRAY B <> [i]");
  const bytes = ipc({ i: arrow.makeVector(new Int32Array(rows).map((_, i) => i)) });
  await cluster.coordinator.batch("B", readArrow(Readable.from([bytes])));
  const begin = cluster.coordinator.sql.bind(cluster.coordinator);
  let pulled = 0;
  vi.spyOn(cluster.coordinator, "sql").mockImplementationOnce(async (...args) => {
    const answer = await begin(...args);
    async function* tables() {
      for await (const table of answer.tables) {
        pulled += table.length;
        yield table;
      }
    }
    return { ...answer, tables: tables() };
  });
  const response = await cluster.query(`SELECT '${"x".repeat(100)}' AS wide FROM B`, "text/csv");
  for (let seen = -1; seen !== pulled; ) {
    seen = pulled;
    await cluster.sql("DELETE FROM A WHERE i = 1; SELECT COUNT(*) FROM A");
    await cluster.settle();
  }
  expect(pulled).toBeLessThan(rows);
  expect((await text(response)).split("\n")).toHaveLength(1 + rows + 1);
});

test("a sender that reads nothing until it has written all still hears why its batch was refused", async () => {
  const cluster = await served();
  const sending = request(`${cluster.url}/v1/arrays/A/batches`, {
    method: "POST",
    headers: { "content-type": "text/csv" },
  });
  onTestFinished(() => sending.destroy());
  const answered = once(sending, "response");
  await cluster.sql("SET batch.slice_rows = 100");
  await new Promise((resolve) => sending.end(`i,s\nnone,a\n${`3,${"a".repeat(1000)}\n`.repeat(40_000)}`, resolve));
  expect((await json((await answered)[0])).error.message).toMatch(/^line 2, column i/);
}, 30_000);
