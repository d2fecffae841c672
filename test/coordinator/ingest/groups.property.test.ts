import { expect, test } from "vitest";
import { seeds } from "../../fuzz/support.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";
import { Follower } from "../../support/follower.ts";
import { pauseNextSeal } from "../../support/pauses.ts";

const SEEDS = seeds(12);

const NEAR = `CREATE ARRAY VIEW near AS SELECT a.x, COUNT(*) AS n, MAX(b.v) AS top
  FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(3) GROUP BY a.x`;
const sorted = (rows) => rows.map(String).sort();

/** Has the batches wait behind a writer, so that they can all go together. Returns their outcomes, and the commits. */
async function together(cluster, sends) {
  const pause = pauseNextSeal();
  const blocker = cluster.sql("DELETE FROM A WHERE FALSE");
  await pause.reached;
  const outcomes = Promise.allSettled(sends.map((send) => send()));
  await cluster.settle();
  let commits = -1;
  const stop = cluster.coordinator.database.events.on("committed", ({ writes }) => (commits += writes.makesVersion));
  pause.resume();
  await Promise.all([blocker, outcomes]);
  stop();
  return { outcomes: await outcomes, commits };
}

test.each(SEEDS)("batches that go together act as if one by one, in the order of versions (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const cluster = await TestCluster.start({ nodes: dice.int(2, 3), seed });
  const [clause, column] = dice.pick([
    ["KEY (id)", 1],
    ["", 0],
  ]);
  await cluster.sql(`SET cluster.replicas = ${dice.int(1, 2)}; SET chunk.max_rows = ${dice.pick([10, 1000])};
    CREATE ARRAY A <id:int, v:int> [x] ${clause}; ${NEAR}`);
  const { version: since } = cluster.coordinator.catalog;
  const stored = new Map();
  const past = new Map();
  let [batchCount, commitCount] = [0, 0];

  for (let round = 0; round < 5; round++) {
    const batches = dice.times(8, () => ({
      mode: dice.pick(["insert", "insert", "upsert", "ignore", "delete"]),
      onError: dice.pick(["abort", "skip"]),
      rows: dice.times(dice.int(1, 4), () => [dice.int(0, 150), dice.int(0, 150), dice.int(0, 9)]),
    }));
    const sends = batches.map(
      ({ rows, ...options }) =>
        () =>
          cluster.batch("A", ["x,id,v", ...rows].join("\n"), options),
    );
    const { outcomes, commits } = await together(cluster, sends);
    const done = batches.map((batch, i) => ({ ...batch, ...outcomes[i] }));
    for (const { mode, onError, reason } of done.filter(({ reason }) => reason))
      expect([mode, onError, reason.code]).toEqual(["insert", "abort", "conflict"]);
    for (const { mode, onError, rows, value } of done
      .filter(({ value }) => value)
      .sort((a, b) => a.value.version - b.value.version)) {
      const refused = [];
      for (const [i, row] of rows.entries()) {
        const isThere = stored.has(row[column]);
        if (mode === "delete") stored.delete(row[column]);
        else if (!isThere || mode === "upsert") stored.set(row[column], row);
        else if (mode === "insert") refused.push(i + 2);
      }
      expect(value.rejects.map(({ line }) => line)).toEqual(refused);
      expect([value.rows, onError === "skip" || refused.length === 0]).toEqual([rows.length - refused.length, true]);
      expect(past.has(value.version)).toBe(false);
      past.set(value.version, sorted([...stored.values()]));
      batchCount++;
    }
    commitCount += commits;
    expect(await cluster.differences()).toBe(0);
  }

  expect(commitCount).toBeLessThan(0.75 * batchCount);
  const follower = new Follower(cluster.coordinator, "near", since);
  expect(sorted(await follower.catchUp())).toEqual(sorted(await cluster.rows("SELECT * FROM near")));
  await cluster.restart();
  for (const [version, rows] of past)
    expect(sorted(await cluster.rows(`SELECT x, id, v FROM A AS OF VERSION ${version}`))).toEqual(rows);
  expect(cluster.errors).toEqual([]);
});

async function withView(view = NEAR) {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`CREATE ARRAY A <v:int> [x]; ${view}; INSERT INTO A VALUES (0, 1)`);
  return cluster;
}

test("one bad batch among several fails alone, and the others share a commit", async () => {
  const cluster = await withView();
  const { outcomes, commits } = await together(
    cluster,
    [1, 2, 0, 3].map((x) => () => cluster.sql(`INSERT INTO A VALUES (${x}, 5)`)),
  );
  expect(outcomes.map(({ reason }) => reason?.message)).toEqual([
    undefined,
    undefined,
    "row 1, column x: 0 is already in A",
    undefined,
  ]);
  expect([commits, await cluster.rows("SELECT SUM(v) FROM A")]).toEqual([1, [[16]]]);
});

test("a batch that is sent twice at once is applied once", async () => {
  const cluster = await withView();
  const send = (x, id) => () => cluster.batch("A", `x,v\n${x},1`, { id });
  const { outcomes } = await together(cluster, [send(1, "a"), send(2, "b"), send(2, "b"), send(3, "b")]);
  expect(outcomes.map(({ value, reason }) => value?.duplicate ?? reason.code)).toEqual([
    false,
    false,
    true,
    "conflict",
  ]);
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[3]]);
});

test("a batch that would make a view fail is refused, though the next one would mend it", async () => {
  const cluster = await withView("CREATE ARRAY VIEW scale AS SELECT LOG10(SUM(v)) AS s FROM A");
  const { outcomes } = await together(
    cluster,
    ["1, -5", "2, 50"].map((row) => () => cluster.sql(`INSERT INTO A VALUES (${row})`)),
  );
  expect(outcomes.map(({ reason }) => reason?.code)).toEqual(["bad_input", undefined]);
});

test("a leader that is cancelled takes no other batch with it", async () => {
  const cluster = await withView();
  const cancel = new AbortController();
  const sends = [
    () => cluster.batch("A", "x,v\n1,1", { signal: cancel.signal }),
    ...[2, 3].map((x) => () => cluster.batch("A", `x,v\n${x},1`)),
    () => cluster.settle().then(() => cancel.abort()),
  ];
  const { outcomes } = await together(cluster, sends);
  expect(outcomes.map(({ reason }) => reason)).toEqual([cancel.signal.reason, undefined, undefined, undefined]);
  expect(await cluster.rows("SELECT x FROM A ORDER BY x")).toEqual([[0], [2], [3]]);
});

test("the batches of a group divide its work among them, and each has its own steps", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`CREATE ARRAY A <id:int, v:int> [x]; ${NEAR}`);
  const csvs = ["10,1,1", "20,2,1\n30,3,1\n40,4,1"].map((rows) => `x,id,v\n${rows}`);
  const { outcomes, commits } = await together(
    cluster,
    csvs.map((csv) => () => cluster.batch("A", csv)),
  );
  const reports = outcomes.map(({ value }) => value.report);
  expect([commits, reports.map(({ viewRowsUpdated }) => viewRowsUpdated)]).toEqual([1, [1, 3]]);
  for (const { stepsMs, totalMs } of reports)
    expect(Object.values(stepsMs).reduce((sum, ms) => sum + ms)).toBeLessThanOrEqual(totalMs + 0.1);
});
