/** Requests that failed, and errors that no request saw. */

import { groupBy } from "../../../shared/base/collections.ts";
import { CUT_OFF, REFUSED_NODE } from "../../../shared/base/events/phrases.ts";
import type { Finding, Severity } from "../../../shared/wire/protocol/doctor.ts";
import { about, CAUSES, type CauseName, finding } from "../causes.ts";
import { diagnose } from "../diagnose.ts";
import type { RequestRecord } from "../events.ts";
import { endOf, type Facts, nameOf } from "../facts.ts";
import { fixOf, ID_IS_TAKEN } from "../fixes.ts";
import { checkDisks } from "./disks.ts";
import { checkNodes } from "./processes.ts";

const FAILURES_LISTED = 10;
/** An error that was only logged is warned of for this long. */
const LOGGED_MS = 60_000;

/**
 * Reports the latest failure of each kind of request. While it is not over, a fault of the cluster is an error, and a
 * refused batch a warning. Any other failure is only advice.
 */
export function checkFailures(facts: Facts): Finding[] {
  const failures = facts.recentRequests.filter(({ state }) => state === "failed");
  const sortOf = (failure: RequestRecord): string =>
    `${kindOf(failure)} ${failure.error?.code} ${failure.error?.message.startsWith(CUT_OFF)}`;
  return [...groupBy(failures, sortOf).values()]
    .sort((a, b) => b[b.length - 1].request - a[a.length - 1].request)
    .filter((alike) => !wasResent(facts, alike[alike.length - 1]))
    .slice(0, FAILURES_LISTED)
    .map((alike) => {
      const last = alike[alike.length - 1];
      const { cause = "unknown", confidence } = diagnose(facts, last);
      const severity = severityOf(facts, last, cause);
      const more = alike.length > 1 ? `, as did ${alike.length - 1} before it` : "";
      const evidence = `${nameOf(last)} failed ${facts.ago(endOf(last))}${more}: ${last.error?.message}`;
      const isPast = severity !== "error" && last.error?.code === "unavailable";
      const fix = isPast ? "The cluster is well again. Send it again, unless that has been done." : fixOf(cause, last);
      return finding(severity, cause, subjectOf(last), evidence, { ...about(last), confidence, fix });
    });
}

function wasResent({ recentRequests }: Facts, { request, subject, batchId }: RequestRecord): boolean {
  const isRetry = (next: RequestRecord): boolean =>
    next.request > request && next.batchId === batchId && next.subject === subject;
  return batchId !== undefined && recentRequests.some((next) => next.state === "done" && isRetry(next));
}

function kindOf({ type, subject }: RequestRecord): string {
  return `${type} ${subject}`;
}

function severityOf(facts: Facts, failure: RequestRecord, cause: CauseName): Severity {
  // A client that has broken off its batch no longer holds anything up.
  if (cause === "slow_client") return "advice";
  const { type, subject = "", client, batchId, error } = failure;
  const later = facts.recentRequests.filter(({ state, request }) => state === "done" && request > failure.request);
  // An array that does not exist gets no next batch: its name was wrong, and the client's next batch has the right one.
  const isNext = (next: RequestRecord): boolean =>
    kindOf(next) === kindOf(failure) || (next.type === type && next.client === client && !facts.catalog.find(subject));
  const hasSucceeded = later.some(isNext);
  const isOutage = error?.code === "unavailable";
  const isOver = hasSucceeded || (isOutage && cause !== "unknown" && isWellSince(facts, failure));
  if (!isOver && (isOutage || error?.code === "corrupt" || error?.code === "internal")) return "error";
  if (CAUSES[cause].category === "deployment") return "advice";
  // An id that is taken can never be sent again.
  const isUnsent =
    batchId !== undefined && !ID_IS_TAKEN.test(error?.message ?? "") && !later.some((next) => next.batchId === batchId);
  return type === "batch" && (isUnsent || !isOver) ? "warning" : "advice";
}

function isWellSince(facts: Facts, failure: RequestRecord): boolean {
  const { dateMs = 0, nodes = [] } = facts.pulse ?? {};
  const isWhole = dateMs >= endOf(failure) && !nodes.some(({ isMember, absence }) => isMember && absence);
  return isWhole && ![...checkNodes(facts), ...checkDisks(facts)].some(({ severity }) => severity === "error");
}

export function subjectOf({ batchId, subject, type, request }: RequestRecord): string {
  return batchId ?? subject ?? `${type} ${request}`;
}

/** Reports the last error that each process logged. This is a last resort, for when no check has found an error. */
export function checkLogs(facts: Facts): Finding[] {
  const errors = facts
    .recent("log", LOGGED_MS)
    .filter(({ level, message }) => level === "error" && !message.includes(REFUSED_NODE));
  return [...new Map(errors.map((line) => [line.process, line])).values()].map(({ process, dateMs, message }) =>
    finding("warning", "unknown", process, `it logged an error ${facts.ago(dateMs)}: ${message}`, { confidence: 0 }),
  );
}
