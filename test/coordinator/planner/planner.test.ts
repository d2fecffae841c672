import solver from "javascript-lp-solver";
import { describe, expect, test } from "vitest";
import { heuristicMs, problemOf } from "../../../bench/planner/problems.ts";
import { NO_NODE } from "../../../coordinator/catalog/model.ts";
import { assignArrayChunks } from "../../../coordinator/planner/assign-array-chunks.ts";
import { assignViewChunks } from "../../../coordinator/planner/assign-view-chunks.ts";
import { Calibration, noAmounts } from "../../../coordinator/planner/calibration.ts";
import { improvePlan } from "../../../coordinator/planner/improve.ts";
import { LinkRates } from "../../../coordinator/planner/link-rates.ts";
import { ClusterLoad, expectedPeak } from "../../../coordinator/planner/load.ts";
import { WHOLE } from "../../../coordinator/planner/model.ts";
import { moveTarget, startPlan } from "../../../coordinator/planner/moves.ts";
import { OBJECTIVE, programOf } from "../../../coordinator/planner/program.ts";
import { Traffic } from "../../../coordinator/planner/traffic.ts";
import { Window } from "../../../coordinator/planner/window.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";

const [X, Y, Z] = [0, 1, 2];
const COSTS = {
  networkPerByte: [4, 4, 4],
  cpuPerByte: 0,
  cpuPerJoinUnit: 1,
  cpuPerTask: 0,
  cpuPerMergedByte: 2,
  cpuPerRound: 0,
  cpuPerExchange: 0,
  error: 0,
  crowding: [0, 0, 0],
  slowness: [1, 1, 1],
};
const ownHosts = (count) => new Array(count).fill(undefined);
const needOf = (home, whole, bytes = WHOLE) => ({
  cargo: { home, holders: [], traffic: new Traffic(() => whole) },
  bytes,
});

describe("the poster's view chunk reassignment", () => {
  const loadSoFar = () => Object.assign(new ClusterLoad(COSTS), { sent: [32, 36, 30], cpu: [36, 30, 35] });
  const v1 = (needs = []) => {
    const traffic = new Traffic(() => Infinity);
    for (const node of [X, X, Y]) traffic.ask(node, 1);
    return { home: NO_NODE, needs, rows: [{ traffic }] };
  };

  test("X costs 42, Y 40 and Z 41", () => {
    const costs = [X, Y, Z].map((node) => {
      const load = loadSoFar();
      moveTarget(v1(), node, load);
      return load.peak;
    });
    expect(costs).toEqual([42, 40, 41]);
  });

  test("so Y wins", () => {
    const [target, load] = [v1(), loadSoFar()];
    assignViewChunks([target], load);
    expect([target.home, load.sent, load.cpu]).toEqual([Y, [40, 36, 30], [36, 36, 35]]);
  });

  test("unless moving the view chunk costs more than it saves", () => {
    const target = v1([needOf(X, 1)]);
    assignViewChunks([target], loadSoFar());
    expect(target.home).toBe(X);
  });
});

test("the poster's array chunk reassignment sends A1 to X, A2 to Y and A3 to Z", () => {
  const [a1, a2, a3] = [
    [X, Z],
    [Y, Z],
    [Z, Y],
  ].map((holders) => ({ load: 1, holders, home: NO_NODE, rows: 1, room: [9, 9, 9] }));
  const [v1, v2, v3] = [Y, X, Z];
  const order = [
    [a2, v1],
    [a1, v1],
    [a1, v2],
    [a2, v3],
    [a3, v3],
  ];
  const budgets = [4, 3, 1];
  const homes = assignArrayChunks(
    order.map(([chunk, node], rank) => ({ chunk, node, score: 10 - rank })).reverse(),
    budgets,
  );
  expect([a1, a2, a3].map((chunk) => homes.get(chunk))).toEqual([X, Y, Z]);
  expect(budgets).toEqual([3, 2, 0]);
});

test("stage 3 moves no chunk to a node that is full", () => {
  const room = [0, 10, 0];
  const chunks = [6, 6].map((rows) => ({ load: 1, holders: [X, Y], home: X, rows, room }));
  const meetings = chunks.map((chunk) => ({ chunk, node: Y, score: 1 }));
  expect([...assignArrayChunks(meetings, [9, 9, 9]).keys()]).toEqual([chunks[0]]);
});

