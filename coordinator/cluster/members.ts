import type { ArrayViewError } from "../../shared/base/errors.ts";
import { CANNOT_REACH, REFUSED_NODE } from "../../shared/base/events/phrases.ts";
import type { Logger } from "../../shared/base/log.ts";
import { type Clock, repeat } from "../../shared/base/runtime/clock.ts";
import { Events } from "../../shared/base/runtime/events.ts";
import {
  type CoordinatorApi,
  HEARTBEAT_INTERVAL_MS,
  type Heartbeat,
  type Host,
} from "../../shared/wire/protocol/membership.ts";
import type { NodeApi } from "../../shared/wire/protocol/node-api.ts";
import type { Rpc } from "../../shared/wire/transport/rpc.ts";
import { type Catalog, settingsOf } from "../catalog/index.ts";
import { BusyDetector } from "./busy-detector.ts";
import { Interruption, Timeout } from "./interruption.ts";

export type CoordinatorRpc = Rpc<CoordinatorApi, NodeApi>;

/** With one copy nothing is gained by giving a node up sooner. Nodes also have this long to come after a start. */
const LONG_TIMEOUT_MS = 10_000;
/** A node that is alive but of no use is not heard for this long. */
const SHUNNED_MS = 2000;
const DISMISSED_MS = 10_000;
/** A heartbeat that is later than this is no longer on its way. */
const LATE_MS = 2 * HEARTBEAT_INTERVAL_MS;
/** A node whose process answers may be silent for this long, while one step of some work takes all its time. */
const LONGEST_STEP_MS = 300_000;

export interface Member extends Heartbeat {
  /** Counted in our own timer's ticks, so that a stall of this process does not look like a death of the others. */
  silentMs: number;
  /** The epoch that the node was last reset to. Absent until its present process has been reset. */
  joinedAt?: number;
  readonly detector: BusyDetector;
  /** How long ago it last seemed too busy to answer. */
  sinceBusyMs: number;
}

export interface Absence {
  /** For messages, after the node's name: "stopped answering". */
  readonly how: string;
  readonly sinceMs: number;
  /** From when the cluster may go on without it. */
  readonly dueMs: number;
}

/** A writer's wish for a longer time-out. */
interface Patience {
  readonly timeoutMs: number;
  /** The longest silence that a node has ended while the wish was listed. */
  longestSilenceMs: number;
}

/** Which nodes are alive, and where. It decides nothing but that the cluster must be put together again. */
export class Members {
  /** Set from the loss of a node until all that remain have been reset. No job runs meanwhile. */
  isBroken = true;
  /** Set while the nodes have yet to be told of new peers. No new job starts meanwhile. */
  isGrowing = false;
  /** Set if some nodes may be unable to reach each other. */
  isSuspect = false;
  /** Rises with each disruption. A job that began before it cannot go on. */
  disruptions = 0;
  lastDisruption: ArrayViewError = new Interruption("the cluster is starting");
  /** The latest epoch that any node was reset to. Each reset has a higher one. */
  epoch = 0;
  isStopped = false;
  /** Set if a node has shown that the catalog is not whole: what is wrong with it, in words. */
  catalogFault?: string;
  /** Set if a node that does not fit the catalog has a copy of its own. */
  hasCatalogCopy = false;
  /** The catalog's nodes that have gone since the cluster was last whole. */
  readonly absences = new Map<string, Absence>();
  /** What the running writers ask for. */
  readonly patiences = new Set<Patience>();
  /** `heartbeat` is emitted for every heartbeat, even that of a node which is refused. */
  readonly events: Events<{ heartbeat: [Heartbeat]; roundSent: [busyMsByNode: readonly number[]] }>;
  private readonly alive = new Map<string, Member>();
  /** The processes whose heartbeats are ignored, by incarnation, and until when. */
  private readonly shunned = new Map<number, { readonly address: string; readonly untilMs: number }>();
  private readonly waiters: (() => void)[] = [];
  private readonly stopTicking: () => void;

