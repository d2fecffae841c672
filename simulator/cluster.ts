import { pino } from "pino";
import { Coordinator } from "../coordinator/server/coordinator.ts";
import { startNode } from "../node-server/server/node.ts";
import { ArrayViewError, asArrayViewError } from "../shared/base/errors.ts";
import { Logbook } from "../shared/base/events/logbook.ts";
import type { Environment } from "../shared/wire/environment.ts";
import type { Dice } from "./dice.ts";
import { SimulatedDisk } from "./disk.ts";
import { Network } from "./network.ts";
import { SharedLog } from "./shared-log.ts";
import { Life, Timeline } from "./time.ts";

export interface Layout {
  readonly nodes: number;
  readonly replicas: number;
  /** Whether there are two coordinators with one catalog. */
  readonly hasStandby: boolean;
  readonly cacheBytes: number;
  readonly segmentBytes: number;
  /** The coordinator's. With little, sorts and groupings spill. */
  readonly memoryBytes?: number;
  /** How long it takes a node to read its clock. */
  readonly readingMs?: number;
  /** The processor time that the fastest node reports for each such reading. Others are up to `SLOWEST` times that. */
  readonly cpuMsPerReading?: number;
}

/** A machine, which runs one coordinator or one node. */
export interface Host {
  readonly name: string;
  readonly isNode: boolean;
  disk: SimulatedDisk;
  life?: Life;
  /** Set while its coordinator serves. */
  coordinator?: Coordinator;
}

const RESTART_MS = 500;
const SLOWEST = 3;

/** The real coordinator and nodes, on simulated hosts. Every random choice comes from `dice`. */
export class SimulatedCluster {
  readonly time = new Timeline();
  readonly network: Network;
  hosts: Host[] = [];
  /** What happened, and what the processes logged. */
  readonly story: string[] = [];
  /** Internal errors of the product, which fail the run whatever the faults were. */
  readonly bugs: string[] = [];
  private readonly sharedLog?: SharedLog;
  private nodeCount = 0;

  constructor(
    readonly dice: Dice,
    readonly layout: Layout,
  ) {
    this.network = new Network(this.time, dice);
    this.sharedLog = layout.hasStandby ? new SharedLog() : undefined;
    this.start(this.addHost("c1", false));
    if (layout.hasStandby) this.addHost("c2", false);
    dice.times(layout.nodes, () => this.addNode());
  }

  get nodes(): Host[] {
    return this.hosts.filter(({ isNode }) => isNode);
  }

  get coordinators(): Host[] {
    return this.hosts.filter(({ isNode }) => !isNode);
  }

  tell(line: string): void {
    this.story.push(`${(this.time.nowMs / 1000).toFixed(4).padStart(9)}  ${line}`);
  }

  addNode(): Host {
    const host = this.addHost(`n${++this.nodeCount}`, true);
    this.start(host);
    return host;
  }

  /**
   * Starts the host's process, unless it runs already. A process that fails is started again, as a supervisor would.
   */
  start(host: Host): void {
    if (host.life || !this.hosts.includes(host)) return;
    const { readingMs, cpuMsPerReading = 0 }: Partial<Layout> = host.isNode ? this.layout : {};
    const life = (host.life = new Life(this.time, readingMs, cpuMsPerReading * this.dice.int(1, SLOWEST)));
    const run = (): Promise<void> => (host.isNode ? this.runNode(host, life) : this.runCoordinator(host, life));
    const running = life.sleep(1).then(run);
    running.catch((thrown) => {
      this.note(host, "it exits", thrown);
      if (host.life !== life) return;
      this.kill(host);
      // A coordinator that was deposed would wait as the standby.
      const isStandby = (): boolean => !host.isNode && this.coordinators.some((other) => other.life);
      this.time.after(RESTART_MS, () => isStandby() || this.start(host));
    });
  }

  kill(host: Host): void {
    host.life?.end();
    [host.life, host.coordinator] = [undefined, undefined];
  }

  cutPower(host: Host): void {
    this.kill(host);
    host.disk.cutPower();
  }

  /** Runs `work` on one of the serving coordinators. As over HTTP, the answer is lost if the coordinator dies first. */
  async ask<T>(work: (coordinator: Coordinator, life: Life) => Promise<T>): Promise<T> {
    const broken = (): never => {
      throw new ArrayViewError("unavailable", "no coordinator answers");
    };
    const { coordinator, life } = this.dice.pick(this.hosts.filter((host) => host.coordinator)) ?? {};
    if (!coordinator || !life) return broken();
    const serving = life.sleep(0.1).then(async () => {
      await coordinator.database.confirmLead();
      const result = await work(coordinator, life);
      await life.sleep(0.1);
      return result;
    });
    return Promise.race([serving, life.ended.then(broken)]);
  }

  /** Asks again for as long as the answer is `unavailable`. */
  async insist<T>(work: (coordinator: Coordinator, life: Life) => Promise<T>): Promise<T> {
    for (; ; await this.time.sleep(this.dice.int(50, 1000))) {
      try {
        return await this.ask(work);
      } catch (error) {
        if (asArrayViewError(error).code !== "unavailable") throw error;
      }
    }
  }

  private addHost(name: string, isNode: boolean): Host {
    const host = { name, isNode, disk: new SimulatedDisk(name, this.dice) };
    this.hosts.push(host);
    return host;
  }

  private async runNode(host: Host, life: Life): Promise<void> {
    const { cacheBytes, segmentBytes } = this.layout;
    const address = `${host.name}:${this.dice.pick(["0", "*"])}`;
    const coordinators = this.coordinators.map(({ name }) => `${name}:0`);
    const options = { id: host.name, address, coordinators, cacheBytes, segmentBytes };
    await (await startNode(options, this.environmentOf(host, life))).retired;
    this.kill(host);
    this.hosts = this.hosts.filter((other) => other !== host);
  }

  private async runCoordinator(host: Host, life: Life): Promise<void> {
    const openLog = this.sharedLog?.openFor(life);
    const options = { openLog, memoryBytes: this.layout.memoryBytes };
    const coordinator = await Coordinator.open(`${host.name}:0`, this.environmentOf(host, life), options);
    const isNew = coordinator.catalog.nodes.length === 0;
    await coordinator.start(isNew ? this.layout.nodes : 1, this.layout.replicas);
    if (host.life === life) host.coordinator = coordinator;
    throw await coordinator.failed;
  }

  private environmentOf(host: Host, life: Life): Environment {
    // The hook takes each line before pino formats it, which would cost more than the rest of the run.
    const logMethod = ([first, second]: unknown[], _: unknown, level: number): void => {
      const error = typeof first === "object" && first !== null && "err" in first ? first.err : undefined;
      const message = String(typeof first === "string" ? first : second);
      if (level >= 50 && error !== undefined) this.note(host, message, error);
      else this.tell(`${host.name}: ${message}${error === undefined ? "" : ` (${error})`}`);
    };
    return {
      transport: this.network.transportFor(life),
      disk: host.disk.mount(life),
      clock: life.clock,
      random: this.dice.random,
      log: pino({ hooks: { logMethod } }, { write: () => undefined }),
      logbook: new Logbook(host.name, life.clock),
      pid: 0,
    };
  }

  private note({ name }: Host, what: string, thrown: unknown): void {
    this.tell(`${name}: ${what} (${thrown})`);
    if (asArrayViewError(thrown).code === "internal")
      this.bugs.push(`${name}: ${what}: ${thrown instanceof Error ? thrown.stack : thrown}`);
  }
}
