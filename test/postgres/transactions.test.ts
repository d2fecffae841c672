import { expect, test } from "vitest";
import { systemClock } from "../../shared/base/runtime/clock.ts";
import { TestCluster } from "../support/cluster.ts";
import { outlineOf, rawClient, send, servePostgres, started } from "./support.ts";

const SCHEMA = `CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT NOT NULL); CREATE TABLE other (id BIGINT);
  CREATE MATERIALIZED VIEW total AS SELECT COUNT(*) AS n, SUM(v) AS v FROM t; CREATE VIEW plain AS SELECT * FROM total;
  INSERT INTO t VALUES (1, 10)`;

test("inserts and COPY into one array become one batch at COMMIT, and nobody sees them before", async () => {
  const { cluster, port } = await started(SCHEMA);
  const { ask } = await rawClient(port);
  const { version } = cluster.coordinator.catalog;
  await ask(send.query("BEGIN; INSERT INTO t SELECT id + 1, v FROM t; INSERT INTO t (v, id) VALUES (5, 3)"));
  await ask(send.query("COPY t FROM STDIN"), send.data("4\t1\n"), send.done);
  expect(await cluster.rows("SELECT * FROM total")).toEqual([[1, 10]]);
  expect(outlineOf(await ask(send.query("COMMIT")))).toBe("C Z");
  expect(await cluster.rows("SELECT * FROM total")).toEqual([[4, 26]]);
  expect(cluster.coordinator.catalog.version).toBe(version + 1);
});

test("reads see one version, even of what is dropped meanwhile", async () => {
  const { cluster, db } = await started(SCHEMA);
  await db.query("BEGIN; SELECT * FROM other");
  for (let id = 2; id < 30; id++) await cluster.sql(`INSERT INTO t VALUES (${id}, 1); UPDATE t SET v = v + 1`);
  expect(await db.texts("SELECT * FROM plain")).toEqual([["1", "10"]]);
  await cluster.sql("DROP TABLE t CASCADE; CREATE TABLE t (s TEXT); CREATE TABLE late (s TEXT)");
  await cluster.coordinator.database.tidy();
  expect(await db.texts("SELECT * FROM t JOIN total USING (v)")).toEqual([["10", "1", "1"]]);
  expect(await db.texts("SELECT tablename FROM pg_tables ORDER BY 1")).toEqual([["other"], ["t"]]);
  await db.query("COMMIT");
  expect(await db.texts("SELECT * FROM t")).toEqual([]);
});

test.each([
  "SELECT * FROM t",
  "SELECT * FROM other WHERE id IN (SELECT n FROM plain)",
  "COPY total TO STDOUT",
  "INSERT INTO other VALUES (1)",
  "INSERT INTO t SELECT id + 5, v FROM t",
  "INSERT INTO t VALUES (3, 3) ON CONFLICT DO NOTHING",
  "INSERT INTO t VALUES (1, 3) ON CONFLICT (id) DO UPDATE SET v = t.v + 1",
  "UPDATE other SET id = 1",
  "DELETE FROM other",
  "TRUNCATE other",
  "CREATE TABLE u (id BIGINT)",
  "DROP TABLE other",
  "SET chunk.max_rows = 10",
])("after an insert, %s is refused in the name of autocommit, and nothing is left", async (sql) => {
  const { cluster, db } = await started(SCHEMA);
  const { version } = cluster.coordinator.catalog;
  await db.query("BEGIN; INSERT INTO t VALUES (2, 2); SELECT * FROM other");
  await expect(db.query(sql)).rejects.toMatchObject({ code: "0A000", message: expect.stringContaining("autocommit") });
  expect(await db.state("SELECT 1")).toBe("25P02");
  expect((await db.query("COMMIT")).command).toBe("ROLLBACK");
  expect(cluster.coordinator.catalog.version).toBe(version);
});

test("nothing outlives a rollback, a savepoint's or a lost connection's", async () => {
  const { cluster, db, connect, server } = await started(SCHEMA);
  await db.query("BEGIN; SET application_name = 'gone'; INSERT INTO t VALUES (2, 2); ROLLBACK");
  await db.query(
    "BEGIN; INSERT INTO t VALUES (3, 3); SAVEPOINT a; INSERT INTO t VALUES (4, 4); SET LOCAL search_path = x",
  );
  expect(await db.state("INSERT INTO t VALUES (5, NULL)")).toBe("23502");
  await db.query("ROLLBACK TO a; INSERT INTO t VALUES (6, 6); SET LOCAL statement_timeout = '1h'; COMMIT");
  const lost = await connect();
  await lost.query("BEGIN; INSERT INTO t VALUES (7, 7)");
  lost.connection.stream.destroy();
  await expect.poll(() => server.sessions.size).toBe(1);
  expect(await cluster.rows("SELECT id FROM t ORDER BY id")).toEqual([[1], [3], [6]]);
  const settings = ["application_name", "search_path", "statement_timeout"].map((name) => `current_setting('${name}')`);
  expect(await db.texts(`SELECT ${settings}`)).toEqual([["", "public", "0"]]);
});

