/** Requests that failed, and errors that no request saw. */

import { groupBy } from "../../../shared/base/collections.ts";
import type { Finding } from "../../../shared/wire/protocol/doctor.ts";
import { about, finding } from "../causes.ts";
import { diagnose } from "../diagnose.ts";
import type { RequestRecord } from "../events.ts";
import { endOf, type Facts, nameOf } from "../facts.ts";

const FAILURES_LISTED = 10;
/** An error that was only logged is warned of for this long. */
const LOGGED_MS = 60_000;

/**
 * Reports the latest failure of each kind of request. A fault of the cluster is an error until a later request of the
 * kind succeeds. A failed batch is a warning until then too, and until its id has been sent again. Any other failure is
 * only advice.
 */
export function checkFailures(facts: Facts): Finding[] {
  const recent = facts.recentRequests;
  const kindOf = ({ type, subject }: RequestRecord): string => `${type} ${subject}`;
  const done = recent.filter(({ state }) => state === "done");
  const lastDone = new Map(done.map((each) => [kindOf(each), each.request]));
  const doneIds = new Set(done.map(({ batchId }) => batchId));
  const failures = recent.filter(({ state }) => state === "failed");
  return [...groupBy(failures, (failure) => `${kindOf(failure)} ${failure.error?.code}`).values()]
    .sort((a, b) => b[b.length - 1].request - a[a.length - 1].request)
    .slice(0, FAILURES_LISTED)
    .map((alike) => {
      const last = alike[alike.length - 1];
      const { cause = "unknown", confidence } = diagnose(facts, last);
      const isOurs = ["unavailable", "corrupt", "internal"].includes(last.error?.code ?? "");
      const isOver = (lastDone.get(kindOf(last)) ?? 0) > last.request;
      const isUnsent = last.batchId !== undefined && !doneIds.has(last.batchId);
      const isWarned = last.type === "batch" && (isUnsent || !isOver);
      const severity = isOurs && !isOver ? "error" : isWarned ? "warning" : "advice";
      const more = alike.length > 1 ? `, as did ${alike.length - 1} before it` : "";
      const evidence = `${nameOf(last)} failed ${facts.ago(endOf(last))}${more}: ${last.error?.message}`;
      return finding(severity, cause, subjectOf(last), evidence, { ...about(last), confidence });
    });
}

export function subjectOf({ batchId, subject, type, request }: RequestRecord): string {
  return batchId ?? subject ?? `${type} ${request}`;
}

/** Reports the last error that each process logged. This is a last resort, for when no check has found an error. */
export function checkLogs(facts: Facts): Finding[] {
  const errors = facts.recent("log", LOGGED_MS).filter(({ level }) => level === "error");
  return [...new Map(errors.map((line) => [line.process, line])).values()].map(({ process, dateMs, message }) =>
    finding("warning", "unknown", process, `it logged an error ${facts.ago(dateMs)}: ${message}`, { confidence: 0 }),
  );
}
