/** Batches that have become slow, that miss a freshness target, or that stand still. */

import { groupBy } from "../../../shared/base/collections.ts";
import { duration } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { about, finding } from "../causes.ts";
import { diagnose } from "../diagnose.ts";
import type { RequestRecord } from "../events.ts";
import { endOf, type Facts, nameOf } from "../facts.ts";
import { pastOf } from "../past.ts";
import { reasonsFor } from "../questions/change.ts";
import { isQueued, targetsOf, whereStuck } from "../questions/progress.ts";
import { subjectOf } from "./failures.ts";

/**
 * A slowdown is lasting if so many batches in a row each take this many times their usual time, and this much longer.
 */
const LASTING = { batches: 3, times: 3, ms: 200 };
const CURRENT_MS = 2 * 60_000;
const HUNG_MS = 30_000;

export function checkSlowdowns(facts: Facts): Finding[] {
  return [...facts.batchesByArray].flatMap(([{ name = "" }, batches]) => {
    const latest = batches.slice(-LASTING.batches);
    const last = latest[latest.length - 1];
    if (endOf(last) < facts.dateMs - CURRENT_MS || latest.length < LASTING.batches) return [];
    const usualMsOf = (batch: RequestRecord): number => pastOf(facts, batch)?.expectedMs ?? Infinity;
    const isNew = latest.every((batch) => isSlowed(batch, usualMsOf(batch)));
    // Slow batches become the usual ones, but a node's fault counts for as long as they wait rather than work.
    const onset = onsetOf(batches);
    const formerMsOf = ({ rows }: RequestRecord): number => (usualMsOf(onset) * (rows || 1)) / (onset.rows || 1);
    if (!isNew && !latest.every((batch) => isSlowed(batch, Math.max(formerMsOf(batch), batch.cpuMs)))) return [];
    const { cause = "unknown", confidence, node } = diagnose(facts, last);
    const isFault = node !== undefined && cause !== "cache_thrashing";
    if (!isNew && !isFault) return [];
    const evidence = `batches to ${name} take ${duration(last.ms)}, where they used to take ${duration((isNew ? usualMsOf : formerMsOf)(last))}`;
    const explained = [evidence, ...reasonsFor(facts, last)].join("; ");
    return finding(isFault ? "warning" : "advice", cause, node ?? name, explained, { ...about(last), confidence });
  });
}

function isSlowed(batch: RequestRecord, usualMs: number): boolean {
  return ownMsOf(batch) >= Math.max(LASTING.times * usualMs, usualMs + LASTING.ms);
}

/** Batches that are sent at once queue behind each other, and no fault is in that. */
function ownMsOf({ ms, turnMs, memoryMs }: RequestRecord): number {
  return ms - turnMs - memoryMs;
}

/** The batch since which no few in a row have been twice as fast as the latest. */
function onsetOf(batches: readonly RequestRecord[]): RequestRecord {
  const quickMs = Math.min(...batches.slice(-LASTING.batches).map(ownMsOf)) / 2;
  const endsQuickStretch = (_: RequestRecord, i: number): boolean =>
    batches.slice(Math.max(0, i + 1 - LASTING.batches), i + 1).every((batch) => ownMsOf(batch) < quickMs);
  return batches[batches.findLastIndex(endsQuickStretch) + 1];
}

export function checkFreshness(facts: Facts): Finding[] {
  const recent = facts.recentRequests.filter(({ type }) => type === "batch");
  const current = [...groupBy(recent, ({ subject }) => subject).values()].flatMap((batches) => [
    batches.findLast(({ state }) => state === "done"),
    batches.find(({ state }) => state === "running"),
  ]);
  const targets = current.flatMap((batch) =>
    batch ? targetsOf(facts, batch).map((each) => ({ ...each, batch })) : [],
  );
  return [...groupBy(targets, ({ view }) => view)].flatMap(([view, candidates]) => {
    const late = candidates.findLast(({ batch, ms }) => batch.ms > ms);
    if (!late) return [];
    const { batch, ms } = late;
    const evidence = `${nameOf(batch)} ${batch.state === "running" ? "has taken" : "took"} ${duration(batch.ms)}, and the target is ${duration(ms)}`;
    return finding("warning", "late_view", view, evidence, about(batch));
  });
}

/** Reports a request that has long made no progress. This is a last resort, for when no check has found an error. */
export function checkStuck(facts: Facts): Finding[] {
  const stuck = facts.open.find(
    ({ place }) => place && place.at !== "client" && !isQueued(place) && place.idleMs >= HUNG_MS,
  );
  if (!stuck) return [];
  const evidence = `${nameOf(stuck)}: ${whereStuck(facts, stuck).detail}`;
  return [finding("warning", "unknown", subjectOf(stuck), evidence, { ...about(stuck), confidence: 0 })];
}
