import { expect, test } from "vitest";
import { toSqlResult } from "../../../coordinator/server/http/results.ts";
import { systemClock } from "../../../shared/base/runtime/clock.ts";
import { tableOfRows } from "../../../shared/data/columns/table.ts";
import { TestCluster } from "../../support/cluster.ts";
import { pauseNextSeal } from "../../support/pauses.ts";

const FIELDS = ["x", "v"].map((name) => ({ name, type: "int64" }));
const rowsFrom = (start, count) => Array.from({ length: count }, (_, i) => [start + i, 1]);
const blockOf = (rows) => ({ fields: FIELDS, table: tableOfRows(["int64", "int64"], rows) });
const csvOf = (rows) => ["x,v", ...rows].join("\n");
const nearOf = (left, right) =>
  `SELECT l.x, COUNT(*) AS n FROM ${left} l SIMILARITY JOIN ${right} r ON l.x = r.x WITH SHAPE L1(20) GROUP BY l.x`;

/** The view `near` ties `a` to `tied`. Nothing ties `apart` to either. */
async function threeArrays() {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql("SET batch.slice_rows = 4");
  for (const name of ["a", "tied", "apart"])
    await cluster.sql(`CREATE ARRAY ${name} <v:int> [x] GUESSED (v); INSERT INTO ${name} VALUES (0, 1)`);
  await cluster.sql(`CREATE ARRAY VIEW near AS ${nearOf("tied", "a")}`);
  return cluster;
}

/** Begins a batch to `a` whose rows reach the view, and which then keeps its turn until `resume` or `breakOff`. */
async function pausedBatch(cluster, block = blockOf(rowsFrom(1, 9)), options = {}) {
  const pause = pauseNextSeal();
  const result = cluster.coordinator.batch("a", [block], options);
  result.catch(() => undefined);
  await pause.reached;
  return { ...pause, result };
}

test("a paused batch holds up only the writers that a view ties to its array", async () => {
  const cluster = await threeArrays();
  const paused = await pausedBatch(cluster);
  const waiting = [
    cluster.sql("INSERT INTO TIED VALUES (1, 1)"),
    cluster.sql("INSERT INTO apart SELECT x + 50, v FROM a"),
  ];
  await cluster.sql(`CREATE ARRAY other <v:int> [x]; INSERT INTO other VALUES (1, 1); SET history.versions = 50;
    CREATE ARRAY VIEW total AS SELECT COUNT(*) FROM other; CREATE INDEX ON other (v); DROP ARRAY other CASCADE`);
  await cluster.coordinator.database.tidy();
  const { version } = cluster.coordinator.catalog;
  paused.resume();
  const versions = (await Promise.all([paused.result, ...waiting])).map((result) => result.version);
  expect(versions.sort()).toEqual([version + 1, version + 2, version + 3]);
  expect(await cluster.rows("SELECT COUNT(*) FROM apart")).toEqual([[11]]);
  expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
});

test("a batch that widens a column holds up no unrelated writer", async () => {
  const cluster = await threeArrays();
  const fields = [FIELDS[0], { name: "v", type: "double" }];
  const halves = rowsFrom(1, 9).map(([x]) => [x, 0.5]);
  const building = cluster.sql(`CREATE ARRAY VIEW own AS ${nearOf("apart", "apart")}`);
  await building;
  const paused = await pausedBatch(cluster, { fields, table: tableOfRows(["int64", "double"], halves) });
  await cluster.batch("apart", csvOf([[1, 1]]));
  paused.resume();
  await paused.result;
  expect(await cluster.rows("SELECT SUM(v) FROM a")).toEqual([[5.5]]);
  expect([await cluster.rows("SELECT SUM(n) FROM own"), await cluster.differences()]).toEqual([[[4]], 0]);
});

test("a batch that widens a column is known when it is sent again, though another array took a version meanwhile", async () => {
  const cluster = await threeArrays();
  const values = ["0.5", "9007199254740993", ..."1234567"];
  const table = tableOfRows(
    ["int64", "string"],
    values.map((value, x) => [1 + x, value]),
  );
  const block = { fields: [FIELDS[0], { name: "v", type: "string" }], table };
  const options = { id: "once", onError: "skip" };
  const paused = await pausedBatch(cluster, block, options);
  await cluster.batch("apart", csvOf([[1, 1]]));
  paused.resume();
  const { version } = await paused.result;
  expect(await cluster.coordinator.batch("a", [block], options)).toMatchObject({
    version,
    rejected: 1,
    duplicate: true,
  });
});

test("batches that fill the coordinator's room while they wait hold up no unrelated one", async () => {
  const cluster = await threeArrays();
  const paused = await pausedBatch(cluster);
  const fields = [...FIELDS, { name: "ballast", type: "string" }];
  const ballast = "x".repeat(15 * 2 ** 20);
  const heavy = (x) => [{ fields, table: tableOfRows(["int64", "int64", "string"], [[x, 1, ballast]]) }];
  const waiting = [];
  for (let x = 100; x < 110; x++) waiting.push(cluster.coordinator.batch("a", heavy(x)));
  await cluster.settle();
  expect(await cluster.batch("apart", csvOf([[1, 1]]))).toMatchObject({ rows: 1 });
  paused.resume();
  await Promise.all(waiting);
});

test("a running batch stays unseen when a later one commits", async () => {
  const cluster = await threeArrays();
  const paused = await pausedBatch(cluster);
  await cluster.batch("apart", csvOf([[1, 1]]));
  expect(await cluster.rows("SELECT n FROM near")).toEqual([[1]]);
  paused.breakOff(new Error("a disk has failed"));
  await expect(paused.result).rejects.toThrow("a disk has failed");
  expect(await cluster.rows("SELECT n FROM near")).toEqual([[1]]);
});

