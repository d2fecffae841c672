import { expect, test } from "vitest";
// The built code, as it runs faster than through the test runner's loader.
import { Clients } from "../../dist/simulator/clients.js";
import { SimulatedCluster } from "../../dist/simulator/cluster.js";
import { Dice } from "../../dist/simulator/dice.js";
import { simulate } from "../../dist/simulator/simulate.js";
import { VIEWS } from "../../dist/simulator/views.js";

const SEEDS_PER_TEST = 15;
const firstSeeds = Array.from({ length: 4 }, (_, i) => 1 + i * SEEDS_PER_TEST);

test.each(firstSeeds)("nothing is lost, doubled or wrong under simulated faults (seeds from %i)", async (first) => {
  for (let seed = first; seed < first + SEEDS_PER_TEST; seed++)
    expect((await simulate(seed)).failure, `npm run simulate -- ${seed}`).toBeUndefined();
});

test("a seed tells the same story whenever it is run", async () => {
  for (const seed of [1001, 1002, 1003]) {
    const [first, other, again] = [await simulate(seed), await simulate(seed + 100), await simulate(seed)];
    expect(again.story).toEqual(first.story);
    expect(other.story).not.toEqual(first.story);
  }
});

const FAULTS = {
  fails: () => {
    throw new Error("input/output error");
  },
  "kills its process": (cluster, host) => cluster.kill(host),
  "cuts the power everywhere": (cluster) => {
    for (const host of cluster.hosts) cluster.cutPower(host);
  },
};

/** Runs one batch of two slices, with `fault` at the nth disk call of any process. Says whether there was such a call. */
async function withFaultAt(nth, fault, replicas) {
  // With small files, the batch opens and removes some.
  const layout = { nodes: 2, replicas, hasStandby: false, cacheBytes: 2 ** 30, segmentBytes: 3000 };
  const cluster = new SimulatedCluster(new Dice(1), layout);
  const clients = new Clients(cluster);
  const upserts = (v) => {
    const changes = cluster.dice.times(12, (id) => ({ op: "update", point: { id, x: (id * v) % 12, y: id % 3, v } }));
    return clients.newBatch({ array: "points", changes });
  };
  const calls = [];
  const story = async () => {
    await clients.setUp();
    await cluster.insist((coordinator) => coordinator.sql("SET batch.slice_rows = 8; SET chunk.max_rows = 8"));
    for (const view of VIEWS[1]) await clients.createView(view);
    await clients.write(upserts(1));
    // Nodes that start from checkpoints have cached nothing, so the batch reads too.
    await cluster.insist((coordinator) => coordinator.checkpoint());
    for (const host of cluster.nodes) cluster.kill(host);
    for (const host of cluster.nodes) cluster.start(host);
    await cluster.time.sleep(1000);
    for (const host of cluster.hosts) host.disk.onCall = (call) => calls.push(call) === nth && fault(cluster, host);
    const batch = upserts(5);
    clients.excused.add("corrupt");
    await clients.unlessExcused(clients.writeOnce(batch));
    clients.excused.delete("corrupt");
    for (const host of cluster.hosts) host.disk.onCall = undefined;
    for (const host of cluster.hosts) cluster.start(host);
    await clients.readAll();
    await clients.inquire();
    const isApplied = clients.history.versions.has(batch);
    for (const host of cluster.hosts) cluster.cutPower(host);
    for (const host of cluster.hosts) cluster.start(host);
    await clients.write(upserts(7));
    await clients.readAll();
    await clients.inquire();
    clients.history.judge();
    expect(clients.history.versions.has(batch)).toBe(isApplied);
    return isApplied;
  };
  const isApplied = await cluster.time.run(cluster.time.within(300_000, "the end", story()));
  expect(cluster.bugs).toEqual([]);
  return { isApplied, calls };
}

// By default each fault meets one number of copies. With SEEDS set, it meets both.
const copiesFor = (name) => (process.env.SEEDS ? [1, 2] : [name === "kills its process" ? 2 : 1]);

test.each(Object.keys(FAULTS).flatMap((name) => copiesFor(name).map((replicas) => [name, replicas])))(
  "a batch leaves the old version or the new, whichever disk call %s (%i copies)",
  async (name, replicas) => {
    const { calls } = await withFaultAt(Infinity, undefined, replicas);
    expect(calls).toEqual(expect.arrayContaining(["open", "read", "write", "sync"]));
    const fates = new Set();
    for (let nth = 1; nth <= calls.length; nth++) fates.add((await withFaultAt(nth, FAULTS[name], replicas)).isApplied);
    expect(fates).toContain(false);
  },
);
