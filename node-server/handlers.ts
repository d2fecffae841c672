import type { NodeApi, Seal } from "../shared/protocol/messages.ts";
import type { Activity } from "../shared/protocol/usage.ts";
import type { Environment } from "../shared/runtime/environment.ts";
import type { Handlers } from "../shared/transport/rpc.ts";
import { runJoinRound } from "./batch/join-round.ts";
import { lookup } from "./batch/lookup.ts";
import { rewriteChunks } from "./batch/rewrite.ts";
import type { Courtesy } from "./courtesy.ts";
import { emitChanges } from "./flow/emit.ts";
import { indexPieces } from "./indexes/build.ts";
import { INDEXES } from "./indexes/run-index.ts";
import type { Job, Jobs } from "./job.ts";
import { arrangeRuns, COPIES } from "./layouts/copies.ts";
import type { SpillFiles } from "./memory/spill-files.ts";
import { scan } from "./query/scan.ts";
import type { DurableRuns } from "./store/durable-runs.ts";
import { serveExcerpts } from "./store/excerpts.ts";
import type { RunStore } from "./store/run-store.ts";
import type { CopyStore } from "./views/copy-store.ts";
import { mergeDeliveries } from "./views/merge.ts";
import type { Witness } from "./witness.ts";

/** What a node's work is done with. */
interface Parts {
  readonly jobs: Jobs;
  readonly runs: RunStore;
  readonly durable: DurableRuns;
  readonly copies: CopyStore;
  readonly files: SpillFiles;
  readonly witness: Witness;
  readonly courtesy: Courtesy;
}

/** These are about the node's place in the cluster, and `node.ts` has them. */
type OfMembership = "reset" | "setPeers" | "survey" | "dismiss" | "ping";

/** What a node does for each request for work. */
export function workHandlers(parts: Parts, { clock, log }: Environment): Omit<Handlers<NodeApi>, OfMembership> {
  const { jobs, runs, durable, copies, files, witness, courtesy } = parts;
  const compact = (): void => {
    for (const store of [durable.segments, copies, files])
      store.compact().catch((error) => log.warn({ err: error }, "a file could not be compacted"));
  };
  const timed =
    <Request, Reply>(activity: Activity, handle: (request: Request, job: Job) => Promise<Reply>) =>
    (request: Request, id: number): Promise<Reply> => {
      const job = jobs.get(id);
      return job.timed(activity, () => handle(request, job));
    };
  const seal = async (job: Job): Promise<Seal> => ({
    ...(await job.seal()),
    evicted: runs.takeEvicted(),
    faults: job.faults.weights,
  });
  return {
    lookup: timed("lookup", (request, job) => lookup(request, runs, job)),
    join: (request, job) => runJoinRound(request, runs, copies, jobs.get(job)),
    async merge({ merges, seals }, id) {
      const job = jobs.get(id);
      const reply = await job.timed("merge", () => mergeDeliveries(merges, copies, job));
      return seals ? { ...reply, seal: await seal(job) } : reply;
    },
    emit: (request, job) => emitChanges(request, runs, copies, jobs.get(job)),
    async takeChanges({ store, rows }, job) {
      const { backlogs } = jobs.get(job);
      const changes = (await backlogs.get(store)?.take(rows)) ?? { hasMore: false };
      if (!changes.hasMore) backlogs.delete(store);
      return changes;
    },
    rewrite: timed("rewrite", (request, job) => rewriteChunks(request, runs, copies, job)),
    keep: (chunks, job) => runs.keep(chunks, jobs.get(job)),
    checkpoint: (saved, job) => copies.checkpoint(saved, jobs.get(job)),
    seal: (_, job) => seal(jobs.get(job)),
    faults: (_, job) => jobs.get(job).faults.weights,
    finish(committed, job) {
      jobs.finish(job, committed);
      if (committed) witness.saw(job);
      // What a query or a failed batch wrote is garbage now.
      if (!committed) compact();
    },
    release(release) {
      runs.drop(release.runs);
      durable.disown(release.disowned);
      copies.release(release);
      compact();
    },
    scan: (request, job) => scan(request, runs, copies, jobs.get(job)),
    resumeScan: (cursor, job) => jobs.get(job).resume(cursor),
    index(request, id) {
      const job = jobs.get(id);
      return courtesy.run(job, request.isPolite, (turn) => indexPieces(request, { runs, copies, job }, turn));
    },
    arrange(request, id) {
      const job = jobs.get(id);
      return courtesy.run(job, request.isPolite, (turn) => arrangeRuns(request, { runs, copies, job }, turn, clock));
    },
    unarrange({ id: layout, runs: ids }) {
      for (const run of ids.flatMap((id) => runs.inMemory(id) ?? [])) COPIES.detach(run, layout);
    },
    throttle(_, job) {
      jobs.get(job).isThrottled = true;
    },
    hold(isHeld) {
      courtesy.isHeld = isHeld;
    },
    unindex({ column, runs: ids, snapshots }) {
      for (const run of ids.flatMap((id) => runs.inMemory(id) ?? [])) INDEXES.detach(run, column);
      runs.drop(snapshots);
    },
    fetchRuns: (ids, job) => runs.serve(ids, jobs.get(job)),
    fetchIntact: (ids) => runs.serveIntact(ids),
    fetchExcerpts: (request, job) => serveExcerpts(request, runs, jobs.get(job)),
    fetchCopies: (ids, job) => copies.serve(ids, jobs.get(job)),
    deliver: (deliveries, job) => jobs.get(job).receive(deliveries),
  };
}
