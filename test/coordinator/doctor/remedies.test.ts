import { expect, onTestFinished, test, vi } from "vitest";
import { afterFailure, afterSuccess, nextTry } from "../../../coordinator/doctor/remedies/search.ts";
import { SimulatedCluster } from "../../../dist/simulator/cluster.js";
import { Dice } from "../../../dist/simulator/dice.js";
import { ArrayViewError } from "../../../shared/base/errors.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { EXHAUSTED } from "../../../shared/wire/protocol/memory.ts";
import { TestCluster } from "../../support/cluster.ts";
import { csv, JOIN, NEAR, POINTS } from "./support.ts";

const outcomes = async (cluster) => (await cluster.rows("SELECT outcome FROM sys.actions")).flat();

test("the search halves until it succeeds, and then closes in on the limit", () => {
  const tries = [8000];
  let bracket = afterFailure(undefined, 8000, 0.5);
  for (let step = 0; step < 6; step++) {
    const rows = nextTry(bracket, 0.5);
    tries.push(rows);
    bracket = rows <= 2500 ? afterSuccess(bracket, rows, 0.5) : afterFailure(bracket, rows, 0.5);
  }
  expect(tries).toEqual([8000, 4000, 2000, 3000, 2500, 2500, 2500]);
  expect(afterFailure(bracket, 2400, 0.5)).toEqual({ failing: 2400, working: undefined });
});

/** Each new row meets all 31 of another array, in 2 columns and a hash. A node may hold 63,000 such values, so 677 rows fit. */
async function explosive() {
  const { changedValues } = LIMITS;
  LIMITS.changedValues = 63_000;
  onTestFinished(() => Object.assign(LIMITS, { changedValues }));
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(`${POINTS}; ${POINTS.replace("points", "marks")}`);
  await cluster.batch("marks", csv(31));
  await cluster.sql(
    `CREATE ARRAY VIEW pairs AS SELECT a.v AS av, b.v AS bv ${JOIN.replace("points b", "marks b")} LINF(100)`,
  );
  return cluster;
}

test("a batch that runs out of memory is tried in smaller slices, and the next one begins from what was learnt", async () => {
  const cluster = await explosive();
  const rows = csv(800);
  await cluster.sql("SET doctor.auto_fix = false");
  await expect(cluster.batch("points", rows)).rejects.toThrow(/lower batch.slice_rows/);
  expect(await cluster.rows("SELECT cause FROM sys.findings")).toEqual([["out_of_memory"]]);
  await cluster.sql("SET doctor.auto_fix = true");
  expect((await cluster.batch("points", rows, { id: "a" })).rows).toBe(800);
  expect(await outcomes(cluster)).toEqual([
    "slices of 800 rows ran out of memory; trying 400",
    "slices of 400 rows fit, and 800 do not",
  ]);
  expect((await cluster.batch("points", rows, { id: "a" })).duplicate).toBe(true);

  await cluster.restart(["coordinator"]);
  await cluster.sql("INSERT INTO points SELECT * FROM points LIMIT 700");
  expect((await outcomes(cluster)).at(-1)).toBe("slices of 600 rows fit, and 800 do not");
  expect(await cluster.rows("SELECT COUNT(*) FROM pairs")).toEqual([[1500 * 31]]);
});

test("a batch that changes too many values even in quarters is refused without a search for what fits", async () => {
  const cluster = await explosive();
  await expect(cluster.batch("points", csv(2800))).rejects.toThrow(/lower batch.slice_rows/);
  expect((await outcomes(cluster)).map((outcome) => outcome.split("trying ")[1])).toEqual(["1,400", "700"]);
  expect(await cluster.rows("SELECT COUNT(*) FROM pairs")).toEqual([[0]]);
  expect((await cluster.batch("points", csv(2600))).rows).toBe(2600);
});

