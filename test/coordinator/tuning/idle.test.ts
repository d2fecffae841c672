import { describe, expect, test } from "vitest";
import { Catalog } from "../../../coordinator/catalog/catalog.ts";
import { SETTINGS } from "../../../coordinator/catalog/settings.ts";
import { adviseNodes } from "../../../coordinator/tuning/advise-nodes.ts";
import { FILLS } from "../../../coordinator/tuning/idle/fill.ts";
import { Gaps } from "../../../coordinator/tuning/idle/gaps.ts";
import { Idler } from "../../../coordinator/tuning/idle/idler.ts";
import { knapsack, upperBound } from "../../../coordinator/tuning/idle/knapsack.ts";
import { skyline } from "../../../coordinator/tuning/idle/skyline.ts";
import { Preemption } from "../../../node-server/tuning/preemption.ts";
import { sumOf } from "../../../shared/base/collections.ts";
import { systemClock } from "../../../shared/base/runtime/clock.ts";
import { Life, Timeline } from "../../../simulator/time.ts";
import { Dice } from "../../support/dice.ts";
import { skyCluster } from "./indexes/support.ts";

const SEEDS = Array.from({ length: 200 }, (_, seed) => seed);
const [msOf, gainOf] = ["ms", "gain"].map((key) => (items) => sumOf(items, (item) => item[key]));

function randomTasks(dice, count) {
  return dice.times(count, () => {
    const ms = 1 + 20 * dice.random();
    return { node: dice.int(0, 2), ms, gain: 1e-9 * ms * dice.pick([1, 1.5, 4]) };
  });
}

describe("the knapsack", () => {
  test("is within 5% of its upper bound, and never overfills a slot", () => {
    for (const dice of SEEDS.map((seed) => new Dice(seed))) {
      const [items, slotMs] = [randomTasks(dice, dice.int(40, 300)), dice.int(40, 100)];
      const chosen = knapsack(items, slotMs);
      expect(msOf(chosen)).toBeLessThanOrEqual(slotMs + 1e-6);
      expect(gainOf(chosen) / upperBound(items, slotMs)).toBeGreaterThan(0.95);
      expect(gainOf(chosen) / upperBound(items, slotMs)).toBeLessThanOrEqual(1 + 1e-6);
    }
  });

  test("finds the best of all subsets of a few items", () => {
    for (const dice of SEEDS.map((seed) => new Dice(seed))) {
      const [items, slotMs] = [randomTasks(dice, 7), dice.int(5, 50)];
      const subsets = dice.times(128, (bits) => items.filter((_, i) => bits & (1 << i)));
      const best = Math.max(...subsets.filter((subset) => msOf(subset) <= slotMs).map(gainOf));
      expect(gainOf(knapsack(items, slotMs))).toBeGreaterThanOrEqual(0.99 * best);
    }
  });
});

describe.each(Object.keys(FILLS))("filling slots by %s", (name) => {
  test("does nothing where there are no slots", () => {
    expect(FILLS[name]([0, 0, 0], randomTasks(new Dice(1), 5))).toEqual([]);
  });

  test("keeps each node within its slot, and leaves no room for another task", () => {
    for (const dice of SEEDS.slice(0, 50).map((seed) => new Dice(seed))) {
      const [tasks, slotsMs] = [randomTasks(dice, 60), dice.times(3, () => dice.pick([0, 8, 30, 100]))];
      const chosen = FILLS[name](slotsMs, tasks);
      for (const [node, slotMs] of slotsMs.entries()) {
        const leftMs = slotMs - msOf(chosen.filter((task) => task.node === node));
        expect(leftMs).toBeGreaterThan(-1e-6);
        expect(tasks.filter((task) => task.node === node && !chosen.includes(task) && task.ms < leftMs)).toEqual([]);
      }
    }
  });
});

describe("the skyline", () => {
  const summary = (schedules) => schedules.map(({ ms, quanta }) => [ms, quanta]);

  test("trades time for money, by whole quanta", () => {
    expect(summary(skyline([{ ms: 20 }, { ms: 20 }], 4, 60))).toEqual([
      [20, 2],
      [40, 1],
    ]);
    expect(summary(skyline([{ ms: 60 }, { ms: 60 }], 4, 60))).toEqual([[60, 2]]);
  });

  test("keeps a task beside its input where the handoff costs more than it saves", () => {
    const tasks = (handoffMs) => [
      { ms: 10, handoffMs },
      { ms: 10, after: [0] },
      { ms: 10, after: [0] },
    ];
    expect(summary(skyline(tasks(1), 2, 60))).toEqual([
      [21, 2],
      [30, 1],
    ]);
    expect(summary(skyline(tasks(15), 2, 60))).toEqual([[30, 1]]);
  });

  test("runs an optional task only where it costs neither time nor money", () => {
    const optional = [15, 8, 5].map((ms) => ({ ms, isOptional: true }));
    const [fast, cheap] = skyline([{ ms: 20 }, { ms: 10 }, ...optional], 2, 60);
    expect(summary([fast, cheap])).toEqual([
      [20, 2],
      [30, 1],
    ]);
    expect(fast.placements.map(Boolean)).toEqual([true, true, false, true, false]);
    expect(cheap.optionals).toBe(0);
  });

  test("gives only schedules that can be run, and that no other beats", () => {
    for (const dice of SEEDS.slice(0, 50).map((seed) => new Dice(seed))) {
      const tasks = dice.times(15, (i) => ({
        ms: dice.int(1, 50),
        handoffMs: dice.int(0, 5),
        after: dice.times(i, (k) => k).filter(() => dice.chance(0.15)),
      }));
      const schedules = skyline(tasks, 4, 60);
      for (const [i, { ms, quanta, placements }] of schedules.entries()) {
        if (i > 0) expect([ms > schedules[i - 1].ms, quanta < schedules[i - 1].quanta]).toEqual([true, true]);
        expect(ms).toBe(Math.max(...placements.map(({ endMs }) => endMs)));
        expect(60 * quanta).toBeGreaterThanOrEqual(msOf(tasks));
        for (const [task, { node, startMs, endMs }] of placements.entries()) {
          const readyMs = tasks[task].after.map(
            (k) => placements[k].endMs + (placements[k].node === node ? 0 : tasks[k].handoffMs),
          );
          expect(startMs).toBeGreaterThanOrEqual(Math.max(0, ...readyMs));
          expect(
            placements.filter((other) => other.node === node && other.startMs < endMs && startMs < other.endMs),
          ).toHaveLength(1);
        }
      }
    }
  });
});

