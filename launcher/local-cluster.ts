import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ArrayViewError, fail } from "../shared/errors.ts";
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
  readonly logLevel?: string;
  /** Hears of a node that died, and is about to be started again. */
  readonly onRestart?: (why: string) => void;
}

const DEFAULT_NODES = 2;
/** Holds the cluster's URL while it runs. */
const URL_FILE = "url";
const LONGEST_RESTART_DELAY_MS = 10_000;

/** A coordinator and its nodes on this machine, each a process with a folder of its own inside one data folder. */
export class LocalCluster {
  url = "";
  private readonly nodes = new Map<string, Child>();
  private readonly stopping = new AbortController();
  private stopped?: Promise<void>;

  private constructor(
    private readonly folder: string,
    private readonly options: ClusterOptions,
    private readonly coordinator: Child,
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
    let cluster: LocalCluster | undefined;
    try {
      await rm(join(folder, URL_FILE), { force: true });
      const count = await nodeCountOf(folder, options.nodes);
      const args = [
        "--dir",
        join(folder, "coordinator"),
        "--nodes",
        `${count}`,
        "--port",
        `${options.port ?? 0}`,
        "--listen",
        "tcp://127.0.0.1:*",
      ];
      cluster = new LocalCluster(
        folder,
        options,
        new Child("the coordinator", ["coordinator", ...args], options.logLevel),
        unlock,
      );
      await cluster.startNodes(count);
      return cluster;
    } catch (error) {
      await (cluster ? cluster.stop() : unlock());
      throw error;
    }
  }

  /** Resolves, with why, when the coordinator has ended. */
  get ended(): Promise<ArrayViewError> {
    return this.coordinator.ended;
  }

  get processes(): Child[] {
    return [this.coordinator, ...this.nodes.values()];
  }

  /** The coordinator goes first, as it has the nodes checkpoint their views. */
  stop(): Promise<void> {
    this.stopping.abort();
    this.stopped ??= (async () => {
      await rm(join(this.folder, URL_FILE), { force: true });
      await this.coordinator.stop();
      await Promise.all([...this.nodes.values()].map((node) => node.stop()));
      this.unlock();
    })();
    return this.stopped;
  }

  private async startNodes(count: number): Promise<void> {
    const address = await this.coordinator.says("listening");
    const ready = this.coordinator.says("ready");
    const nodes = Array.from({ length: count }, (_, i) => this.startNode(`n${i + 1}`, address));
    this.url = await Promise.race([ready, ...nodes.map((node) => node.ended.then((why) => Promise.reject(why)))]);
    await writeFile(join(this.folder, URL_FILE), `${this.url}\n`);
    // Each ends with the abort of its wait, when the cluster stops.
    for (const id of this.nodes.keys()) this.keepAlive(id, address).catch(() => undefined);
  }

  private startNode(id: string, coordinator: string): Child {
    const { memory, logLevel } = this.options;
    const args = [
      "--id",
      id,
      "--dir",
      join(this.folder, id),
      "--coordinator",
      coordinator,
      ...(memory ? ["--memory", memory] : []),
    ];
    const node = new Child(`node ${id}`, ["node", ...args], logLevel);
    this.nodes.set(id, node);
    return node;
  }

  /** Restarts a node whenever it dies, waiting longer each time that it dies young. */
  private async keepAlive(id: string, coordinator: string): Promise<void> {
    for (let delayMs = 0; ; delayMs = Math.min(2 * delayMs + 50, LONGEST_RESTART_DELAY_MS)) {
      const startMs = Date.now();
      const why = await this.nodes.get(id)?.ended;
      if (Date.now() - startMs > 2000) delayMs = 0;
      await sleep(delayMs, undefined, { signal: this.stopping.signal });
      this.options.onRestart?.(why?.message ?? "");
      this.startNode(id, coordinator);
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
