import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { BACKUP_FILE, checkBackup, restoreBackup, saveBackup } from "../../../client/backup.ts";
import { Session } from "../../../client/session.ts";
import { dump } from "../../../coordinator/ingest/backup/dump.ts";
import { restore } from "../../../coordinator/ingest/backup/restore.ts";
import { serveHttp } from "../../../coordinator/server/http/server.ts";
import { open } from "../../../dist/client/index.js";
import { toArrowStream } from "../../../formats/arrow/to-arrow.ts";
import { BACKUP_TYPE, BackupWriter, readBackup } from "../../../formats/backup/records.ts";
import { tableOfRows } from "../../../shared/data/columns/table.ts";
import { quoteName } from "../../../shared/data/sql-names.ts";
import { TestCluster } from "../../support/cluster.ts";
import { arrayview, scratch, up } from "../../support/processes.ts";

/** What `test/backups/format-1` holds. That file is never written again: every release must go on reading it. */
const EVERYTHING = `
  SET chunk.max_rows = 4; SET batch.slice_rows = 5; SET history.duration = '7 days';
  CREATE ARRAY "../odd ""é"" 😀" <b:bool, n:int32, w:int64, f:float, d:double, s:string, t:timestamp, "a, b":string>
    [i=*,*] DUPLICATES;
  INSERT INTO "../odd ""é"" 😀" VALUES
    (9007199254740992, true, -2147483648, '9223372036854775807', 0.1, 'NaN', '', '9999-12-31T23:59:59.999999Z', 'no'),
    (-9007199254740992, false, 2147483647, '-9223372036854775808', 'NaN', '-0.0', NULL, '0001-01-01T00:00:00.000001Z', ''),
    (0, NULL, NULL, '9007199254740993', '-0.0', '-Infinity', 'NULL', NULL, NULL),
    (1, true, 1, 1, 'Infinity', 5e-324, ' é\n😀', '2024-01-01', 'x'), (1, true, 1, 1, 'Infinity', 5e-324, ' é\n😀', '2024-01-01', 'x');
  CREATE ARRAY nothing <> [t:timestamp='2020-01-01',*; x:double=-0.5,0.5,0.25];
  CREATE ARRAY A <r:int NOT NULL> [i=1,6,2; j=1,8,2];
  INSERT INTO A VALUES (1,1,1), (1,2,2), (2,2,3), (3,2,4), (5,7,5), (6,7,6), (6,8,7);
  CREATE ARRAY stars <id:string, mag:double> [ra:double=0,360; dec:double=-90,90] KEY (id);
  INSERT INTO stars SELECT i * 0.5, j * 0.5, CAST(r AS string), r / 3 FROM A;
  CREATE ARRAY VIEW V AS SELECT COUNT(*) AS cnt FROM A a SIMILARITY JOIN A b ON a.i = b.i AND a.j = b.j WITH SHAPE L1(2) GROUP BY a.i, a.j;
  CREATE ARRAY VIEW histogram AS SELECT cnt, COUNT(*) AS n FROM V GROUP BY cnt;
  CREATE ARRAY VIEW narrow AS SELECT * FROM A;
  CREATE ARRAY VIEW coarse [p=0,9] AS SELECT FLOOR(i / 2) AS p, SUM(r) AS s FROM A GROUP BY FLOOR(i / 2);
  CREATE ARRAY VIEW both AS SELECT V.i, V.j, V.cnt, narrow.r FROM V JOIN narrow ON V.i = narrow.i AND V.j = narrow.j;
  CREATE ARRAY VIEW near AS SELECT a.id, COUNT(b.id) AS n, MIN(b.mag) AS least FROM stars a LEFT SIMILARITY JOIN stars b
    ON a.ra = b.ra AND a.dec = b.dec AND a.id <> b.id WITH SHAPE SPHERE(0.6 deg) GROUP BY a.id;
  CREATE ARRAY VIEW none AS SELECT COUNT(*) AS n FROM nothing;
  ALTER ARRAY A ADD COLUMN later:string;
  CREATE OR REPLACE ARRAY VIEW V AS SELECT COUNT(*) AS cnt, MAX(b.later) AS later FROM A a SIMILARITY JOIN A b
    ON a.i = b.i AND a.j = b.j WITH SHAPE L1(1) GROUP BY a.i, a.j;
  DELETE FROM A WHERE r = 4`;
