import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { dump } from "../../../../coordinator/ingest/backup/dump.ts";
import { restore } from "../../../../coordinator/ingest/backup/restore.ts";
import { readBackup } from "../../../../formats/backup/records.ts";
import { readDelimited } from "../../../../formats/csv/reader.ts";
import { DurableRuns } from "../../../../node-server/storage/durable-runs.ts";
import { TestCluster } from "../../../support/cluster.ts";
import { Follower } from "../../../support/follower.ts";

const NEAR = `CREATE ARRAY VIEW near AS SELECT a.id, SUM(b.v) AS total
  FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1) GROUP BY a.id`;

async function started(options) {
  const cluster = await TestCluster.start({ nodes: 2, ...options });
  await cluster.sql(`CREATE ARRAY A <id:int64, v:int64, mag:float> [x] KEY (id) GUESSED (x, id, v, mag);
    SET chunk.max_rows = 20; SET batch.slice_rows = 50`);
  const lines = Array.from({ length: 200 }, (_, i) => `${i},${i},${i % 10},17.3`);
  cluster.first = ["x,id,v,mag", ...lines].join("\n");
  await cluster.batch("A", cluster.first, { id: "first" });
  return cluster;
}

const typesOf = async (cluster) => (await cluster.rows("DESCRIBE A")).map((row) => `${row[1]}${row[8] ? "?" : ""}`);

test("guessed types, and batch ids from before a change of type, outlast a backup", async () => {
  const [source, target] = [await started(), await TestCluster.start({ nodes: 1 })];
  await source.sql("ALTER ARRAY A ALTER COLUMN mag TYPE double");
  const { bytes, close } = await dump(source.coordinator.database);
  await restore(target.coordinator.database, readBackup(Readable.from(bytes), "the backup", "bad_input"));
  close();
  expect(await typesOf(target)).toEqual(["int64?", "int64?", "int64?", "double"]);
  expect(await target.batch("A", source.first, { id: "first" })).toMatchObject({ duplicate: true });
  const other = source.first.replace("17.3", "17.4");
  await expect(target.batch("A", other, { id: "first" })).rejects.toMatchObject({ code: "conflict" });
  expect((await target.batch("A", "x,id,v,mag\n0,500,0.5,1\n")).notices).toEqual([
    "v was widened from int64 to double",
  ]);
});

test("a view that is being built when a column widens gets the new type", async () => {
  const cluster = await started();
  const creating = cluster.sql(NEAR);
  const { builds } = cluster.coordinator.database.context;
  while (builds.begun.size === 0) await new Promise(setImmediate);
  await cluster.batch("A", "x,id,v\n0,500,0.5\n");
  expect(cluster.coordinator.catalog.find("near")).toBeUndefined();
  await creating;
  expect(await cluster.rows("SELECT total FROM near WHERE id = 0")).toEqual([[1.5]]);
  expect(await cluster.differences()).toBe(0);
});

test("a batch that waits for its turn is read by the types that it then finds", async () => {
  const cluster = await started();
  const { coordinator } = cluster;
  const held = (text) => {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    async function* blocks() {
      yield* readDelimited([Buffer.from(text)], { expected: ["x", "id", "v"] });
      await released;
    }
    const sending = coordinator.batch("A", blocks(), { onError: "skip" });
    return () => {
      release();
      return sending;
    };
  };
  const [wide, padded] = [held("x,id,v\n0,500,9007199254740993\n0,501,2.5\n"), held("x,id,v\n0,0502,1\n")];
  await cluster.settle();
  await cluster.batch("A", "x,id,v\n0,503,0.5\n");
  expect(await wide()).toMatchObject({ rows: 1, rejects: [{ line: 2, column: "v", value: "9007199254740993" }] });
  await cluster.sql("ALTER ARRAY A ALTER COLUMN id TYPE string");
  expect(await padded()).toMatchObject({ rows: 1 });
  expect((await cluster.rows("SELECT id FROM A WHERE x = 0 ORDER BY id")).flat()).toEqual(["0", "0502", "501", "503"]);
});

test("a watcher goes on through a widening, and is told when ALTER has given its view other rows", async () => {
  const cluster = await started();
  await cluster.sql(NEAR);
  const follower = new Follower(cluster.coordinator, "near");
  await follower.catchUp();
  await cluster.batch("A", "x,id,v\n1000,500,1\n");
  await cluster.batch("A", "x,id,v\n1000.5,501,0.5\n");
  expect(await follower.catchUp()).toContainEqual([500, 1.5, 1000]);
  await cluster.sql("ALTER ARRAY A ALTER COLUMN id TYPE string");
  await expect(follower.takeVersion()).rejects.toThrow("start again from 0");
});

test("an array and its view are rewritten through nodes with next to no memory, and leave no run behind", async () => {
  const [writes, packedWrites] = ["persist", "persistPacked"].map((name) => vi.spyOn(DurableRuns.prototype, name));
  onTestFinished(() => vi.restoreAllMocks());
  const cluster = await started({ cacheBytes: 20_000 });
  await cluster.sql(`${NEAR}; CREATE ARRAY VIEW copy AS SELECT * FROM A; UPDATE A SET v = 0 WHERE id < 100`);
  const { version } = cluster.coordinator.catalog;
  await expect(cluster.sql("ALTER ARRAY A ALTER COLUMN id TYPE bool")).rejects.toThrow("is not true or false");
  await cluster.sql("ALTER ARRAY A ALTER COLUMN id TYPE string; ALTER ARRAY A ALTER COLUMN v TYPE float");
  await cluster.batch("A", ["x,id,v", ...Array.from({ length: 60 }, (_, i) => `900,a${i},1`), "0.5,b,1"].join("\n"));
  await cluster.coordinator.database.tidy();
  await cluster.settle();
  const onDisk = [writes.mock, packedWrites.mock].flatMap(({ calls, contexts }) =>
    calls.flatMap(([groups], i) =>
      groups.flatMap((group) => group.items ?? group).flatMap(({ id }) => (contexts[i].segments.has(id) ? id : [])),
    ),
  );
  expect(new Set(onDisk)).toEqual(new Set([...cluster.coordinator.catalog.allRuns()].map(({ run }) => run)));
  await cluster.restart();
  expect(await cluster.rows("SELECT total FROM near WHERE id = '105'")).toEqual([[15]]);
  expect(await cluster.rows(`SELECT SUM(v), MAX(id) FROM A AS OF VERSION ${version - 1}`)).toEqual([[900, "99"]]);
  expect(await cluster.differences()).toBe(0);
});

test("a pinned layout stays, unless it holds values of the column", async () => {
  const cluster = await started();
  const layout = () => cluster.coordinator.catalog.writable("A").layout?.layout.kind;
  await cluster.sql("ALTER ARRAY A SET LAYOUT SORTED BY (v); ALTER ARRAY A ALTER COLUMN v TYPE string");
  expect(layout()).toBe("sorted");
  await cluster.coordinator.tuning.settle();
  expect(await cluster.rows("SELECT COUNT(*) FROM A WHERE v < '3'")).toEqual([[60]]);
  await cluster.sql("ALTER ARRAY A SET LAYOUT QDTREE");
  const { notices } = await cluster.sql("ALTER ARRAY A ALTER COLUMN v TYPE int32");
  expect([layout(), notices]).toEqual([undefined, [expect.stringContaining("Qd-tree")]]);
  expect(await cluster.rows("SELECT COUNT(*) FROM A WHERE v < 3")).toEqual([[60]]);
});
