import { largestOf } from "../../../shared/base/collections.ts";
import { PULSE_MS } from "../collect/collector.ts";
import { hogDuring, loadsIn, turnMsOf, writerAhead } from "../contention.ts";
import type { NodePulse, Profile, Pulse, RequestRecord } from "../events.ts";
import { byNode, endOf, type Facts, totalOf } from "../facts.ts";
import { growthOf, isSlow, pairsPerRow, pastOf } from "../past.ts";

/** What a node says of a request comes with its next heartbeat, and a node that died takes a moment to return. */
export const AFTERMATH_MS = 1500;
/** What was logged this long before a request may still be why it failed. */
const FOREWARNING_MS = 5000;
/** A pulse alone has too few pings and syncs to go by. */
const LEAST_SPAN_MS = 2000;

/** What went on around one request. The error's code is left out, as `judge` goes by that separately. */
export interface Observation {
  /** The request's error message, if any, and what the processes logged meanwhile. */
  readonly error: string;
  readonly lines: readonly string[];
  /** Whether the request was slower than earlier ones like it. Nearly any fault does that, so it is not a signal. */
  readonly isSlow?: boolean;
  /** Each is from 0, for what is normal, to 1. */
  readonly signals: Readonly<Record<string, number>>;
}

type NodePulses = readonly NodePulse[];

/** Each signal rates one symptom of one node, from 0 for normal to 1. */
export const NODE_SIGNALS = {
  silence: (own) => ramp(Math.max(...own.map(({ silentMs }) => silentMs)), 1000, 3000),
  restart: (own) => Number(new Set(own.flatMap(({ startDateMs }) => startDateMs ?? [])).size > 1),
  stall: (own) => ramp(Math.max(...own.map(({ stalledMs }) => stalledMs)), 500, 2000),
  diskFaults: (own) => Number(totalOf(own, "diskFaults") > 0),
  noSpace: (own) => Number(own.some(({ freeBytes = Infinity }) => freeBytes < FULL_BYTES)),
  slowSyncs: (own) => ramp(meanSyncMsOf(own), 15, 100),
  starvation: (own) => ramp(starvationOf(own), 2, 8),
  slowPings: (own) => ramp(quickestPingOf(own), 10, 40),
  misses: (own) => ramp(totalOf(own, "missedBytes") / Math.max(...own.map(({ cacheBytes }) => cacheBytes)), 0.02, 0.3),
  damage: (own) => Number(own.some(({ damagedRuns }) => damagedRuns > 0)),
} satisfies Record<string, (own: NodePulses) => number>;

/** A disk with less than this is full. */
export const FULL_BYTES = 2 ** 20;

export function observe(facts: Facts, request: RequestRecord): Observation {
  const pulses = pulsesAround(facts, request);
  const nodes = [...byNode(pulses).values()];
  const past = pastOf(facts, request);
  const { profile, rows, ms, state } = request;
  const writer = writerAhead(facts, request);
  const isLongQuery = request.type === "query" && ms >= LEAST_SPAN_MS;
  const ownLoad = loadsIn(pulses).find((load) => isLongQuery && load.isHog && load.request === request.request);
  const clientShareOf = (each: RequestRecord): number => (each.clientMs / each.ms) * ramp(each.clientMs, 100, 500);
  const ofNodes = Object.fromEntries(
    Object.entries(NODE_SIGNALS).map(([name, of]) => [name, Math.max(0, ...nodes.map(of))]),
  );
  const signals = {
    ...ofNodes,
    // A silent node may or may not also cause stalls and slow pings, so those are ignored.
    ...(ofNodes.silence > 0.5 || ofNodes.restart > 0 ? { stall: 0, slowPings: 0 } : {}),
    // Likewise, a node that is short of processor time may or may not sync and answer slowly.
    ...(ofNodes.starvation > 0.9 ? { slowSyncs: 0, slowPings: 0 } : {}),
    failure: Number(state === "failed"),
    shortOfNodes: Number(
      pulses.some((pulse) => pulse.nodes.filter(({ isMember }) => isMember).length < pulse.replicas),
    ),
    hog: ramp(Math.max(hogDuring(facts, request)?.share ?? 0, ownLoad?.share ?? 0), 0.2, 0.6),
    slowClient: Math.max(clientShareOf(request), writer ? (clientShareOf(writer) * turnMsOf(request)) / ms : 0),
    manyChunks: ramp(profile?.chunks ?? 0, 50, 300) * ramp((profile?.chunks ?? 0) / rows, 0.005, 0.05),
    heat: heatOf(profile),
    density: ramp(growthOf(request, past, pairsPerRow), 1.5, 6),
  };
  const lines = facts.events
    .between("log", request.startDateMs - FOREWARNING_MS, endOf(request) + AFTERMATH_MS)
    .filter(({ level }) => level !== "info");
  const faults = pulses.flatMap((pulse) => [pulse.coordinator, ...pulse.nodes].flatMap((each) => each.diskFault ?? []));
  const logged = [...lines.map(({ message }) => message), ...faults];
  return { error: request.error?.message ?? "", lines: [...new Set(logged)], isSlow: isSlow(request, past), signals };
}

/** A failure of which nothing else is known. */
export function bareError(error: string): Observation {
  return { error, lines: [], signals: { failure: 1 } };
}

/** The node in which a signal is strongest around a request, with its pulses. Undefined if no node shows it. */
export function suspectFor(
  facts: Facts,
  request: RequestRecord,
  signal: keyof typeof NODE_SIGNALS,
): [string, NodePulses] | undefined {
  const ill = [...byNode(pulsesAround(facts, request))].filter(([, own]) => NODE_SIGNALS[signal](own) > 0);
  return largestOf(ill, ([, own]) => NODE_SIGNALS[signal](own));
}

export function meanSyncMsOf(own: NodePulses): number {
  return totalOf(own, "syncMs") / totalOf(own, "syncs");
}

/** The time in which a node had work, over the processor time that it got. The 20 ms keep an idle node near 0. */
export function starvationOf(own: NodePulses): number {
  return totalOf(own, "busyMs") / (totalOf(own, "cpuMs") + 20);
}

/** The quicker of the last two pings. The slower may have waited for the node, rather than for the network. */
export function quickestPingOf(own: NodePulses): number {
  const pings = own.flatMap(({ pingMs }) => pingMs ?? []).slice(-2);
  return pings.length > 0 ? Math.min(...pings) : 0;
}

/** From 0 to 1: how far one chunk both took most of a batch's work and is larger than the other chunks. */
export function heatOf(profile: Profile | undefined): number {
  const { share = 0, rows = 0, othersRows = 0 } = profile?.hottest ?? {};
  return ramp(share, 0.25, 0.5) * ramp(rows, 5000, 20_000) * (othersRows > 0 ? ramp(rows / othersRows, 4, 10) : 0);
}

function pulsesAround(facts: Facts, request: RequestRecord): Pulse[] {
  const earlierMs = Math.max(PULSE_MS, LEAST_SPAN_MS - request.ms);
  const longer = { ...request, startDateMs: request.startDateMs - earlierMs, ms: request.ms + earlierMs };
  return facts.pulsesDuring(longer, request.state === "failed" ? AFTERMATH_MS : PULSE_MS / 2);
}

/** 0 up to `low`, 1 from `high` on, and between them by the logarithm. */
function ramp(value: number, low: number, high: number): number {
  return value > low ? Math.min(1, Math.log(value / low) / Math.log(high / low)) : 0;
}