describe("stage 1", () => {
  /** Plans the joins of one chunk on X, each of which needs `excerpt` of its `bytes`. */
  function plan(works, { bytes, excerpt, slowness = [1, 1], ...costs }) {
    const needs = [needOf(X, bytes, excerpt)];
    const pairs = works.map((work) => ({ needs, work, results: [], node: NO_NODE }));
    const load = new ClusterLoad({ ...COSTS, slowness, ...costs });
    const bundles = [{ pairs, targets: [], node: X, pinned: false }];
    startPlan(bundles, [], load);
    improvePlan({ bundles, targets: [] }, load);
    return { cpu: load.cpu, sent: load.sent, moved: pairs.filter(({ node }) => node === Y).length };
  }

  test("spreads a hot chunk's joins, and sends the chunk once", () => {
    expect(plan([100, 100, 100, 100], { bytes: 10 })).toMatchObject({ cpu: [200, 200], sent: [40, 0] });
  });

  test("sends excerpts while they come to less than the chunk", () => {
    expect(plan([100, 100, 100, 100], { bytes: 10, excerpt: 3 }).sent).toEqual([24, 0]);
    expect(plan([100, 100, 100, 100], { bytes: 10, excerpt: 7 }).sent).toEqual([40, 0]);
  });

  test("gives a slow node less", () => {
    const moved = [1, 3].map((slow) => plan(new Array(24).fill(100), { bytes: 1, slowness: [1, slow] }).moved);
    expect(moved).toEqual([12, 6]);
  });

  test("leaves joins at home when the gain is within the error of predictions", () => {
    const moved = [0.02, 0.2].map((error) => plan([100, 10], { bytes: 0, error }).moved);
    expect(moved).toEqual([1, 0]);
  });

  test("takes in another node only if that repays its fixed costs, which weigh more on shared cores", () => {
    const movedWith = (crowding) => plan([50, 50], { bytes: 0, cpuPerRound: 60, crowding: [crowding, crowding] }).moved;
    expect([0, 1].map(movedWith)).toEqual([1, 0]);
  });

  test("sends nothing over a link that is too slow", () => {
    expect([4, 400].map((own) => plan([100, 100], { bytes: 1, networkPerByte: [4, own] }).moved)).toEqual([1, 0]);
  });

  test("swaps pairs that no single move would improve", () => {
    expect(plan([30, 30, 20, 20, 20], { bytes: 0 }).cpu).toEqual([60, 60]);
  });

  test("leaves joins at home when sending the chunk would cost more", () => {
    expect(plan([100, 100], { bytes: 1000 }).moved).toBe(0);
  });
});

test("the heuristics never beat the exact planner, and mostly come near it", () => {
  const ratios = [1, 2, 3, 4, 5, 6, 7].map((seed) => {
    const problem = problemOf(seed, 2, 1, 2);
    const { atMostZero, choices } = programOf(problem.pairs, problem.targets, problem.costs);
    const rows = [...atMostZero, ...choices.map((names) => names.map((name) => [name, 1]))];
    const variables = { [OBJECTIVE]: { cost: 1 } };
    for (const [i, row] of rows.entries())
      for (const [name, factor] of row) (variables[name] ??= {})[`row${i}`] = factor;
    const constraints = Object.fromEntries(
      rows.map((_, i) => [`row${i}`, i < atMostZero.length ? { max: 0 } : { equal: 1 }]),
    );
    const ints = Object.fromEntries(choices.flat().map((name) => [name, 1]));
    const solution = solver.Solve({ optimize: "cost", opType: "min", constraints, variables, ints });
    expect(choices.map((names) => names.filter((name) => solution[name] > 0.999).length)).toEqual(choices.map(() => 1));
    return heuristicMs(problem) / solution.result;
  });
  expect(Math.min(...ratios)).toBeGreaterThan(0.9999);
  expect(ratios.sort()[3]).toBeLessThan(1.1);
});

