import { decodeTable } from "../../shared/data/columns/encoding.ts";
import { NO_ROWS } from "../../shared/data/columns/rows.ts";
import { sliceRows } from "../../shared/data/columns/table.ts";
import type { Environment } from "../../shared/wire/environment.ts";
import type { BulkApi } from "../../shared/wire/protocol/bulk.ts";
import type { MergeReply, MergeRequest, Seal } from "../../shared/wire/protocol/messages.ts";
import type { NeighbourApi } from "../../shared/wire/protocol/neighbours.ts";
import type { WorkApi } from "../../shared/wire/protocol/node-api.ts";
import type { Handlers } from "../../shared/wire/transport/rpc.ts";
import { bulkHandlers } from "../bulk/index.ts";
import type { Job, Jobs } from "../jobs/index.ts";
import { gaugeRuns } from "../join/index.ts";
import type { SpillFiles } from "../memory/index.ts";
import { fetchStashed, type Stores, scan, stash, takePartials } from "../query/index.ts";
import { type DurableRuns, Run, serveExcerpts } from "../storage/index.ts";
import {
  countPairs,
  emitChanges,
  findLinks,
  findShort,
  lastDeliveries,
  lookup,
  mergeDeliveries,
  pendingOf,
  receive,
  rewriteChunks,
  runJoinRound,
} from "../views/index.ts";
import type { Witness } from "./witness.ts";

/** The parts of a node that its requests for work use. */
interface Parts extends Omit<Stores, "job"> {
  readonly jobs: Jobs;
  readonly durable: DurableRuns;
  readonly files: SpillFiles;
  readonly witness: Witness;
}

/** What a node does for each request for work. */
export function workHandlers(parts: Parts, { log }: Environment): Handlers<WorkApi & NeighbourApi & BulkApi> {
  const { jobs, runs, durable, copies, witness, paths } = parts;
  const compact = (): void => compactFiles(parts, log);
  const storesFor = (job: number): Stores => ({ runs, copies, paths, job: jobs.get(job) });
  const seal = async (job: Job): Promise<Seal> => ({
    ...(await job.seal()),
    evicted: runs.takeEvicted(),
    faults: pendingOf(job).faults.weights,
  });
  const merge = async ({ merges, seals }: MergeRequest, job: Job): Promise<MergeReply> => {
    const reply = await job.timed("merge", () => mergeDeliveries(merges, copies, job));
    return seals ? { ...reply, seal: await seal(job) } : reply;
  };
  return {
    ...bulkHandlers(jobs, runs, compact),
    lookup: (request, job) => jobs.get(job).timed("lookup", () => lookup(request, storesFor(job))),
    async join(request, job) {
      const reply = await runJoinRound(request, storesFor(job));
      if (!request.merge || reply.taken) return reply;
      await lastDeliveries(request.merge.senders, jobs.get(job));
      return { ...reply, ...(await merge(request.merge, jobs.get(job))) };
    },
    countPairs: (request, job) => countPairs(request, storesFor(job)),
    gauge: ({ gauge, chunks }, job) => gaugeRuns(gauge, chunks, runs, jobs.get(job)),
    findShort: (request, job) => findShort(request, storesFor(job)),
    link: (request, job) => jobs.get(job).timed("join", () => findLinks(request, storesFor(job))),
    merge: (request, job) => merge(request, jobs.get(job)),
    emit: (request, job) => emitChanges(request, storesFor(job)),
    async takeChanges({ materialisation, rows }, job) {
      const { backlogs } = pendingOf(jobs.get(job));
      const changes = (await backlogs.get(materialisation)?.take(rows)) ?? { hasMore: false };
      if (!changes.hasMore) backlogs.delete(materialisation);
      return changes;
    },
    takeTapped: (view, job) => pendingOf(jobs.get(job)).tapOf(view).take(),
    rewrite: (request, job) => jobs.get(job).timed("rewrite", () => rewriteChunks(request, storesFor(job))),
    open: (_, job) => void jobs.get(job),
    takeDrafts(drafter, id) {
      const [from, to] = [jobs.get(drafter), jobs.get(id)];
      to.inherit(from);
      pendingOf(to).drafts = pendingOf(from).drafts;
      pendingOf(to).inboxes = pendingOf(from).inboxes;
    },
    keep: (chunks, job) => runs.keep(chunks, jobs.get(job)),
    keepRows({ runs: listed, rows }, job) {
      const table = decodeTable(rows);
      let end = 0;
      const made = listed.map(({ id, rows: count }) => new Run(id, sliceRows(table, end, (end += count)), NO_ROWS));
      return runs.persist([made], jobs.get(job));
    },
    checkpoint: (saved, job) => copies.checkpoint(saved, jobs.get(job)),
    seal: (_, job) => seal(jobs.get(job)),
    faults: (_, job) => pendingOf(jobs.get(job)).faults.weights,
    finish(lastJob, job) {
      jobs.finish(job, lastJob !== null);
      // What a query or a failed batch wrote is garbage now.
      if (lastJob === null) compact();
      else witness.saw(lastJob);
    },
    release(release) {
      runs.drop(release.runs);
      durable.disown(release.disowned);
      copies.release(release);
      compact();
    },
    scan: (request, job) => scan(request, storesFor(job)),
    stash: ({ id, bytes }, job) => stash(id, bytes, jobs.get(job)),
    fetchStashed: ({ id, frees }, job) => fetchStashed(id, frees, jobs.get(job)),
    takePartials: (dealing, job) => takePartials(dealing, jobs.get(job)),
    resumeScan: (cursor, job) => jobs.get(job).resume(cursor),
    throttle(_, job) {
      jobs.get(job).isThrottled = true;
    },
    fetchRuns: (ids, job) => runs.serve(ids, jobs.get(job)),
    fetchIntact: (ids) => runs.serveIntact(ids),
    fetchExcerpts: (request, job) => serveExcerpts(request, runs, jobs.get(job)),
    fetchCopies: (ids, job) => copies.serve(ids, jobs.get(job)),
    deliver: ({ deliveries, isAwaited }, job) => receive(deliveries, isAwaited, jobs.get(job)),
  };
}

/** Frees, in the background, the files that are wasteful or damaged, and rewrites those of an earlier format. */
export function compactFiles(
  { durable, copies, files }: Pick<Parts, "durable" | "copies" | "files">,
  log: Environment["log"],
): void {
  for (const segments of [durable.segments, copies.checkpoints, files.segments])
    segments.compact().catch((error) => log.warn({ err: error }, "a file could not be compacted"));
}
