/**
 * Hosts on a switch, made of network namespaces. The switch is a bridge in this process's namespace, which must be a
 * private one. No namespace has a name or a route out, and each lasts only as long as its processes, which end with
 * this one. So nothing is left to undo, however a run ends.
 */
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { skip } from "./report.ts";
import { interrupted, until } from "./trial.ts";

export interface Host {
  readonly name: string;
  readonly address: string;
  /** The words that run a command there. */
  readonly enter: readonly string[];
}

/** The command runs itself again in a new network namespace, with this variable set. */
const INSIDE = "ARRAYVIEW_TRIAL_INSIDE";
/** The Debian package of each program. */
const PACKAGES = { unshare: "util-linux", nsenter: "util-linux", ip: "iproute2", tc: "iproute2" };
/** Reserved for documentation. */
const SUBNET = "192.0.2";

/** Runs this command again in a private namespace, where it does `work`. `packages` has the further programs that it needs. */
export async function inPrivateNamespace(
  work: () => Promise<void>,
  packages: Record<string, string> = {},
): Promise<void> {
  if (process.env[INSIDE]) return isInPrivateNamespace() ? work() : skip("a new network namespace is not private here");
  const folders = (process.env.PATH ?? "").split(delimiter);
  const isThere = (program: string): boolean => folders.some((folder) => existsSync(join(folder, program)));
  const missing = Object.entries({ ...PACKAGES, ...packages }).flatMap(([program, name]) =>
    isThere(program) ? [] : name,
  );
  if (missing.length > 0) skip(`it needs Debian's ${[...new Set(missing)].join(", ")}`);
  if (spawnSync("unshare", ["--net", "true"]).status !== 0) skip("it needs the right to make network namespaces");
  const env = { ...process.env, [INSIDE]: "1" };
  const copy = spawn("unshare", ["--net", ...process.argv], { env, stdio: "inherit" });
  interrupted.addEventListener("abort", () => copy.kill());
  const [status] = await once(copy, "exit");
  process.exitCode = status ?? 1;
}

/** Whether this process has a namespace that its parent does not share, with nothing in it that has a route. */
function isInPrivateNamespace(): boolean {
  const routes = readFileSync("/proc/self/net/route", "utf8").trim().split("\n").slice(1);
  return routes.length === 0 && namespaceOf(process.pid) !== namespaceOf(process.ppid);
}

export class Switch {
  private readonly holders: ChildProcess[] = [];

  constructor() {
    if (!isInPrivateNamespace()) throw new Error("the test network needs a namespace of its own");
    ip([], "link set lo up", "link add switch up type bridge", `address add ${SUBNET}.100/24 dev switch`);
    // Without a fixed address, a bridge takes the lowest one among its ports, and those come and go.
    ip([], "link set switch address 02:00:00:00:00:01");
  }

  async addHost(name: string): Promise<Host> {
    const holder = await startHelper(["unshare", "--net", "cat"]);
    const address = `${SUBNET}.${this.holders.push(holder)}`;
    await until(`${name} has a namespace`, () => namespaceOf(holder.pid) !== namespaceOf(process.pid), 5);
    const host = { name, address, enter: ["nsenter", `--net=/proc/${holder.pid}/ns/net`] };
    ip([], `link add ${name} type veth peer name eth0 netns ${holder.pid}`, `link set ${name} master switch up`);
    ip(host.enter, "link set lo up", `address add ${address}/24 dev eth0`, "link set eth0 up");
    return host;
  }

  async close(): Promise<void> {
    await Promise.all(this.holders.map(stop));
  }
}

/** Limits a host's link in both directions. The queue is long enough that no packet is dropped. */
export function limitLink({ name, enter }: Host, megabits: number): void {
  const limit = `root tbf rate ${megabits}mbit burst ${Math.max(4, megabits / 5)}kb latency 2s`;
  run([...enter, "tc", ...`qdisc replace dev eth0 ${limit}`.split(" ")]);
  run(["tc", ...`qdisc replace dev ${name} ${limit}`.split(" ")]);
}

export async function stop(child: ChildProcess): Promise<void> {
  if (child.kill("SIGKILL")) await once(child, "exit");
}

/** Starts a program that ends when its input closes, so that it cannot outlive this process. */
export async function startHelper([program, ...args]: readonly string[]): Promise<ChildProcess> {
  const helper = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"] });
  await once(helper, "spawn");
  return helper;
}

function namespaceOf(pid: number | undefined): string {
  return readlinkSync(`/proc/${pid}/ns/net`);
}

export function ip(enter: readonly string[], ...commands: string[]): string {
  return run([...enter, "ip", "-batch", "-"], commands.join("\n"));
}

export function run([program, ...args]: readonly string[], input = ""): string {
  return execFileSync(program, args, { input, encoding: "utf8", timeout: 30_000 });
}
