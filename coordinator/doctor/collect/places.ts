import { LIMITS } from "../../../shared/base/limits.ts";
import { roundMs } from "../../../shared/base/runtime/clock.ts";
import type { Database, OpenRequest, Transaction } from "../../storage/index.ts";
import type { Place } from "../events.ts";

/** Finds where the open requests stand, and notices those that stand still. */
export class Places {
  private readonly marks = new WeakMap<OpenRequest, { readonly mark: string; readonly sinceMs: number }>();

  constructor(private readonly database: Database) {}

  of(request: OpenRequest): Place {
    const { members, context } = this.database;
    const { catalog, clock } = context;
    const { asking } = request;
    // A batch that is being staged has a reader's transaction, and no turn.
    const isStaging = asking.kind === "batch" && request.transaction?.snapshot.isWriter === false;
    const transaction = isStaging ? undefined : request.transaction;
    const job = transaction?.job.ended === false ? transaction.job : undefined;
    const calls = request.jobs
      .slice(-2)
      .flatMap((id) => members.rpc.callsOf(id))
      .map(({ to, method }) => ({ node: catalog.nodes.find((id) => members.find(id)?.address === to) ?? to, method }));

    const mark = [request.jobs.at(-1), job?.callCount, request.rows, Math.floor(request.cpuMs)].join();
    const last = this.marks.get(request) ?? { mark, sinceMs: request.startMs };
    const sinceMs = last.mark === mark ? last.sinceMs : clock.now();
    this.marks.set(request, { mark, sinceMs });
    return {
      at: calls.length > 0 ? "nodes" : this.waitOf(request, transaction),
      calls: calls.slice(0, LIMITS.localNodes),
      hasTurn: job !== undefined && asking.kind !== "query",
      idleMs: roundMs(clock.now() - sinceMs),
      progress: this.progressOf(request, calls),
    };
  }

  /** Where a request stands that has asked the nodes for nothing. */
  private waitOf(request: OpenRequest, transaction: Transaction | undefined): Place["at"] {
    const { asking, forClient, forMemory, isArriving } = request;
    if (forMemory.presentMs !== undefined) return "memory";
    const isWorking = transaction?.job.ended === false;
    if (forClient.presentMs !== undefined && (isWorking || !transaction)) return "client";
    if (isWorking) return "coordinator";
    if (!this.database.members.isWhole) return "cluster";
    return asking.kind === "query" || isArriving ? "coordinator" : "turn";
  }

  private progressOf({ asking, transaction, joined, ms }: OpenRequest, calls: Place["calls"]): Place["progress"] {
    const { builds, catalog, clock } = this.database.context;
    const progress = transaction?.profile.progress;
    // A round lasts until its slowest node is done.
    const ofRound = Math.min(1, ...calls.map(({ node }) => joined.get(node) ?? 0));
    const build = asking.kind === "build" && builds.progressIn(catalog).find(({ view }) => view === asking.subject);
    if (build && build.share > 0) return { share: build.share, ms };
    if (asking.kind !== "query" || !progress) return undefined;
    return { share: progress.before + progress.during * ofRound, ms: clock.now() - progress.startMs };
  }
}
