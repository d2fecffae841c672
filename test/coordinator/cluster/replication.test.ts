import { expect, test } from "vitest";
import { toSqlResult } from "../../../coordinator/server/http/results.ts";
import { tableOfRows } from "../../../shared/data/columns/table.ts";
import { SimulatedCluster } from "../../../simulator/cluster.ts";
import { Dice } from "../../../simulator/dice.ts";
import { SimulatedDisk } from "../../../simulator/disk.ts";

const SCHEMA = `SET chunk.max_rows = 50; CREATE ARRAY A <v:int, note:string> [x];
  CREATE ARRAY VIEW V AS SELECT a.x, SUM(b.v) AS total FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1) GROUP BY a.x`;
const FIELDS = Object.entries({ x: "int64", v: "int64", note: "string" }).map(([name, type]) => ({ name, type }));
const ROWS = 1000;

function blockOf(v, from = 0, to = ROWS, note = "") {
  const rows = Array.from({ length: to - from }, (_, i) => [from + i, v, note]);
  return { fields: FIELDS, table: tableOfRows(["int64", "int64", "string"], rows) };
}

/** Tells `story` of a loaded cluster, in simulated time. Its requests are made once, with no client's patience. */
function scenario(name, layout, story) {
  test(name, async () => {
    const defaults = { nodes: 3, replicas: 2, hasStandby: false, cacheBytes: 2 ** 30, segmentBytes: 2 ** 25 };
    const cluster = new SimulatedCluster(new Dice(1), { ...defaults, ...layout });
    const { time } = cluster;
    const sql = (text) => cluster.ask(async (own) => own.consume(await own.sql(text), toSqlResult));
    const tools = {
      cluster,
      time,
      rows: async (text) => (await sql(text)).rows,
      host: (id) => cluster.hosts.find((host) => host.name === id),
      upsert: (blocks) => cluster.ask((own) => own.batch("A", blocks, { mode: "upsert" })),
      status: () => cluster.insist(async (own) => own.status()),
      settle: () => time.sleep(1000).then(() => cluster.insist((own) => own.settle())),
      async expectAll(v) {
        expect((await sql("SELECT COUNT(*), SUM(v) FROM A")).rows).toEqual([[ROWS, ROWS * v]]);
        expect((await sql("SELECT SUM(total) FROM V")).rows).toEqual([[(3 * ROWS - 2) * v]]);
      },
    };
    const whole = async () => {
      await cluster.insist((own) => own.sql(SCHEMA));
      await tools.upsert([blockOf(1)]);
      await story(tools);
    };
    await time.run(time.within(600_000, "the end", whole()));
    expect(cluster.bugs).toEqual([]);
  });
}

for (const fault of ["dies", "freezes"]) {
  scenario(`a batch during which a node ${fault} is planned again on the others`, {}, async (tools) => {
    const { cluster, time, host, upsert, expectAll, settle, status } = tools;
    const n2 = host("n2");
    n2.disk.onCall = () => (fault === "dies" ? cluster.kill(n2) : n2.life.freeze());
    const { report } = await time.within(6000, "the batch", upsert([blockOf(2)]));
    expect(report.nodes.map(({ id }) => id)).toEqual(["n1", "n3"]);
    await expectAll(2);
    await settle();
    expect(await status()).toMatchObject({
      runsToCopy: 0,
      nodes: [{ state: "up" }, { state: "down" }, { state: "up" }],
    });
    // Which only works if the lost copies have been made again, those of the history too.
    cluster.kill(host("n1"));
    await expectAll(2);
    expect(await tools.rows("SELECT SUM(v) FROM A AS OF VERSION 3")).toEqual([[ROWS]]);
  });
}

