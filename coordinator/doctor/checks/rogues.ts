/** Queries that hold up the others. */

import { sumOf } from "../../../shared/base/collections.ts";
import { cut } from "../../../shared/base/cut.ts";
import { counted, roughDuration } from "../../../shared/data/values/amounts.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { millisecondsIn } from "../../catalog/index.ts";
import { about, finding } from "../causes.ts";
import { isHog, loadOf, loadsIn, victimsOf } from "../contention.ts";
import type { RequestRecord } from "../events.ts";
import { endOf, type Facts } from "../facts.ts";
import { subjectOf } from "./failures.ts";

/** A query that is seen to slow others is a rogue after this share of `doctor.rogue_after`. */
const WITH_VICTIMS = 0.4;
/** A query is judged by its load over this last stretch of time, so one that now only waits is not a rogue. */
const JUDGED_MS = 3000;
const TEXT_SHOWN = 200;

export function checkRogues(facts: Facts): Finding[] {
  const afterMs = millisecondsIn(facts.settings["doctor.rogue_after"]);
  const loads = loadsIn(facts.recent("pulse", JUDGED_MS));
  const queries = facts.open.filter(
    ({ type, ms, clientMs }) => type === "query" && ms - clientMs >= WITH_VICTIMS * afterMs,
  );
  // Long queries that run at the same time are judged by their combined load.
  const own = loads.filter((load) => queries.some(({ request }) => request === load.request));
  const [cpuMs, share] = [sumOf(own, (load) => load.cpuMs), sumOf(own, (load) => load.share)];
  if (!isHog(cpuMs, share, JUDGED_MS)) return [];
  return queries.flatMap((query) =>
    own.some(({ request }) => request === query.request) ? rogue(facts, query, afterMs) : [],
  );
}

/** The latest long query that has ended, if it was a rogue. */
export function checkPastRogues(facts: Facts): Finding[] {
  const afterMs = millisecondsIn(facts.settings["doctor.rogue_after"]);
  const query = facts.recent("query").findLast(({ ms, clientMs }) => ms - clientMs >= WITH_VICTIMS * afterMs);
  return query && loadOf(facts, query)?.isHog ? rogue(facts, query, afterMs) : [];
}

function rogue(facts: Facts, query: RequestRecord, afterMs: number): Finding[] {
  const victims = victimsOf(facts, query);
  if (victims.length === 0 && query.ms - query.clientMs < afterMs) return [];
  const isOver = query.state !== "running";
  const harm = victims.length > 0 ? `, and slowed ${counted(victims.length, "other request")}` : "";
  const evidence =
    `query ${query.request} of ${query.client} ${isOver ? `ended ${facts.ago(endOf(query))}, having` : "has"} run for ${roughDuration(query.ms)}, ` +
    `taken ${roughDuration(query.cpuMs)} of the nodes' processors${harm}: ${cut(query.text, TEXT_SHOWN)}`;
  return [finding(isOver ? "advice" : "warning", "rogue_query", subjectOf(query), evidence, about(query))];
}