test("calibration finds the rates, and the node that is slow", () => {
  const calibration = new Calibration();
  const none = { ms: 0, amount: 0 };
  const usageOf = (slowness, work, bytes) => ({
    cpuMs: slowness * (3 + work * 4e-5 + bytes * 1e-5),
    bytesSent: 0,
    tasks: 0,
    messages: 0,
    bytesReceived: bytes,
    spent: { join: { ms: slowness * work * 4e-5, amount: work }, merge: none, lookup: none, rewrite: none },
  });
  for (let batch = 0; batch < 30; batch++)
    calibration.learn([1, 1, 2].map((slowness) => usageOf(slowness, 4e6 + 1e6 * (batch % 3), 1e6 * (batch % 5))));
  const [first, , third] = calibration.costs(ownHosts(3)).slowness;
  expect(third / first).toBeGreaterThan(1.8);
  const predicted = calibration.cpuMs(2, { ...noAmounts(), join: 1e7, bytesReceived: 5e6 });
  expect(predicted / usageOf(2, 1e7, 5e6).cpuMs).toBeCloseTo(1, 1);
});

test("the makespan of equally busy nodes is expected to be above their load, by as much as their times scatter", () => {
  const calibration = new Calibration();
  const dice = new Dice(1);
  const none = { ms: 0, amount: 0 };
  const makespans = dice.times(200, () => {
    const usages = dice.times(8, () => {
      const ms = 100 * (0.6 + 0.8 * dice.random());
      const spent = { join: { ms, amount: 1e7 }, merge: none, lookup: none, rewrite: none };
      return { cpuMs: ms, tasks: 0, messages: 0, bytesSent: 0, bytesReceived: 0, spent };
    });
    calibration.learn(usages);
    return Math.max(...usages.map(({ cpuMs }) => cpuMs));
  });
  const usual = makespans.reduce((sum, ms) => sum + ms) / makespans.length;
  expect(Math.abs(expectedPeak(new Array(8).fill(100), calibration.error) / usual - 1)).toBeLessThan(0.15);
  expect(expectedPeak([100, 5, 5], calibration.error)).toBeCloseTo(100, 1);
  expect(calibration.costs(ownHosts(8)).slowness).toEqual(new Array(8).fill(1));
});

test("a batch too short for the nodes' clocks teaches nothing", () => {
  const calibration = new Calibration();
  const none = { ms: 0, amount: 0 };
  const usageOf = (cpuMs, amount) => {
    const spent = { join: { ms: 0, amount }, merge: none, lookup: none, rewrite: none };
    return { cpuMs, tasks: 0, messages: 0, bytesSent: 0, bytesReceived: 0, spent };
  };
  calibration.learn([usageOf(0, 100), usageOf(0, 100), usageOf(16, 0)]);
  expect(calibration.costs(ownHosts(3))).toEqual(new Calibration().costs(ownHosts(3)));
});

test("nodes crowd each other only where they outnumber their host's cores", () => {
  const crowdingOf = (...names) => new Calibration().costs(names.map((name) => ({ name, cores: 2 }))).crowding;
  expect([crowdingOf("a", "a"), crowdingOf("a", "a", "a"), crowdingOf("a", "a", "a", "b")]).toEqual([
    [0, 0],
    [1, 1, 1],
    [0.5, 0.5, 0.5, 0],
  ]);
});

describe("a link's rate", () => {
  /** What the first of two nodes is taken to have after each batch, in which it takes so long to send 500 kB. */
  function megabitsAfter(times, peerBusyMs) {
    const links = new LinkRates();
    return times.map((ms) => {
      links.learn([{ busyMs: 5, transfer: { bytes: 500_000, ms, idleMs: ms - 1 } }, { busyMs: peerBusyMs }]);
      return Math.round(8 / (1000 * links.msPerByte(0)));
    });
  }

  test("follows a link that gets slower, and then faster", () => {
    expect(megabitsAfter([200, 200, 400, 400, 10, 10], 20)).toEqual([1000, 20, 20, 10, 10, 400]);
  });

  test("is not lowered by one stall, or by waiting for a busy peer", () => {
    expect([...megabitsAfter([2, 900, 2, 2], 20), ...megabitsAfter([200, 200, 200], 300)]).toEqual(
      new Array(7).fill(1000),
    );
  });
});

