import { describe, expect, test } from "vitest";
import { NO_NODE } from "../coordinator/catalog/model.ts";
import { assignArrayChunks } from "../coordinator/planner/assign-array-chunks.ts";
import { assignJoins } from "../coordinator/planner/assign-joins.ts";
import { assignViewChunks, chargeHome } from "../coordinator/planner/assign-view-chunks.ts";
import { ClusterLoad } from "../coordinator/planner/load.ts";
import { Window } from "../coordinator/planner/window.ts";
import { TestCluster } from "./support/cluster.ts";

const [X, Y, Z] = [0, 1, 2];
const COSTS = { networkPerByte: 4, cpuPerByte: 0, cpuPerJoinUnit: 1, cpuPerMergedByte: 2 };

describe("the poster's view chunk reassignment", () => {
  const loadSoFar = () => Object.assign(new ClusterLoad(3, COSTS), { network: [32, 36, 30], cpu: [36, 30, 35] });
  const v1 = (needs = []) => ({ home: X, needs, partials: [X, X, Y].map((node) => ({ node, bytes: 1 })) });

  test("X costs 42, Y 40 and Z 41", () => {
    const costs = [X, Y, Z].map((node) => {
      const load = loadSoFar();
      chargeHome(v1(), node, load);
      return load.peak;
    });
    expect(costs).toEqual([42, 40, 41]);
  });

  test("so Y wins", () => {
    const [target, load] = [v1(), loadSoFar()];
    assignViewChunks([target], load);
    expect([target.home, load.network, load.cpu]).toEqual([Y, [40, 36, 30], [36, 36, 35]]);
  });

  test("unless moving the view chunk costs more than it saves", () => {
    const target = v1([{ home: X, missing: [0, 1, 1], share: 1 }]);
    assignViewChunks([target], loadSoFar());
    expect(target.home).toBe(X);
  });
});

test("the poster's array chunk reassignment sends A1 to X, A2 to Y and A3 to Z", () => {
  const [a1, a2, a3] = [
    [X, Z],
    [Y, Z],
    [Z, Y],
  ].map((holders) => ({ load: 1, holders }));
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

describe("stage 1", () => {
  const pairsOn = (bytes, works) => {
    const chunk = { home: X, missing: [0, bytes], share: 1 };
    const delta = { home: NO_NODE, missing: [1, 1], share: 1 };
    return works.map((work) => ({ needs: [chunk, delta], usualNode: X, pinned: false, work, results: [] }));
  };

  test("spreads a hot chunk's joins, and sends the chunk once", () => {
    const [pairs, load] = [pairsOn(10, [100, 100, 100, 100]), new ClusterLoad(2, COSTS)];
    assignJoins(pairs, load);
    expect([load.cpu, load.network]).toEqual([
      [200, 200],
      [40, 0],
    ]);
  });

  test("leaves joins at home when sending the chunk would cost more", () => {
    const pairs = pairsOn(1000, [100, 100]);
    assignJoins(pairs, new ClusterLoad(2, COSTS));
    expect(pairs.map(({ node }) => node)).toEqual([X, X]);
  });
});

test("a transfer is cheaper the more the window used the chunk, unless λ is 1", () => {
  const window = new Window();
  const shares = [0, 1, 2].map(() => {
    window.add(new Map([[7, { work: 1, met: [] }]]), 2);
    return window.shareOfTransfer(7, 0.5);
  });
  expect(shares[1]).toBeLessThan(shares[0]);
  expect(shares[2]).toBe(shares[1]);
  expect([window.shareOfTransfer(7, 1), window.shareOfTransfer(8, 0.5)]).toEqual([1, 1]);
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
    cluster.network.onSend = ({ from, to, method }) => method === "fetchRuns" && fetches.push({ from, to });
    const reports = [];
    for (let batch = 1; batch <= 6; batch++) reports.push((await cluster.batch("A", cells(800, batch))).report);
    cluster.network.onSend = undefined;
    const homes = async (kind) =>
      (await cluster.rows(`SELECT DISTINCT home FROM sys.chunks WHERE kind = '${kind}'`)).length;
    const outcome = { fetches, reports, arrayHomes: await homes("array"), viewHomes: await homes("view") };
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
    expect(reports[0].nodes[0].bytesSent).toBeGreaterThan(10_000);
  });

  test("reassign gives chunks and view chunks new homes, which last", async () => {
    const { moved, arrayHomes, viewHomes } = await run("reassign");
    expect(moved).toBeGreaterThan(0);
    expect(Math.min(arrayHomes, viewHomes)).toBeGreaterThan(1);
  });
});
