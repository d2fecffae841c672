import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Session } from "../../../client/session.ts";
import { Job } from "../../../coordinator/cluster/job.ts";
import { serveHttp } from "../../../coordinator/server/http/server.ts";
import { TestCluster } from "../../support/cluster.ts";

const NEAR = "FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(2)";
const COUNTS = `SELECT a.id, COUNT(*) AS n ${NEAR} GROUP BY a.id`;

async function served() {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql("CREATE ARRAY A <id:int> [x=0,*,50] KEY (id)");
  await cluster.batch("A", `id,x\n${Array.from({ length: 400 }, (_, i) => `${i},${i}\n`).join("")}`);
  await cluster.sql(`CREATE ARRAY VIEW old AS ${COUNTS}; SET batch.slice_rows = 100`);
  const http = await serveHttp(cluster.coordinator, { host: "127.0.0.1", port: 0 }, pino({ level: "silent" }));
  const session = new Session(http.url);
  onTestFinished(async () => {
    await session.close();
    await http.close();
  });
  return { cluster, session };
}

/** Closes the connection at the statement's `nth` call to a node, which then has no reply until it is cancelled. */
async function cancelAtCall(nth, session, catalog, sql) {
  const { version } = catalog;
  const { call, finish } = Job.prototype;
  const client = new AbortController();
  const held = new Map();
  let calls = 0;
  Job.prototype.call = function (node, method, request) {
    const reply = call.call(this, node, method, request);
    // A seal is part of the commit, and checkpoints, like the merges after a commit, are not the statement's.
    if (["seal", "checkpoint"].includes(method) || catalog.version > version || ++calls !== nth) return reply;
    reply.catch(() => undefined);
    client.abort();
    return new Promise((resolve) => held.set(this, () => resolve(reply)));
  };
  const ended = new Promise((resolve) => {
    Job.prototype.finish = function (committed) {
      finish.call(this, committed);
      if (!held.has(this)) return;
      held.get(this)();
      resolve();
    };
  });
  try {
    await session.sql(sql, [], client.signal);
    return false;
  } catch (error) {
    expect(error.name).toBe("AbortError");
    await ended;
    return true;
  } finally {
    Object.assign(Job.prototype, { call, finish });
  }
}

test.each([
  ["an aggregation", `CREATE ARRAY VIEW V AS ${COUNTS}`],
  ["stored pairs", `CREATE ARRAY VIEW V AS SELECT a.id, b.id AS other ${NEAR}`],
  ["a replacement", "CREATE OR REPLACE ARRAY VIEW old AS SELECT x % 7 AS r, COUNT(*) AS n FROM A GROUP BY x % 7"],
  ["an update", "UPDATE A SET x = x + 1"],
  ["a query", `SELECT MAX(b.id) ${NEAR} WHERE a.id > 3 GROUP BY a.x % 2`],
])("cancelling %s at any point leaves nothing behind, and stops the script", async (_, statement) => {
  const { cluster, session } = await served();
  const { catalog, database } = cluster.coordinator;
  const state = async () => ({
    held: [catalog.views, catalog.aggregations, catalog.arrays].map((entries) => [...entries.keys()]),
    version: catalog.version,
    builds: (await session.status()).builds,
    rows: await cluster.rows("SELECT SUM(n), SUM(x) FROM old"),
  });
  const before = await state();
  let nth = 1;
  for (; await cancelAtCall(nth, session, catalog, `${statement}; CREATE ARRAY later <> [i]`); nth += 1 + (nth >> 2)) {
    await database.definitions.run("all", () => database.between(() => undefined));
    expect(await state()).toEqual(before);
  }
  expect(nth).toBeGreaterThan(2);
  await cluster.sql("INSERT INTO A (id, x) VALUES (1000, 77)");
  expect(await cluster.differences()).toBe(0);
  expect(cluster.errors).toEqual([]);
});

test("the status says how far a build is, until it ends", async () => {
  const { cluster, session } = await served();
  const seen = [];
  cluster.coordinator.database.events.on("committed", () => seen.push(...cluster.coordinator.status().builds));
  await session.sql(
    `CREATE ARRAY VIEW V AS SELECT n, COUNT(*) AS m FROM (${COUNTS.replace("L1(2)", "L1(3)")}) c GROUP BY n`,
  );
  const shares = seen.map(({ share }) => share);
  expect(new Set(seen.map(({ view }) => view))).toEqual(new Set(["V"]));
  expect(shares).toEqual(shares.toSorted((a, b) => a - b));
  expect([shares[0], shares.at(-1)]).toEqual([0, 1]);
  expect(new Set(shares).size).toBeGreaterThan(4);
  expect((await session.status()).builds).toEqual([]);
});