test("scattered chunks gather in a few stretches where bytes are dear", () => {
  const { bundles, targets, costs } = problemOf(1, 24, 1, 3);
  const load = new ClusterLoad({ ...costs, error: 0.15, networkPerByte: [4e-7, 4e-7, 4e-7] });
  // The window has used these chunks so often that moving one is all but free.
  for (const { needs } of targets) for (const { cargo } of needs.slice(0, 2)) cargo.traffic = new Traffic(() => 1);
  const borders = () => bundles.filter(({ node }, i) => i > 0 && node !== bundles[i - 1].node).length;
  expect(borders()).toBeGreaterThan(10);
  startPlan(bundles, targets, load);
  improvePlan({ bundles, targets }, load);
  expect(borders()).toBeLessThan(5);
});

test("a transfer is cheaper the more the window used the chunk, unless λ is 1", () => {
  const window = new Window();
  const shares = [0, 1, 2].map(() => {
    window.add(new Map([[7, { array: 1, met: [] }]]), 2);
    // Batches to another array take no place in this one's window.
    for (const _ of [0, 1]) window.add(new Map([[9, { array: 2, met: [] }]]), 2);
    return window.of(1).shareOfTransfer(7, 0.5);
  });
  expect(shares[1]).toBeLessThan(shares[0]);
  expect(shares[2]).toBe(shares[1]);
  expect([window.of(1).shareOfTransfer(7, 1), window.of(1).shareOfTransfer(8, 0.5)]).toEqual([1, 1]);
});

describe("on batches that keep hitting one node's chunks", () => {
  async function run(strategy) {
    const cluster = await TestCluster.start();
    const cells = (count, seed) =>
      `x,y\n${Array.from({ length: count }, (_, i) => `${(i * 7 + seed) % 80},${(i * 13 + seed) % 31}`).join("\n")}`;
    await cluster.sql(`SET maintenance.strategy = 'static'; SET maintenance.placement = 'range';
      CREATE ARRAY A <> [x=0,299,10; y=0,99,100] DUPLICATES`);
    await cluster.batch("A", cells(4000, 0));
    await cluster.sql(`CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y
      WITH SHAPE L2(6) GROUP BY a.x, a.y; SET maintenance.strategy = '${strategy}'`);
    const fetches = [];
    const rounds = [];
    cluster.network.onSend = ({ from, to, method, body }) => {
      if (method === "fetchRuns") fetches.push({ from, to, runs: body });
      if (method === "join") rounds.push(body);
    };
    const reports = [];
    for (let batch = 1; batch <= 6; batch++) reports.push((await cluster.batch("A", cells(800, batch))).report);
    cluster.network.onSend = undefined;
    const homes = async (kind) =>
      (await cluster.rows(`SELECT DISTINCT home FROM sys.chunks WHERE kind = '${kind}'`)).length;
    const outcome = { fetches, rounds, reports, arrayHomes: await homes("array"), viewHomes: await homes("view") };
    const rows = await cluster.rows("SELECT * FROM V ORDER BY x, y");
    await cluster.restart();
    expect(await cluster.rows("SELECT * FROM V ORDER BY x, y")).toEqual(rows);
    return { ...outcome, moved: reports.reduce((sum, report) => sum + report.chunksMoved, 0) };
  }

  test("static fetches and moves nothing", async () => {
    expect(await run("static")).toMatchObject({ fetches: [], moved: 0, arrayHomes: 1, viewHomes: 1 });
  });

  test("differential has nodes fetch from each other, and moves nothing", async () => {
    const { fetches, reports, ...rest } = await run("differential");
    expect(rest).toMatchObject({ moved: 0, arrayHomes: 1 });
    expect(fetches.length).toBeGreaterThan(0);
    expect(fetches.flatMap(({ from, to }) => [from, to])).not.toContain("coordinator");
    expect(reports[0].nodes[0].bytesSent).toBeGreaterThan(5000);
  });

  test("reassign gives chunks and view chunks new homes, which last", async () => {
    const { moved, arrayHomes, viewHomes } = await run("reassign");
    expect(moved).toBeGreaterThan(0);
    expect(Math.min(arrayHomes, viewHomes)).toBeGreaterThan(1);
  });

  test("a chunk's new home is a node that fetches it for a join anyway, and no node fetches a run twice", async () => {
    const { rounds, fetches } = await run("reassign");
    expect(rounds.flatMap(({ adopted }) => adopted).length).toBeGreaterThan(0);
    for (const { adopted, joins } of rounds) {
      const searched = joins.flatMap(({ work }) => work.tasks.map(({ stored }) => work.operands[stored].chunk));
      expect(searched).toEqual(expect.arrayContaining(adopted.map(({ home, runs }) => ({ home, runs }))));
    }
    const fetched = fetches.flatMap(({ from, runs }) => runs.map((id) => `${from} ${id}`));
    expect(new Set(fetched).size).toBe(fetched.length);
  });
});

