import { expect, test, vi } from "vitest";
import { recoverViews } from "../../../coordinator/views/recover.ts";
import { Segments } from "../../../node-server/files/segments.ts";
import { must } from "../../../shared/base/errors.ts";
import { TestCluster } from "../../support/cluster.ts";
import { MemoryDisk } from "../../support/memory-disk.ts";

const SCHEMA = `SET batch.slice_rows = 10; CREATE ARRAY A <id:int, v:int> [x=0,99,10] KEY (id);
  CREATE ARRAY VIEW V AS SELECT a.id, SUM(b.v) AS total, MAX(b.v) AS top FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(100) GROUP BY a.id`;

/** Twenty rows, two slices, that all have the value `v`. */
const rowsWith = (v) =>
  `id,x,v\n${Array.from({ length: 20 }, (_, id) => `${id},${(id * 5 + v * 13) % 100},${v}`).join("\n")}`;

/** The one value that all rows have, as the array and the view both tell it. */
async function valueIn(cluster) {
  const [[v, rows], ...others] = await cluster.rows("SELECT v, COUNT(*) FROM A GROUP BY v");
  expect([rows, others]).toEqual([20, []]);
  expect(await cluster.rows("SELECT total, top, COUNT(*) FROM V GROUP BY total, top")).toEqual([[20 * v, v, 20]]);
  return v;
}

async function loaded(options) {
  const cluster = await TestCluster.start({ nodes: 2, ...options });
  await cluster.sql(SCHEMA);
  await cluster.batch("A", rowsWith(2));
  return cluster;
}

test("a bad row in the last slice undoes the earlier ones", async () => {
  const cluster = await loaded();
  await expect(cluster.batch("A", `${rowsWith(1)}\n50,100,1`, { mode: "upsert" })).rejects.toThrow(
    "line 22, column x: 100 is outside 0..99",
  );
  expect(await valueIn(cluster)).toBe(2);
});

test("a batch during which a node restarts is planned again, and is applied once", async () => {
  const cluster = await loaded();
  let restarting;
  cluster.network.onSend = ({ method }) => {
    if (method === "join") restarting ??= cluster.restart(["n2"]);
  };
  expect(await cluster.batch("A", rowsWith(1), { mode: "upsert", id: "x" })).toMatchObject({ duplicate: false });
  await must(restarting, "a restart");
  await cluster.restart();
  expect(await cluster.batch("A", rowsWith(1), { mode: "upsert", id: "x" })).toMatchObject({ duplicate: true });
  expect(await valueIn(cluster)).toBe(1);
});

test("an abort that follows close on a merge, and so lands anywhere in it, undoes all of it", async () => {
  const cluster = await loaded();
  // With a grouped aggregation, the merges have a message of their own, which can be held back.
  await cluster.sql("CREATE ARRAY VIEW total AS SELECT SUM(v) AS v FROM A");
  const { network } = cluster;
  const [first] = cluster.coordinator.database.members.addresses;
  const rows = rowsWith(1).split("\n").slice(0, 10).join("\n");
  for (let ticks = 0; ticks < 40; ticks++) {
    let release;
    network.onSend = ({ method, to }) => {
      if (method === "merge" && to === first) release ??= network.hold(first, ["merge", "finish"]);
    };
    cluster.disks.get("n2").onCall = (call) => call === "write" && expect.fail("the disk is full");
    await expect(cluster.batch("A", rows, { mode: "upsert" })).rejects.toThrow("the disk is full");
    cluster.disks.get("n2").onCall = () => undefined;
    network.onSend = undefined;
    await cluster.settle();
    await release(ticks);
    await cluster.sql("SET maintenance.window = 5; DELETE FROM A WHERE id < 0");
    expect([await valueIn(cluster), cluster.errors]).toEqual([2, []]);
  }
});

test("readers see whole versions while batches run", async () => {
  const cluster = await loaded();
  const { version: start } = await cluster.sql("SELECT 1");
  const seen = new Set();
  let writing = true;
  const read = async () => {
    while (writing) {
      const { version, rows } = await cluster.sql("SELECT total, top, COUNT(*) FROM V GROUP BY total, top");
      const v = 2 + version - start;
      expect(rows).toEqual([[20 * v, v, 20]]);
      seen.add(version);
    }
  };
  const readers = Promise.all([read(), read()]);
  for (let v = 3; v < 12; v++) await cluster.batch("A", rowsWith(v), { mode: "upsert" });
  writing = false;
  await readers;
  expect(seen.size).toBeGreaterThan(5);
});