describe("advice on nodes", () => {
  const jobsOf = (shares, workMs) =>
    Array.from({ length: 600 }, (_, i) => ({
      kind: "batch",
      endMs: 1000 * i,
      serialMs: 10,
      forks: [{ shares, workMs }],
    }));
  const EVEN = new Array(32).fill(1 / 32);
  const advise = (jobs, current, settings = {}) => adviseNodes(jobs, current, SETTINGS.parse(settings));

  test("is to rent fewer for a light load, but no fewer than there are copies", () => {
    expect(advise(jobsOf(EVEN, 50), 8).advised).toBe(1);
    expect(advise(jobsOf(EVEN, 50), 8, { "cluster.replicas": 2 }).advised).toBe(2);
  });

  test("is to rent enough to keep up, and more as time counts for more", () => {
    const { advised, sizes } = advise(jobsOf(EVEN, 3500), 8);
    expect(advised).toBe(4);
    expect(sizes.find(({ nodes }) => nodes === 4).meanMs.batch).toBeCloseTo(10 + 3500 / 4, -1);
    expect(advise(jobsOf(EVEN, 3500), 8, { "indexes.alpha": 1 }).advised).toBe(32);
  });

  test("is not to rent more for work that cannot be divided", () => {
    expect(advise(jobsOf([1], 800), 1, { "indexes.alpha": 1 }).sizes.map(({ nodes }) => nodes)).toEqual([1]);
  });

  test("comes from the batches, queries and view builds that have run", async () => {
    const cluster = await skyCluster();
    await cluster.sql(`CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM stars a SIMILARITY JOIN stars b
      ON a.x = b.x AND a.y = b.y WITH SHAPE L1(3) GROUP BY a.x, a.y; SELECT MAX(n) FROM V`);
    const { jobs, current, advised, sizes } = cluster.coordinator.tuning.adviseNodes();
    expect([jobs.batch, jobs.query, jobs.build > 0, current]).toEqual([1, 1, true, 3]);
    expect(sizes.map(({ nodes }) => nodes)).toEqual(expect.arrayContaining([current, advised]));
  });
});

test("a gap is expected to last as long as the recent ones did", () => {
  let nowMs = 0;
  const gaps = new Gaps({ now: () => nowMs }, () => undefined);
  for (const gapMs of [50, 60, 55, 52, 500]) {
    nowMs += gapMs;
    gaps.begin();
    expect(gaps.leftMs).toBe(0);
    gaps.end();
  }
  const leftAfter = (ms) => (nowMs += ms) && gaps.leftMs;
  expect([leftAfter(2), leftAfter(998)]).toEqual([50, 1000]);
});

test("a node puts a task aside while it has real work", async () => {
  const rpc = { answering: 2 };
  const job = { pause: systemClock.pause, whileAlive: (work) => work };
  const events = [];
  const task = new Preemption(rpc, systemClock).run(job, true, async (turn) => events.push(await turn()));
  for (let turn = 0; turn < 20; turn++) await systemClock.pause();
  events.push("real work ends");
  rpc.answering = 1;
  await task;
  expect(events).toEqual(["real work ends", true]);
});

test("the slack of a batch is used on the nodes that have it", async () => {
  const cluster = await skyCluster({ clock: { ...systemClock, cpuMs: () => 0, now: () => 0 } });
  const { idler } = cluster.coordinator.tuning;
  const done = [];
  const work = async (_, parts, isPreemptible) => done.push({ parts: [...parts], isPreemptible });
  idler.sources.push({
    tasks: () => (done.length > 0 ? [] : [0, 1, 2].map((node) => ({ node, ms: 20, gain: 1, part: node, work }))),
  });
  idler.wake();
  cluster.coordinator.database.members.events.emit("roundSent", [50, 10, 40]);
  await expect.poll(() => done, { timeout: 60_000 }).toEqual([{ parts: [1], isPreemptible: true }]);
});

test.each([1, 3])(
  "a grant buys the tasks that it pays for, where they take %d times their estimate",
  async (slowness) => {
    const time = new Timeline();
    const idler = new Idler({
      context: { clock: new Life(time).clock, catalog: Object.assign(new Catalog(), { nodes: ["n1"] }) },
      members: { isWhole: true },
      isIdle: false,
      readAll: (read) => read({}),
    });
    let done = 0;
    const work = (_, parts) => time.sleep(10 * slowness * parts.size).then(() => (done += parts.size));
    idler.sources.push({ tasks: () => [0, 1, 2, 3, 4].map((part) => ({ node: 0, ms: 10, gain: 1, part, work })) });
    idler.start();
    await time.run(time.sleep(120_000));

    const before = done;
    idler.grant(30);
    await time.run(time.sleep(200));
    expect(done - before).toBeGreaterThanOrEqual(2);
    expect(done - before).toBeLessThanOrEqual(4);
  },
);
