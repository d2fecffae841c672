/**
 * One simulated run: the real coordinator and nodes in one process, where a seed decides time, the network and the
 * disks.
 *
 *   1. Clients write, read and tune, while up to six faults strike (`faults.ts`).
 *   2. The faults stop, and the cluster must become whole again in time.
 *   3. The power fails everywhere, and with R copies R − 1 nodes never come back.
 *   4. All that the clients were told is compared with a brute-force model (`history.ts`).
 *
 * Nothing here may use the real clock or `Math.random`, or a seed would no longer replay its story.
 */
import { ok } from "node:assert/strict";
import { Administrator } from "./administrator.ts";
import { Analyst } from "./analyst.ts";
import { Clients } from "./clients.ts";
import { type Layout, SimulatedCluster } from "./cluster.ts";
import { Dice } from "./dice.ts";
import { Faults } from "./faults.ts";
import { transact } from "./transactions.ts";
import { VIEWS } from "./views.ts";

export interface Outcome {
  readonly seed: number;
  readonly failure?: string;
  readonly story: readonly string[];
  readonly faults: ReadonlyMap<string, number>;
  readonly batches: number;
  readonly reads: number;
  readonly simulatedMs: number;
}

/** Once the faults have stopped, all work must be done within this time. */
const RECOVERY_MS = 90_000;
const LONGEST_FAULTS_MS = 300_000;
/** A node that has started has checked all its runs after this time. */
const SCRUB_MS = 14_000;

export async function simulate(seed: number): Promise<Outcome> {
  const dice = new Dice(seed);
  const cluster = new SimulatedCluster(dice, randomLayout(dice));
  const clients = new Clients(cluster);
  const faults = new Faults(cluster, clients);
  cluster.tell(JSON.stringify(cluster.layout));
  const failure = await cluster.time.run(live(cluster, clients, faults)).then(
    () => undefined,
    (error) => (error instanceof Error ? error.stack : String(error)),
  );
  const { versions, readings } = clients.history;
  return {
    ...{ seed, story: cluster.story, faults: faults.counts, simulatedMs: cluster.time.nowMs },
    failure: cluster.bugs.at(0) ?? failure,
    batches: versions.size,
    reads: readings.length,
  };
}

function randomLayout(dice: Dice): Layout {
  const replicas = dice.pick([1, 1, 2, 2, 2, 3]);
  return {
    nodes: replicas + dice.pick([0, 1, 1, replicas < 3 ? 2 : 1]),
    replicas,
    hasStandby: dice.chance(0.3),
    // With the least cache, a bulk load is stored in several rounds.
    cacheBytes: dice.chance(0.15) ? dice.pick([30_000, 30_000, 20]) : 2 ** 30,
    segmentBytes: dice.chance(0.25) ? 12_000 : 2 ** 25,
    memoryBytes: dice.chance(0.15) ? dice.pick([1500, 6000]) : undefined,
    readingMs: dice.chance(0.15) ? 2 : 0,
    // With 0 nothing is learned, and even the smallest batch is planned.
    cpuMsPerReading: dice.pick([0, 0, 0.01, 5]),
  };
}

async function live(cluster: SimulatedCluster, clients: Clients, faults: Faults): Promise<void> {
  const { dice, time } = cluster;
  await time.within(RECOVERY_MS, "the start", clients.setUp());

  const administrator = new Administrator(cluster, clients);
  const analyst = new Analyst(cluster, clients);
  let isStormy = true;
  const often = async (least: number, most: number, act: () => Promise<void>): Promise<void> => {
    for (let count = 0; count < least || (isStormy && count < most); count++) {
      await time.sleep(dice.pick([0, 10, 1000, 6000]) * dice.random());
      await clients.unlessExcused(act());
    }
  };
  const createViews = async (): Promise<void> => {
    for (const view of dice.some(VIEWS).slice(0, 2).flat()) {
      await time.sleep(dice.pick([0, 0, 4000]) * dice.random());
      // A build takes milliseconds, so few writes would meet one by chance.
      const amid = dice.times(dice.pick([0, 3]), async () => {
        await time.sleep(dice.pick([10, 40, 150]) * dice.random());
        await clients.unlessExcused(clients.writeSomehow());
      });
      await Promise.all([clients.createView(view), ...amid]);
    }
  };
  const working = Promise.all([
    clients.unlessExcused(createViews()),
    ...dice.times(2, () => often(3, 6, () => clients.writeSomehow())),
    often(3, 8, () => clients.readSomehow()),
    often(1, 2, () => transact(cluster, clients)),
    often(2, 5, () => administrator.tuneSomehow()),
    often(dice.int(0, 1), 1, () => analyst.makeTable()),
  ]);
  // A client's failure ends the run at once.
  const inflicting = time.within(LONGEST_FAULTS_MS, "the end of the faults", faults.inflict(dice.int(1, 6)));
  await Promise.race([inflicting, working.then(() => inflicting)]);
  isStormy = false;
  cluster.tell("the faults have stopped");
  await time.within(RECOVERY_MS, "the end of the clients' work", working);

  await time.within(RECOVERY_MS, "the recovery", recover(cluster, clients, faults));
  await time.within(RECOVERY_MS, "the restart after a disaster", surviveDisaster(cluster, clients));
  await time.within(RECOVERY_MS, "the last lookups", Promise.all([administrator.check(), analyst.check()]));
  clients.history.judge();
}

/**
 * Waits until every node is up and every copy is made, and writes once more. With one copy, a damaged file stays
 * damaged.
 */
async function recover(cluster: SimulatedCluster, clients: Clients, { harmed }: Faults): Promise<void> {
  const { time, layout } = cluster;
  if (harmed && layout.replicas > 1) {
    cluster.kill(harmed);
    cluster.start(harmed);
    await time.sleep(SCRUB_MS);
  }
  const isHarmed = harmed !== undefined && layout.replicas === 1;
  for (; ; await time.sleep(500)) {
    const { nodes, runsToCopy, viewChunksToRecompute } = await cluster.insist(async (own) => own.status());
    const up = nodes.filter(({ state, damagedRuns }) => state === "up" && (isHarmed || damagedRuns === 0));
    if (up.length === cluster.nodes.length && runsToCopy === 0 && (isHarmed || viewChunksToRecompute === 0)) break;
  }
  if (!isHarmed) clients.excused.delete("corrupt");
  await clients.unlessExcused(clients.write(clients.newBatch()));
  await clients.inquire();
}

/** The power fails everywhere, and with R copies R − 1 nodes never come back. All must still be readable. */
async function surviveDisaster(cluster: SimulatedCluster, clients: Clients): Promise<void> {
  const { dice, layout, nodes, coordinators } = cluster;
  if (dice.chance(0.5)) await clients.readAll();
  for (const host of cluster.hosts) cluster.cutPower(host);
  const survivors = dice.shuffled(nodes).slice(layout.replicas - 1);
  ok(survivors.length > 0, "more nodes were drained than could be spared");
  cluster.tell(`the power fails, and only ${survivors.map(({ name }) => name)} come back`);
  for (const host of [dice.pick(coordinators), ...survivors]) cluster.start(host);
  await clients.readAll();
  await clients.inquire();
}
