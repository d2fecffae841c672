/** How a request differs from its own past, and who is to blame. */

import { largestOf } from "../../../shared/base/collections.ts";
import { duration, percent, size, times } from "../../../shared/data/values/amounts.ts";
import { listed } from "../../../shared/data/values/display.ts";
import type { Verdict } from "../../../shared/wire/protocol/doctor.ts";
import { hogDuring, loadOf, overlapping, turnMsOf, victimsOf, writerAhead } from "../contention.ts";
import type { NodePulse, RequestRecord } from "../events.ts";
import { type Facts, nameOf, totalOf } from "../facts.ts";
import { meanSyncMsOf, type NODE_SIGNALS, quickestPingOf, starvationOf, suspectFor } from "../model/observe.ts";
import { growthOf, isSlow, type Past, pairsPerRow, pastOf, skewOf } from "../past.ts";

/** A measure has changed if it has grown by this much. */
const NOTABLE_GROWTH = 1.5;
const NOTABLE_WAIT = { share: 0.3, ms: 50 };
/** A request that is shorter than this is never called a rogue. */
const LEAST_ROGUE_MS = 1000;

export function howChanged(facts: Facts, request: RequestRecord): Verdict {
  const past = pastOf(facts, request);
  if (!past) return { verdict: "new", detail: "Too few like it have been recorded." };
  const isFast = request.state === "done" && 2 * request.ms < past.expectedMs;
  const took = `It ${request.state === "running" ? "has taken" : "took"} ${duration(request.ms)}, where ${past.count} like it suggest ${duration(past.expectedMs)}`;
  if (!isSlow(request, past)) return { verdict: isFast ? "faster" : "usual", detail: `${took}.` };
  const reasons = reasonsFor(facts, request);
  return { verdict: "slower", detail: `${took}: ${reasons.join("; ") || "no measure shows why"}.` };
}

/** Every measure that was out of the ordinary, in words. */
export function reasonsFor(facts: Facts, request: RequestRecord): string[] {
  const past = pastOf(facts, request);
  const grown = (measure: (each: RequestRecord) => number, say: (factor: string) => string): string[] => {
    const growth = growthOf(request, past, measure);
    return growth >= NOTABLE_GROWTH ? [say(times(growth))] : [];
  };
  const ill = (signal: keyof typeof NODE_SIGNALS, say: (id: string, own: readonly NodePulse[]) => string): string[] => {
    const suspect = suspectFor(facts, request, signal);
    return suspect ? [say(...suspect)] : [];
  };
  const waited = (ms: number, whatFor: string): string[] =>
    isNotable(ms, request) ? [`it waited ${duration(ms)} for ${whatFor}`] : [];
  const busiest = largestOf(request.profile?.nodes ?? [], ({ work }) => work)?.id;
  const hog = hogDuring(facts, request);
  const rowsRead = ({ rowsScanned, type }: RequestRecord): number => (type === "query" ? rowsScanned : 0);
  const chunksChanged = ({ profile }: RequestRecord): number => 10 + (profile?.chunks ?? 0);
  return [
    grown(pairsPerRow, (factor) => `denser data, with ${factor} the pairs for each row`),
    grown(skewOf, () => `skew, as ${busiest} did ${times(skewOf(request))} its share of the joins`),
    grown(rowsRead, (factor) => `it read ${factor} the rows`),
    grown(chunksChanged, (factor) => `it changed ${factor} the chunks`),
    ill("misses", (id, own) => `cache misses, as ${id} read back ${size(totalOf(own, "missedBytes"))}`),
    ill(
      "starvation",
      (id, own) =>
        `a slow node, as ${id} had a processor for ${percent(1 / starvationOf(own))} of the time that it wanted one`,
    ),
    ill("slowSyncs", (id, own) => `a slow disk, as a sync on ${id} took ${duration(meanSyncMsOf(own))}`),
    ill("slowPings", (id, own) => `a slow answer from ${id}, at ${duration(quickestPingOf(own))} or more`),
    ill("silence", (id) => `${id} fell silent`),
    ill("restart", (id) => `${id} restarted`),
    hog?.isHog ? `${nameOf(hog.by)} had ${percent(hog.share)} of the nodes' time` : [],
    waited(turnMsOf(request), "its turn"),
    waited(request.memoryMs, "memory"),
    waited(request.clientMs, "its client"),
  ].flat();
}

export function whoIsToBlame(facts: Facts, request: RequestRecord): Verdict {
  const others = overlapping(facts, request);
  const load = loadOf(facts, request);
  const had = `It had ${percent(load?.share ?? 0)} of the nodes' time`;
  if (request.ms >= LEAST_ROGUE_MS) {
    const victims = load?.isHog ? victimsOf(facts, request, mayBeSlowed) : [];
    if (victims.length > 0)
      return { verdict: "rogue", detail: `${had}, and slowed ${listed(victims.map(nameOf), 3)}.` };
    const blocked = others
      .slice(-20)
      .filter((other) => turnMsOf(other) >= LEAST_ROGUE_MS && writerAhead(facts, other)?.request === request.request);
    if (blocked.length > 0)
      return { verdict: "rogue", detail: `It kept ${listed(blocked.map(nameOf), 3)} from writing.` };
    const starved = others.filter(({ memoryMs }) => memoryMs >= LEAST_ROGUE_MS);
    if (starved.length > 0 && request.type === "batch" && request.clientMs > request.ms / 2)
      return {
        verdict: "rogue",
        detail: `Its slow client held memory that ${listed(starved.map(nameOf), 3)} waited for.`,
      };
  }
  const turnMs = turnMsOf(request);
  const writer = isNotable(turnMs, request) ? writerAhead(facts, request) : undefined;
  if (writer)
    return {
      verdict: "victim",
      detail: `It waited ${duration(turnMs)} behind ${nameOf(writer)}, of ${writer.client}.`,
    };
  const { memoryMs } = request;
  if (isNotable(memoryMs, request))
    return { verdict: "victim", detail: `It waited ${duration(memoryMs)} for memory that other batches held.` };
  const hog = hogDuring(facts, request);
  if (hog?.isHog && mayBeSlowed(request, pastOf(facts, request)))
    return {
      verdict: "victim",
      detail: `It shared the nodes with ${nameOf(hog.by)}, of ${hog.by.client}, which had ${percent(hog.share)} of their time.`,
    };
  if (load?.isHog) return { verdict: "neither", detail: `${had}, but slowed nothing that is known.` };
  const detail = others.length === 0 ? "It ran alone." : "Nothing held it up, and it held up nothing.";
  return { verdict: "neither", detail };
}

/** A request with no past to compare with is assumed to have been slowed by sharing the nodes. */
function mayBeSlowed(request: RequestRecord, past: Past | undefined): boolean {
  return past === undefined || isSlow(request, past);
}

function isNotable(waitMs: number, { ms }: RequestRecord): boolean {
  return waitMs >= Math.max(NOTABLE_WAIT.ms, NOTABLE_WAIT.share * ms);
}
