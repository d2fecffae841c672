import { pino } from "pino";
import { onTestFinished } from "vitest";
import { Coordinator } from "../../coordinator/server/coordinator.ts";
import { toSqlResult } from "../../coordinator/server/http/results.ts";
import { readDelimited } from "../../formats/csv/reader.ts";
import { startNode } from "../../node-server/server/node.ts";
import { Logbook } from "../../shared/base/events/logbook.ts";
import { systemClock } from "../../shared/base/runtime/clock.ts";
import { seededRandom } from "../../shared/base/runtime/random.ts";
import { fieldsOf } from "../../shared/data/schema.ts";
import { MemoryDisk } from "./memory-disk.ts";
import { MemoryNetwork } from "./memory-network.ts";

const COORDINATOR = "coordinator";

/** All the processes share one processor here, so none can be timed, and no plan may depend on how busy it is. */
const UNTIMED = { ...systemClock, cpuMs: () => 0 };

/** The real coordinator and nodes in this process, on disks and a network in memory. It stops when the test ends. */
export class TestCluster {
  nodes = new Map();
  disks = new Map();
  /** Apart from those, so that their writes meet no fault that is meant for the data. */
  eventDisks = new Map();
  /** What the processes logged at the level of errors. */
  errors = [];

  static async start({
    nodes = 3,
    seed = 1,
    cacheBytes = 2 ** 30,
    clock = UNTIMED,
    disks = [],
    without = [],
    memoryBytes,
  } = {}) {
    const cluster = new TestCluster();
    const random = seededRandom(seed);
    Object.assign(cluster, {
      random,
      cacheBytes,
      clock,
      without,
      memoryBytes,
      network: new MemoryNetwork(random),
      disks: new Map(disks),
    });
    cluster.ids = Array.from({ length: nodes }, (_, i) => `n${i + 1}`);
    onTestFinished(() => cluster.crash());
    await cluster.boot();
    return cluster;
  }

  #environment(name) {
    if (!this.disks.has(name)) this.disks.set(name, new MemoryDisk());
    if (!this.eventDisks.has(name)) this.eventDisks.set(name, new MemoryDisk());
    const logbook = new Logbook(name, this.clock, this.eventDisks.get(name).mount());
    const errors = { level: "error", stream: { write: (line) => this.errors.push(line) } };
    const log = pino({}, pino.multistream([errors, { stream: logbook }]));
    return {
      transport: this.network,
      disk: this.disks.get(name).mount(),
      clock: this.clock,
      random: this.random,
      log,
      logbook,
      pid: 0,
    };
  }

  /** Starts whichever processes are not running. */
  async boot() {
    const starting = !this.coordinator;
    this.coordinator ??= await Coordinator.open(COORDINATOR, this.#environment(COORDINATOR), {
      without: this.without,
      memoryBytes: this.memoryBytes,
    });
    for (const id of this.ids) {
      const options = {
        id,
        address: `${id}:*`,
        coordinators: [COORDINATOR],
        cacheBytes: this.cacheBytes,
        hasTuning: !this.without.includes("tuning"),
      };
      if (!this.nodes.has(id)) this.nodes.set(id, await startNode(options, this.#environment(id)));
    }
    if (starting) await this.coordinator.start(this.ids.length);
    // Until its first heartbeat arrives, the coordinator takes a restarted node for the old one.
    else await this.settle();
  }

  /** Ends the named processes, or all, as a power cut would. */
  async crash(names = [COORDINATOR, ...this.ids], tornShare = 0) {
    const stopping = names.map((name) => {
      this.disks.get(name)?.crash(tornShare);
      const process = name === COORDINATOR ? this.coordinator : this.nodes.get(name);
      if (name === COORDINATOR) this.coordinator = undefined;
      this.nodes.delete(name);
      return process?.stop();
    });
    await Promise.all(stopping);
    // An old heartbeat that arrived after a new one would look like another restart.
    await this.settle();
  }

  async restart(names) {
    await this.crash(names);
    await this.boot();
  }

  /** Lets the messages that are on their way arrive. */
  async settle() {
    for (let turn = 0; turn < 200; turn++) await systemClock.pause();
  }

  async sql(sql, params) {
    return this.coordinator.consume(await this.coordinator.sql(sql, params), toSqlResult);
  }

  async rows(sql, params) {
    return (await this.sql(sql, params)).rows;
  }

  /** Sends delimited text as a batch. */
  async batch(array, text, options = {}) {
    const expected = fieldsOf(this.coordinator.catalog.writable(array).schema).map((field) => field.name);
    return this.coordinator.batch(array, readDelimited([Buffer.from(text)], { expected, ...options }), options);
  }

  async differences() {
    return (await this.coordinator.verify()).reduce((sum, view) => sum + view.differences, 0);
  }
}
