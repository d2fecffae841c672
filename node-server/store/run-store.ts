import { groupBy, inGroups } from "../../shared/collections.ts";
import { must } from "../../shared/errors.ts";
import type { Reset } from "../../shared/protocol/membership.ts";
import type { ChunkRef } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import { type DurableRuns, groupsAlike } from "./durable-runs.ts";
import { packRuns, type Run, unpackRuns } from "./run.ts";
import { BLOCK_BYTES } from "./segments.ts";

/** What a run takes in memory besides its rows. */
const RUN_OVERHEAD_BYTES = 1500;

/** Looks up a run that `RunStore.load` was asked for. It keeps them in memory for as long as it is held. */
export type Loaded = (id: number) => Run;

/** A node's runs: those on its disk, and a cache of those and of other nodes' under a byte cap. */
export class RunStore {
  /** Least recently used first. */
  private readonly cache = new Map<number, Run>();
  private cachedBytes = 0;
  private evictedReplicas: number[] = [];

  constructor(
    private readonly durable: DurableRuns,
    private readonly capBytes: number,
  ) {}

  async reset(reset: Pick<Reset, "runs" | "spares">): Promise<void> {
    await this.durable.reset(reset);
    for (const id of this.cache.keys()) if (!this.durable.has(id)) this.uncache(id);
    this.evictedReplicas = [];
  }

  /** Gets the runs of `chunks` from the cache, the disk, or their homes. A stale replica fetches only what it lacks. */
  async load(chunks: readonly ChunkRef[], job: Job): Promise<Loaded> {
    const loaded = new Map<number, Run>();
    const lacking = new Map<number, number>();
    for (const { runs, home } of chunks) {
      for (const id of runs) {
        const run = this.inMemory(id);
        if (run) loaded.set(id, run);
        else lacking.set(id, this.durable.has(id) ? job.self : home);
      }
    }
    const sources = groupBy(lacking.keys(), (id) => must(lacking.get(id), "a run's home"));
    const arrivals = [...sources].map(async ([node, ids]) =>
      node === job.self ? this.durable.read(ids) : (await job.call(node, "fetchRuns", ids)).flatMap(unpackRuns),
    );
    for (const run of (await job.whileAlive(Promise.all(arrivals))).flat()) {
      loaded.set(run.id, this.cache.get(run.id) ?? run);
    }
    for (const run of loaded.values()) this.remember(run);
    for (const { runs, columns } of chunks) if (columns) for (const id of runs) loaded.get(id)?.widen(columns);
    return (id) => must(loaded.get(id), `run ${id}`);
  }

  /** Blocks of the given runs, for a peer. */
  async serve(ids: readonly number[], job: Job): Promise<Uint8Array[]> {
    return blocksOf(ids.map(await this.load([{ runs: ids, home: job.self }], job)));
  }

  /** Blocks of those of the runs that it can read without asking a peer. */
  async serveIntact(ids: readonly number[]): Promise<Uint8Array[]> {
    const held = ids.flatMap((id) => this.inMemory(id) ?? []);
    const others = new Set(ids.filter((id) => !this.inMemory(id)));
    return blocksOf([...held, ...(await this.durable.segments.read([...others])).filter(({ id }) => others.has(id))]);
  }

  /** Caches runs that `job` made. */
  add(runs: readonly Run[], job: Job): void {
    for (const run of runs) this.remember(run);
    const ids = runs.map((run) => run.id);
    job.onAbort(() => this.drop(ids));
  }

  /** Starts to make runs durable here. Each group holds runs of one array. */
  persist(groups: readonly (readonly Run[])[], job: Job): void {
    this.durable.persist(groups, job);
  }

  /** Makes runs that another node has durable here too. */
  async keep(chunks: readonly ChunkRef[], job: Job): Promise<void> {
    const loaded = await this.load(chunks, job);
    await this.durable.persist(groupsAlike(chunks.flatMap(({ runs }) => runs.map(loaded))), job);
  }

  drop(ids: readonly number[]): void {
    this.durable.disown(ids);
    for (const id of ids) this.uncache(id);
  }

  /** The replicas that were dropped from the cache since the last call. */
  takeEvicted(): number[] {
    return this.evictedReplicas.splice(0);
  }

  private inMemory(id: number): Run | undefined {
    return this.cache.get(id) ?? this.durable.unwritten.get(id);
  }

  private remember(run: Run): void {
    this.uncache(run.id);
    this.cache.set(run.id, run);
    this.cachedBytes += run.bytes + RUN_OVERHEAD_BYTES;
    if (this.cachedBytes <= this.capBytes) return;
    for (const id of this.cache.keys()) {
      // Going well below the cap makes this walk rare.
      if (this.cachedBytes <= this.capBytes * 0.9) break;
      this.uncache(id);
      if (!this.durable.has(id) && this.evictedReplicas.length < 100_000) this.evictedReplicas.push(id);
    }
  }

  private uncache(id: number): void {
    const run = this.cache.get(id);
    if (run) this.cachedBytes -= run.bytes + RUN_OVERHEAD_BYTES;
    this.cache.delete(id);
  }
}

function blocksOf(runs: readonly Run[]): Uint8Array[] {
  return groupsAlike(runs)
    .flatMap((alike) => [...inGroups(alike, 16 * BLOCK_BYTES, (run) => run.bytes)])
    .map(packRuns);
}