scenario(
  "a batch too large for memory begins again from the spool",
  {},
  async ({ cluster, host, upsert, rows, expectAll }) => {
    const note = "n".repeat(30_000);
    await rows("SET batch.slice_rows = 200");
    function* blocks() {
      for (let from = 0; from < ROWS; from += 100) yield blockOf(2, from, from + 100, note);
      expect([...host("c1").disk.files.keys()]).toContain("spool-1");
      cluster.kill(host("n3"));
    }
    expect(await upsert(blocks())).toMatchObject({ rows: ROWS });
    await expectAll(2);
    expect(await rows("SELECT MIN(LENGTH(note)) FROM A")).toEqual([[note.length]]);
    expect([...host("c1").disk.files.keys()]).toEqual(["catalog"]);
  },
);

scenario(
  "batches go on while lost view chunks are recomputed",
  {},
  async ({ cluster, host, upsert, rows, status, expectAll }) => {
    await rows("SET batch.slice_rows = 20");
    cluster.kill(host("n1"));
    await upsert([blockOf(5, 0, 10)]);
    expect((await status()).viewChunksToRecompute).toBeGreaterThan(0);
    await upsert([blockOf(1, 0, 10)]);
    await expectAll(1);
  },
);

scenario(
  "a batch cannot leave a lost view chunk unreadable",
  {},
  async ({ cluster, host, upsert, rows, expectAll }) => {
    await rows("SET batch.slice_rows = 20");
    cluster.kill(host("n1"));
    // Each of these makes the sums of two neighbours overflow, and they reach every chunk in turn.
    for (let from = 0; from < ROWS; from += 10)
      await expect(upsert([blockOf(2n ** 62n, from, from + 2)])).rejects.toThrow("integer overflow");
    await expectAll(1);
  },
);

scenario("with too few nodes for the copies, reads go on and batches are refused", { nodes: 2 }, async (tools) => {
  const { cluster, host, upsert, expectAll, settle } = tools;
  cluster.kill(host("n2"));
  await expectAll(1);
  await expect(upsert([blockOf(2)])).rejects.toThrow("new rows must be held by 2 nodes, but node n2 is down");
  cluster.start(host("n2"));
  await settle();
  await upsert([blockOf(2)]);
  await expectAll(2);
});

scenario("with one copy, the error names the node, and all resumes when it returns", { replicas: 1 }, async (tools) => {
  const { cluster, time, host, upsert, expectAll } = tools;
  cluster.kill(host("n2"));
  const message = "node n2 stopped answering; no other node has its data";
  await expect(upsert([blockOf(2)])).rejects.toMatchObject({ code: "unavailable", message });
  await expect(time.within(100, "the refusal", expectAll(1))).rejects.toThrow(message);
  cluster.start(host("n2"));
  await time.sleep(1000);
  await expectAll(1);
});

scenario("of two nodes that cannot reach each other, one is left out until they can", {}, async (tools) => {
  const { cluster, time, upsert, status, settle, expectAll } = tools;
  const mend = cluster.network.cut("n1", "n3");
  await time.within(10_000, "the batch", upsert([blockOf(2)]));
  await time.sleep(20_000);
  expect((await status()).nodes.map(({ state }) => state)).toEqual(["down", "up", "up"]);
  mend();
  await time.sleep(5000);
  await settle();
  expect((await status()).nodes.map(({ state }) => state)).toEqual(["up", "up", "up"]);
  await expectAll(2);
});

for (const replicas of [1, 2]) {
  scenario(
    `a new node takes its share, and a drained one gives up all (${replicas} copies)`,
    { replicas },
    async (tools) => {
      const { cluster, time, host, rows, upsert, status, settle, expectAll } = tools;
      await upsert([blockOf(2)]);
      cluster.addNode();
      await settle();
      for (const node of (await status()).nodes) expect(node.rows / ROWS).toBeCloseTo(1 / 4, 1);
      const [[mirrored]] = await rows("SELECT COALESCE(SUM(rows), 0) FROM sys.chunks WHERE mirrors = 'n4'");
      expect(mirrored / ROWS).toBeCloseTo((replicas - 1) / 4, 1);

      const { disk } = host("n1");
      await Promise.all([cluster.ask((own) => own.drain("n1")), upsert([blockOf(3)])]);
      await time.sleep(2000);
      expect(await status()).toMatchObject({ runsToCopy: 0, nodes: [{ id: "n2" }, { id: "n3" }, { id: "n4" }] });
      expect([...disk.files.keys()]).toEqual(["identity"]);
      await expectAll(3);
      expect(await rows("SELECT SUM(v) FROM A AS OF VERSION 3")).toEqual([[ROWS]]);
    },
  );
}

