/**
 * The six questions of Arvanitis et al., "Automated Performance Management for the Big Data Stack", for one request.
 */

import { fail } from "../../../shared/base/errors.ts";
import type { Diagnosis, Inquiry, Verdict } from "../../../shared/wire/protocol/doctor.ts";
import { CAUSES, diagnosisOf } from "../causes.ts";
import { diagnose } from "../diagnose.ts";
import type { RequestRecord } from "../events.ts";
import { type Facts, rowOfRequest, versionOf } from "../facts.ts";
import { fixOf } from "../fixes.ts";
import { isSlow, pastOf } from "../past.ts";
import { howChanged, whoIsToBlame } from "./change.ts";
import { meetsDeadline, whenFinished, whereStuck } from "./progress.ts";

/**
 * Answers the questions for the request with the number, batch id, or `v` and version in `reference`. Without a
 * reference, it takes the request that most needs explaining.
 */
export function inquire(facts: Facts, reference?: string): Inquiry {
  const request = reference === undefined ? mostTroubled(facts) : find(facts, reference);
  const { cause, confidence } =
    request.state === "cancelled" ? { cause: undefined, confidence: 0 } : diagnose(facts, request);
  const stuck = whereStuck(facts, request);
  const isTroubled = request.error !== undefined || stuck.verdict !== "no" || isSlow(request, pastOf(facts, request));
  const isLasting = cause !== undefined && ["configuration", "data"].includes(CAUSES[cause].category);
  // A fault elsewhere in the cluster is left out if it did this request no harm.
  const diagnosis =
    cause && (isTroubled || isLasting) ? { ...diagnosisOf(cause, confidence), fix: fixOf(cause, request) } : null;
  return {
    request: rowOfRequest(request),
    diagnosis,
    answers: {
      failed: { question: "Why did it fail?", ...whyFailed(request, diagnosis) },
      stuck: { question: "Where is it stuck?", ...stuck },
      finish: { question: "Will it finish, and when?", ...whenFinished(facts, request) },
      deadline: { question: "Will it meet its deadline?", ...meetsDeadline(facts, request) },
      change: { question: "How does it differ from its past?", ...howChanged(facts, request) },
      blame: { question: "Is it the rogue or the victim?", ...whoIsToBlame(facts, request) },
    },
  };
}

function find({ requests }: Facts, reference: string): RequestRecord {
  return (
    requests.findLast(({ request }) => String(request) === reference.replace(/^(batch|query|build|statement) /, "")) ??
    requests.findLast(({ batchId }) => batchId === reference) ??
    requests.findLast((request) => versionOf(request) === Number(/^v(\d+)$/i.exec(reference)?.[1])) ??
    fail(
      "not_found",
      `no recorded request has the number, batch id or version ${reference}; "arrayview doctor requests" lists them`,
    )
  );
}

function mostTroubled({ requests, recentRequests, open }: Facts): RequestRecord {
  return (
    open.at(0) ??
    recentRequests.findLast(({ state }) => state === "failed") ??
    requests.at(-1) ??
    fail("not_found", "no batch or query has been recorded")
  );
}

function whyFailed({ state, error }: RequestRecord, diagnosis: Diagnosis | null): Verdict {
  if (state === "done" || state === "running")
    return { verdict: "no", detail: state === "done" ? "It succeeded." : "It still runs." };
  if (state === "cancelled") return { verdict: state, detail: error?.message ?? "Its client stopped reading." };
  return { verdict: state, detail: `${error?.message} (${diagnosis?.cause ?? "unknown"})` };
}