const NIGHT = "i,j,r,later\n4,4,8,new\n9,9,9,outside\n";
const FORMAT_1 = new URL("../../backups/format-1", import.meta.url).pathname;

async function served(nodes) {
  const cluster = await TestCluster.start({ nodes });
  const http = await serveHttp(cluster.coordinator, { host: "127.0.0.1", port: 0 }, pino({ level: "silent" }));
  cluster.session = new Session(http.url);
  onTestFinished(() => cluster.session.close().then(http.close));
  return cluster;
}

async function filled(nodes = 2) {
  const cluster = await served(nodes);
  await cluster.sql(EVERYTHING);
  cluster.night = await cluster.batch("A", NIGHT, { id: "night", onError: "skip" });
  return cluster;
}

/** All that a user can see of the data. The rows are compared as values, so -0 is not 0. */
async function contentsOf(cluster) {
  const [arrays, views] = [await cluster.rows("SHOW ARRAYS"), await cluster.rows("SHOW VIEWS")];
  const contents = { views, settings: await cluster.rows("SELECT * FROM sys.settings") };
  for (const [name] of [...arrays, ...views]) {
    const rows = await cluster.rows(`SELECT * FROM ${quoteName(name)}`);
    rows.sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
    contents[name] = { columns: await cluster.rows(`DESCRIBE ${quoteName(name)}`), rows };
  }
  return contents;
}

const entriesOf = (bytes) => readBackup(Readable.from([bytes]), "the body", "bad_input");
const post = ({ session }, parts, signal) =>
  session.http.json({ path: "/v1/restore", body: { type: BACKUP_TYPE, parts }, signal });

test.each([1, 4])("a backup of 2 nodes comes back exactly on %i, lasts, and takes further batches", async (nodes) => {
  const [source, target] = [await filled(), await served(nodes)];
  const folder = join(scratch(onTestFinished), "new", "folder");
  const saved = await saveBackup(source.session, folder);
  expect(saved).toEqual({ version: source.night.version, arrays: 4, views: 7, rows: 19 });
  expect(readdirSync(folder)).toEqual([BACKUP_FILE]);
  expect(await checkBackup(folder)).toEqual(saved);
  expect(await restoreBackup(target.session, folder)).toEqual({ ...saved, version: saved.version + 1 });

  const expected = await contentsOf(source);
  expect(expected['../odd "é" 😀'].rows[0]).toContain("-9223372036854775808");
  expect(expected['../odd "é" 😀'].rows[0][5]).toBe(-0);
  expect(expected.narrow.columns).toHaveLength(3);
  expect(await contentsOf(target)).toEqual(expected);
  await expect(target.sql(`SELECT * FROM A AS OF VERSION ${saved.version}`)).rejects.toThrow("before the history");

  const more = "INSERT OR REPLACE INTO stars VALUES (3, 3.4, '1', 0); UPDATE A SET later = 'z' WHERE i = 1";
  for (const cluster of [source, target]) await cluster.sql(more);
  expect(await target.differences()).toBe(0);
  await target.restart();
  expect(await contentsOf(target)).toEqual(await contentsOf(source));
  expect(await target.batch("A", NIGHT, { id: "night", onError: "skip" })).toEqual({
    ...source.night,
    duplicate: true,
  });
  await expect(target.batch("A", "i,j,r\n4,5,1\n", { id: "night" })).rejects.toMatchObject({ code: "conflict" });
  expect(target.errors).toEqual([]);
});

