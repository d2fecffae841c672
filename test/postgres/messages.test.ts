import { expect, test } from "vitest";
import { PATIENCE } from "../../coordinator/server/http/slow-clients.ts";
import { Metrics } from "../../coordinator/server/metrics/metrics.ts";
import { outlineOf, rawClient, send, started } from "./support.ts";

const SCHEMA = `CREATE ARRAY stars <id:int64, mag:float, day:date> [ra:double=0,360, dec:double=-90,90] KEY (id);
  CREATE MATERIALIZED VIEW bright AS SELECT id, mag FROM stars WHERE mag < 3;
  INSERT INTO stars SELECT n, 0, n, n, DATE '2024-01-01' + n FROM GENERATE_SERIES(1, 5) s(n)`;
const ENDLESS = "SELECT REPEAT('x', 1000) || n FROM GENERATE_SERIES(1, 4000000) s(n)";

const openRequests = (cluster) => cluster.coordinator.database.requests.open.size;

test("node-postgres gets typed values, and only the columns that it selects", async () => {
  const { db } = await started(SCHEMA);
  const { rows } = await db.query(
    `SELECT COUNT(*)::int4 AS n, MAX(mag) AS mag, 0.1::float AS wide, BOOL_OR(day > $1) AS late, ARRAY_AGG(mag ORDER BY id DESC) AS mags,
      MIN(day)::timestamp AS first FROM stars WHERE id = ANY ($2) AND WITHIN_SPHERE(ra, dec, 0, 0, $3 deg) GROUP BY dec LIMIT $4`,
    ["2024-01-02T23:00:00-05:00", [1, 2, 5], 3, 10],
  );
  expect(rows).toEqual([{ n: 2, mag: 2, wide: 0.1, late: true, mags: [2, 1], first: new Date("2024-01-02") }]);
  const failure = await db.query("SELECT '😀',\n nope FROM stars").catch((error) => error);
  expect(failure).toMatchObject({
    code: "42703",
    position: "14",
    message: expect.stringMatching(/^there is no column nope/),
  });
});

test("a view that was made with FLOAT keeps its 64 bits after a restart", async () => {
  const { db, cluster } = await started(SCHEMA);
  await db.query(
    "CREATE MATERIALIZED VIEW v AS SELECT id, (id / 3)::float AS float FROM stars; CREATE VIEW w AS SELECT CAST(1 / 3 AS FLOAT) AS x",
  );
  expect(await db.state("CREATE VIEW listed AS SELECT ARRAY[1]")).toBe("42883");
  await cluster.restart();
  expect(await cluster.rows("SELECT float, x FROM v, w WHERE id = 1")).toEqual([[1 / 3, 1 / 3]]);
});

test.each([
  [
    "SELECT id FROM stars WHERE mag < $1 AND day BETWEEN $2 AND $3 AND id IN ($4, 1) LIMIT $5",
    [700, 1082, 1082, 20, 20],
  ],
  ["SELECT $1, $2::int4, ra + $3 FROM stars WHERE id = ANY ($4)", [25, 23, 701, 1016]],
  ["INSERT INTO stars (id, ra, dec, day) VALUES ($1, $2, 0, $3)", [20, 701, 1082]],
  ["UPDATE stars SET mag = $1 WHERE id = $2", [700, 20]],
  [
    "SELECT COUNT(*) FROM stars a SIMILARITY JOIN stars b ON a.ra = b.ra AND a.dec = b.dec WITH SHAPE SPHERE($1 deg)",
    [701],
  ],
])("the parameters of %s take their types from their places", async (sql, oids) => {
  const { ask } = await rawClient((await started(SCHEMA)).port);
  const [, { body }] = await ask(send.parse(sql), send.describe("S"), send.sync);
  expect(oids.map((_, i) => body.readInt32BE(2 + 4 * i))).toEqual(oids);
});

