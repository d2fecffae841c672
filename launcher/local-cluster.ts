import { readdir, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { byName, upTo } from "../shared/base/collections.ts";
import { fail } from "../shared/base/errors.ts";
import { checkLimit } from "../shared/base/limits.ts";
import { lockFolder, tryLockFolder, type Unlock } from "../shared/base/runtime/folder-lock.ts";
import { isLoopback } from "../shared/wire/transport/address.ts";
import { canTellUsers } from "../shared/wire/transport/socket-users.ts";
import { Child } from "./child.ts";
import { type Contact, makeOwnSecrets, publishUrl, readContact, removeOwnSecrets, withdrawUrl } from "./contact.ts";

export interface ClusterOptions {
  /** By default as many as the folder has, or 2 for a new one. */
  readonly nodes?: number;
  /** Durable copies of each chunk. By default as before, or 1. */
  readonly replicas?: number;
  /** By default any free one. */
  readonly port?: number;
  /** The port for PostgreSQL's protocol. By default 7432 if `port` is given and that is free, and otherwise any free one. */
  readonly pgPort?: number;
  /** For each process, such as `512MB`. */
  readonly memory?: string;
  /** These five are as the options of `arrayview coordinator`. */
  readonly host?: string;
  readonly secrets?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tls?: boolean;
  readonly logLevel?: string;
  /** Called when a process has died, and is about to be started again. */
  readonly onRestart?: (why: string) => void;
}

type Flags = Record<string, string | number | boolean | undefined>;

const DEFAULT_NODES = 2;
const LONGEST_RESTART_DELAY_MS = 10_000;

/** A coordinator and its nodes on this machine, each a process with a folder of its own inside one data folder. */
export class LocalCluster {
  url = "";
  /** The token that clients need, if the cluster had to make secrets of its own. */
  token?: string;
  private secrets?: string;
  private readonly children = new Map<string, Child>();
  private readonly stopping = new AbortController();
  private watching?: Promise<unknown>;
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

  /** Starts a cluster on the folder, or says how to reach the one that runs there. */
  static async findOrStart(folder: string, options: ClusterOptions = {}): Promise<LocalCluster | Contact> {
    for (;;) {
      const unlock = await tryLockFolder(folder);
      if (unlock) return LocalCluster.launch(resolve(folder), options, unlock);
      // With no URL, the other cluster is still starting or already stopping.
      const contact = await readContact(folder);
      if (contact) return contact;
      await sleep(50);
    }
  }

  private static async launch(folder: string, options: ClusterOptions, unlock: Unlock): Promise<LocalCluster> {
    const cluster = new LocalCluster(folder, options, unlock);
    try {
      await withdrawUrl(folder);
      await removeOwnSecrets(folder);
      await cluster.startProcesses(await nodesOf(folder, options));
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
      await withdrawUrl(this.folder);
      const [coordinator, ...nodes] = this.processes;
      await coordinator?.stop();
      await Promise.all(nodes.map((node) => node.stop()));
      await this.watching;
      await removeOwnSecrets(this.folder);
    })().finally(this.unlock);
    return this.stopped;
  }

  private async startProcesses(ids: readonly string[]): Promise<void> {
    const { port: wantedPort = 0, replicas, secrets, host = "localhost" } = this.options;
    // Off loopback the coordinator is left to refuse, as secrets for that are the operator's to make.
    const needsOwnSecrets = secrets === undefined && isLoopback(host) && !(await canTellUsers());
    const own = needsOwnSecrets ? await makeOwnSecrets(this.folder, ids) : undefined;
    [this.secrets, this.token] = [own?.secrets ?? secrets, own?.token];
    const coordinator = this.startCoordinator({
      nodes: ids.length,
      replicas,
      listen: "tcp://127.0.0.1:*",
      port: wantedPort,
      "pg-port": this.options.pgPort ?? (this.options.port === undefined && isLoopback(host) ? 0 : undefined),
    });
    const { address: listen } = await coordinator.says("listening");
    const ready = coordinator.says("ready");
    const nodes = ids.map((id) => this.startNode(id, listen));
    const failures = nodes.map((node) => node.ended.then((why) => (node.isRetired ? ready : Promise.reject(why))));
    const { address, postgres } = await Promise.race([ready, ...failures]);
    this.url = address;
    await publishUrl(this.folder, this.url);

    // Nodes and clients know where the first coordinator was, so each later one takes the same ports.
    const ports = { port: wantedPort || Number(new URL(address).port), "pg-port": postgres && new URL(postgres).port };
    this.watching = Promise.allSettled([
      this.keepAlive(coordinator, (lastEnd) => this.startCoordinator({ listen, ...ports }, lastEnd)),
      ...ids.map(async (id, i) => {
        await this.keepAlive(nodes[i], (lastEnd) => this.startNode(id, listen, lastEnd));
        await rm(join(this.folder, id), { recursive: true });
      }),
    ]);
  }

  private startCoordinator(flags: Flags, lastEnd?: string): Child {
    const { host, tlsCert, tlsKey, tls, memory } = this.options;
    const dir = join(this.folder, "coordinator");
    const http = { host, "tls-cert": tlsCert, "tls-key": tlsKey, "no-tls": tls === false };
    return this.startChild("the coordinator", "coordinator", { ...flags, dir, memory, ...http }, lastEnd);
  }

  private startNode(id: string, coordinator: string, lastEnd?: string): Child {
    const flags = { id, dir: join(this.folder, id), coordinator, memory: this.options.memory };
    return this.startChild(`node ${id}`, "node", flags, lastEnd);
  }

  private startChild(name: string, command: string, flags: Flags, lastEnd?: string): Child {
    const args = Object.entries<Flags[string]>({ ...flags, secrets: this.secrets }).flatMap(([flag, value]) => {
      if (value === undefined || value === false) return [];
      return value === true ? [`--${flag}`] : [`--${flag}`, `${value}`];
    });
    const child = new Child(name, [command, ...args], this.options.logLevel, lastEnd);
    this.children.set(name, child);
    return child;
  }

  /**
   * Restarts a process whenever it dies, waiting longer each time that it dies young or cannot start. Resolves if it is
   * retired, and fails when the cluster stops.
   */
  private async keepAlive(first: Child, restart: (lastEnd: string) => Child): Promise<void> {
    let child = first;
    for (let delayMs = 0; ; delayMs = Math.min(2 * delayMs + 50, LONGEST_RESTART_DELAY_MS)) {
      const startMs = Date.now();
      const why = await child.ended;
      if (child.isRetired) return;
      if (Date.now() - startMs > 2000 && !child.failedToStart) delayMs = 0;
      await sleep(delayMs, undefined, { signal: this.stopping.signal });
      this.options.onRestart?.(why.message);
      child = restart(why.message);
    }
  }
}

