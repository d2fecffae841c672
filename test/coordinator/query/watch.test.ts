import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connect } from "../../../client/index.ts";
import { Watch } from "../../../coordinator/query/watch/watch.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Follower } from "../../support/follower.ts";
import { arrayview, MAIN, scratch, up } from "../../support/processes.ts";

const SCHEMA = `CREATE ARRAY A <v:int> [x=0,1000000];
  CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n, MAX(b.v) AS most FROM A a SIMILARITY JOIN A b ON a.x = b.x
  WITH SHAPE L1(1) GROUP BY a.x`;

async function started(options) {
  const cluster = await TestCluster.start(options);
  await cluster.sql(SCHEMA);
  return cluster;
}

test("a version that the history no longer has is refused, and 0 always works", async () => {
  const cluster = await started();
  await cluster.sql("SET history.versions = 2");
  const versions = [];
  for (const x of [1, 2, 3, 4]) versions.push((await cluster.batch("A", `x,v\n${x},${x}`)).version);
  const from = (since) => new Follower(cluster.coordinator, "V", since);
  expect(() => from(versions[0])).toThrow(`are gone: the history of A begins at version ${versions[1]}`);
  expect(() => from(1)).toThrow("the view V was defined at version 2");
  expect(() => from(99)).toThrow("there is no version 99 yet");
  expect(await from(0).catchUp()).toHaveLength(4);
});

test("a batch into an empty array is replayed, though no history has its rows", async () => {
  const cluster = await started();
  const follower = new Follower(cluster.coordinator, "V", 2);
  await cluster.sql("INSERT INTO A VALUES (1, 5), (2, 6); DELETE FROM A; INSERT INTO A VALUES (7, 8)");
  expect((await follower.takeVersion()).rows.sort()).toEqual([
    [1, 2, 6],
    [2, 2, 6],
  ]);
  expect((await follower.takeVersion()).rows).toEqual([]);
  expect((await follower.takeVersion()).rows).toEqual([[7, 1, 8]]);
  await cluster.sql("DELETE FROM A; INSERT INTO A VALUES (9, 1)");
  expect(await follower.catchUp()).toEqual([[9, 1, 1]]);
});

test("a follower goes on after the loss of a node, and leaves the view as it is", async () => {
  const cluster = await started({ nodes: 3 });
  await cluster.sql("SET chunk.max_rows = 4; INSERT INTO A VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6)");
  const follower = new Follower(cluster.coordinator, "V");
  await follower.catchUp();
  await cluster.sql("DELETE FROM A WHERE x = 3");
  await follower.catchUp();
  await cluster.restart(["n2"]);
  await cluster.sql("UPDATE A SET v = 0 WHERE x > 4");
  expect((await follower.catchUp()).sort()).toEqual(await cluster.rows("SELECT * FROM V ORDER BY x"));
  follower.watch.close();
  expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
});

test.each([
  ["DROP ARRAY VIEW V", "the view V was dropped"],
  ["CREATE OR REPLACE ARRAY VIEW V AS SELECT x FROM A", "the view V was replaced"],
])("a follower that waits hears of %s", async (statement, message) => {
  const cluster = await started();
  const waiting = expect(new Follower(cluster.coordinator, "V", 2).takeVersion()).rejects.toThrow(message);
  await cluster.sql(statement);
  await waiting;
});

test("a row that cannot be computed fails its batch, and no follower hears of it", async () => {
  const cluster = await started();
  const { version } = await cluster.sql("CREATE ARRAY VIEW W AS SELECT v, 1 / (COUNT(*) - 1) AS q FROM A GROUP BY v");
  await expect(cluster.sql("INSERT INTO A VALUES (1, 1)")).rejects.toThrow("the group (v = 1): division by zero");
  await cluster.sql("INSERT INTO A VALUES (1, 1), (2, 1)");
  expect(await new Follower(cluster.coordinator, "W", version).catchUp()).toEqual([[1, 1]]);
});

