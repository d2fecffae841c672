import { roundMs } from "../../../shared/base/runtime/clock.ts";
import type { Gauges } from "../../../shared/wire/gauges.ts";
import { COUNTERS, type Vitals } from "../../../shared/wire/protocol/vitals.ts";
import { NO_JOB } from "../../../shared/wire/transport/rpc.ts";
import { settingsOf } from "../../catalog/index.ts";
import type { Member } from "../../cluster/index.ts";
import type { Database } from "../../storage/index.ts";
import type { NodePulse, ProcessPulse, Pulse } from "../events.ts";

const SPENDERS_LISTED = 3;
/** A request on which the nodes spent less than this is not listed in the pulse. */
const LEAST_SPENT_MS = 20;

type Reading = Pick<Pulse, "spanMs" | "coordinator" | "nodes" | "replicas" | "spenders">;

/** Takes the cluster's pulse from the nodes' heartbeats. */
export class Pulses {
  /** By process: its vitals at the last pulse. */
  private readonly before = new Map<string, Vitals>();
  /** By node: when its unanswered ping was sent, if there is one, and how long the last answered ping took. */
  private readonly pings = new Map<string, { sentMs?: number; ms?: number }>();
  /** By node: when the coordinator last heard from it. */
  private readonly heardMs = new Map<string, number>();
  private readonly spent = new Map<number, number>();
  private readonly startMs: number;
  private takenMs: number;

  constructor(
    private readonly database: Database,
    private readonly gauges: Gauges,
  ) {
    this.startMs = this.takenMs = database.context.clock.now();
  }

  get ageMs(): number {
    return this.database.context.clock.now() - this.takenMs;
  }

  noteSpending(request: number, cpuMs: number): void {
    this.spent.set(request, (this.spent.get(request) ?? 0) + cpuMs);
  }

  take(): Reading {
    const { catalog, clock } = this.database.context;
    const spanMs = roundMs(this.ageMs);
    this.takenMs = clock.now();
    const spenders = [...this.spent]
      .flatMap(([request, cpuMs]) => (cpuMs >= LEAST_SPENT_MS ? { request, cpuMs: Math.round(cpuMs) } : []))
      .sort((a, b) => b.cpuMs - a.cpuMs);
    this.spent.clear();
    return {
      spanMs,
      coordinator: this.processPulse("coordinator", this.gauges.read()),
      nodes: [...catalog.nodeStates].flatMap(([id, state]) => (state === "retired" ? [] : this.nodePulse(id))),
      replicas: settingsOf(catalog)["cluster.replicas"],
      spenders: spenders.slice(0, SPENDERS_LISTED),
    };
  }

  private nodePulse(id: string): NodePulse {
    const { members, context } = this.database;
    const member = members.find(id);
    const nowMs = context.clock.now();
    if (member) this.heardMs.set(id, nowMs - member.silentMs);
    const isMember = context.catalog.nodes.includes(id);
    return {
      ...this.processPulse(id, member?.vitals),
      pid: member?.pid,
      isMember,
      silentMs: Math.round(nowMs - (this.heardMs.get(id) ?? this.startMs)),
      absence: member ? undefined : (members.absences.get(id)?.how ?? "is down"),
      pingMs: member && this.ping(member),
      stalledMs: member?.stalledMs ?? 0,
      damagedRuns: member?.damagedRuns ?? 0,
      cacheBytes: Math.round(context.cacheBytes.get(id) ?? 0),
      storedBytes: member?.vitals.storedBytes ?? 0,
    };
  }

  private processPulse(id: string, vitals: Vitals | undefined): ProcessPulse {
    const last = this.before.get(id);
    if (vitals) this.before.set(id, vitals);
    // A node may have lived for long before this coordinator first heard it.
    const base = last?.startDateMs === vitals?.startDateMs ? last?.counters : last ? undefined : vitals?.counters;
    const counters = { cpuMs: 0, busyMs: 0, syncs: 0, syncMs: 0, diskFaults: 0, evictedBytes: 0, missedBytes: 0 };
    for (const name of vitals ? COUNTERS : [])
      counters[name] = Math.round((vitals?.counters[name] ?? 0) - (base?.[name] ?? 0));
    const { startDateMs, freeBytes, totalBytes, diskWaitMs = 0, diskFault } = vitals ?? {};
    return {
      ...{ id, counters, startDateMs, freeBytes, totalBytes },
      diskWaitMs: Math.round(diskWaitMs),
      diskFault: counters.diskFaults > 0 ? diskFault : undefined,
    };
  }

  /** Pings a node, unless a ping is still unanswered. Returns how long the last ping took, or has taken so far. */
  private ping({ id, address }: Member): number | undefined {
    const { members, context } = this.database;
    const { sentMs, ms } = this.pings.get(id) ?? {};
    if (sentMs !== undefined) return roundMs(Math.max(ms ?? 0, context.clock.now() - sentMs));
    const startMs = context.clock.now();
    this.pings.set(id, { sentMs: startMs, ms });
    members.rpc.call(address, "ping", null, NO_JOB).then(
      () => this.pings.set(id, { ms: roundMs(context.clock.now() - startMs) }),
      () => this.pings.delete(id),
    );
    return ms;
  }
}