/** The ids of the nodes that the folder has, and of as many new ones as are wanted. */
async function nodesOf(folder: string, { nodes, replicas = 1 }: ClusterOptions): Promise<string[]> {
  const names = await readdir(folder);
  if (names.includes("catalog") || names.includes("identity"))
    fail("bad_input", `${folder} is the folder of one coordinator or node; give the whole cluster's, or use --url`);
  const present = names.filter((name) => /^n\d+$/.test(name)).sort(byName);
  const wanted = nodes ?? (present.length || Math.max(DEFAULT_NODES, replicas));
  if (!Number.isInteger(wanted) || wanted < 1)
    fail("bad_input", `the number of nodes must be a whole number from 1 up, not ${wanted}`);
  checkLimit(wanted, "localNodes", "the number of nodes on one machine");
  if (wanted < present.length)
    fail(
      "bad_input",
      `${folder} holds the data of ${present.length} nodes, so it cannot run on ${wanted}; use "node drain"`,
    );
  if (wanted < replicas) fail("bad_input", `${replicas} replicas need as many nodes, not ${wanted}`);
  const unused = upTo(wanted)
    .map((i) => `n${i + 1}`)
    .filter((id) => !present.includes(id));
  return [...present, ...unused.slice(0, wanted - present.length)];
}