  constructor(
    readonly rpc: CoordinatorRpc,
    private readonly catalog: Catalog,
    private readonly clock: Clock,
    private readonly log: Logger,
  ) {
    this.events = new Events(log);
    const sinceMs = clock.now();
    for (const id of catalog.nodes)
      this.absences.set(id, { how: "has not come", sinceMs, dueMs: sinceMs + LONG_TIMEOUT_MS });
    rpc.serve({ heartbeat: (heartbeat) => this.hear(heartbeat) });
    this.stopTicking = repeat(clock, HEARTBEAT_INTERVAL_MS, () => this.tick());
  }

  get isWhole(): boolean {
    return !this.isBroken && !this.isGrowing;
  }

  find(id: string): Member | undefined {
    return this.alive.get(id);
  }

  /** The nodes that are alive, and wait to become part of the cluster. */
  get candidates(): Member[] {
    return [...this.alive.values()].filter(
      (member) => !this.catalog.nodes.includes(member.id) && !this.isRetired(member),
    );
  }

  /** Each node's address, by its number. Fails if one is gone. */
  get addresses(): string[] {
    return this.catalog.nodes.map((id) => {
      const member = this.alive.get(id);
      if (!member) throw this.lastDisruption;
      return member.address;
    });
  }

  /** Each node's host, by its number. */
  get hosts(): (Host | undefined)[] {
    return this.catalog.nodes.map((id) => this.alive.get(id)?.host);
  }

  /** Resolves when a node comes or goes, and at the latest after a heartbeat's interval. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  /** For when the catalog has been brought back, and its nodes are welcome. */
  markRecovered(): void {
    this.catalogFault = undefined;
    this.shunned.clear();
  }

  markWhole(): void {
    this.isBroken = false;
    this.absences.clear();
    this.wake();
  }

  /** Fails every job, and has the cluster put together again. */
  disrupt(error: ArrayViewError): void {
    this.isBroken = true;
    this.disruptions++;
    this.lastDisruption = error;
    this.rpc.abandon(error);
    this.wake();
  }

  /** Treats a node that is alive as down, for a while. */
  shun(member: Member, how: string): void {
    if (this.alive.get(member.id) !== member) return;
    this.shunned.set(member.incarnation, { address: member.address, untilMs: this.clock.now() + SHUNNED_MS });
    this.lose(member, how);
  }

  stop(error: ArrayViewError): void {
    this.isStopped = true;
    this.stopTicking();
    this.disrupt(error);
    this.rpc.close(error);
  }

  /** How long a node may be silent by the settings. `patiences` can lengthen that. */
  get timeoutMs(): number {
    const settings = settingsOf(this.catalog);
    return Math.max(1000 * settings["cluster.timeout_seconds"], settings["cluster.replicas"] > 1 ? 0 : LONG_TIMEOUT_MS);
  }

  private get allowedSilenceMs(): number {
    return Math.max(this.timeoutMs, ...[...this.patiences].map(({ timeoutMs }) => timeoutMs));
  }

  private hear(heartbeat: Heartbeat): void {
    const { id, incarnation } = heartbeat;
    const known = this.alive.get(id);
    this.events.emit("heartbeat", heartbeat);
    if (this.shunned.has(incarnation)) return;
    if (this.isRetired(heartbeat)) {
      this.dismiss(heartbeat, `node ${id} has been drained; give it an empty folder to join again`);
    } else if (known?.incarnation === incarnation) {
      this.refresh(known, heartbeat);
    } else {
      this.greet(heartbeat, known);
    }
  }

  private greet(heartbeat: Heartbeat, known: Member | undefined): void {
    const { id } = heartbeat;
    const objection = this.objectionTo(heartbeat);
    if (objection !== undefined) {
      const isNew = this.catalog.nodeStates.size === 0;
      if (isNew) this.catalogFault = `is missing or empty, but node ${id} holds the data of a cluster`;
      else if (heartbeat.cluster === this.catalog.cluster) this.catalogFault = `lacks commits that node ${id} has seen`;
      this.hasCatalogCopy ||= heartbeat.catalogFloor !== undefined;
      if (isNew && this.hasCatalogCopy) return;
      this.log.error({ node: id }, `${REFUSED_NODE} ${id}: ${objection}`);
      const absence = this.absences.get(id);
      if (absence && !known) this.absences.set(id, { ...absence, how: `was refused, as ${objection}` });
      this.dismiss(heartbeat, `${REFUSED_NODE} ${id}: ${objection}`);
      return;
    }
    if (known) this.lose(known, "restarted");
    const detector = new BusyDetector(() => this.rpc.links.watch(heartbeat.address));
    this.alive.set(id, { ...heartbeat, silentMs: 0, detector, sinceBusyMs: Infinity });
    this.wake();
  }

