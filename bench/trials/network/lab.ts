/**
 * Hosts on a switch, made of network namespaces. The switch is a bridge in this process's namespace, which must be a
 * private one. No namespace has a name or a route out, and each lasts only as long as its processes, which end with
 * this one. So nothing is left to undo, however the trial ends.
 */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { sumOf } from "../../../shared/base/collections.ts";
import { until } from "../trial.ts";

export interface Host {
  readonly name: string;
  readonly address: string;
  /** The words that run a command there. */
  readonly enter: readonly string[];
}

const PACKAGES = {
  unshare: "util-linux",
  nsenter: "util-linux",
  ip: "iproute2",
  nft: "nftables",
  vde_switch: "vde-switch",
  wirefilter: "vde-wirefilter",
};
/** Reserved for documentation. */
const SUBNET = "192.0.2";

/** The Debian packages that the trial needs and that are not installed. */
export function missingPackages(): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const isThere = (program: string): boolean => folders.some((folder) => existsSync(join(folder, program)));
  return [...new Set(Object.entries(PACKAGES).flatMap(([program, name]) => (isThere(program) ? [] : name)))];
}

/** Whether this process has a namespace that its parent does not share, with nothing in it that has a route. */
export function isInPrivateNamespace(): boolean {
  const routes = readFileSync("/proc/self/net/route", "utf8").trim().split("\n").slice(1);
  return routes.length === 0 && namespaceOf(process.pid) !== namespaceOf(process.ppid);
}

export class Lab {
  private readonly hosts: Host[] = [];
  private readonly holders: ChildProcess[] = [];
  private readonly delays: { readonly host: Host; readonly helpers: ChildProcess[] }[] = [];

  /** `folder` is for sockets. */
  constructor(private readonly folder: string) {
    if (!isInPrivateNamespace()) throw new Error("the test network needs a namespace of its own");
    ip([], "link set lo up", "link add switch up type bridge", `address add ${SUBNET}.100/24 dev switch`);
    // Without a fixed address, a bridge takes the lowest one among its ports, and those come and go.
    ip([], "link set switch address 02:00:00:00:00:01");
  }

  async addHost(name: string): Promise<Host> {
    const holder = await startHelper(["unshare", "--net", "cat"]);
    this.holders.push(holder);
    await until(`${name} has a namespace`, () => namespaceOf(holder.pid) !== namespaceOf(process.pid), 5);
    const address = `${SUBNET}.${this.hosts.length + 1}`;
    const host = { name, address, enter: ["nsenter", `--net=/proc/${holder.pid}/ns/net`] };
    ip([], `link add ${name} type veth peer name eth0 netns ${holder.pid}`, `link set ${name} master switch up`);
    ip(host.enter, "link set lo up", `address add ${address}/24 dev eth0`, "link set eth0 up");
    nft(host, "add table ip faults", "add chain ip faults input { type filter hook input priority 0; }");
    this.hosts.push(host);
    return host;
  }

  /**
   * Drops packets as they arrive, so that their sender is told nothing. `match` narrows them down, in nftables' words.
   */
  drop(from: Host, to: Host, match = ""): void {
    nft(to, `add rule ip faults input ip saddr ${from.address} ${match} counter drop`);
  }

  /** The packets that were dropped since `heal` was last called. */
  get droppedPackets(): number {
    const rules = this.hosts.map((host) => nft(host, "list table ip faults")).join();
    return sumOf(rules.matchAll(/packets (\d+)/g), ([, count]) => Number(count));
  }

  /** Sends a host's link, both ways, through wirefilter, as not every kernel has netem. */
  async delay(host: Host, delayMs: number, jitterMs: number): Promise<void> {
    const { name } = host;
    const socket = join(this.folder, `${name}-hub`);
    ip(
      [],
      `link add ${name}-side up type bridge`,
      `tuntap add ${name}-in mode tap`,
      `tuntap add ${name}-out mode tap`,
      `link set ${name}-in master ${name}-side up`,
      `link set ${name}-out master switch up`,
    );
    const helpers: ChildProcess[] = [];
    this.delays.push({ host, helpers });
    helpers.push(await startHelper(["vde_switch", "--hub", "--tap", `${name}-in`, "--sock", socket]));
    await until("the hub listens", () => existsSync(join(socket, "ctl")), 5);
    helpers.push(
      await startHelper(["wirefilter", "-v", `${socket}:tap://${name}-out`, "-d", `${delayMs}+${jitterMs}`]),
    );
    await until("the wire is plugged in", () => ip([], `link show ${name}-out`).includes("LOWER_UP"), 5);
    ip([], `link set ${name} master ${name}-side`);
  }

  async heal(): Promise<void> {
    for (const host of this.hosts) nft(host, "flush chain ip faults input");
    for (const { host, helpers } of this.delays.splice(0)) {
      ip([], `link set ${host.name} master switch`, `link set ${host.name}-out nomaster`);
      await Promise.all(helpers.map(stop));
      ip([], ...["side", "in", "out"].map((end) => `link delete ${host.name}-${end}`));
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.holders, ...this.delays.flatMap(({ helpers }) => helpers)].map(stop));
  }
}

export async function stop(child: ChildProcess): Promise<void> {
  if (child.kill("SIGKILL")) await once(child, "exit");
}

/** Starts a program that ends when its input closes, so that it cannot outlive this process. */
async function startHelper([program, ...args]: readonly string[]): Promise<ChildProcess> {
  const helper = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"] });
  await once(helper, "spawn");
  return helper;
}

function namespaceOf(pid: number | undefined): string {
  return readlinkSync(`/proc/${pid}/ns/net`);
}

function ip(enter: readonly string[], ...commands: string[]): string {
  return run([...enter, "ip", "-batch", "-"], commands.join("\n"));
}

function nft({ enter }: Host, ...commands: string[]): string {
  return run([...enter, "nft", commands.join("; ")]);
}

function run([program, ...args]: readonly string[], input = ""): string {
  return execFileSync(program, args, { input, encoding: "utf8", timeout: 30_000 });
}
