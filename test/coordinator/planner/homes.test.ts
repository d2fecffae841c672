import { expect, test, vi } from "vitest";
import { Calibration } from "../../../coordinator/planner/calibration.ts";
import { alongCurve } from "../../../coordinator/storage/chunks/curve.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";

const NODES = 4;
const PATCH = 60;
const BY_RANGE = "SET maintenance.strategy = 'static'; SET maintenance.placement = 'range'";
const COUNT_EQUALS =
  "CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(0) GROUP BY a.x";

/** Takes batches that each land on a patch of 6 × 8 chunks, which begins where `startOf` says. */
async function run(batches, startOf, rows = 3000) {
  const dice = new Dice(1);
  const cluster = await TestCluster.start({ nodes: NODES });
  const send = (count, start, width) =>
    cluster.batch(
      "A",
      ["x,y", ...dice.times(count, () => [start + dice.random() * width, dice.random() * 80])].join("\n"),
    );
  await cluster.sql(`${BY_RANGE}; CREATE ARRAY A <> [x:double=0,800,10; y:double=0,80,10] DUPLICATES`);
  await send(16_000, 0, 800);
  await cluster.sql(`CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y
    WITH SHAPE LINF(5) GROUP BY a.x, a.y; SET maintenance.strategy = 'reassign'`);
  const reports = [];
  for (let batch = 0; batch < batches; batch++) reports.push((await send(rows, startOf(batch), PATCH)).report);
  const [[held]] = await cluster.rows("SELECT MAX(rows) / SUM(rows) FROM sys.nodes");
  const busiestShare = ({ nodes }) =>
    (NODES * Math.max(...nodes.map((node) => node.predictedCpuMs))) /
    nodes.reduce((sum, node) => sum + node.predictedCpuMs, 0);
  return {
    moves: reports.map(({ chunksMoved }) => chunksMoved),
    loads: reports.map(busiestShare),
    storage: NODES * held,
  };
}

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

test.each([
  ["the same patch", () => 20, 1],
  ["two patches in turn", (batch) => 20 + 400 * (batch % 2), 2],
])("under batches on %s, homes move at first and then stay put", async (_, startOf, period) => {
  const { moves, loads, storage } = await run(10, startOf);
  expect(Math.min(...moves.slice(0, period))).toBeGreaterThan(30);
  expect(sum(moves.slice(2 * period))).toBeLessThan(10);
  expect(Math.max(...loads)).toBeLessThan(1.25);
  expect(storage).toBeLessThan(1.5);
});

test("homes follow a patch that drifts", async () => {
  const { moves, loads } = await run(8, (batch) => 20 * batch);
  expect(Math.min(...moves)).toBeGreaterThan(0);
  expect(Math.max(...loads)).toBeLessThan(1.25);
});

test.each([
  [1, false],
  [0.1, true],
])("with λ = %d, chunks move though that costs more than one batch gains: %s", async (lambda, hasMoved) => {
  const dice = new Dice(1);
  const cluster = await TestCluster.start({ nodes: NODES });
  const send = (count, width) =>
    cluster.batch("A", ["x", ...dice.times(count, () => dice.random() * width)].join("\n"));
  await cluster.sql(`${BY_RANGE}; CREATE ARRAY A <> [x:double=0,160,10] DUPLICATES; ${COUNT_EQUALS}`);
  await send(128_000, 160);
  await cluster.sql(`SET maintenance.strategy = 'reassign'; SET maintenance.lambda = ${lambda}`);
  let moved = 0;
  for (let batch = 0; batch < 3; batch++) moved += (await send(2000, 40)).report.chunksMoved;
  expect(moved > 0).toBe(hasMoved);
});

test("a node that outgrows its share gives up chunks, though its load does not ask for that", async () => {
  const dice = new Dice(1);
  const cluster = await TestCluster.start({ nodes: NODES });
  await cluster.sql(`${BY_RANGE}; CREATE ARRAY A <> [x:double=0,800,10] DUPLICATES; ${COUNT_EQUALS}`);
  await cluster.batch("A", ["x", ...dice.times(8000, () => dice.random() * 190)].join("\n"));
  await cluster.sql("SET maintenance.strategy = 'reassign'");
  await cluster.batch("A", ["x", ...dice.times(19, (i) => 10 * i + 5)].join("\n"));
  const [[held]] = await cluster.rows("SELECT MAX(rows) / SUM(rows) FROM sys.nodes");
  expect(NODES * held).toBeLessThan(1.5);
  expect(await cluster.differences()).toBe(0);
});

test("once a round's own cost is known, batches that take less stay where their chunks are", async () => {
  const movesWith = async (cpuPerRound) => {
    const { costs } = Calibration.prototype;
    const spy = vi.spyOn(Calibration.prototype, "costs").mockImplementation(function (hosts) {
      return { ...costs.call(this, hosts), cpuPerRound };
    });
    return sum((await run(2, () => 20, 500).finally(() => spy.mockRestore())).moves);
  };
  expect(await movesWith(0.001)).toBeGreaterThan(10);
  expect(await movesWith(1)).toBe(0);
});

test("along the curve, each cell of a square grid borders on the last", () => {
  const cells = Array.from({ length: 256 }, (_, i) => [i % 16, i >> 4]);
  const order = alongCurve(cells, (cell) => ({ low: cell, high: cell }), { sortAxes: [1, 0] });
  const steps = order.slice(1).map(([x, y], i) => Math.abs(x - order[i][0]) + Math.abs(y - order[i][1]));
  expect(new Set(steps)).toEqual(new Set([1]));
});