test("a backup in format 1 still restores", async () => {
  const [source, target] = [await filled(), await served(3)];
  await restoreBackup(target.session, FORMAT_1);
  expect(await contentsOf(target)).toEqual(await contentsOf(source));
  expect(await target.batch("A", NIGHT, { id: "night", onError: "skip" })).toMatchObject({ duplicate: true });
});

test("what commits during a backup is not in it, nor are its batch ids or the cluster's own settings", async () => {
  const [source, target] = [await filled(), await served(3)];
  const before = await contentsOf(source);
  const { database } = source.coordinator;
  await database.write(async (transaction) =>
    transaction.writes.record({ kind: "setting", name: "cluster.x", value: 2 }),
  );
  const { bytes, close } = await dump(database);
  await source.batch("A", "i,j,r\n3,3,3\n", { id: "meanwhile" });
  await source.sql("DELETE FROM A WHERE i = 1; DROP ARRAY stars CASCADE; ALTER ARRAY A ADD COLUMN more:int");
  const backup = await buffer(bytes).finally(close);
  expect(backup.includes("cluster.x")).toBe(false);
  await post(target, [backup]);
  expect(await contentsOf(target)).toEqual(before);
  expect(await target.batch("A", "i,j,r\n3,3,3\n", { id: "meanwhile" })).toMatchObject({ duplicate: false });
});

test("a restore makes as many copies as its cluster asks for", async () => {
  const [source, target] = [await filled(), await served(3)];
  for (const cluster of [source, target])
    await cluster.sql("SET cluster.replicas = 2; SET cluster.timeout_seconds = 2");
  await restoreBackup(target.session, FORMAT_1);
  await target.crash(["n1"]);
  expect(await contentsOf(target)).toEqual(await contentsOf(source));
});

test("a restore is refused while too few nodes are left for its copies", async () => {
  const target = await served(2);
  await target.sql("SET cluster.replicas = 2; SET cluster.timeout_seconds = 2");
  await target.crash(["n1"]);
  await vi.waitFor(() => expect(target.coordinator.catalog.nodes).toEqual(["n2"]), { timeout: 60_000 });
  await expect(restoreBackup(target.session, FORMAT_1)).rejects.toThrow("must be held by 2 nodes");
});

test("wide rows are cut into records of bounded size", async () => {
  const [source, target] = [await served(1), await served(2)];
  await source.sql("CREATE ARRAY W <s:string> [i=0,*]");
  await source.batch(
    "W",
    `i,s\n${Array.from({ length: 12 }, (_, i) => `${i},${`${i % 10}`.repeat(2 ** 20)}\n`).join("")}`,
  );
  const { bytes, close } = await dump(source.coordinator.database);
  const parts = await Readable.from(bytes).toArray().finally(close);
  expect(Math.max(...parts.map(({ length }) => length))).toBeLessThan(5 * 2 ** 20);
  await post(target, parts);
  expect(await target.rows("SELECT COUNT(*), COUNT(DISTINCT s) FROM W")).toEqual([[12, 10]]);
});

test("a backup that is cut off or damaged anywhere is refused, naming its file", async () => {
  const sound = readFileSync(join(FORMAT_1, BACKUP_FILE));
  const folder = scratch(onTestFinished);
  const path = join(folder, BACKUP_FILE);
  await expect(checkBackup(join(folder, "absent"))).rejects.toMatchObject({ code: "not_found" });
  writeFileSync(`${path}.unfinished`, sound);
  await expect(checkBackup(folder)).rejects.toThrow(`${path} is missing, as the backup never finished`);

  const flipped = (at) => Buffer.from(sound).fill(sound[at] ^ 2, at, at + 1);
  const second = 20 + 16 + sound.readUInt32LE(20);
  const damaged = [
    Buffer.concat([sound, Buffer.of(0)]),
    Buffer.concat([sound.subarray(0, 20), sound.subarray(second)]),
  ];
  for (let at = 0; at < sound.length; at += at < 40 ? 1 : 97) damaged.push(flipped(at), sound.subarray(0, at));
  for (const bytes of damaged) {
    writeFileSync(path, bytes);
    await expect(checkBackup(folder)).rejects.toMatchObject({
      code: "corrupt",
      message: expect.stringContaining(path),
    });
  }
  writeFileSync(path, flipped(16));
  await expect(checkBackup(folder)).rejects.toThrow("has format 3, and this release reads formats 1 to 2");
});