test("a slow reader keeps its version through merges and a drop", async () => {
  const cluster = await loaded();
  const answer = await cluster.coordinator.sql("SELECT SUM(total) FROM V");
  for (let v = 3; v < 12; v++) await cluster.batch("A", rowsWith(v), { mode: "upsert" });
  await cluster.sql("DROP ARRAY A CASCADE");
  await cluster.settle();
  const sums = [];
  for await (const table of answer.tables) sums.push(...table.columns[0].values);
  answer.close();
  expect(sums).toEqual([20 * 20 * 2]);
});

test("a checkpoint spares a restart all joining, and a damaged one is recomputed", async () => {
  const cluster = await loaded();
  await cluster.coordinator.checkpoint();
  let joins = 0;
  cluster.network.onSend = ({ method }) => (joins += Number(method === "join"));
  await cluster.restart();
  expect([await valueIn(cluster), joins]).toEqual([2, 0]);
  damageBlocks(cluster, "n1", "views-");
  await cluster.restart();
  expect(await valueIn(cluster)).toBe(2);
  expect(joins).toBeGreaterThan(0);
});

test("a flipped bit in a run is an error that names the file", async () => {
  const cluster = await loaded();
  damageBlocks(cluster, "n1", "runs-");
  await cluster.restart();
  await expect(cluster.rows("SELECT SUM(v) FROM A")).rejects.toMatchObject({
    code: "corrupt",
    message: expect.stringContaining("runs-000000001"),
  });
  await cluster.sql("DROP ARRAY A CASCADE");
});

test("a view that could not be recomputed comes back once its files are mended", async () => {
  const cluster = await loaded();
  damageBlocks(cluster, "n1", "runs-");
  await cluster.restart();
  await expect(cluster.rows("SELECT * FROM V")).rejects.toMatchObject({ code: "corrupt" });
  damageBlocks(cluster, "n1", "runs-");
  await cluster.restart(["n1"]);
  expect(await valueIn(cluster)).toBe(2);
});

test("lost groups come back whole if they are tried again just as the recovery has its turn", async () => {
  const cluster = await loaded();
  const byRest = "SELECT x % 7 AS rest, COUNT(*) AS n FROM A GROUP BY x % 7";
  await cluster.sql(`DROP ARRAY VIEW V; CREATE ARRAY VIEW G AS ${byRest}`);
  damageBlocks(cluster, "n1", "runs-");
  await cluster.restart();
  await expect(cluster.rows("SELECT * FROM G")).rejects.toMatchObject({ code: "corrupt" });
  damageBlocks(cluster, "n1", "runs-");
  const { database } = cluster.coordinator;
  const { lostViews } = database.context;
  lostViews.retry();
  // The view is still given up on while the write readies the views, and no longer when its work begins.
  let writes = 0;
  await recoverViews(database.context, (work, names) => {
    const givenUp = ++writes === 1 ? vi.spyOn(lostViews, "isGivenUp").mockReturnValue(true) : undefined;
    return database.write((transaction) => {
      givenUp?.mockRestore();
      return work(transaction);
    }, names);
  });
  expect(writes).toBe(2);
  expect(await cluster.rows("SELECT rest, n FROM G ORDER BY 1")).toEqual(await cluster.rows(`${byRest} ORDER BY 1`));
});

test("a last commit that only partly reached the disk is dropped, but a flipped bit in it is an error", async () => {
  const cluster = await loaded();
  await cluster.batch("A", rowsWith(1), { mode: "upsert" });
  await cluster.crash();
  const { synced } = cluster.disks.get("coordinator").files.get("catalog");
  synced[synced.length - 5] ^= 1;
  await expect(cluster.boot()).rejects.toMatchObject({ code: "corrupt" });
  synced.fill(0, synced.length - 20);
  // No node would have heard of it.
  for (const id of cluster.ids) cluster.disks.get(id).files.delete("witness");
  await cluster.boot();
  expect(await valueIn(cluster)).toBe(2);
});

test("an empty folder is not taken for a node that holds data", async () => {
  const cluster = await loaded();
  await cluster.crash();
  const real = cluster.disks.get("n2");
  cluster.disks.delete("n2");
  const booting = cluster.boot();
  await expect.poll(() => cluster.errors.join(), { timeout: 20_000 }).toContain("refused node n2");
  await cluster.crash(["n2"]);
  cluster.disks.set("n2", real);
  await Promise.all([cluster.boot(), booting]);
  expect(await valueIn(cluster)).toBe(2);
});

test("a batch over the limit of chunks leaves the array usable", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("SET batch.slice_rows = 600000; CREATE ARRAY B <> [x=0,*,1]");
  const rows = Array.from({ length: 500_001 }, (_, x) => x).join("\n");
  await expect(cluster.batch("B", `x\n${rows}`)).rejects.toMatchObject({ code: "limit" });
  expect(await cluster.batch("B", "x\n1")).toMatchObject({ rows: 1 });
});