test("a key that is taken fails the COMMIT, and an upsert that takes each column is held too", async () => {
  const { cluster, db } = await started(SCHEMA);
  await db.query("BEGIN; INSERT INTO t VALUES (2, 2); INSERT INTO t VALUES (1, 1)");
  expect(await db.state("COMMIT")).toBe("23505");
  await db.query("BEGIN");
  for (const row of [
    [1, 5],
    [3, 6],
    [3, 7],
  ])
    await db.query("INSERT INTO t VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET v = excluded.v", row);
  await db.query("COMMIT");
  expect(await cluster.rows("SELECT * FROM t ORDER BY id")).toEqual([
    [1, 5],
    [3, 7],
  ]);
});

test("rows that are held for an array which is altered meanwhile are not stored", async () => {
  const { cluster, db } = await started(SCHEMA);
  await db.query("BEGIN; INSERT INTO other VALUES (1)");
  await cluster.sql("ALTER TABLE other RENAME COLUMN id TO code");
  expect(await db.state("COMMIT")).toBe("40001");
  expect(await cluster.rows("SELECT * FROM other")).toEqual([]);
});

test("more rows than memory is spared for wait on the disk, and their file goes at the end", async () => {
  const { cluster, db } = await started("CREATE TABLE long (n BIGINT, s TEXT)");
  const spooled = async () =>
    (await cluster.coordinator.database.spool.disk.list()).filter((name) => /^spool/.test(name));
  await db.query("BEGIN; INSERT INTO long SELECT n, REPEAT('x', 1000) || n FROM GENERATE_SERIES(1, 40000) s(n)");
  expect(await spooled()).toHaveLength(1);
  await db.query("COMMIT");
  expect(await cluster.rows("SELECT SUM(n), MAX(LENGTH(s)) FROM long")).toEqual([[800_020_000, 1005]]);
  await expect.poll(spooled).toEqual([]);
});

test("a version is kept for an hour, and after that only while it is the latest", async () => {
  const hourly = [];
  const after = (ms, action) =>
    ms === 3_600_000 && hourly.push(action) ? () => undefined : systemClock.after(ms, action);
  const cluster = await TestCluster.start({ nodes: 1, clock: { ...systemClock, cpuMs: () => 0, after } });
  await cluster.sql(SCHEMA);
  const db = await (await servePostgres(cluster)).connect();
  await db.query("BEGIN; SELECT * FROM t");
  hourly.pop()();
  expect(await db.state("SELECT * FROM t")).toBe("ok");
  hourly.pop()();
  await cluster.sql("DELETE FROM t");
  expect(await db.state("SELECT * FROM t")).toBe("40001");
});

test("a driver's batch outside BEGIN is one batch, and whole or absent", async () => {
  const { cluster, port } = await started(SCHEMA);
  const { ask } = await rawClient(port);
  const batchOf = (...ids) => [
    send.parse("INSERT INTO t VALUES ($1, 1)"),
    ...ids.flatMap((id) => [send.bind([id]), send.execute()]),
    send.sync,
  ];
  const { version } = cluster.coordinator.catalog;
  expect(outlineOf(await ask(...batchOf("2", "3", "4")))).toBe("1 2 C 2 C 2 C Z");
  expect(outlineOf(await ask(...batchOf("5", "x", "6")))).toMatch(/22P02 Z$/);
  expect(outlineOf(await ask(...batchOf("7", "1")))).toMatch(/23505 Z$/);
  expect(cluster.coordinator.catalog.version).toBe(version + 1);
  expect(await cluster.rows("SELECT n FROM total")).toEqual([[4]]);
});

test("an error after a change that committed on its own says so", async () => {
  const { db } = await started(SCHEMA);
  await expect(db.query("DELETE FROM t; SELECT 1 / 0")).rejects.toMatchObject({
    detail: expect.stringMatching(/^1 change .* autocommit/),
  });
  await expect(db.query("SELECT 1 / 0")).rejects.toMatchObject({ detail: undefined });
});

test("a read-only transaction refuses each write", async () => {
  const { db } = await started(SCHEMA);
  for (const start of [
    "BEGIN READ ONLY",
    "BEGIN; SET TRANSACTION READ ONLY",
    "SET default_transaction_read_only = on",
  ]) {
    expect(await db.state(`${start}; INSERT INTO t VALUES (2, 2)`)).toBe("25006");
    await db.query("ROLLBACK");
  }
});

