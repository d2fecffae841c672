import { ArrayViewError } from "../../shared/base/errors.ts";
import { repeat } from "../../shared/base/runtime/clock.ts";
import { Queue } from "../../shared/base/runtime/queue.ts";
import { Rota } from "../../shared/base/runtime/rota.ts";
import { watchedDisk } from "../../shared/base/runtime/watched-disk.ts";
import type { Environment } from "../../shared/wire/environment.ts";
import { Gauges } from "../../shared/wire/gauges.ts";
import type { BulkApi } from "../../shared/wire/protocol/bulk.ts";
import type { CatalogCopyApi } from "../../shared/wire/protocol/catalog-copy.ts";
import type { MemberApi, WorkApi } from "../../shared/wire/protocol/node-api.ts";
import { type Handlers, NO_JOB, Rpc } from "../../shared/wire/transport/rpc.ts";
import { Jobs, Meter, type NodeRpc, type Peers } from "../jobs/index.ts";
import { Budget, type SpareBytes, SpillFiles, weighedDisk } from "../memory/index.ts";
import { DurableRuns, RunStore, startScrubbing } from "../storage/index.ts";
import { TUNING_PATHS, tuningHandlers } from "../tuning/index.ts";
import { CopyStore } from "../views/index.ts";
import { CatalogCopy } from "./catalog-copy.ts";
import { compactFiles, workHandlers } from "./handlers.ts";
import { readCluster, removeData } from "./identity.ts";
import { type Health, Membership } from "./membership.ts";
import { Witness } from "./witness.ts";

export interface NodeOptions {
  readonly id: string;
  /** Where this node listens. */
  readonly address: string;
  /** Where the coordinator listens, and where any standbys will. */
  readonly coordinators: readonly string[];
  /** The most that cached runs and views' states may take together. Each step of work is sized by it too. */
  readonly cacheBytes: number;
  /** Lets the node keep its whole process within a limit. */
  readonly spareBytes?: SpareBytes;
  /** The size at which a file of runs is closed. */
  readonly segmentBytes?: number;
  /** With `false` it builds no indexes or layouts, which suits a coordinator that asks for none. */
  readonly hasTuning?: boolean;
}

export interface RunningNode {
  /** Resolves once the node has been drained, and has freed its data. Fails if it must be started again. */
  readonly retired: Promise<void>;
  stop(): Promise<void>;
}

/** A node whose disk has not answered for this long counts as down. */
const DISK_PATIENCE_MS = 20_000;
/** After this long the node gives up, as only a new process is rid of a call that never returns. */
const DISK_DESPAIR_MS = 60_000;

/** Starts a node. It announces itself to the coordinator, and from then on only answers requests. */
export async function startNode(options: NodeOptions, environment: Environment): Promise<RunningNode> {
  const { transport, clock, log } = environment;
  const budget = new Budget(options.cacheBytes, options.spareBytes);
  const gauges = new Gauges(environment);
  const disk = watchedDisk(weighedDisk(gauges.disk, budget), clock);
  const cluster = await readCluster(disk, options.id);
  const witness = await Witness.open(disk);
  const catalogCopy = new CatalogCopy(disk, () => membership.askForReset());
  await catalogCopy.open();
  const rpc: NodeRpc = new Rpc(await transport.bind(options.address), environment);
  const peers: Peers = { rpc, self: 0, addresses: [] };
  const files = new SpillFiles(disk, () => membership.askForReset(), options.segmentBytes);
  const meter = new Meter(clock);
  const jobs = new Jobs({ peers, clock, memory: { budget, files }, meter, rota: new Rota(clock) });
  const durable = new DurableRuns(disk, peers, log, options.segmentBytes);
  const runs = new RunStore(durable, budget);
  const copies = new CopyStore(disk, { budget, files });
  const diskWaitMs = (): number => disk.longestWait()?.ms ?? 0;
  const health: Health = {
    isStuck: () => diskWaitMs() > DISK_PATIENCE_MS,
    report: () => ({
      damagedRuns: durable.segments.damaged.size,
      lastJob: witness.lastJob,
      catalogFloor: catalogCopy.floor,
      vitals: gauges.read(budget, durable.segments.bytes + copies.checkpoints.bytes, diskWaitMs()),
      spending: meter.take(),
    }),
  };
  const membership = new Membership(options.id, cluster, options.coordinators, peers, health, environment);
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

  const { hasTuning = true } = options;
  const paths = hasTuning ? TUNING_PATHS : [];
  const handlers: Handlers<MemberApi & CatalogCopyApi & WorkApi & BulkApi> = {
    reset(request) {
      membership.accept(request);
      jobs.restartAt(request.epoch, request.stamp);
      rpc.abandon(new ArrayViewError("unavailable", "the node was reset"));
      return resets.run(async () => {
        await membership.claimFolder(request.cluster);
        if (!request.keepsCatalog) await catalogCopy.remove();
        await runs.reset(request);
        await files.reset();
        const lostCopies = await copies.reset(request.copies);
        compactFiles({ durable, copies, files }, environment.log);
        return { lostCopies, cacheBytes: options.cacheBytes };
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
    ping: () => membership.incarnation,
    ...catalogCopy.handlers,
    ...workHandlers({ jobs, runs, durable, copies, files, witness, paths }, environment),
    ...(hasTuning && tuningHandlers({ runs, copies, paths }, jobs, rpc, clock)),
  };

  rpc.events.on("traffic", (jobId, bytesSent, bytesReceived) => {
    budget.weigh();
    const job = jobs.find(jobId);
    if (!job) return;
    meter.spendingOf(jobId).bytesSent += bytesSent;
    job.messages++;
    job.bytesSent += bytesSent;
    job.bytesReceived += bytesReceived;
  });
  // Requests of older jobs are ignored. Their coordinator is fenced off or has yet to hear of a restart, and either
  // will end the job.
  rpc.serve(handlers, (job) => job === NO_JOB || jobs.isCurrent(job));
  const timers = [
    membership.startBeating(),
    startScrubbing(durable, clock, log),
    repeat(clock, DISK_PATIENCE_MS / 2, checkDisk),
    repeat(clock, DISK_PATIENCE_MS / 2, () => catalogCopy.open()),
  ];

  async function stop(): Promise<void> {
    for (const stopTimer of timers) stopTimer();
    jobs.restartAt(Infinity);
    rpc.close(new ArrayViewError("unavailable", "the node is stopping"));
    await Promise.all([durable.segments, copies.checkpoints, files, witness, catalogCopy].map((each) => each.close()));
  }
  return { retired, stop };
}