  private dismiss(heartbeat: Heartbeat, reason: string): void {
    const { incarnation, address } = heartbeat;
    this.shunned.set(incarnation, { address, untilMs: this.clock.now() + DISMISSED_MS });
    this.rpc.tell(address, "dismiss", { incarnation, reason, isRetired: this.isRetired(heartbeat) });
  }

  private isRetired({ id, cluster }: Heartbeat): boolean {
    return this.catalog.nodeStates.get(id) === "retired" && cluster === this.catalog.cluster;
  }

  private refresh(member: Member, heartbeat: Heartbeat): void {
    for (const each of this.patiences) each.longestSilenceMs = Math.max(each.longestSilenceMs, member.silentMs);
    Object.assign(member, heartbeat, { silentMs: 0 });
    const { id, epoch, stalledMs, stalledPeer } = heartbeat;
    member.detector.hear();
    if (this.isBroken || stalledMs === 0 || epoch !== member.joinedAt || !this.catalog.nodes.includes(id)) return;
    const peer = [...this.alive.values()].find(({ address }) => address === stalledPeer);
    if (Math.min(stalledMs, peer?.sinceBusyMs ?? Infinity) <= this.allowedSilenceMs) return;
    this.isSuspect = true;
    this.disrupt(new Interruption(`node ${id} ${CANNOT_REACH} another node; nothing was changed, so try again`));
  }

  private objectionTo({ id, cluster, lastJob }: Heartbeat): string | undefined {
    const { catalog } = this;
    if (cluster === catalog.cluster)
      return lastJob > catalog.stamp.lastJob ? "it has seen commits that the catalog lacks" : undefined;
    if (cluster !== undefined) return "its folder belongs to another cluster";
    // The folder is empty, perhaps as a volume is not mounted. If the others can do without the node, they will soon
    // strike it off, and it can then join as a new one.
    const node = catalog.nodes.indexOf(id);
    const lacksData = node >= 0 && (this.alive.get(id)?.joinedAt !== undefined || catalog.runsOn(node).length > 0);
    return lacksData
      ? "its folder is empty, and the cluster has a node of that name (it can join once that is struck off)"
      : undefined;
  }

  private tick(): void {
    const timeoutMs = this.allowedSilenceMs;
    for (const member of this.alive.values()) {
      const silentMs = (member.silentMs += HEARTBEAT_INTERVAL_MS);
      const isBusy = silentMs > LATE_MS && silentMs <= LONGEST_STEP_MS && member.detector.isBusy();
      member.sinceBusyMs = isBusy ? 0 : member.sinceBusyMs + HEARTBEAT_INTERVAL_MS;
      if (silentMs > timeoutMs && member.sinceBusyMs > LATE_MS) this.lose(member, "stopped answering", timeoutMs);
    }
    for (const [incarnation, { address, untilMs }] of this.shunned) {
      if (untilMs > this.clock.now()) continue;
      this.shunned.delete(incarnation);
      this.hangUp(address);
    }
    this.wake();
  }

  private lose({ id, address, detector }: Member, how: string, timeoutMs?: number): void {
    detector.close();
    this.alive.delete(id);
    this.hangUp(address);
    const message = `node ${id} ${how}; nothing was changed, so try again`;
    const error = timeoutMs === undefined ? new Interruption(message) : new Timeout(message, timeoutMs);
    this.rpc.abandon(error, ({ to }) => to === address);
    if (!this.catalog.nodes.includes(id)) return;
    this.log.warn({ node: id }, `node ${id} ${how}`);
    const nowMs = this.clock.now();
    this.absences.set(id, { how, sinceMs: this.absences.get(id)?.sinceMs ?? nowMs, dueMs: nowMs });
    this.disrupt(error);
  }

  /** Closes the link to an address, unless another live node has that address by now. */
  private hangUp(address: string): void {
    if (![...this.alive.values()].some((member) => member.address === address)) this.rpc.links.forget(address);
  }

  private wake(): void {
    for (const waiter of this.waiters.splice(0)) waiter();
  }
}
