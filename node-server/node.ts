import { fail } from "../shared/errors.ts";
import { HEARTBEAT_INTERVAL_MS, type NodeApi } from "../shared/protocol/messages.ts";
import type { Activity } from "../shared/protocol/usage.ts";
import { repeat } from "../shared/runtime/clock.ts";
import type { Environment } from "../shared/runtime/environment.ts";
import { Queue } from "../shared/runtime/queue.ts";
import { randomInteger } from "../shared/runtime/random.ts";
import { type Handlers, Rpc } from "../shared/transport/rpc.ts";
import { runJoinRound } from "./batch/join-round.ts";
import { lookup } from "./batch/lookup.ts";
import { rewriteChunks } from "./batch/rewrite.ts";
import { emitChanges } from "./flow/emit.ts";
import { readCluster, writeIdentity } from "./identity.ts";
import { type Job, Jobs, type NodeRpc, type Peers } from "./job.ts";
import { scan } from "./query/scan.ts";
import { serveExcerpts } from "./store/excerpts.ts";
import { RunStore } from "./store/run-store.ts";
import { CopyStore } from "./views/copy-store.ts";
import { mergeDeliveries } from "./views/merge.ts";

export interface NodeOptions {
  readonly id: string;
  /** Where this node listens, and where its coordinator does. */
  readonly address: string;
  readonly coordinator: string;
  /** The most that cached runs may take. */
  readonly cacheBytes: number;
}

export interface RunningNode {
  stop(): Promise<void>;
}

/** Starts a node. It announces itself to the coordinator, and from then on only answers requests. */
export async function startNode(
  options: NodeOptions,
  { transport, disk, clock, random, log, pid }: Environment,
): Promise<RunningNode> {
  const { id } = options;
  let cluster = await readCluster(disk, id);
  const incarnation = randomInteger(random, 2 ** 48);
  const rpc: NodeRpc = new Rpc(await transport.bind(options.address), incarnation, log);
  const peers: Peers = { rpc, self: 0, addresses: [] };
  const jobs = new Jobs(peers, clock);
  const runs = new RunStore(disk, options.cacheBytes);
  const copies = new CopyStore(disk, log);
  const resets = new Queue();

  const compact = (): void => {
    for (const store of [runs, copies])
      store.compact().catch((error) => log.warn({ err: error }, "a file could not be compacted"));
  };
  const timed =
    <Request, Reply>(activity: Activity, handle: (request: Request, job: Job) => Promise<Reply>) =>
    (request: Request, id: number): Promise<Reply> => {
      const job = jobs.get(id);
      return job.timed(activity, () => handle(request, job));
    };
  const handlers: Handlers<NodeApi> = {
    reset: (request) =>
      resets.run(async () => {
        if (cluster === undefined) await writeIdentity(disk, { node: id, cluster: request.cluster });
        else if (cluster !== request.cluster) fail("conflict", `the folder of node ${id} belongs to another cluster`);
        cluster = request.cluster;
        peers.self = request.self;
        jobs.restartAt(request.firstJob);
        await runs.open(request.runs);
        return { restored: await copies.open(request.checkpoints) };
      }),
    setPeers(addresses) {
      for (const address of peers.addresses) if (!addresses.includes(address)) rpc.endpoint.forget(address);
      peers.addresses = addresses;
    },

    lookup: timed("lookup", (request, job) => lookup(request, runs, job)),
    join: (request, job) => runJoinRound(request, runs, copies, jobs.get(job)),
    merge: timed("merge", (request, job) => mergeDeliveries(request, copies, job)),
    emit: (request, job) => emitChanges(request, runs, copies, jobs.get(job)),
    takeChanges({ store, rows }, job) {
      const { backlogs } = jobs.get(job);
      const changes = backlogs.get(store)?.take(rows) ?? { hasMore: false };
      if (!changes.hasMore) backlogs.delete(store);
      return changes;
    },
    rewrite: timed("rewrite", (request, job) => rewriteChunks(request, runs, copies, job)),
    checkpoint: (saved, job) => copies.checkpoint(saved, jobs.get(job)),
    async seal(_, id) {
      const job = jobs.get(id);
      return { ...(await job.seal()), evicted: runs.takeEvicted(), faults: job.faults.weights };
    },
    finish(committed, job) {
      jobs.finish(job, committed);
      // What a query or a failed batch wrote is garbage now.
      if (!committed) compact();
    },
    release(release) {
      runs.drop(release.runs);
      runs.disown(release.disowned);
      copies.release(release);
      compact();
    },
    scan: (request, job) => scan(request, runs, copies, jobs.get(job)),

    resumeScan: (cursor, job) => jobs.get(job).resume(cursor),
    fetchRuns: (ids, job) => runs.serve(ids, jobs.get(job)),
    fetchExcerpts: (request, job) => serveExcerpts(request, runs, jobs.get(job)),
    fetchCopies: (ids) => ids.map((copy) => copies.get(copy).toImage()),
    deliver: (deliveries, job) => jobs.get(job).receive(deliveries),
  };

  rpc.onTraffic = (jobId, bytesSent, bytesReceived) => {
    const job = jobs.find(jobId);
    if (!job) return;
    job.bytesSent += bytesSent;
    job.bytesReceived += bytesReceived;
  };
  rpc.serve(handlers);
  const { address } = rpc.endpoint;
  const stopBeating = repeat(clock, HEARTBEAT_INTERVAL_MS, () =>
    rpc.tell(options.coordinator, "heartbeat", { id, address, pid, incarnation, cluster }),
  );

  return {
    async stop() {
      stopBeating();
      jobs.restartAt(Infinity);
      rpc.endpoint.close();
      await Promise.all([runs.close(), copies.close()]);
    },
  };
}
