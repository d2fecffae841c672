import { ArrayViewError } from "../shared/errors.ts";
import type { NodeApi, Seal } from "../shared/protocol/messages.ts";
import type { Activity } from "../shared/protocol/usage.ts";
import type { Vitals } from "../shared/protocol/vitals.ts";
import { repeat } from "../shared/runtime/clock.ts";
import type { Environment } from "../shared/runtime/environment.ts";
import { Gauges } from "../shared/runtime/gauges.ts";
import { Queue } from "../shared/runtime/queue.ts";
import { watchedDisk } from "../shared/runtime/watched-disk.ts";
import { type Handlers, NO_JOB, Rpc } from "../shared/transport/rpc.ts";
import { runJoinRound } from "./batch/join-round.ts";
import { lookup } from "./batch/lookup.ts";
import { rewriteChunks } from "./batch/rewrite.ts";
import { Courtesy } from "./courtesy.ts";
import { emitChanges } from "./flow/emit.ts";
import { readCluster, removeData } from "./identity.ts";
import { indexPieces } from "./indexes/build.ts";
import { INDEXES } from "./indexes/run-index.ts";
import { type Job, Jobs, type NodeRpc, type Peers } from "./job.ts";
import { arrangeRuns, COPIES } from "./layouts/copies.ts";
import { type Health, Membership } from "./membership.ts";
import { Budget, type SpareBytes } from "./memory/budget.ts";
import { SpillFiles } from "./memory/spill-files.ts";
import { weighedDisk } from "./memory/weighed-disk.ts";
import { Meter } from "./meter.ts";
import { scan } from "./query/scan.ts";
import { DurableRuns } from "./store/durable-runs.ts";
import { serveExcerpts } from "./store/excerpts.ts";
import { RunStore } from "./store/run-store.ts";
import { startScrubbing } from "./store/scrubber.ts";
import { CopyStore } from "./views/copy-store.ts";
import { mergeDeliveries } from "./views/merge.ts";
import { Witness } from "./witness.ts";

export interface NodeOptions {
  readonly id: string;
  /** Where this node listens. */
  readonly address: string;
  /** Where its coordinator does, and any standbys will. */
  readonly coordinators: readonly string[];
  /** The most that cached runs and views' states may take together. Each step of work is sized by it too. */
  readonly cacheBytes: number;
  /** Lets the node keep its whole process within a limit. */
  readonly spareBytes?: SpareBytes;
  /** The size at which a file of runs is closed. */
  readonly segmentBytes?: number;
}

export interface RunningNode {
  /** Resolves once the node has been drained, and has freed its data. Fails if it must be started again. */
  readonly retired: Promise<void>;
  stop(): Promise<void>;
}

/** A node whose disk has not answered for this long counts as down. */
const DISK_PATIENCE_MS = 20_000;
/** After this long it gives up. Only a new process is rid of a call that never returns. */
const DISK_DESPAIR_MS = 60_000;

/** Starts a node. It announces itself to the coordinator, and from then on only answers requests. */
export async function startNode(options: NodeOptions, environment: Environment): Promise<RunningNode> {
  const { transport, clock, log } = environment;
  const budget = new Budget(options.cacheBytes, options.spareBytes);
  const gauges = new Gauges(environment);
  const disk = watchedDisk(weighedDisk(gauges.disk, budget), clock);
  const cluster = await readCluster(disk, options.id);
  const witness = await Witness.open(disk);
  const rpc: NodeRpc = new Rpc(await transport.bind(options.address), environment);
  const peers: Peers = { rpc, self: 0, addresses: [] };
  const files = new SpillFiles(disk, () => membership.askForReset(), options.segmentBytes);
  const meter = new Meter(clock);
  const jobs = new Jobs(peers, clock, { budget, files }, meter);
  const durable = new DurableRuns(disk, peers, log, options.segmentBytes);
  const runs = new RunStore(durable, budget);
  const copies = new CopyStore(disk, { budget, files });
  const vitals = (): Vitals => {
    const { counters, ...rest } = gauges.read();
    return {
      ...rest,
      counters: { ...counters, evictedBytes: budget.evictedBytes, missedBytes: budget.missedBytes },
      storedBytes: durable.segments.bytes + copies.storedBytes,
      diskWaitMs: disk.longestWait()?.ms ?? 0,
    };
  };
  const health: Health = {
    isStuck: () => (disk.longestWait()?.ms ?? 0) > DISK_PATIENCE_MS,
    report: () => ({
      damagedRuns: durable.segments.damaged.size,
      lastJob: witness.lastJob,
      vitals: vitals(),
      spending: meter.take(),
    }),
  };
  const membership = new Membership(options.id, cluster, options.coordinators, peers, health, environment);
  const courtesy = new Courtesy(rpc, clock);
  const resets = new Queue();
  let retire: () => void;
  let giveUp: (error: ArrayViewError) => void;
  const retired = new Promise<void>((resolve, reject) => ([retire, giveUp] = [resolve, reject]));
  const checkDisk = (): void => {
    const { ms = 0, call } = disk.longestWait() ?? {};
    if (ms <= DISK_PATIENCE_MS) return;
    const fault = `the ${call} has not returned after ${Math.round(ms / 1000)} seconds`;
    log.error(fault);
    if (ms > DISK_DESPAIR_MS) giveUp(new ArrayViewError("unavailable", fault));
  };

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
  const handlers: Handlers<NodeApi> = {
    reset(request) {
      membership.accept(request);
      jobs.restartAt(request.epoch, request.lastJob);
      rpc.abandon(new ArrayViewError("unavailable", "the node was reset"));
      return resets.run(async () => {
        await membership.claimFolder(request.cluster);
        await runs.reset(request);
        await files.reset();
        return { lostCopies: await copies.reset(request.copies), cacheBytes: options.cacheBytes };
      });
    },
    setPeers(addresses) {
      peers.addresses = addresses;
    },
    survey: (addresses) => membership.survey(addresses),
    async dismiss(notice) {
      if (!membership.hear(notice)) return;
      await stop();
      await removeData(disk).finally(retire);
    },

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
    ping: () => membership.incarnation,
  };

  rpc.onTraffic = (jobId, bytesSent, bytesReceived) => {
    budget.weigh();
    const job = jobs.find(jobId);
    if (!job) return;
    meter.spendingOf(jobId).bytesSent += bytesSent;
    job.bytesSent += bytesSent;
    job.bytesReceived += bytesReceived;
  };
  // The job of a coordinator that is fenced off, or that has yet to hear of a restart, will be ended by that.
  rpc.serve(handlers, (job) => job === NO_JOB || jobs.isCurrent(job));
  const timers = [
    membership.startBeating(),
    startScrubbing(durable, clock, log),
    repeat(clock, DISK_PATIENCE_MS / 2, checkDisk),
  ];

  async function stop(): Promise<void> {
    for (const stopTimer of timers) stopTimer();
    jobs.restartAt(Infinity);
    rpc.close(new ArrayViewError("unavailable", "the node is stopping"));
    await Promise.all([durable.segments.close(), copies.close(), files.close(), witness.close()]);
  }
  return { retired, stop };
}
