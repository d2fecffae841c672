/** Forecasts of each node's disk, and of each array's batches. */

import { firstWhere, largestOf } from "../../../shared/base/collections.ts";
import { roundMs } from "../../../shared/base/runtime/clock.ts";
import { duration, roughDuration, size } from "../../../shared/data/values/amounts.ts";
import type { ForecastRow } from "../../../shared/wire/protocol/doctor.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import type { NodePulse } from "../events.ts";
import { type Facts, timeOf } from "../facts.ts";
import { freshnessTargets } from "../questions/progress.ts";
import { type Forecast, forecasterOf, type Point } from "./holt.ts";

/** A forecast looks half as far ahead as its history reaches back, and at most this far. */
const MOST_AHEAD_MS = 7 * 86_400_000;
/** No limit is sought beyond this many times the history. */
const MOST_REACH = 50;

export interface Outlook {
  readonly row: ForecastRow;
  readonly historyMs: number;
  readonly limitInMs?: number;
}

interface Series {
  readonly subject: string;
  readonly measure: ForecastRow["measure"];
  readonly points: readonly Point[];
  show(value: number): string;
  /** A value that must not be passed, with the words for having passed it, such as "full". */
  readonly limit?: { readonly value: number; readonly words: string };
}

export function forecastsOf(facts: Facts): ForecastRow[] {
  const disks = facts.pulse?.nodes.map(({ id }) => diskOutlook(facts, id)) ?? [];
  const batches = [...facts.catalog.arrays.values()].map((array) => batchOutlook(facts, array));
  return [...disks, ...batches].flatMap((outlook) => outlook?.row ?? []);
}

/** Nodes that share a disk fill it together, so each is given its part of what is free. */
export function diskOutlook(facts: Facts, id: string): Outlook | undefined {
  const { nodes = [] } = facts.pulse ?? {};
  const { freeBytes, totalBytes, storedBytes = 0 } = nodes.find((node) => node.id === id) ?? {};
  const isSameDisk = (node: NodePulse): boolean =>
    node.totalBytes === totalBytes && Math.abs((node.freeBytes ?? 0) - (freeBytes ?? 0)) <= (totalBytes ?? 0) / 1000;
  const points = facts.events.between("trend").flatMap(({ dateMs, nodes: own }) => {
    const node = own.find((each) => each.id === id);
    return node ? { ms: dateMs, value: node.storedBytes } : [];
  });
  const limit =
    freeBytes === undefined
      ? undefined
      : { value: storedBytes + freeBytes / nodes.filter(isSameDisk).length, words: "full" };
  return outlookOf({ subject: id, measure: "disk_bytes", points, show: size, limit });
}

function batchOutlook({ events, catalog }: Facts, { id, name }: ArrayEntry): Outlook | undefined {
  if (name === undefined) return undefined;
  const points = events.between("trend").flatMap(({ dateMs, arrays }) => {
    const own = arrays.find((each) => each.name === name);
    return own ? { ms: dateMs, value: own.batchMs } : [];
  });
  const target = largestOf(freshnessTargets(catalog, id), ({ ms }) => -ms);
  const limit = target && { value: target.ms, words: `too slow for ${target.view}` };
  return outlookOf({ subject: name, measure: "batch_ms", points, show: duration, limit });
}

function outlookOf({ subject, measure, points, show, limit }: Series): Outlook | undefined {
  const forecast = forecasterOf(points);
  if (!forecast) return undefined;
  const last = points[points.length - 1];
  const historyMs = last.ms - points[0].ms;
  const aheadMs = Math.min(MOST_AHEAD_MS, historyMs / 2);
  const { expected, low, high } = forecast(aheadMs);
  const reaches = (part: keyof Forecast): number | undefined => {
    const stepMs = historyMs / 100;
    const step = firstWhere(0, 100 * MOST_REACH, (i) => forecast(i * stepMs)[part] >= (limit?.value ?? Infinity));
    return step < 100 * MOST_REACH ? step * stepMs : undefined;
  };
  const [soonestMs = 0, limitInMs, latestMs] = [reaches("high"), reaches("expected"), reaches("low")];
  const range = `${roughDuration(soonestMs)} ${latestMs === undefined ? "or more" : `to ${roughDuration(latestMs)}`}`;
  const gist =
    limitInMs === undefined
      ? `in ${roughDuration(aheadMs)}, about ${show(expected)} (${show(low)} to ${show(high)})`
      : limitInMs === 0
        ? `${limit?.words} now`
        : `${limit?.words} in about ${roughDuration(limitInMs)} (${range})`;
  const rounded = (value: number): number => (measure === "disk_bytes" ? Math.round(value) : roundMs(value));
  const row = {
    ...{ subject, measure, now: last.value, at: timeOf(last.ms + aheadMs) },
    ...{ expected: rounded(expected), low: rounded(low), high: rounded(high) },
    limitAt: limitInMs === undefined ? null : timeOf(last.ms + limitInMs),
    summary: `${gist}, going by the last ${roughDuration(historyMs)}`,
  };
  return { row, historyMs, limitInMs };
}
