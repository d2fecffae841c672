import { expect, test } from "vitest";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";

const [X, Y, USED] = [0, 1, 3];

const selectOf = (aggregate, shape) => `SELECT ${aggregate} AS n
  FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE ${shape} GROUP BY a.x, a.y`;

/** Four chunks in a row, each on a node of its own, with two columns that no view reads. */
async function fourChunks(options, noteOf = () => "unread") {
  const dice = new Dice(1);
  const cluster = await TestCluster.start({ nodes: 4, ...options });
  const send = (count, width = 400) => {
    const rows = dice.times(count, (i) => [dice.random() * width, dice.random() * 100, noteOf(i), dice.int(0, 9), 0]);
    return cluster.batch("A", ["x,y,note,used,other", ...rows].join("\n"));
  };
  await cluster.sql(`SET maintenance.strategy = 'static'; SET maintenance.placement = 'range';
    CREATE ARRAY A <note:string, used:int, other:double> [x:double=0,400,100; y:double=0,100,200] DUPLICATES`);
  await send(8000);
  const messages = [];
  cluster.network.onSend = (message) => messages.push(message);
  const sent = (method) => messages.filter((message) => message.method === method);
  return { cluster, send, sent, forget: () => messages.splice(0) };
}

test("a build fetches only its neighbours' border strips, and only the columns that it reads", async () => {
  const { cluster, sent } = await fourChunks();
  await cluster.sql(`CREATE ARRAY VIEW V AS ${selectOf("SUM(b.used)", "L2(2)")}`);
  expect(sent("fetchRuns")).toEqual([]);
  expect(sent("fetchExcerpts").map(({ body }) => body.columns)).toEqual(new Array(6).fill([X, Y, USED]));
  const replies = sent(undefined).flatMap(({ body }) => body?.offsets?.length ?? []);
  expect(replies).toHaveLength(6);
  // A chunk has about 2,000 rows, of which a fiftieth lie near a neighbour.
  expect(Math.max(...replies)).toBeLessThan(70);
});

test("a node is sent its own rows of a batch, and once for all views those near its borders", async () => {
  const { cluster, send, sent, forget } = await fourChunks();
  await cluster.sql(`CREATE ARRAY VIEW V AS ${selectOf("COUNT(*)", "L2(2)")};
    CREATE ARRAY VIEW W AS ${selectOf("MAX(b.used)", "BOX(-5:1, -1:1)")}`);
  forget();
  await send(4000);
  expect(sent("join")).toHaveLength(4);
  for (const { deltas, borders, joins } of sent("join").map(({ body }) => body)) {
    expect([joins.length, borders.length, deltas[0].chunkDeltas.length]).toEqual([2, 1, 1]);
    expect(borders[0].inserted.columns).toEqual([X, Y, USED]);
    expect(borders[0].inserted.offsets.length).toBeLessThan(150);
  }
  await cluster.sql("DELETE FROM A WHERE used = 9 OR y < 30");
  expect(await cluster.differences()).toBe(0);
});

test("an excerpt of a stored chunk serves a batch that also deletes from it", async () => {
  // Long notes make a whole chunk dearer than its excerpts.
  const { cluster, send, sent } = await fourChunks({}, (row) => `unread ${row}`.padEnd(60, "."));
  await cluster.sql(`CREATE ARRAY VIEW V AS ${selectOf("COUNT(*)", "BOX(-60:20, -50:50)")};
    CREATE ARRAY VIEW W AS SELECT b.used, COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y
      WITH SHAPE L2(30) GROUP BY b.used;
    DELETE FROM A WHERE used = 0; SET maintenance.strategy = 'differential'; SET maintenance.lambda = 1`);
  await send(1, 1);
  await cluster.sql("UPDATE A SET y = 100 - y WHERE x < 30");
  const excerpted = sent("join").filter(({ body }) => body.supplies.excerpts.length > 0 && body.deltas[0]?.removed);
  expect(excerpted.length).toBeGreaterThan(0);
  expect(await cluster.differences()).toBe(0);
});

test.each([
  ["are kept", 2 ** 30, false],
  ["are fetched again once the cache has dropped them", 600_000, true],
])("replicas of a hot chunk %s", async (_, cacheBytes, isFetchedTwice) => {
  const { cluster, send, sent } = await fourChunks({ cacheBytes });
  await cluster.sql(
    `CREATE ARRAY VIEW V AS ${selectOf("COUNT(*)", "L2(30)")}; SET maintenance.strategy = 'differential'`,
  );
  for (let batch = 0; batch < 4; batch++) {
    await send(1000, 60);
    // This crowds all else out of a small cache.
    await cluster.sql(`CREATE TABLE other${batch} AS SELECT n, SQRT(n) AS root FROM GENERATE_SERIES(1, 150000) s(n)`);
  }
  const fetched = sent("fetchRuns").flatMap(({ from, body }) => body.map((run) => `${from} ${run}`));
  expect(fetched.length).toBeGreaterThan(0);
  expect(new Set(fetched).size < fetched.length).toBe(isFetchedTwice);
});

test("an array joined with its own past is right where one run is needed both whole and as an excerpt", async () => {
  const { cluster, send, sent } = await fourChunks();
  const { version } = await send(6000, 130);
  await send(50);
  const counts = [];
  for (const strategy of ["static", "reassign"]) {
    await cluster.sql(`SET maintenance.strategy = '${strategy}'`);
    for (const from of [
      `A AS OF VERSION ${version} a SIMILARITY JOIN A b`,
      `A a SIMILARITY JOIN A AS OF VERSION ${version} b`,
    ])
      counts.push(
        (await cluster.rows(`SELECT COUNT(*) FROM ${from} ON a.x = b.x AND a.y = b.y WITH SHAPE L2(8)`))[0][0],
      );
  }
  const inBothForms = sent("scan").filter(({ body: { source } }) => {
    const whole = source.supplies?.chunks.flatMap(({ runs }) => runs);
    return source.supplies?.excerpts.some(({ chunks }) => chunks.some(({ chunk }) => whole.includes(chunk.runs[0])));
  });
  expect(inBothForms.length).toBeGreaterThan(0);
  expect(new Set(counts).size).toBe(1);
});
