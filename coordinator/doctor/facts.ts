import { firstWhere, groupBy, sumOf } from "../../shared/base/collections.ts";
import type { EventKind } from "../../shared/base/events/event-files.ts";
import { roughDuration } from "../../shared/data/values/amounts.ts";
import type { NodesAdvice } from "../../shared/wire/protocol/api.ts";
import type { RequestRow } from "../../shared/wire/protocol/doctor.ts";
import type { Counters } from "../../shared/wire/protocol/vitals.ts";
import { type ArrayEntry, type Catalog, type Settings, settingsOf } from "../catalog/index.ts";
import type { OpenTransaction } from "../storage/index.ts";
import type { EventOf, NodePulse, ProcessPulse, Profile, Pulse, RequestRecord } from "./events.ts";
import type { EventStore } from "./store.ts";

/** A fault that is over is still told of for this long. */
export const RECENT_MS = 15 * 60_000;

export type Committed = RequestRecord & { readonly profile: Profile };

/** What only a coordinator that runs can tell. */
interface Live {
  requests(): RequestRecord[];
  transactions(): OpenTransaction[];
  adviseNodes(): NodesAdvice | undefined;
}

/**
 * What is known of a cluster at one moment, whether it runs or not. All that the doctor says is a pure function of
 * this.
 */
export class Facts {
  /** The latest pulse. */
  readonly pulse?: Pulse;
  readonly settings: Settings;
  private known?: RequestRecord[];
  private committed?: Map<ArrayEntry, Committed[]>;

  constructor(
    readonly events: EventStore,
    readonly catalog: Catalog,
    readonly dateMs: number,
    readonly live?: Live,
  ) {
    this.pulse = events.latest("pulse");
    this.settings = settingsOf(catalog);
  }

  /** All known requests, ended or open, in the order of their arrival. */
  get requests(): readonly RequestRecord[] {
    const { events, live, pulse } = this;
    if (this.known) return this.known;
    const all = [...(live?.requests() ?? pulse?.open ?? []), ...events.between("write"), ...events.between("query")];
    this.known = [...new Map(all.map((each) => [each.request, each])).values()].sort((a, b) => a.request - b.request);
    return this.known;
  }

  /** The requests that are open, or that ended within `RECENT_MS`. */
  get recentRequests(): RequestRecord[] {
    return this.requests.filter((request) => endOf(request) >= this.dateMs - RECENT_MS);
  }

  get open(): RequestRecord[] {
    return this.requests.filter(({ state }) => state === "running");
  }

  /** The events of the last `ms`. */
  recent<Kind extends EventKind>(kind: Kind, ms = RECENT_MS): EventOf<Kind>[] {
    return this.events.between(kind, this.dateMs - ms);
  }

  /** The pulses whose spans overlap a request, and those up to `afterMs` later. */
  pulsesDuring(request: RequestRecord, afterMs = 0): Pulse[] {
    const pulses = this.events.between("pulse", request.startDateMs);
    const count = firstWhere(0, pulses.length, (i) => pulses[i].dateMs >= endOf(request) + afterMs) + 1;
    const own = pulses.slice(0, count).filter(({ dateMs, spanMs }) => dateMs - spanMs <= endOf(request) + afterMs);
    return own.length > 0 ? own : this.events.between("pulse", request.startDateMs - 2000, endOf(request)).slice(-1);
  }

  /** The batches that have committed to each array that still exists. */
  get batchesByArray(): Map<ArrayEntry, Committed[]> {
    if (this.committed) return this.committed;
    const batches = this.requests.filter((request): request is Committed => request.profile !== undefined);
    this.committed = new Map(
      [...groupBy(batches, ({ subject }) => subject ?? "")].flatMap(([name, own]) => {
        const relation = this.catalog.find(name);
        if (relation?.kind !== "array") return [];
        // Requests and arrays share one rising series of ids, so this drops batches to an earlier array of that name.
        const since = own.filter(({ request }) => request > relation.array.id);
        return since.length > 0 ? [[relation.array, since] as const] : [];
      }),
    );
    return this.committed;
  }

  /** How long before now something was, in words. */
  ago(dateMs: number): string {
    return `${roughDuration(Math.max(0, this.dateMs - dateMs))} ago`;
  }
}

export function endOf({ startDateMs, ms }: RequestRecord): number {
  return startDateMs + ms;
}

/** Such as "batch 17 to stars". */
export function nameOf({ type, request, subject }: RequestRecord): string {
  return `${type} ${request}${subject === undefined ? "" : ` ${type === "build" ? "of" : "to"} ${subject}`}`;
}

/** Each node's readings in the pulses, by the node's id. */
export function byNode(pulses: readonly Pulse[]): Map<string, (NodePulse & { dateMs: number })[]> {
  return groupBy(
    pulses.flatMap(({ nodes, dateMs }) => nodes.map((node) => ({ ...node, dateMs }))),
    ({ id }) => id,
  );
}

export function totalOf(pulses: readonly ProcessPulse[], counter: keyof Counters): number {
  return sumOf(pulses, ({ counters }) => counters[counter]);
}

export function versionOf({ profile, version }: RequestRecord): number | undefined {
  return profile?.version ?? version;
}

export function rowOfRequest(record: RequestRecord): RequestRow {
  const { request, type, client, subject = null, batchId = null, ms, state, rows, cpuMs, text } = record;
  const version = versionOf(record) ?? null;
  const started = timeOf(record.startDateMs);
  const error = record.error?.message ?? null;
  return { request, kind: type, client, subject, batchId, version, started, ms, state, rows, cpuMs, text, error };
}

export function timeOf(dateMs: number): string {
  return new Date(dateMs).toISOString();
}
