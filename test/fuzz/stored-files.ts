import { expect, test } from "vitest";
import { systemClock } from "../../shared/base/runtime/clock.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";
import { MemoryDisk } from "../support/memory-disk.ts";
import { DAMAGES, outcomeOf, SAMPLE, SAMPLE_QUERIES, seeds } from "./support.ts";

/** Goes on by 10 ms at each turn of the event loop, so that waits are short, and the same however busy the machine is. */
function turnClock() {
  const timers = new Set();
  let now = 0;
  let isTurning = false;
  const turn = () => {
    now += 10;
    for (const timer of [...timers]) if (timer.at <= now && timers.delete(timer)) timer.action();
    isTurning = timers.size > 0;
    if (isTurning) setImmediate(turn);
  };
  const after = (ms, action) => {
    const timer = { at: now + ms, action };
    timers.add(timer);
    if (!isTurning) setImmediate(turn);
    isTurning = true;
    return () => timers.delete(timer);
  };
  return { ...systemClock, cpuMs: () => 0, now: () => now, after };
}

/** A node that cannot open its folder fails alone, as a process would, and the others go on. */
async function bootEach(cluster, failures) {
  const { ids } = cluster;
  cluster.ids = ids.filter((id) => !failures.has(id));
  const { error } = await outcomeOf("the start", () => cluster.boot());
  const failed = cluster.coordinator && cluster.ids.find((id) => !cluster.nodes.has(id));
  if (error) failures.set(failed ?? "coordinator", error);
  cluster.ids = ids;
  if (!failed) return;
  await cluster.crash();
  await bootEach(cluster, failures);
}

function copyOf(disk) {
  return Object.assign(new MemoryDisk(), {
    files: new Map([...disk.files].map(([name, file]) => [name, { ...file }])),
  });
}

const runs = seeds(3).flatMap((seed) => [1, 2].map((copies) => [copies, seed]));

test.each(runs)(
  "with %i of each chunk, 10 damaged files give right answers or are named (seed %i)",
  async (copies, seed) => {
    const dice = new Dice(seed);
    const cluster = await TestCluster.start({ nodes: 2, seed, clock: turnClock() });
    await cluster.sql(`SET cluster.replicas = ${copies}; ${SAMPLE}`);
    if (dice.chance(0.8)) await cluster.coordinator.checkpoint();
    const expected = await Promise.all(SAMPLE_QUERIES.map((sql) => cluster.rows(sql)));
    await cluster.settle();
    // A power cut may take the nodes' unsynced records, and damage on top of that is beyond what can be told.
    for (const { files } of cluster.disks.values()) for (const file of files.values()) file.synced = file.bytes;
    await cluster.crash();
    const stopped = [...cluster.disks];
    for (let i = 0; i < 10; i++) {
      cluster.disks = new Map(stopped.map(([owner, disk]) => [owner, copyOf(disk)]));
      const [owner, { files }] = dice.pick([...cluster.disks]);
      const [name, { bytes }] = dice.pick([...files]);
      const kind = dice.pick(["flip", "flip", "cut", "zero", "extend", "remove"]);
      const at = dice.int(0, dice.chance(0.2) ? Math.min(40, bytes.length - 1) : bytes.length - 1);
      const damaged = DAMAGES[kind]?.(Buffer.from(bytes), at, dice);
      if (damaged) files.set(name, { bytes: damaged, synced: damaged });
      else files.delete(name);
      const input = `${kind} at ${at} of ${bytes.length} in ${owner}/${name}`;
      const failures = new Map();
      await bootEach(cluster, failures);
      const expectNamed = ({ code, message }) =>
        expect({ code, message }, input).toEqual({ code: "corrupt", message: expect.stringContaining(name) });
      for (const error of failures.values()) expectNamed(error);
      if (failures.has("coordinator")) {
        expect(owner, input).toBe("coordinator");
      } else {
        for (const [query, sql] of SAMPLE_QUERIES.entries()) {
          const { value, error } = await outcomeOf(input, () => cluster.rows(sql));
          if (!error || copies === 2) expect(value ?? error, input).toEqual(expected[query]);
          else if (failures.size === 0) expectNamed(error);
        }
      }
      await cluster.crash();
    }
  },
);