test("a file of a later format is refused", async () => {
  const cluster = await loaded();
  cluster.disks.get("coordinator").files.get("catalog").synced.writeUInt32LE(99, 12);
  await expect(cluster.restart()).rejects.toThrow(/catalog has format 99/);
});

test("verify finds a view that is wrong", async () => {
  const cluster = await loaded();
  const [{ chunks }] = cluster.coordinator.catalog.aggregations.values();
  chunks.delete(chunks.keys().next().value);
  const [{ differences, samples }] = await cluster.coordinator.verify();
  expect([differences, samples[0].only]).toEqual([2, "recomputed"]);
});

test("runs are merged in the background, and chunks halve as they fill", async () => {
  const cluster = await TestCluster.start();
  await cluster.sql("SET chunk.max_rows = 100; CREATE ARRAY B <> [x:double; y:double]");
  for (let batch = 0; batch < 30; batch++) {
    await cluster.batch("B", `x,y\n${Array.from({ length: 20 }, (_, i) => `${i * 5},${batch}`).join("\n")}`);
  }
  await expect.poll(async () => (await cluster.rows("SELECT MAX(runs) FROM sys.chunks"))[0][0]).toBeLessThanOrEqual(8);
  const [[rows, most, homes]] = await cluster.rows(
    "SELECT SUM(n), MAX(most), COUNT(*) FROM (SELECT SUM(rows) AS n, MAX(rows) AS most FROM sys.chunks GROUP BY home)",
  );
  expect([rows, homes]).toEqual([600, 3]);
  expect(most).toBeLessThanOrEqual(120);
});

test("a pile of rows at one position takes a few cuts, not one for each bit of a double", async () => {
  const cluster = await TestCluster.start();
  await cluster.sql("SET chunk.max_rows = 4; CREATE ARRAY B <> [x:double; y:double; z:double] DUPLICATES");
  await cluster.batch("B", "x,y,z\n0,0,0\n1,1,1");
  const { report } = await cluster.batch("B", `x,y,z\n${"0,0,0\n".repeat(10)}`);
  expect(await cluster.rows("SELECT rows FROM sys.chunks ORDER BY rows")).toEqual([[1], [11]]);
  expect(Math.max(...report.nodes.map((node) => node.bytesReceived))).toBeLessThan(5000);
});

test("segments that are mostly garbage are rewritten, and what lives survives", async () => {
  const disk = new MemoryDisk();
  const codec = {
    pack: (items) => Buffer.from(JSON.stringify(items)),
    unpack: (bytes) => JSON.parse(Buffer.from(bytes)),
  };
  const items = Array.from({ length: 100 }, (_, id) => ({ id, bytes: 100, text: "x".repeat(100) }));
  const segments = new Segments(disk.mount(), "test", codec, 1000);
  await segments.retain(new Set());
  for (let at = 0; at < 100; at += 10) await segments.write([items.slice(at, at + 10)], () => true);
  const before = disk.bytes;
  for (const { id } of items) if (id % 10 > 0) segments.forget(id);
  await segments.compact();
  expect(disk.bytes).toBeLessThan(before / 4);

  disk.crash();
  const live = items.filter(({ id }) => id % 10 === 0);
  const reopened = new Segments(disk.mount(), "test", codec);
  await reopened.retain(new Set(live.map(({ id }) => id)));
  expect((await reopened.read(live.map(({ id }) => id))).sort((a, b) => a.id - b.id)).toEqual(live);
});

test("a catalog that has been compacted opens the same", async () => {
  const cluster = await loaded();
  let renames = 0;
  cluster.disks.get("coordinator").onCall = (call) => (renames += Number(call === "rename"));
  const bad = `id,x,v\n${`${"y".repeat(80)},1,1\n`.repeat(1000)}`;
  for (let batch = 0; batch < 20; batch++) await cluster.batch("A", bad, { id: `b${batch}`, onError: "skip" });
  await cluster.coordinator.database.tidy();
  expect(renames).toBeGreaterThan(0);
  await cluster.batch("A", rowsWith(4), { mode: "upsert" });
  await cluster.restart();
  expect(await valueIn(cluster)).toBe(4);
  expect(await cluster.batch("A", bad, { id: "b0", onError: "skip" })).toMatchObject({
    duplicate: true,
    rejected: 1000,
  });
});

/** Flips one bit in the payload of each block in a node's files. */
function damageBlocks(cluster, node, prefix) {
  for (const [name, { synced }] of cluster.disks.get(node).files) {
    for (let at = 16, record = 0; name.startsWith(prefix) && at < synced.length; record++) {
      at += 16 + synced.readUInt32LE(at);
      if (record % 2 === 1) synced[at - 20] ^= 1;
    }
  }
}
