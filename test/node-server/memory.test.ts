import { expect, test } from "vitest";
import { Budget } from "../../node-server/memory/budget.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";
import { pauseNextSeal } from "../support/pauses.ts";

const SIDE = 14;
const NEAR = "A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE LINF(1)";
const CREATE = "CREATE ARRAY A <v:int> [x=0,*; y=0,*]; SET chunk.max_rows = 30";
/** An anchored aggregation with an extreme, a grouped aggregation that reads it, and a materialisation of pairs. */
const VIEWS = `CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n, SUM(b.v) AS total, MAX(b.v) AS most FROM ${NEAR} GROUP BY a.x, a.y;
  CREATE ARRAY VIEW G AS SELECT total, COUNT(*) AS cells, COUNT(DISTINCT most) AS kinds FROM V GROUP BY total;
  CREATE ARRAY VIEW P AS SELECT a.x, a.y, b.v FROM ${NEAR} WHERE a.v = b.v + 1`;

const sorted = (rows) => rows.map((row) => row.map(Number).join()).sort();

/** A small square and its views on nodes with next to no memory, beside a model that works them out by brute force. */
class Cramped {
  dice = new Dice(1);
  cells = new Map();
  calls = { read: 0, write: 0 };

  static async start(options) {
    const world = new Cramped();
    const cluster = (world.cluster = await TestCluster.start({ nodes: 2, cacheBytes: 20_000, ...options }));
    world.onSpill(() => {});
    await cluster.sql(CREATE);
    await world.send(world.dice.times(SIDE * SIDE, (i) => ["insert", Math.floor(i / SIDE), i % SIDE, i % 7]));
    await cluster.sql(VIEWS);
    return world;
  }

  onSpill(hear) {
    for (const disk of this.cluster.disks.values()) {
      disk.onCall = (call, name) => {
        if (!name.startsWith("spill-")) return;
        this.calls[call]++;
        hear(call);
      };
    }
  }

  async send(changes) {
    const result = await this.cluster.batch("A", ["op,x,y,v", ...changes].join("\n"), { mode: "changes" });
    for (const [op, x, y, v] of changes) {
      if (op === "delete") this.cells.delete(`${x},${y}`);
      else this.cells.set(`${x},${y}`, [x, y, v]);
    }
    return result;
  }

  changes(count = 16) {
    const { dice } = this;
    const place = () => dice.int(0, SIDE - 1);
    return dice.times(count, () => [dice.pick(["update", "update", "delete"]), place(), place(), dice.int(0, 9)]);
  }

  expected() {
    const [V, P, byTotal] = [[], [], new Map()];
    for (const [x, y, v] of this.cells.values()) {
      const near = [-1, 0, 1].flatMap((i) => [-1, 0, 1].flatMap((j) => this.cells.get(`${x + i},${y + j}`)?.[2] ?? []));
      const [total, most] = [near.reduce((a, b) => a + b), Math.max(...near)];
      V.push([x, y, near.length, total, most]);
      P.push(...near.filter((other) => v === other + 1).map((other) => [x, y, other]));
      byTotal.set(total, [...(byTotal.get(total) ?? []), most]);
    }
    const G = [...byTotal].map(([total, mosts]) => [total, mosts.length, new Set(mosts).size]);
    return { "x, y, n, total, most FROM V": V, "total, cells, kinds FROM G": G, "x, y, v FROM P": P };
  }

  /** Also that it took reading spilled states back. */
  async check() {
    const reads = this.calls.read;
    for (const [query, rows] of Object.entries(this.expected()))
      expect(sorted(await this.cluster.rows(`SELECT ${query}`)), query).toEqual(sorted(rows));
    expect(this.calls.read).toBeGreaterThan(reads);
    expect(this.cluster.errors).toEqual([]);
  }

  spillFiles() {
    return [...this.cluster.disks.values()].flatMap(({ files }) =>
      [...files].flatMap(([name, file]) => (name.startsWith("spill-") ? [file] : [])),
    );
  }
}