describe("on batches that all land in one chunk", () => {
  async function hot() {
    const dice = new Dice(1);
    const cluster = await TestCluster.start({ nodes: 4 });
    const send = (count) =>
      cluster.batch("A", ["x,y", ...dice.times(count, () => [dice.random() * 50, dice.random() * 50])].join("\n"));
    await cluster.sql("CREATE ARRAY A <> [x:double=0,99,100; y:double=0,99,100] DUPLICATES");
    await send(6000);
    await cluster.sql(`CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y
      WITH SHAPE L2(15) GROUP BY a.x, a.y`);
    for (let batch = 0; batch < 3; batch++) await send(2000);
    return cluster;
  }

  test("several nodes share its join, and EXPLAIN MAINTENANCE says so", async () => {
    const cluster = await hot();
    const lines = (await cluster.rows("EXPLAIN MAINTENANCE")).flat();
    expect(lines[0]).toMatch(/^version 6: a batch to A, planned by 'reassign'/);
    expect(lines[1]).toMatch(/^steps, ms: decode [\d.]+, .* join [\d.]+, merge [\d.]+, sync [\d.]+, commit [\d.]+$/);
    const { stepsMs, totalMs } = cluster.coordinator.status().batches.at(-1);
    expect(Object.values(stepsMs).reduce((sum, ms) => sum + ms) / totalMs).toBeCloseTo(1, 1);
    expect(lines.filter((line) => /chunk \d+, in part, for the view V/.test(line)).length).toBeGreaterThan(1);
    expect(await cluster.differences()).toBe(0);
    expect((await cluster.rows("EXPLAIN MAINTENANCE VERSION 4"))[0][0]).toMatch(/^version 4/);
    await expect(cluster.rows("EXPLAIN MAINTENANCE VERSION 3")).rejects.toMatchObject({ code: "not_found" });
  });

  test("rows that it loses are shared too, whatever the shape and the grouping", async () => {
    const cluster = await hot();
    await cluster.sql(`CREATE ARRAY VIEW W AS SELECT FLOOR(b.x) AS band, COUNT(*) AS n
      FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE BOX(0:9, -2:7) GROUP BY band`);
    const parts = [];
    cluster.network.onSend = ({ method, body }) => {
      if (method === "join") parts.push(...body.joins.map(({ work }) => work.tasks.some(({ part }) => part)));
    };
    await cluster.sql("UPDATE A SET y = 50 - y WHERE x > 40");
    expect(parts.filter(Boolean).length).toBeGreaterThan(2);
    expect(await cluster.differences()).toBe(0);
  });

  test("a repair is expected to cost what its groups do, and not what their chunk does", async () => {
    const cluster = await hot();
    await cluster.sql(`CREATE OR REPLACE ARRAY VIEW V AS SELECT MIN(b.x) AS least
      FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE L2(3) GROUP BY a.x, a.y`);
    const { report } = (await cluster.sql("DELETE FROM A WHERE x < 1 AND y < 1")).batch;
    expect((await cluster.rows("EXPLAIN MAINTENANCE")).join()).toMatch(
      /round 2 of 2, for groups that had to be computed again/,
    );
    // Probing with all 12,000 rows would be expected to take over 40 ms.
    expect(report.predictedLoadMs).toBeLessThan(10);
  });

  test("the window outlasts a restart", async () => {
    const cluster = await hot();
    const saved = () => JSON.stringify(cluster.coordinator.catalog.window);
    await cluster.coordinator.checkpoint();
    const before = JSON.parse(saved());
    await cluster.restart();
    await cluster.sql("INSERT INTO A VALUES (1, 1)");
    await cluster.coordinator.checkpoint();
    expect(before).toHaveLength(3);
    expect(JSON.parse(saved()).slice(1)).toEqual(before);
  });
});
