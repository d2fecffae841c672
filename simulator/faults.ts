import { asArrayViewError } from "../shared/base/errors.ts";
import type { Clients } from "./clients.ts";
import type { Host, SimulatedCluster } from "./cluster.ts";
import { SimulatedDisk } from "./disk.ts";
import { CALM } from "./network.ts";

/** Begins a fault, and returns how to end it. Undefined if it cannot befall the cluster now. */
type Fault = (faults: Faults) => { readonly what: string; readonly end?: () => unknown } | undefined;

/** How long a fault lasts. Some are shorter and some longer than the coordinator waits before it gives a node up. */
const DURATIONS_MS = [10, 300, 2000, 6000, 14_000];

/** To get over it, the cluster needs every node that it has had of late, each with its copy. So some faults exclude it. */
const LOST_CATALOG = "lost catalog";

/** Brings faults on a cluster, most of them in the midst of some work. */
export class Faults {
  /** The one node whose files have been harmed. More than one could take every copy of a run. */
  harmed?: Host;
  readonly counts = new Map<string, number>();
  private readonly running: Promise<unknown>[] = [];

  constructor(
    readonly cluster: SimulatedCluster,
    readonly clients: Clients,
  ) {}

  /**
   * Brings `count` faults, and resolves when all are over. Each run has only some kinds, so that rare combinations are
   * not drowned out.
   */
  async inflict(count: number): Promise<void> {
    const { dice, time } = this.cluster;
    const kinds = dice.some(Object.entries(FAULTS), 2);
    for (let left = count; left > 0; left--) {
      await time.sleep(dice.pick([0, 50, 1000, 4500]) * dice.random());
      await this.nextWork(dice.int(1, 25));
      const [kind, fault] = dice.pick(kinds);
      const { what, end } = fault(this) ?? {};
      if (what === undefined) continue;
      this.cluster.tell(`FAULT ${kind}: ${what}`);
      this.counts.set(kind, (this.counts.get(kind) ?? 0) + 1);
      if (!end) continue;
      const lasting = time.sleep(dice.pick(DURATIONS_MS)).then(() => this.cluster.tell(`OVER ${kind}: ${what}`));
      this.track(lasting.then(end));
    }
    await Promise.all(this.running);
  }

  track(work: Promise<unknown>): void {
    work.catch(() => undefined);
    this.running.push(work);
  }

  /** A random host whose process is running. */
  victim(): Host | undefined {
    return this.cluster.dice.pick(this.cluster.hosts.filter(({ life }) => life));
  }

  /** The node whose files may be harmed. There is none while a run lacks copies, as the node may hold its last one. */
  harmable(): Host | undefined {
    const { nodes, coordinators, dice } = this.cluster;
    const running = coordinators.filter(({ life }) => life);
    const coordinator = running.length === 1 ? running[0].coordinator : undefined;
    if (!coordinator?.database.members.isWhole || coordinator.status().runsToCopy > 0) return undefined;
    if (this.counts.has(LOST_CATALOG)) return undefined;
    return (this.harmed ??= dice.pick(nodes));
  }

  /** Waits until the nth message about a job has been sent, but for two seconds at most. */
  private nextWork(nth: number): Promise<void> {
    const { network, time } = this.cluster;
    return new Promise((resolve) => {
      let left = nth;
      network.onWork = () => --left === 0 && time.after(3 * this.cluster.dice.random(), resolve);
      time.after(2000, resolve);
    });
  }
}

function stopping(how: "kill" | "cutPower", pick: (faults: Faults) => (Host | undefined)[]): Fault {
  return (faults) => {
    const hosts = pick(faults).filter((host) => host !== undefined);
    for (const host of hosts) faults.cluster[how](host);
    return { what: hosts.map(({ name }) => name).join(), end: () => hosts.map((host) => faults.cluster.start(host)) };
  };
}

/** `pick` gives the directions to cut, each from one host to another. */
function cutting(pick: (faults: Faults) => (readonly [Host, Host])[]): Fault {
  return (faults) => {
    const links = pick(faults).map(([from, to]) => [from.name, to.name] as const);
    const mends = links.map(([from, to]) => faults.cluster.network.cut(from, to));
    return { what: links.map((link) => link.join(">")).join(), end: () => mends.map((mend) => mend()) };
  };
}

function failing(what: string, calls: RegExp, chance: number): Fault {
  return (faults) => {
    const { name, disk } = faults.cluster.dice.pick(faults.cluster.hosts);
    if (calls.test("read")) faults.clients.excused.add("corrupt");
    disk.onCall = (call) => {
      if (calls.test(call) && faults.cluster.dice.chance(chance)) throw new Error(what);
    };
    return { what: name, end: () => (disk.onCall = undefined) };
  };
}

