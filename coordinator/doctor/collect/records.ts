/** Turns a request into its record. */

import { sumOf } from "../../../shared/base/collections.ts";
import { cut } from "../../../shared/base/cut.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { roundMs } from "../../../shared/base/runtime/clock.ts";
import { type Catalog, headingOf } from "../../catalog/index.ts";
import { Claim, type Ending, type OpenRequest } from "../../storage/index.ts";
import type { RequestRecord } from "../events.ts";

const MOST_CLAIMED_NAMES = 32;

export function recordOfRequest(request: OpenRequest, catalog: Catalog, ending?: Ending): RequestRecord {
  const { kind, text, subject, batchId, isLoad } = request.asking;
  const relation = kind === "batch" && subject !== undefined ? catalog.find(subject) : undefined;
  const heading = relation && headingOf(relation);
  const { error, batch, answer } = ending ?? {};
  const measuredMs = batch && !batch.duplicate ? sumOf(batch.report.nodes, ({ cpuMs }) => cpuMs) : undefined;
  return {
    ...{ request: request.id, type: kind, client: request.client, text, batchId, isLoad },
    subject: heading?.name ?? (subject && cut(subject, LIMITS.nameLength)),
    claim: kind === "query" ? undefined : claimedBy(request, catalog),
    views: heading ? catalog.viewsOn(heading.id).length : 0,
    jobs: [...request.jobs],
    startDateMs: request.startDateMs,
    ms: roundMs(request.ms),
    turnMs: roundMs(request.turnMs),
    clientMs: roundMs(request.forClient.totalMs),
    memoryMs: roundMs(request.forMemory.totalMs),
    cpuMs: roundMs(measuredMs ?? request.cpuMs),
    rows: batch?.rows ?? request.rows,
    rowsScanned: request.transaction?.profile.rowsScanned ?? 0,
    state: ending?.outcome ?? "running",
    version: !batch && request.transaction?.writes.makesVersion ? answer?.version : undefined,
    error: error && { code: error.code, message: request.recordOf(error) },
  };
}

function claimedBy({ asking }: OpenRequest, catalog: Catalog): string[] | undefined {
  const { names } = Claim.makerFor(catalog)(asking.names);
  return names && names.size <= MOST_CLAIMED_NAMES ? [...names].map((name) => cut(name, LIMITS.nameLength)) : undefined;
}