test("a sealed batch is undone if the coordinator dies before its commit, though a later one committed", async () => {
  const cluster = await threeArrays();
  const { database } = cluster.coordinator;
  const { write } = database;
  const sealed = new Promise((resolve) => {
    database.write = (work, names) => {
      database.write = write;
      const stall = async (transaction) => {
        // It gets no version, for which later commits would wait.
        transaction.writes.makeVersion = () => 0;
        await work(transaction);
        resolve();
        await transaction.job.whileAlive(new Promise(() => undefined));
      };
      return database.write(stall, names);
    };
  });
  cluster.batch("a", csvOf([[1, 1]])).catch(() => undefined);
  await sealed;
  await cluster.batch("apart", csvOf([[1, 1]]));
  await cluster.restart(["coordinator"]);
  expect(await cluster.rows("SELECT n FROM near")).toEqual([[1]]);
  expect(await cluster.rows("SELECT COUNT(*) FROM apart")).toEqual([[2]]);
});

test("of two statements that want one name, one gets it", async () => {
  const cluster = await threeArrays();
  const statements = ["CREATE ARRAY twin <v:int> [x]", "CREATE ARRAY TWIN <v:int> [y]"];
  const outcomes = await Promise.allSettled(statements.map((sql) => cluster.sql(sql)));
  expect(outcomes.map(({ reason }) => reason?.code)).toEqual([undefined, "conflict"]);
});

test("a paused reader keeps what it can read, and nothing of other arrays", async () => {
  const cluster = await threeArrays();
  const { coordinator } = cluster;
  const [nearRuns, apartRuns] = [["a", "tied"], ["apart"]].map((names) =>
    names.flatMap((name) => [...coordinator.catalog.writable(name).chunks.values()]).map(({ runs }) => runs[0].id),
  );
  const released = new Set();
  const { rpc } = coordinator.database.members;
  const tell = rpc.tell.bind(rpc);
  rpc.tell = (to, method, body, job) => {
    if (method === "release") for (const run of body.runs) released.add(run);
    tell(to, method, body, job);
  };
  const paused = await coordinator.sql("SELECT x, n FROM near");
  await cluster.sql("DROP ARRAY VIEW near; DROP ARRAY a; DROP ARRAY tied; DROP ARRAY apart");
  expect([nearRuns, apartRuns].map((runs) => runs.map((run) => released.has(run)))).toEqual([[false, false], [true]]);
  expect((await coordinator.consume(paused, toSqlResult)).rows).toEqual([[0, 1]]);
  await coordinator.database.tidy();
  expect(nearRuns.map((run) => released.has(run))).toEqual([true, true]);
});

test.each([
  ["a change of type", "ALTER ARRAY a ALTER COLUMN v TYPE string"],
  ["a build", `CREATE ARRAY VIEW second AS ${nearOf("a", "a")}`],
])("%s holds up no unrelated writer or definition", async (_, statement) => {
  const cluster = await threeArrays();
  const pause = pauseNextSeal();
  const paused = cluster.sql(statement);
  await pause.reached;
  const other =
    await cluster.sql(`INSERT INTO apart VALUES (1, 1); CREATE ARRAY VIEW own AS ${nearOf("apart", "apart")};
    ALTER ARRAY apart ALTER COLUMN v TYPE double; DROP ARRAY VIEW own`);
  pause.resume();
  const { version } = await paused;
  expect(version).toBe(other.version + 1);
  expect(cluster.coordinator.catalog.writable("a").schema.typeChanges?.at(-1).version ?? version).toBe(version);
  expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
});

test("a small batch passes work that claims all while that waits for a large batch, and a large one does not", async () => {
  const cluster = await threeArrays();
  const paused = await pausedBatch(cluster);
  const ended = [];
  const all = cluster.coordinator.database.between(() => ended.push("all"));
  const large = cluster.batch("apart", csvOf(rowsFrom(10, 9))).then(() => ended.push("large"));
  await cluster.settle();
  await cluster.sql("INSERT INTO apart VALUES (1, 1)").then(() => ended.push("small"));
  paused.resume();
  await Promise.all([paused.result, all, large]);
  expect(ended).toEqual(["small", "all", "large"]);
});

test("a long step that is taken in a turn gives way to a small batch, and goes on with smaller chunks", async () => {
  let skewMs = 0;
  const clock = { ...systemClock, cpuMs: () => 0, now: () => systemClock.now() + skewMs };
  const cluster = await TestCluster.start({ nodes: 2, clock });
  const { network, coordinator } = cluster;
  await cluster.sql("CREATE ARRAY a <v:int> [x]");
  await coordinator.batch("a", [blockOf(rowsFrom(1, 20_000))]);
  const chunksBefore = coordinator.catalog.writable("a").chunks.size;
  let release;
  const isStepping = new Promise((resolve) => {
    network.onSend = ({ method, to }) => {
      if (method === "join" && !release) resolve((release = network.hold(to)));
      if (method !== "finish" || !release) return;
      network.onSend = undefined;
      release(0);
    };
  });
  // An expression that can fail keeps the step from being drafted.
  const select = nearOf("a", "a").replace("AS n", "AS n, SUM(SQRT(r.v)) AS roots");
  const building = cluster.sql(`CREATE ARRAY VIEW near AS ${select}`);
  await isStepping;
  skewMs = 1000;
  const inserted = await cluster.sql("INSERT INTO a VALUES (0, 1)");
  expect((await building).version).toBeGreaterThan(inserted.version);
  expect(coordinator.catalog.writable("a").chunks.size).toBeGreaterThan(chunksBefore);
  expect(await cluster.rows("SELECT COUNT(*), MIN(n), MAX(n) FROM near")).toEqual([[20_001, 21, 41]]);
  expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
});
