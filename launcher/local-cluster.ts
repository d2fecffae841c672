import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fail } from "../shared/errors.ts";
import { checkLimit } from "../shared/limits.ts";
import { lockFolder, tryLockFolder, type Unlock } from "../shared/runtime/folder-lock.ts";
import { Child } from "./child.ts";

export interface ClusterOptions {
  /** By default as many as the folder has, or 2 for a new one. */
  readonly nodes?: number;
  /** By default any free one. */
  readonly port?: number;
  /** For each node, such as `512MB`. */
  readonly memory?: string;
  /** These four are as the options of `arrayview coordinator`. */
  readonly host?: string;
  readonly secrets?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly logLevel?: string;
  /** Hears of a process that died, and is about to be started again. */
  readonly onRestart?: (why: string) => void;
}

const DEFAULT_NODES = 2;
/** Holds the cluster's URL while it runs. */
const URL_FILE = "url";
const LONGEST_RESTART_DELAY_MS = 10_000;

/** A coordinator and its nodes on this machine, each a process with a folder of its own inside one data folder. */
export class LocalCluster {
  url = "";
  private readonly children = new Map<string, Child>();
  private readonly stopping = new AbortController();
  private stopped?: Promise<void>;

  private constructor(
    private readonly folder: string,
    private readonly options: ClusterOptions,
    private readonly unlock: Unlock,
  ) {}

  /** Fails if a cluster already runs on the folder. */
  static async start(folder: string, options: ClusterOptions = {}): Promise<LocalCluster> {
    return LocalCluster.launch(resolve(folder), options, await lockFolder(folder));
  }

  /** Starts a cluster on the folder, or returns the URL of the one that runs there. */
  static async findOrStart(folder: string, options: ClusterOptions = {}): Promise<LocalCluster | string> {
    for (;;) {
      const unlock = await tryLockFolder(folder);
      if (unlock) return LocalCluster.launch(resolve(folder), options, unlock);
      // With no URL, the other cluster is still starting or already stopping.
      const url = await readFile(join(folder, URL_FILE), "utf8").catch(() => "");
      if (url.endsWith("\n")) return url.trim();
      await sleep(50);
    }
  }

  private static async launch(folder: string, options: ClusterOptions, unlock: Unlock): Promise<LocalCluster> {
    const cluster = new LocalCluster(folder, options, unlock);
    try {
      await rm(join(folder, URL_FILE), { force: true });
      await cluster.startProcesses(await nodeCountOf(folder, options.nodes));
      return cluster;
    } catch (error) {
      await cluster.stop();
      throw error;
    }
  }

  /** The coordinator, and then the nodes. */
  get processes(): Child[] {
    return [...this.children.values()];
  }

  /** The coordinator goes first, as it has the nodes checkpoint their views. */
  stop(): Promise<void> {
    this.stopping.abort();
    this.stopped ??= (async () => {
      await rm(join(this.folder, URL_FILE), { force: true });
      const [coordinator, ...nodes] = this.processes;
      await coordinator?.stop();
      await Promise.all(nodes.map((node) => node.stop()));
    })().finally(this.unlock);
    return this.stopped;
  }

  private async startProcesses(count: number): Promise<void> {
    const coordinator = this.startCoordinator(count, "tcp://127.0.0.1:*", this.options.port ?? 0);
    const address = await coordinator.says("listening");
    const ready = coordinator.says("ready");
    const starts = Array.from({ length: count }, (_, i) => () => this.startNode(`n${i + 1}`, address));
    const nodes = starts.map((start) => start());
    this.url = await Promise.race([ready, ...nodes.map((node) => node.ended.then((why) => Promise.reject(why)))]);
    await writeFile(join(this.folder, URL_FILE), `${this.url}\n`);

    // Nodes and clients know where the first coordinator was, so each later one takes the same ports.
    const port = this.options.port || Number(new URL(this.url).port);
    // Each ends with the abort of its wait, when the cluster stops.
    Promise.allSettled([
      this.keepAlive(coordinator, () => this.startCoordinator(count, address, port)),
      ...nodes.map((node, i) => this.keepAlive(node, starts[i])),
    ]);
  }

  private startCoordinator(nodes: number, listen: string, port: number): Child {
    const { host, tlsCert, tlsKey } = this.options;
    const dir = join(this.folder, "coordinator");
    const flags = { dir, nodes, listen, host, port, "tls-cert": tlsCert, "tls-key": tlsKey };
    return this.startChild("the coordinator", "coordinator", flags);
  }

  private startNode(id: string, coordinator: string): Child {
    const flags = { id, dir: join(this.folder, id), coordinator, memory: this.options.memory };
    return this.startChild(`node ${id}`, "node", flags);
  }

  private startChild(name: string, command: string, flags: Record<string, string | number | undefined>): Child {
    const { secrets, logLevel } = this.options;
    const args = Object.entries({ ...flags, secrets }).flatMap(([flag, value]) =>
      value === undefined ? [] : [`--${flag}`, `${value}`],
    );
    const child = new Child(name, [command, ...args], logLevel);
    this.children.set(name, child);
    return child;
  }

  /** Restarts a process whenever it dies, waiting longer each time that it dies young or cannot start. */
  private async keepAlive(first: Child, restart: () => Child): Promise<void> {
    let child = first;
    for (let delayMs = 0; ; delayMs = Math.min(2 * delayMs + 50, LONGEST_RESTART_DELAY_MS)) {
      const startMs = Date.now();
      const why = await child.ended;
      if (Date.now() - startMs > 2000 && !child.failedToStart) delayMs = 0;
      await sleep(delayMs, undefined, { signal: this.stopping.signal });
      this.options.onRestart?.(why.message);
      child = restart();
    }
  }
}

async function nodeCountOf(folder: string, wanted: number | undefined): Promise<number> {
  const present = Math.max(0, ...(await readdir(folder)).map((name) => Number(/^n(\d+)$/.exec(name)?.[1] ?? 0)));
  if (wanted === undefined) return present || DEFAULT_NODES;
  if (!Number.isInteger(wanted) || wanted < 1)
    fail("bad_input", `the number of nodes must be a whole number from 1 up, not ${wanted}`);
  checkLimit(wanted, "localNodes", "the number of nodes on one machine");
  return wanted >= present
    ? wanted
    : fail("bad_input", `${folder} holds the data of ${present} nodes, so it cannot run on ${wanted}`);
}