test("a portal gives as many rows as are asked for, and a changed type is refused", async () => {
  const { port, cluster } = await started("CREATE TABLE t AS SELECT * FROM GENERATE_SERIES(1, 5) s(n)");
  const { ask } = await rawClient(port);
  const opening = [send.parse("SELECT n FROM t", [], "s"), send.describe("S", "s"), send.bind([], { name: "s" })];
  expect(outlineOf(await ask(...opening, send.execute(2), send.execute(2), send.execute(2), send.sync))).toBe(
    "1 t T 2 D D s D D s D C Z",
  );
  expect(outlineOf(await ask(send.bind([], { name: "s" }), send.execute(1), send.sync))).toBe("2 D s Z");
  expect(openRequests(cluster)).toBe(0);
  await cluster.sql("ALTER TABLE t ALTER COLUMN n TYPE double");
  expect(outlineOf(await ask(send.bind([], { name: "s" }), send.execute(), send.execute(), send.sync))).toBe(
    "2 0A000 Z",
  );
});

test("a result waits for a client that does not read, and ends when that goes", async () => {
  const { port, cluster, db } = await started();
  const { socket, until } = await rawClient(port);
  await until("D", send.query(ENDLESS));
  socket.pause();
  const [request] = cluster.coordinator.database.requests.open;
  await expect.poll(() => request.forClient.presentMs ?? 0, { timeout: 30_000 }).toBeGreaterThan(300);
  expect(request.rows).toBeLessThan(200_000);
  expect(await db.texts("SELECT 1")).toEqual([["1"]]);
  socket.destroy();
  await expect.poll(() => openRequests(cluster)).toBe(0);
});

test("SUBSCRIBE gives a snapshot and then each version, until it is cancelled with the right key", async () => {
  const { port, cluster } = await started(SCHEMA);
  const { until, greeting } = await rawClient(port);
  const lines = async (count) => {
    const all = [];
    while (all.length < count) all.push((await until("d")).at(-1).body.toString().trim());
    return all;
  };
  const { version } = cluster.coordinator.catalog;
  await until("H", send.query("COPY (SUBSCRIBE bright) TO STDOUT WITH (FORMAT csv, HEADER)"));
  expect((await lines(4)).sort()).toEqual([
    `${version},0,,`,
    `${version},1,1,1`,
    `${version},1,2,2`,
    "version,diff,id,mag",
  ]);
  const { body } = greeting.find(({ kind }) => kind === "K");
  const cancel = async (key) => (await rawClient(port, { starts: false })).ask(send.cancel(body.readInt32BE(), key));
  await cancel(body.readInt32BE(4) ^ 1);
  await cluster.sql("UPDATE stars SET mag = 0.5 WHERE id = 2");
  expect(await lines(3)).toEqual([`${version + 1},-1,2,2`, `${version + 1},1,2,0.5`, `${version + 1},0,,`]);
  await cancel(body.readInt32BE(4));
  expect(outlineOf(await until("Z"))).toBe("57014 Z");
  await until("H", send.query(`COPY (SUBSCRIBE bright SINCE ${version}) TO STDOUT`));
  expect(await lines(1)).toEqual([`${version + 1}\t-1\t2\t2`]);
});

test("a COPY that fails, or that its client gives up, stores nothing and leaves the connection in step", async () => {
  const { port, cluster } = await started("CREATE TABLE t (a BIGINT, b TEXT)");
  const { ask } = await rawClient(port);
  const many = Array(40).fill(send.data("1\tx\n".repeat(20_000)));
  expect(outlineOf(await ask(send.query("COPY t FROM STDIN"), send.data("x\ty\n"), ...many, send.done))).toBe(
    "G 22P02 Z",
  );
  expect(outlineOf(await ask(send.query("COPY t FROM STDIN"), ...many, send.fail("no")))).toBe("G 57014 Z");
  expect(outlineOf(await ask(send.query("COPY t FROM STDIN CSV HEADER"), send.data("b,a\n1,2\n"), send.done))).toBe(
    "G 22P04 Z",
  );
  expect(await cluster.rows("SELECT * FROM t")).toEqual([]);
  expect(
    outlineOf(
      await ask(send.query("COPY t FROM STDIN CSV HEADER"), send.data("\ufeffA,B\r\n\r\n1,x\r\n\r\n2,"), send.done),
    ),
  ).toBe("G C Z");
  expect(await cluster.rows("SELECT * FROM t ORDER BY a")).toEqual([
    [1, "x"],
    [2, null],
  ]);
});