test("spilled views follow batches that reach every chunk, and an old reader keeps its version", async () => {
  const world = await Cramped.start();
  const old = Object.entries(world.expected()).slice(0, 2);
  const answers = await Promise.all(old.map(([query]) => world.cluster.coordinator.sql(`SELECT ${query}`)));
  const { write } = world.calls;
  for (let batch = 0; batch < 3; batch++) await world.send(world.changes());
  expect(world.calls.write).toBeGreaterThan(write);
  await world.check();
  for (const [i, answer] of answers.entries()) {
    const rows = [];
    for await (const { columns, length } of answer.tables)
      for (let row = 0; row < length; row++) rows.push(columns.map(({ values }) => values[row]));
    answer.close();
    expect(sorted(rows)).toEqual(sorted(old[i][1]));
  }
  await world.send(world.changes());
  await world.check();
});

test("a batch that fails after its changes were spilled leaves no trace", async () => {
  const world = await Cramped.start();
  await world.cluster.sql("SET batch.slice_rows = 8");
  const { write } = world.calls;
  const pause = pauseNextSeal();
  pause.reached.then(() => pause.breakOff(new Error("a disk has failed")));
  await expect(world.send(world.changes())).rejects.toThrow("a disk has failed");
  expect(world.calls.write).toBeGreaterThan(write);
  await world.check();
  await world.send(world.changes());
  await world.check();
});

test("spilled views are checkpointed, outlast restarts with no joining, and move off a drained node", async () => {
  const world = await Cramped.start({ nodes: 3 });
  const { cluster } = world;
  let joins = 0;
  await world.send(world.changes());
  await cluster.settle();
  cluster.network.onSend = ({ method }) => (joins += Number(method === "join"));
  await cluster.restart(["coordinator"]);
  await world.check();
  await cluster.coordinator.checkpoint();
  await cluster.restart();
  await world.check();
  expect(joins).toBe(0);
  await cluster.coordinator.drain("n3");
  await world.send(world.changes());
  await world.check();
});

test("a disk that takes no more spilling fails the batch, and loses nothing", async () => {
  const world = await Cramped.start();
  for (let room of [0, 4, 15]) {
    world.onSpill((call) => {
      if (call === "write" && room-- <= 0) throw new Error("no space left on device");
    });
    const message = expect.stringMatching(/spill-\d+: no space/);
    await expect(world.send(world.changes())).rejects.toMatchObject({ code: "unavailable", message });
    world.onSpill(() => {});
    await world.check();
  }
});

test("spilled states that are damaged are recomputed", async () => {
  const world = await Cramped.start();
  await world.send(world.changes());
  for (const { bytes } of world.spillFiles()) bytes.fill(7, 16);
  // Rows may have been sent before the damage is met, and then the query cannot be run again for its client.
  await world.cluster.rows("SELECT SUM(n) FROM V").catch((error) => expect(error.code).toBe("unavailable"));
  await world.check();
  await world.send(world.changes());
  await world.check();
});

test("no message outgrows a small node, whatever the size of the batch or the result", async () => {
  const cacheBytes = 400_000;
  const cluster = await TestCluster.start({ nodes: 2, cacheBytes });
  await cluster.sql(`${CREATE}; SET chunk.max_rows = 500;
    CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM ${NEAR} GROUP BY a.x, a.y`);
  let largest = 0;
  cluster.network.onSend = ({ bytes }) => (largest = Math.max(largest, bytes));
  const text = ["x,y,v", ...Array.from({ length: 120 ** 2 }, (_, i) => [Math.floor(i / 120), i % 120, i])].join("\n");
  for (const mode of ["insert", "upsert"]) await cluster.batch("A", text, { mode });
  expect(await cluster.rows("SELECT v, COUNT(*) FROM A GROUP BY v")).toHaveLength(120 ** 2);
  expect(await cluster.rows("SELECT * FROM A")).toHaveLength(120 ** 2);
  expect((await cluster.rows("SELECT SUM(n) FROM V")).flat().map(Number)).toEqual([(3 * 120 - 2) ** 2]);
  expect(largest).toBeLessThan(cacheBytes / 4);
});