/** Fails the joins in which more than so many chunks probe, as a node does whose process has grown too large. */
function limitRounds(cluster, mostChunks) {
  const { rpc } = cluster.coordinator.database.members;
  const call = Object.getPrototypeOf(rpc).call.bind(rpc);
  rpc.call = (to, method, request, job) => {
    const probes = new Set(request?.joins?.flatMap(({ work }) => work.tasks.map(({ probe }) => probe)));
    return probes.size > mostChunks
      ? Promise.reject(new ArrayViewError("limit", EXHAUSTED, { shortage: "memory" }))
      : call(to, method, request, job);
  };
}

test("so is a view's build, and one that nothing makes fit is refused and leaves nothing", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(`SET chunk.max_rows = 500; SET batch.slice_rows = 8000; ${POINTS.replace(" DUPLICATES", "")}`);
  await cluster.batch("points", csv(8000));
  limitRounds(cluster, 11);
  await cluster.sql(NEAR);
  expect(await outcomes(cluster)).toEqual(expect.arrayContaining([expect.stringMatching(/^slices of 2,000 rows fit/)]));
  limitRounds(cluster, Infinity);
  expect(await cluster.differences()).toBe(0);

  limitRounds(cluster, 0);
  await expect(cluster.sql(NEAR.replace("near", "other").replace("0.2", "0.3"))).rejects.toThrow(EXHAUSTED);
  expect((await cluster.rows("SHOW VIEWS")).map(([name]) => name)).toEqual(["near"]);
});

test("a small batch that meets a shortage is tried again, and no later one is slowed for it", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(`${POINTS}; ${NEAR}`);
  const { rpc } = cluster.coordinator.database.members;
  const call = rpc.call.bind(rpc);
  let joins = 0;
  rpc.call = (to, method, ...rest) =>
    method === "join" && joins++ === 0
      ? Promise.reject(new ArrayViewError("limit", EXHAUSTED, { shortage: "memory" }))
      : call(to, method, ...rest);
  expect((await cluster.batch("points", csv(10))).rows).toBe(10);
  await cluster.batch("points", csv(5000));
  expect(await outcomes(cluster)).toEqual(["slices of 10 rows ran out of memory; trying 5"]);
  expect((await cluster.coordinator.doctor.facts()).requests.at(-1).profile.slices).toBe(1);
});

test("a load that cannot be read again fails for the want of memory, and says so", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY notes <s:string> [i=0,*]");
  vi.spyOn(cluster.coordinator.database.members.rpc, "call").mockRejectedValue(
    new ArrayViewError("limit", EXHAUSTED, { shortage: "memory" }),
  );
  const rows = Array.from({ length: 200 }, (_, i) => `${i},${"s".repeat(100_000)}${i}`);
  await expect(cluster.batch("notes", `i,s\n${rows.join("\n")}\n`)).rejects.toThrow(EXHAUSTED);
  vi.restoreAllMocks();
});

test("a batch that keeps a node silent past the time-out gets a longer one, and so does the next", async () => {
  const cluster = new SimulatedCluster(new Dice(1), { nodes: 1, replicas: 1, hasStandby: false, cacheBytes: 2 ** 30 });
  const story = async () => {
    const sql = (text) => cluster.insist((coordinator) => coordinator.sql(text));
    await sql(POINTS);
    const [{ coordinator }] = cluster.coordinators;
    const { rpc } = coordinator.database.members;
    const call = rpc.call.bind(rpc);
    let joins = 0;
    rpc.call = (to, method, ...rest) => {
      const [{ life }] = cluster.nodes;
      if (method === "join" && ++joins) life.freeze();
      if (method === "join") cluster.time.after(14_000, () => life.thaw());
      return call(to, method, ...rest);
    };
    await cluster.ask(() => coordinator.sql("INSERT INTO points VALUES (1, 1, 1)"));
    await cluster.ask(() => coordinator.sql("INSERT INTO points VALUES (2, 2, 2)"));
    const { events } = await coordinator.doctor.facts();
    return { joins, actions: events.between("action").map(({ outcome }) => outcome) };
  };
  const { joins, actions } = await cluster.time.run(story());
  expect(joins).toBe(3);
  expect(actions.slice(0, 2)).toEqual([
    "a node was silent for over 10.0 s; trying a time-out of 20.0 s",
    expect.stringMatching(/^a time-out of 1[78].\d s is enough$/),
  ]);
});