test("a level that promises no lost update refuses the inserts that could lose one", async () => {
  const { db } = await started(SCHEMA);
  const upsert = "INSERT INTO t VALUES (1, 3) ON CONFLICT (id) DO UPDATE SET v = excluded.v";
  const states = [];
  for (const sql of [
    `BEGIN ISOLATION LEVEL REPEATABLE READ; ${upsert}`,
    "BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO t VALUES (2, 2)",
    "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM t",
    "BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (2, 2)",
    `BEGIN; ${upsert}`,
    `SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ; BEGIN; ${upsert}`,
  ]) {
    states.push(await db.state(sql));
    await db.query("ROLLBACK");
  }
  expect(states).toEqual(["0A000", "ok", "ok", "0A000", "ok", "0A000"]);
  expect(await db.texts("BEGIN ISOLATION LEVEL READ COMMITTED; SHOW transaction_isolation")).toEqual([
    ["read committed"],
  ]);
});

test("a savepoint takes back later cursors and modes, and a cursor that has failed gives nothing more", async () => {
  const { db } = await started(SCHEMA);
  await db.query("BEGIN; DECLARE old CURSOR FOR SELECT 1 / (n - 150000) FROM GENERATE_SERIES(1, 200000) s(n)");
  await db.query("SAVEPOINT s; DECLARE new CURSOR FOR SELECT 1; SET TRANSACTION READ ONLY");
  expect(await db.state("MOVE ALL old")).toBe("22012");
  expect(await db.texts("ROLLBACK TO s; INSERT INTO t VALUES (2, 2); SELECT name FROM pg_cursors")).toEqual([["old"]]);
  expect(await db.state("MOVE ALL old")).toBe("55000");
});

test("a bad value fails before its savepoint is released, and an empty COPY is no insert", async () => {
  const { port } = await started(SCHEMA);
  const { ask } = await rawClient(port);
  await ask(send.query("BEGIN; COPY t FROM STDIN"), send.done);
  const steps = ["SAVEPOINT a", "INSERT INTO t VALUES (2, NULL)", "RELEASE a"];
  await ask(...steps.flatMap((sql) => [send.parse(sql), send.bind(), send.execute()]), send.sync);
  expect(outlineOf(await ask(send.query("ROLLBACK TO a; SELECT * FROM t")))).toBe("C T D C Z");
});

test("a value of a column that came and was renamed during the transaction is not dropped in silence", async () => {
  const { cluster, db } = await started(SCHEMA);
  await db.query("BEGIN; INSERT INTO other VALUES (1)");
  await cluster.sql("ALTER TABLE other ADD COLUMN b BIGINT");
  await db.query("INSERT INTO other VALUES (2, 22)");
  await cluster.sql("ALTER TABLE other RENAME COLUMN b TO c");
  expect(await db.state("COMMIT")).toBe("40001");
});

test.each(["", "BEGIN;"])("%s COPY takes only its own mark for NULL, and heeds statement_timeout", async (begin) => {
  const { cluster, port } = await started(SCHEMA);
  const { ask, until } = await rawClient(port);
  const copy = send.query(`${begin} COPY other FROM STDIN`);
  expect(outlineOf(await ask(copy, send.data("1\nNA\n"), send.done))).toMatch(/G 22P02 Z$/);
  await ask(send.query("ROLLBACK; SET statement_timeout = 100"));
  await until("G", copy);
  await new Promise((resolve) => setTimeout(resolve, 200));
  expect(outlineOf(await ask(send.data("1\n"), send.done))).toBe("57014 Z");
  expect(await cluster.rows("SELECT * FROM other")).toEqual([]);
});

test("a value cannot choose its error's state, and a numeric keeps its digits in a text", async () => {
  const { cluster, db, port } = await started("CREATE TABLE s (k TEXT PRIMARY KEY, n BIGINT)");
  const insert = (...values) => db.state("INSERT INTO s VALUES ($1, $2)", values);
  const states = [
    await insert("no longer kept", 1),
    await insert("no longer kept", 1),
    await insert("", "division by zero"),
  ];
  expect(states).toEqual(["ok", "23505", "22P02"]);
  const { ask } = await rawClient(port);
  const values = ["12345678901234567890.10", "5.0"];
  await ask(send.parse("INSERT INTO s VALUES ($1, $2)", [1700, 1700]), send.bind(values), send.execute(), send.sync);
  expect(await cluster.rows("SELECT k FROM s WHERE n = 5")).toEqual([[values[0]]]);
});