scenario("the last nodes that the copies need cannot be drained", { nodes: 2 }, async ({ cluster }) => {
  await expect(cluster.ask((own) => own.drain("n1"))).rejects.toMatchObject({ code: "conflict" });
  await expect(cluster.ask((own) => own.drain("n9"))).rejects.toMatchObject({ code: "not_found" });
});

scenario(
  "a running cluster can be given more copies",
  { replicas: 1 },
  async ({ cluster, host, rows, settle, expectAll }) => {
    await expect(rows("SET cluster.replicas = 4")).rejects.toThrow("only 3 nodes");
    await rows("SET cluster.replicas = 3");
    await settle();
    for (const id of ["n1", "n3"]) cluster.kill(host(id));
    await expectAll(1);
  },
);

scenario("a coordinator that restarts has no view recomputed", {}, async ({ cluster, host, status, expectAll }) => {
  cluster.kill(host("c1"));
  cluster.start(host("c1"));
  expect((await status()).viewChunksToRecompute).toBe(0);
  await expectAll(1);
  const { cached } = host("c1").disk.files.get("catalog");
  expect(cached.toString()).not.toContain('"home":-1');
});

scenario(
  "a standby takes over at once, and the old coordinator answers no more",
  { hasStandby: true },
  async (tools) => {
    const { cluster, time, host, upsert, expectAll } = tools;
    await time.sleep(5000);
    const { coordinator: old } = host("c1");
    cluster.start(host("c2"));
    await time.sleep(10);
    await expect(old.sql("SELECT COUNT(*) FROM A")).rejects.toThrow("another coordinator has taken over");
    await time.sleep(1000);
    await upsert([blockOf(2)]);
    await expectAll(2);
  },
);

scenario(
  "a coordinator finds out that it was replaced, though a batch holds up all else",
  { hasStandby: true },
  async ({ cluster, time, host, rows, upsert }) => {
    await rows("SET batch.slice_rows = 100");
    async function* stalled() {
      yield blockOf(2);
      await time.sleep(100_000);
    }
    const refusal = expect(upsert(stalled())).rejects.toMatchObject({ code: "unavailable" });
    await time.sleep(1000);
    cluster.addNode();
    await time.sleep(2000);
    cluster.start(host("c2"));
    await time.within(2000, "the refusal", refusal);
  },
);

scenario("damage that nobody reads is found and mended", { nodes: 2 }, async ({ cluster, time, host, expectAll }) => {
  const file = host("n1").disk.files.get("runs-000000001");
  file.cached = file.synced = Buffer.from(file.cached).fill(7, 100, 2000);
  await time.sleep(15_000);
  for (const each of cluster.hosts) cluster.cutPower(each);
  for (const id of ["c1", "n1"]) cluster.start(host(id));
  await time.sleep(12_000);
  await expectAll(1);
});

scenario(
  "a missing file is named",
  { replicas: 1, segmentBytes: 2000 },
  async ({ cluster, time, host, upsert, expectAll }) => {
    await upsert([blockOf(2, 0, 100)]);
    const { files } = host("n1").disk;
    const [name] = [...files.keys()].filter((each) => each.startsWith("runs-0")).sort();
    cluster.kill(host("n1"));
    files.delete(name);
    cluster.start(host("n1"));
    await time.sleep(1000);
    await expect(expectAll(1)).rejects.toMatchObject({
      code: "corrupt",
      message: expect.stringContaining(`n1/${name} is missing`),
    });
  },
);