/** Harms one of a node's files. Half the time the node is restarted too, as it would otherwise read from its cache. */
function harming(harm: (disk: SimulatedDisk, file: string) => void): Fault {
  return (faults) => {
    const { cluster, clients } = faults;
    const host = faults.harmable();
    const file = host && cluster.dice.pick([...host.disk.files.keys()].filter((name) => !name.startsWith("identity")));
    if (!host || !file) return undefined;
    clients.excused.add("corrupt");
    harm(host.disk, file);
    if (cluster.dice.chance(0.5)) cluster.kill(host);
    return { what: `${host.name}/${file}`, end: () => cluster.start(host) };
  };
}

const FAULTS: Record<string, Fault> = {
  kill: stopping("kill", (faults) => [faults.victim()]),
  "power cut": stopping("cutPower", (faults) => [faults.victim()]),
  blackout: stopping("cutPower", ({ cluster }) => cluster.hosts.filter(({ life }) => life)),
  freeze(faults) {
    const { name, life } = faults.victim() ?? {};
    life?.freeze();
    return name === undefined ? undefined : { what: name, end: () => life?.thaw() };
  },
  "long step"({ cluster: { dice, nodes } }) {
    const { name, life } = dice.pick(nodes);
    if (!life || life.isFrozen) return undefined;
    life.freeze();
    life.isBusy = true;
    return { what: name, end: () => life.thaw() };
  },
  takeover({ cluster }) {
    const standby = cluster.layout.hasStandby ? cluster.coordinators.find(({ life }) => !life) : undefined;
    if (standby) cluster.start(standby);
    return standby && { what: standby.name };
  },
  isolation: cutting(({ cluster: { dice, hosts } }) => {
    const one = dice.pick(hosts);
    return hosts.flatMap((other) => (other === one ? [] : [[one, other] as const, [other, one] as const]));
  }),
  partition: cutting(({ cluster: { dice, hosts } }) => {
    const [a, b] = dice.shuffled(hosts);
    const [there, back] = [[a, b] as const, [b, a] as const];
    return dice.chance(0.5) ? [there] : [there, back];
  }),
  storm({ cluster: { dice, network } }) {
    const chance = (): number => dice.pick([0, 0.03, 0.2]);
    const [loss, repetition, garbling] = [chance(), chance(), chance() / 4];
    network.weather = { loss, repetition, garbling, delayMs: dice.pick([1, 30, 400]) };
    return { what: JSON.stringify(network.weather), end: () => (network.weather = CALM) };
  },
  "full disk": failing("no space left", /write/, 1),
  "failing writes": failing("input/output error", /open|write|sync|truncate|rename|remove/, 0.3),
  "failing reads": failing("input/output error", /read/, 0.3),
  "hung disk"({ cluster: { dice, nodes, time } }) {
    const { name, disk } = dice.pick(nodes);
    const hang = (disk.hang = time.sleep(dice.pick([3000, 30_000])));
    return { what: name, end: () => hang };
  },
  "flipped bit": harming((disk, file) => disk.flipBit(file)),
  "missing file": harming((disk, file) => disk.files.delete(file)),
  "lost disk"(faults) {
    const { cluster } = faults;
    const host = cluster.layout.replicas > 1 ? faults.harmable() : undefined;
    if (!host) return undefined;
    cluster.kill(host);
    host.disk = new SimulatedDisk(host.name, cluster.dice);
    return { what: host.name, end: () => cluster.start(host) };
  },
  [LOST_CATALOG]({ cluster, harmed, counts }) {
    const { replicas, hasStandby } = cluster.layout;
    if (replicas === 1 || hasStandby || harmed || counts.has("drain") || counts.has("new node")) return undefined;
    const [host] = cluster.coordinators;
    const stopped = cluster.dice.chance(0.5) ? [host] : cluster.hosts.filter((each) => each.life || each === host);
    for (const each of stopped) cluster.cutPower(each);
    host.disk = new SimulatedDisk(host.name, cluster.dice);
    return { what: stopped.map(({ name }) => name).join(), end: () => stopped.map((each) => cluster.start(each)) };
  },
  "new node": ({ cluster, counts }) =>
    cluster.nodes.length < 5 && !counts.has(LOST_CATALOG) ? { what: cluster.addNode().name } : undefined,
  drain(faults) {
    const { cluster, clients, counts } = faults;
    if (counts.has("drain") || counts.has(LOST_CATALOG) || cluster.nodes.length <= cluster.layout.replicas)
      return undefined;
    const { name } = cluster.dice.pick(cluster.nodes);
    const draining = cluster
      .ask((coordinator) => coordinator.drain(name))
      .catch((error) => {
        // Too few nodes may be up, or it may not have joined yet.
        if (!["conflict", "not_found"].includes(asArrayViewError(error).code)) throw error;
      });
    faults.track(clients.unlessExcused(draining));
    return { what: name };
  },
};