test("a restore that fails, however late, leaves nothing and can be run again", async () => {
  const target = await served(2);
  const sound = readFileSync(join(FORMAT_1, BACKUP_FILE));
  const empty = await contentsOf(target);
  await expect(post(target, [sound.subarray(0, -1)])).rejects.toThrow("the body is cut off");

  // The client dies once the nodes have some of its rows.
  const dying = new AbortController();
  target.network.onSend = ({ method }) => method === "stage" && dying.abort();
  async function* stalling() {
    yield sound.subarray(0, -1);
    await vi.waitFor(() => expect(dying.signal.aborted).toBe(true), { timeout: 60_000 });
  }
  await expect(post(target, stalling(), dying.signal)).rejects.toThrow();
  await target.coordinator.database.between(() => undefined);
  target.network.onSend = undefined;
  expect(await contentsOf(target)).toEqual(empty);

  for (const lost of [["n2"], ["coordinator", "n1", "n2"]]) {
    let restarting;
    async function* crashing() {
      for await (const entry of entriesOf(sound)) {
        if (entry.kind === "view" && entry.name === "both") restarting = target.restart(lost);
        yield entry;
      }
    }
    await expect(restore(target.coordinator.database, crashing())).rejects.toMatchObject({ code: "unavailable" });
    await restarting;
    expect(await contentsOf(target)).toEqual(empty);
    expect(target.coordinator.catalog.version).toBe(0);
  }
  await restore(target.coordinator.database, entriesOf(sound));
  expect(await target.differences()).toBe(0);
});

test("a backup with sound checksums is still checked like any input", async () => {
  const target = await served(2);
  const dimensions = [{ name: "i", type: "int64", low: 0, high: 9, chunkLength: null }];
  const array = { kind: "array", name: "A", schema: { dimensions, attributes: [], identity: { kind: "position" } } };
  const rows = (name, ...values) =>
    toArrowStream(
      [{ name, type: "int64" }],
      tableOfRows(
        ["int64"],
        values.map((value) => [value]),
      ),
    );
  const end = { kind: "end", summary: { version: 1, arrays: 1, views: 0, rows: 1 } };
  for (const [entries, message] of [
    [[array, rows("i", 10)], "array A: row 1, column i: 10 is outside 0..9"],
    [[array, rows("i", 1, 1)], "comes twice"],
    [[array, rows("j", 1)], "do not have the columns i"],
    [[array, rows("i", 1, 2)], "its end says otherwise"],
    [[rows("i", 1)], "follow no array"],
    [[array, array], "its name comes twice"],
    [[{ ...array, schema: { ...array.schema, identity: { kind: "key", columns: [1] } } }], "the key names none"],
    [[{ kind: "view", name: "V", sql: "SELECT * FROM A", reads: [{ name: "A" }] }], "does not come before it"],
    [[{ kind: "setting", name: "chunk.max_rows", value: 0 }], "chunk.max_rows cannot be 0"],
  ]) {
    const writer = new BackupWriter();
    const records = [...entries, end].map((entry) => (entry.kind ? writer.entry(entry) : writer.rows(entry)));
    await expect(post(target, [writer.header(), ...records])).rejects.toThrow(message);
  }
  expect(await target.rows("SHOW ARRAYS")).toEqual([]);
});