scenario("a node with a disk call that never returns names it, and starts again", {}, async (tools) => {
  const { cluster, time, host, upsert, status, expectAll } = tools;
  host("n1").disk.hang = new Promise(() => {});
  await upsert([blockOf(2)]);
  host("n1").disk.hang = undefined;
  await time.sleep(60_000);
  expect(cluster.story.join("\n")).toMatch(/n1: it exits .*of n1\/\S+ has not returned/);
  expect((await status()).nodes.map(({ state }) => state)).toEqual(["up", "up", "up"]);
  await expectAll(2);
});

scenario("a catalog that has lost its end is refused", {}, async ({ cluster, time, host }) => {
  await time.sleep(100);
  for (const each of cluster.hosts) cluster.kill(each);
  const file = host("c1").disk.files.get("catalog");
  file.cached = file.synced = file.cached.subarray(0, -1);
  for (const each of cluster.hosts) cluster.start(each);
  await time.sleep(20_000);
  expect(cluster.story.join("\n")).toMatch(/c1\/catalog.* lacks commits that node n\d has seen/);
  expect(host("c1").coordinator).toBeUndefined();
});

scenario("a node that fails to join disturbs no query", {}, async ({ cluster, time }) => {
  cluster.addNode().disk.onCall = (call) => {
    if (call === "rename") throw new Error("read-only file system");
  };
  const answer = await cluster.ask((own) => own.sql("SELECT SUM(v) FROM A"));
  await time.sleep(10_000);
  expect(cluster.story.join("\n")).toContain("cannot make n4/identity");
  expect((await toSqlResult(answer)).rows).toEqual([[ROWS]]);
});

scenario("a lost catalog is recovered without a node that was struck off", {}, async (tools) => {
  const { cluster, host, settle, status, expectAll } = tools;
  cluster.kill(host("n3"));
  await cluster.time.sleep(10_000);
  await settle();
  cluster.kill(host("c1"));
  host("c1").disk = new SimulatedDisk("c1", cluster.dice);
  cluster.start(host("c1"));
  await status();
  await expectAll(1);
});

scenario(
  "a missing catalog that has no copies is named, and the nodes keep their data",
  { replicas: 1 },
  async ({ cluster, time, host, status, expectAll }) => {
    const c1 = host("c1");
    const { disk } = c1;
    cluster.kill(c1);
    c1.disk = new SimulatedDisk("c1", cluster.dice);
    cluster.start(c1);
    await time.sleep(3000);
    expect(cluster.story.join("\n")).toMatch(/c1\/catalog.* is missing or empty, but node n\d holds the data/);
    cluster.kill(c1);
    c1.disk = disk;
    cluster.start(c1);
    await status();
    await expectAll(1);
  },
);

scenario("disk use stays within twice the live rows and their history", { segmentBytes: 2 ** 18 }, async (tools) => {
  const { cluster, time, rows, upsert, status } = tools;
  const note = "n".repeat(200);
  await rows("DROP ARRAY VIEW V; SET history.versions = 2; SET chunk.max_rows = 500");
  await upsert([blockOf(1, 0, ROWS, note)]);
  const bytesOnDisk = () =>
    cluster.nodes
      .flatMap(({ disk }) => [...disk.files])
      .reduce((sum, [name, file]) => sum + (name === "catalog-copy" ? 0 : file.cached.length), 0);
  // Two copies of the rows, and of two batches that each replaced a tenth of them.
  const live = 2 * 1.4 * ROWS * (8 + 8 + 4 + note.length);
  for (let batch = 0; batch < 60; batch++) {
    const from = (batch * 370) % (ROWS - 100);
    await upsert([blockOf(batch, from, from + 100, note)]);
    await time.sleep(1000);
    if (batch > 2) expect(bytesOnDisk()).toBeLessThan(2 * live);
  }
  expect((await status()).arrays[0].rows).toBe(ROWS);
  await rows("DROP ARRAY A");
  await time.sleep(2000);
  expect(bytesOnDisk()).toBeLessThan(live / 10);
});