test("settings stay with their connection, and statement_timeout ends a statement", async () => {
  const { db, connect, cluster } = await started();
  const other = await connect({ options: "-c TimeZone=Asia/Tokyo -c statement_timeout=1h", application_name: "mine" });
  await other.query("SET extra_float_digits = 3; SET DateStyle TO 'ISO'; SET search_path TO a, public");
  expect([await other.texts("SHOW search_path"), await db.texts("SHOW search_path")]).toEqual([
    [["a, public"]],
    [["public"]],
  ]);
  expect(await other.state(`SET statement_timeout = 50; ${ENDLESS}`)).toBe("57014");
  for (const sql of ["SET SESSION chunk.max_rows = 5", "SET DateStyle = German", "SET client_encoding = 'LATIN1'"])
    expect(await db.state(sql)).toBe("22023");
  await expect(connect({ options: "-c chunk.max_rows=5" })).rejects.toMatchObject({ code: "22023" });
  expect(cluster.coordinator.catalog.settings.size).toBe(0);
});

test("statements are recorded under the user's name, and counted", async () => {
  const { connect, cluster } = await started(SCHEMA);
  const db = await connect({ user: "grafana" });
  await db.query("SELECT * FROM stars");
  await db.state("SELECT * FROM nothing");
  expect(await cluster.rows("SELECT state, rows FROM sys.requests WHERE client = 'grafana' ORDER BY 1")).toEqual([
    ["done", 5],
    ["failed", 0],
  ]);
  const metrics = await Metrics.of(cluster.coordinator).text();
  expect(metrics).toContain("arrayview_postgres_statements_total 1\n");
  expect(metrics).toContain('arrayview_errors_total{code="not_found"} 1\n');
});

test("a malformed, oversized or half-sent message closes only its own connection", async () => {
  const { port, connect, faults } = await started(undefined, {
    patience: { ...PATIENCE, headersMs: 2000, bodyMs: 500 },
  });
  const db = await connect();
  const answerTo = async (bytes, starts = true) =>
    outlineOf(await (await rawClient(port, { starts })).until("the end", Buffer.from(bytes)));
  expect(await answerTo("POST / HTTP/1.1\r\n\r\n", false)).toBe("08P01");
  expect(await answerTo(send.startup({ user: "x" }, 2 << 16), false)).toBe("0A000");
  expect(await answerTo([0, 0], false)).toBe("");
  for (const bytes of ["Q\x7f\0\0\0", "Q\0\0\0\x03", send.other("Q", Buffer.from("no end")), send.other("?")])
    expect(await answerTo(bytes)).toBe("08P01");
  expect(await answerTo(send.query("SELECT 1").subarray(0, 8))).toBe("");
  expect([await db.texts("SELECT 1"), faults]).toEqual([[["1"]], []]);
});

test("a later version of the protocol is declined, and connections are limited", async () => {
  const { port, connect } = await started(undefined, { patience: { ...PATIENCE, connections: 1 } });
  const { ask } = await rawClient(port, { starts: false });
  expect(outlineOf(await ask(send.startup({ user: "x", "_pq_.new": "1" }, (3 << 16) + 2)))).toMatch(/^v R .* Z$/);
  await expect(connect()).rejects.toMatchObject({ code: "53300" });
});
