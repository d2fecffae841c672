/** Drops and delays the packets of hosts on a switch. */
import type { ChildProcess } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { sumOf } from "../../../shared/base/collections.ts";
import { type Host, ip, run, startHelper, stop } from "../../harness/hosts.ts";
import { until } from "../../harness/trial.ts";

/** The Debian package of each program that it needs. */
export const LAB_PACKAGES = { nft: "nftables", vde_switch: "vde-switch", wirefilter: "vde-wirefilter" };

export class Lab {
  private readonly delays: { readonly host: Host; readonly helpers: ChildProcess[] }[] = [];

  /** `folder` is for sockets. */
  constructor(
    private readonly hosts: readonly Host[],
    private readonly folder: string,
  ) {
    for (const host of hosts)
      nft(host, "add table ip faults", "add chain ip faults input { type filter hook input priority 0; }");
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
    await Promise.all(this.delays.flatMap(({ helpers }) => helpers).map(stop));
  }
}

function nft({ enter }: Host, ...commands: string[]): string {
  return run([...enter, "nft", commands.join("; ")]);
}
