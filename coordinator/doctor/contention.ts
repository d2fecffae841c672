/** Who took the processors, and the turn to write, from whom. */

import { groupBy, largestOf, sumOf } from "../../shared/base/collections.ts";
import type { Pulse, RequestRecord } from "./events.ts";
import { endOf, type Facts, totalOf } from "./facts.ts";
import { isSlow, type Past, pastOf } from "./past.ts";

/** A request hogs the nodes if it has this share of all that they spend, and this much of one processor. */
const HOG = { share: 0.5, processors: 0.1 };

const VICTIMS_SOUGHT = 20;

export interface Load {
  readonly request: number;
  readonly cpuMs: number;
  /** Its share of all the processor time that the nodes spent meanwhile. */
  readonly share: number;
  readonly isHog: boolean;
}

/** What the nodes spent on the costliest requests during some pulses, the costliest first. */
export function loadsIn(pulses: readonly Pulse[]): Load[] {
  const allMs = sumOf(pulses, ({ nodes }) => totalOf(nodes, "cpuMs"));
  const spanMs = sumOf(pulses, (pulse) => pulse.spanMs);
  const spenders = pulses.flatMap((pulse) => pulse.spenders);
  return [...groupBy(spenders, ({ request }) => request)]
    .map(([request, own]) => {
      const cpuMs = sumOf(own, (each) => each.cpuMs);
      const share = Math.min(1, cpuMs / allMs);
      return { request, cpuMs, share, isHog: isHog(cpuMs, share, spanMs) };
    })
    .sort((a, b) => b.cpuMs - a.cpuMs);
}

/** What the nodes spent on a request while it ran, if it was among the costliest. */
export function loadOf(facts: Facts, request: RequestRecord): Load | undefined {
  return loadsIn(facts.pulsesDuring(request)).find((load) => load.request === request.request);
}

export function isHog(cpuMs: number, share: number, spanMs: number): boolean {
  return share >= HOG.share && cpuMs >= HOG.processors * spanMs;
}

/** The latest requests that began while `request` ran, and were slow. */
export function victimsOf(
  facts: Facts,
  request: RequestRecord,
  wasSlow: (other: RequestRecord, past: Past | undefined) => boolean = isSlow,
): RequestRecord[] {
  const later = overlapping(facts, request).filter((other) => other.request > request.request);
  return later.slice(-VICTIMS_SOUGHT).filter((other) => wasSlow(other, pastOf(facts, other)));
}

/** The other requests that were open at the same time as `request`. */
export function overlapping(facts: Facts, request: RequestRecord): RequestRecord[] {
  return facts.requests.filter(
    (other) =>
      other.request !== request.request && other.startDateMs < endOf(request) && endOf(other) > request.startDateMs,
  );
}

/** The query or build that hogged the nodes while `request` ran, if one did. */
export function hogDuring(facts: Facts, request: RequestRecord): (Load & { readonly by: RequestRecord }) | undefined {
  const [load] = loadsIn(facts.pulsesDuring(request)).filter((each) => each.request !== request.request);
  const by = load && overlapping(facts, request).find((other) => other.request === load.request);
  return by && by.type !== "batch" ? { ...load, by } : undefined;
}

/** Whether two requests are writers that must take turns. */
export function contend(a: RequestRecord, b: RequestRecord): boolean {
  if (a.type === "query" || b.type === "query") return false;
  return !a.claim || !b.claim || a.claim.some((name) => b.claim?.includes(name));
}

/** How long a request has waited for its turn to write. */
export function turnMsOf({ place, turnMs, ms, clientMs, memoryMs }: RequestRecord): number {
  return place?.at === "turn" && turnMs === 0 ? ms - clientMs - memoryMs : turnMs;
}

/** The writer that kept `request` waiting for longest, if any. Background work has no record, so it is never named. */
export function writerAhead(facts: Facts, request: RequestRecord): RequestRecord | undefined {
  const untilMs = request.startDateMs + request.clientMs + request.memoryMs + turnMsOf(request);
  const heldMs = (other: RequestRecord): number =>
    Math.min(untilMs, endOf(other)) - Math.max(request.startDateMs, other.startDateMs + turnMsOf(other));
  const writers = overlapping(facts, request).filter((other) => contend(request, other) && heldMs(other) > 0);
  return turnMsOf(request) > 0 ? largestOf(writers, heldMs) : undefined;
}