test.each([1000, 1])(
  "going back in slices of %i rows, no row meets one that it never was in a version with",
  async (rows) => {
    const cluster = await started();
    const { version } = await cluster.sql(`SET batch.slice_rows = ${rows}; CREATE ARRAY B <v:int> [x=0,9];
    INSERT INTO A VALUES (1, 5), (2, 5), (3, 5); INSERT INTO B VALUES (1, 3), (2, 3), (3, 3);
    CREATE ARRAY VIEW W AS SELECT SUM(12 / (a.v - b.v)) AS q FROM A a SIMILARITY JOIN B b ON a.x = b.x
    WITH SHAPE L1(0) GROUP BY a.x`);
    const follower = new Follower(cluster.coordinator, "W", version, await cluster.rows("SELECT * FROM W"));
    await cluster.sql("UPDATE A SET v = 9; UPDATE B SET v = 5");
    expect((await follower.catchUp()).sort()).toEqual([1, 2, 3].map((x) => [x, 3]));
  },
);

test("watchers are limited, and one that closes makes room", async () => {
  const { coordinator } = await started();
  const open = () => new Watch(coordinator.database, "V", {});
  const watches = Array.from({ length: LIMITS.watchers }, open);
  expect(open).toThrow(`the number of clients that watch views is limited to ${LIMITS.watchers}`);
  watches[0].close();
  expect(open().since).toBe(2);
});

describe("over HTTP", () => {
  const folder = scratch(afterAll);
  let [running, db] = [];
  beforeAll(async () => {
    running = await up(folder);
    db = await connect(running.url);
    await db.sql(`${SCHEMA}; INSERT INTO A VALUES (1, 5), (9, 1); INSERT INTO A VALUES (2, 7)`);
  });
  afterAll(() => running.stop());
  const get = (path) => fetch(`${running.url}/v1/views/${path}`);
  const linesOf = (text) => text.trim().split("\n").map(JSON.parse);

  test("a changed row is retracted and then added, and a mark ends each version", async () => {
    const response = await get("V/changes?since=3");
    expect(response.headers.get("content-type")).toBe("application/x-ndjson");
    const [first, ...rest] = linesOf(await response.text());
    expect(first).toEqual({ version: 4, diff: -1, row: { x: 1, n: 1, most: 5 } });
    expect(rest.pop()).toEqual({ version: 4, commit: true, array: "A", inserted: 1, deleted: 0 });
    expect(rest.sort((a, b) => a.row.x - b.row.x)).toEqual(
      [1, 2].map((x) => ({ version: 4, diff: 1, row: { x, n: 2, most: 7 } })),
    );
  });

  test.each([
    ["V/changes?since=-1", 400, "since: must be a version"],
    ["V/changes?since=", 400, "since: must be a version"],
    ["V/changes?since=1", 404, "are gone"],
    ["V/changes?from=1", 400, "from"],
    ["A/changes", 400, "A is an array"],
    ["W/changes", 404, "there is no array or view named W"],
  ])("%s is refused", async (path, status, message) => {
    const response = await get(path);
    expect([response.status, (await response.json()).error.message]).toEqual([
      status,
      expect.stringContaining(message),
    ]);
  });

  test("the command prints a snapshot, and then follows until it is interrupted", async () => {
    const snapshot = await arrayview(["watch", "V", "--since", "0", "--no-follow", "--url", running.url]);
    expect(linesOf(snapshot.stdout).map((line) => line.diff ?? line.commit)).toEqual([1, 1, 1, true]);
    const child = spawn(process.execPath, [MAIN, "watch", "V", "--since", "4", "--url", running.url]);
    onTestFinished(() => child.kill());
    const line = once(createInterface(child.stdout), "line");
    await db.sql("INSERT INTO A VALUES (20, 0)");
    expect(JSON.parse(await line)).toEqual({ version: 5, diff: 1, row: { x: 20, n: 1, most: 0 } });
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([0, null]);
  });

  test("the library resumes after a restart, with nothing missed or repeated", async () => {
    const { version } = await db.sql("INSERT INTO A VALUES (30, 0)");
    const seen = [];
    for await (const change of db.watch("V", { since: version - 1 })) {
      seen.push(change.row?.x ?? change.version - version);
      if (seen.length === 4) break;
      if (!change.commit) continue;
      await running.stop();
      running = await up(folder, ["--port", new URL(running.url).port]);
      await arrayview(["sql", "INSERT INTO A VALUES (40, 0)", "--url", running.url]);
    }
    expect(seen).toEqual([30, 0, 40, 1]);
  });

  test("closing the database ends a loop that waits", async () => {
    const own = await connect(running.url);
    const next = own.watch("V")[Symbol.asyncIterator]().next();
    await own.close();
    expect(await next).toEqual({ done: true, value: undefined });
  });
});
