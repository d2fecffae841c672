/** Compares a request with the earlier ones that were like it. */

import { entryOf, firstWhere, medianOf, sumOf } from "../../shared/base/collections.ts";
import type { RequestRecord } from "./events.ts";
import type { Facts } from "./facts.ts";

const COMPARED = 200;
const LEAST_COMPARED = 3;
/** A request is slow if it takes this many times its usual time, and this much longer. */
const SLOW = { times: 2, ms: 20 };

const shapes = new WeakMap<RequestRecord, string>();

export interface Past {
  readonly count: number;
  /** The quicker half of the earlier requests, so that a fault which has lasted does not become the norm. */
  readonly usual: readonly RequestRecord[];
  /** How long the request should have taken. */
  readonly expectedMs: number;
}

/** Undefined if too few earlier requests were like this one. */
export function pastOf(facts: Facts, request: RequestRecord): Past | undefined {
  const { requests } = facts;
  const isSized = request.type === "batch" && request.rows > 0;
  const isAlike = (other: RequestRecord): boolean =>
    other.state === "done" &&
    (other.type !== "batch" || other.profile !== undefined) &&
    (!isSized || Math.abs(Math.log2(other.rows / request.rows)) <= 1) &&
    shapeOf(other) === shapeOf(request);
  const alike: RequestRecord[] = [];
  const place = firstWhere(0, requests.length, (i) => requests[i].request >= request.request);
  for (let i = place - 1; i >= 0 && alike.length < COMPARED; i--) if (isAlike(requests[i])) alike.push(requests[i]);
  if (alike.length < LEAST_COMPARED) return undefined;
  const scaledMs = ({ ms, rows }: RequestRecord): number => (isSized ? (ms * request.rows) / rows : ms);
  const usual = alike.sort((a, b) => scaledMs(a) - scaledMs(b)).slice(0, Math.max(LEAST_COMPARED, alike.length >> 1));
  const expectedMs = Math.max(0.1, scaledMs(usual[usual.length - 1 - (usual.length >> 2)]));
  return { count: alike.length, usual, expectedMs };
}

export function isSlow({ ms }: RequestRecord, past: Past | undefined): past is Past {
  return past !== undefined && ms >= SLOW.times * past.expectedMs && ms >= past.expectedMs + SLOW.ms;
}

/** How many times its usual value a measure has. 1 if there is nothing to go by. */
export function growthOf(
  request: RequestRecord,
  past: Past | undefined,
  measure: (request: RequestRecord) => number,
): number {
  const growth = past ? measure(request) / medianOf(past.usual, measure) : 1;
  return Number.isFinite(growth) ? growth : 1;
}

/** The row itself counts as a pair, so that batches with hardly any pairs do not differ by large factors. */
export function pairsPerRow({ profile, rows }: RequestRecord): number {
  return 1 + (profile?.pairs ?? 0) / Math.max(1, rows);
}

/** The busiest node's joins, over the mean. */
export function skewOf({ profile }: RequestRecord): number {
  const works = profile?.nodes.map(({ work }) => work) ?? [];
  return (Math.max(0, ...works) * works.length) / sumOf(works, (work) => work) || 1;
}

/**
 * A key that is equal for queries that differ only in their constants, and for batches with the same array, mode and
 * number of views.
 */
function shapeOf(request: RequestRecord): string {
  return entryOf(shapes, request, () => {
    const { type, subject, views, text } = request;
    const words = text.toLowerCase().replace(/'[^']*'?|\b\d[\d.]*(?:e[+-]?\d+)?/g, "?");
    return [type, subject, views, type === "batch" ? words.split(/\s/, 1)[0] : words.replace(/\s+/g, " ")].join(" ");
  });
}