test("a backup that fails says why, and leaves its folder empty", async () => {
  const source = await filled();
  const folder = scratch(onTestFinished);
  let restarting;
  source.network.onSend = ({ method }) => {
    if (method === "scan") restarting ??= source.restart(["n1", "n2"]);
  };
  await expect(saveBackup(source.session, folder)).rejects.toThrow(/the backup failed: node n\d restarted/);
  await restarting;
  expect(readdirSync(folder)).toEqual([]);
});

test("the command line moves a cluster to another size, where a stream carries on", async () => {
  const cwd = scratch(onTestFinished);
  const run = (...args) => arrayview(args, { cwd });
  const text = (rows) => `i,v\n${Array.from({ length: rows }, (_, i) => `${i},${i}\n`).join("")}`;
  const source = await up(join(cwd, "source"));
  onTestFinished(() => source.stop());
  const session = new Session(source.url);
  onTestFinished(() => session.close());
  await session.sql(`CREATE ARRAY A <v:int> [i=0,*,10] DUPLICATES;
    CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.i = b.i WITH SHAPE L1(1) GROUP BY a.i`);
  writeFileSync(join(cwd, "rows.csv"), text(40));
  await run("stream", "A", "rows.csv", "--batch-rows", "20", "--url", source.url);
  expect(await run("backup", "saved", "--url", source.url)).toMatchObject({
    status: 0,
    stdout: "saved version 4 in saved: 1 array, 40 rows, 1 view\n",
  });
  for (const command of ["backup", "restore"]) {
    const refused = await run(command, "saved", "--url", source.url);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("error (conflict)") });
  }
  mkdirSync(join(cwd, "hollow"));
  expect(await run("restore", "hollow", "--dir", "never")).toMatchObject({ status: 1 });
  expect(readdirSync(cwd)).not.toContain("never");

  const nodes = (await session.status()).nodes.length + 1;
  const target = await open(join(cwd, "target"), { nodes });
  onTestFinished(() => target.close());
  expect((await run("restore", "saved", "--dir", "target")).stdout).toBe(
    "restored as version 5: 1 array, 40 rows, 1 view\n",
  );
  writeFileSync(join(cwd, "rows.csv"), text(60));
  await run("stream", "A", "rows.csv", "--batch-rows", "20", "--dir", "target");
  expect((await target.sql("SELECT COUNT(*) FROM A")).rows).toEqual([[60]]);
  expect(await run("verify", "--dir", "target")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("ok, 60 rows"),
  });
});

test("tables, dates and plain views come back, and take further batches", async () => {
  const [source, target] = [await served(2), await served(3)];
  await source.sql(`SET chunk.max_rows = 4; CREATE TABLE sites (code TEXT PRIMARY KEY, opened DATE);
    INSERT INTO sites SELECT 's' || n, DATE '2024-02-20' + n FROM GENERATE_SERIES(1, 20) s(n);
    CREATE TABLE visits AS SELECT code, 1 AS n FROM sites UNION ALL VALUES ('s1', 1), (NULL, NULL);
    CREATE VIEW late (site, day) AS SELECT * FROM sites WHERE opened > '2024-03-01';
    ALTER TABLE sites ADD COLUMN height REAL;
    CREATE MATERIALIZED VIEW totals AS SELECT site, SUM(n) AS n FROM late JOIN visits ON code = site GROUP BY site`);
  const folder = scratch(onTestFinished);
  expect(await saveBackup(source.session, folder)).toMatchObject({ arrays: 2, views: 2, rows: 42 });
  await restoreBackup(target.session, folder);
  const more = "UPDATE sites SET opened = opened + 5; DELETE FROM visits WHERE code IN ('s1', 's20')";
  for (const cluster of [source, target]) await cluster.sql(more);
  await target.restart();
  const expected = await contentsOf(source);
  expect([expected.late.columns.length, expected.totals.rows.length]).toEqual([2, 14]);
  expect(await contentsOf(target)).toEqual(expected);
  expect([await target.differences(), target.errors]).toEqual([0, []]);
});
