/** Where a request stands, when it will end, and whether that is in time. */

import { largestOf, sumOf } from "../../../shared/base/collections.ts";
import { duration, percent, roughDuration } from "../../../shared/data/values/amounts.ts";
import { BATCH_STEPS } from "../../../shared/wire/protocol/api.ts";
import type { Verdict } from "../../../shared/wire/protocol/doctor.ts";
import { type Catalog, headingOf } from "../../catalog/index.ts";
import { contend, turnMsOf } from "../contention.ts";
import type { Place, RequestRecord } from "../events.ts";
import { endOf, type Facts, nameOf } from "../facts.ts";
import { pastOf } from "../past.ts";

const STUCK_MS = 3000;
/** A request that needs longer than this to finish is called a runaway. */
const RUNAWAY_MS = 3_600_000;
/** With a smaller share of the work done, the time for the rest is not estimated from it. */
const LEAST_SHARE = 0.0005;

interface Target {
  readonly view: string;
  readonly ms: number;
}

export function isStuckAt({ place }: RequestRecord, at: Place["at"]): boolean {
  return place?.at === at && place.idleMs >= STUCK_MS;
}

/** Whether the request only waits for others to end. */
export function isQueued({ at }: Place): boolean {
  return at === "turn" || at === "memory";
}

export function whereStuck(facts: Facts, request: RequestRecord): Verdict {
  const { place, profile } = request;
  if (!place) {
    const step = profile && largestOf(BATCH_STEPS, (each) => profile.stepsMs[each]);
    const longest = step ? ` Its longest step was ${step}, at ${duration(profile.stepsMs[step])}.` : "";
    return { verdict: "no", detail: `It has ended.${longest}` };
  }
  const isStuck = place.idleMs >= STUCK_MS;
  const still = isStuck ? `, and has made no progress for ${roughDuration(place.idleMs)}` : "";
  return { verdict: isStuck ? place.at : "no", detail: `It ${placeInWords(facts, request, place)}${still}.` };
}

export function whenFinished(facts: Facts, request: RequestRecord): Verdict {
  const { state, ms, place } = request;
  if (!place)
    return { verdict: "ended", detail: `It ${state === "done" ? "finished" : "ended"} after ${roughDuration(ms)}.` };
  if (place.idleMs >= STUCK_MS && !isQueued(place))
    return { verdict: "blocked", detail: "Not until what it waits for is mended." };
  const estimate = timeLeftOf(facts, request);
  if (!estimate)
    return {
      verdict: "unknown",
      detail: `It has run for ${roughDuration(ms)}, and there is nothing to estimate the rest from.`,
    };
  const detail = `In about ${roughDuration(estimate.ms)}, ${estimate.basis}.`;
  return { verdict: estimate.ms > RUNAWAY_MS ? "runaway" : "yes", detail };
}

export function meetsDeadline(facts: Facts, request: RequestRecord): Verdict {
  const target = largestOf(targetsOf(facts, request), ({ ms }) => -ms);
  if (!target) return { verdict: "none", detail: "It feeds no view that has a freshness target." };
  const { state, ms } = request;
  const wanted = `${target.view} should have it within ${duration(target.ms)}`;
  if (state === "done")
    return { verdict: ms <= target.ms ? "met" : "missed", detail: `${wanted}, and had it in ${duration(ms)}.` };
  if (state !== "running") return { verdict: "missed", detail: `${wanted}, and never got it.` };
  if (ms > target.ms) return { verdict: "missed", detail: `${wanted}, and it has taken ${roughDuration(ms)} so far.` };
  const estimate = timeLeftOf(facts, request);
  if (!estimate) return { verdict: "unknown", detail: `${wanted}, and it has ${duration(target.ms - ms)} left.` };
  const totalMs = ms + estimate.ms;
  const detail = `${wanted}, and it is expected to take ${duration(totalMs)}.`;
  return { verdict: totalMs <= target.ms ? "likely" : "unlikely", detail };
}

/** The freshness targets of the views that a batch feeds. */
export function targetsOf({ catalog }: Facts, request: RequestRecord): Target[] {
  const relation = request.type === "batch" ? catalog.find(request.subject ?? "") : undefined;
  return relation ? freshnessTargets(catalog, headingOf(relation).id, endOf(request)) : [];
}

/** The freshness targets of an array's views that had been set by `dateMs`. */
export function freshnessTargets(catalog: Catalog, array: number, dateMs = Infinity): Target[] {
  return catalog.viewsOn(array).flatMap(({ id, name }) => {
    const policy = catalog.policies.get(id);
    return policy?.kind === "freshness" && (policy.sinceDateMs ?? 0) <= dateMs ? { view: name, ms: policy.ms } : [];
  });
}

function placeInWords(facts: Facts, request: RequestRecord, { at, calls }: Place): string {
  switch (at) {
    case "cluster": {
      const missing =
        facts.pulse?.nodes.filter(({ isMember, absence }) => isMember && absence).map(({ id }) => id) ?? [];
      return `waits for the cluster to be whole${missing.length > 0 ? `, which needs ${missing.join(", ")}` : ""}`;
    }
    case "memory":
      return "waits for the coordinator's memory, which other batches on their way hold";
    case "turn": {
      const writer = facts.open.find((other) => other.place?.hasTurn && contend(request, other));
      return `waits for its turn to write, behind ${writer ? nameOf(writer) : "work in the background"}`;
    }
    case "client":
      return `waits for ${request.client} to ${request.type === "query" ? "read" : "send"} more rows`;
    case "nodes":
      return `waits for ${[...new Set(calls.map(({ node, method }) => `${node} (${method})`))].join(", ")}`;
    case "coordinator":
      return "is being worked on by the coordinator";
  }
}

function timeLeftOf(facts: Facts, request: RequestRecord): { ms: number; basis: string } | undefined {
  const { place, type } = request;
  const { share = 0, ms = 0 } = place?.progress ?? {};
  if (share >= LEAST_SHARE) {
    const done = share < 0.01 ? "under 1%" : percent(share);
    const basis = `as ${done} of its ${type === "build" ? "work" : "present join"} took ${roughDuration(ms)}`;
    return { ms: (ms * (1 - share)) / share, basis };
  }
  const past = pastOf(facts, request);
  const workedMs = request.ms - turnMsOf(request) - request.memoryMs;
  if (!past || place?.at === "memory" || workedMs > 2 * past.expectedMs) return undefined;
  const ahead =
    place?.at === "turn"
      ? facts.open.filter((other) => contend(request, other) && other.request < request.request)
      : [];
  // A group's batches end together. Only that end is estimated recursively, or each waiting request would count those
  // before it again.
  const writer = ahead.find((other) => other.place?.hasTurn);
  const waits = ahead.flatMap((other) => {
    if (other === writer) return [timeLeftOf(facts, other)?.ms];
    return other.place?.hasTurn ? [] : [pastOf(facts, other)?.expectedMs];
  });
  if (waits.includes(undefined)) return undefined;
  const basis = `by ${past.count} earlier ones like it${ahead.length > 0 ? `, and the ${ahead.length} ahead of it` : ""}`;
  return { ms: Math.max(0, past.expectedMs - workedMs) + sumOf(waits, (wait) => wait ?? 0), basis };
}