test("a view of pairs is stopped at view.max_rows, whether a batch or its build would pass that", async () => {
  const cluster = await TestCluster.start();
  const view = `CREATE ARRAY VIEW P AS SELECT a.v, b.v AS w FROM ${NEAR}`;
  const pile = (rows) => cluster.batch("A", ["x,y,v", ...Array.from({ length: rows }, (_, v) => [0, 0, v])].join("\n"));
  const refusal = (needs) => ({ code: "limit", message: expect.stringMatching(`the view P.*1,000.*needs ${needs}`) });
  await cluster.sql(`CREATE ARRAY A <v:int> [x=0,*; y=0,*] DUPLICATES; SET view.max_rows = 1000; ${view}`);
  await pile(30);
  await expect(pile(10)).rejects.toMatchObject(refusal("more"));
  expect(await cluster.rows("SELECT COUNT(*) FROM P")).toEqual([[900]]);

  await cluster.sql("DROP ARRAY VIEW P");
  await pile(10);
  await expect(cluster.sql(view)).rejects.toMatchObject(refusal("more"));
  await pile(1960);
  await expect(cluster.sql(view)).rejects.toMatchObject(refusal("about 4,000,000"));
  expect(await cluster.rows("SHOW VIEWS")).toEqual([]);
});

test("a chunk, or its states, too large for a node is refused", async () => {
  const cluster = await TestCluster.start({ nodes: 1, cacheBytes: 2 ** 24 });
  const rows = (count, note) => ["x,note", ...Array.from({ length: count }, (_, x) => [x, note])].join("\n");
  await cluster.sql("CREATE ARRAY A <note:string> [x=0,*,10000]; CREATE ARRAY B <note:string> [x=0,*]");
  const wide = rows(1000, "n".repeat(9000));
  await expect(cluster.batch("A", wide)).rejects.toMatchObject({
    code: "limit",
    message: expect.stringContaining("a chunk of A"),
  });
  await cluster.batch("B", wide);

  await cluster.batch("A", rows(2000, "n"));
  const nearest = "SELECT a.x, b.x AS y FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1) NEAREST 1000";
  await expect(cluster.sql(`CREATE ARRAY VIEW V AS ${nearest}`)).rejects.toMatchObject({
    code: "limit",
    message: expect.stringContaining("in the view V: the states of one chunk"),
  });
});

test("a bucket too large for a node fails its batch", async () => {
  const cluster = await TestCluster.start({ nodes: 1, cacheBytes: 2 ** 24 });
  await cluster.sql("CREATE ARRAY A <v:int> [x=0,*]; CREATE ARRAY VIEW V AS SELECT COUNT(DISTINCT v) AS n FROM A");
  const rows = (count) => ["x,v", ...Array.from({ length: count }, (_, x) => [x, x])].join("\n");
  await cluster.batch("A", rows(10));
  await expect(cluster.batch("A", rows(150_000), { mode: "upsert" })).rejects.toMatchObject({
    code: "limit",
    message: expect.stringContaining("one bucket"),
  });
  expect(await cluster.rows("SELECT n FROM V")).toEqual([[10]]);
});

test("the budget gives up what the process lacks, takes it back, and has one job give way if that is not enough", async () => {
  let spare = 0;
  const budget = new Budget(1000, () => spare);
  const fill = async () => {
    for (let i = 0; i < 10; i++) {
      const tenant = {
        evict() {
          budget.usedBytes -= 100;
          budget.unlist(tenant);
        },
      };
      budget.usedBytes += 100;
      budget.touch(tenant);
    }
    if (budget.isOver) await budget.makeRoom();
    return budget.usedBytes;
  };
  const weighOnce = (bytes) => {
    spare = bytes;
    budget.weigh();
    spare = 0;
  };
  expect(await fill()).toBe(1000);
  weighOnce(-600);
  expect([await fill(), budget.takeExhaustion()]).toEqual([300, false]);
  weighOnce(5000);
  expect(await fill()).toBe(900);
  weighOnce(-1000);
  expect([budget.takeExhaustion(), budget.takeExhaustion()]).toEqual([true, false]);
});
