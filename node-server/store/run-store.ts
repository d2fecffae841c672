import { groupBy, inGroups } from "../../shared/collections.ts";
import { must } from "../../shared/errors.ts";
import type { ChunkRef } from "../../shared/protocol/messages.ts";
import type { Disk } from "../../shared/runtime/disk.ts";
import type { Job } from "../job.ts";
import { packRuns, type Run, unpackRuns } from "./run.ts";
import { BLOCK_BYTES, Segments } from "./segments.ts";

/** What a run takes in memory besides its rows. */
const RUN_OVERHEAD_BYTES = 1500;

/** Looks up a run that `RunStore.load` was asked for. It keeps them in memory for as long as it is held. */
export type Loaded = (id: number) => Run;

/** A node's runs: those whose home it is, on disk, and a cache of those and of other nodes' under a byte cap. */
export class RunStore {
  private readonly segments: Segments<Run>;
  /** Least recently used first. */
  private readonly cache = new Map<number, Run>();
  /** Runs on their way to the disk. */
  private readonly unwritten = new Map<number, Run>();
  private cachedBytes = 0;
  private evictedReplicas: number[] = [];

  constructor(
    disk: Disk,
    private readonly capBytes: number,
  ) {
    this.segments = new Segments(disk, "runs", { pack: packRuns, unpack: unpackRuns });
  }

  async open(live: readonly number[]): Promise<void> {
    await this.segments.open(new Set(live));
    this.cache.clear();
    this.unwritten.clear();
    this.cachedBytes = 0;
  }

  /** Gets the runs of `chunks` from the cache, the disk, or their homes. A stale replica fetches only what it lacks. */
  async load(chunks: readonly ChunkRef[], job: Job): Promise<Loaded> {
    const loaded = new Map<number, Run>();
    const lacking = new Map<number, number>();
    for (const { runs, home } of chunks) {
      for (const id of runs) {
        const run = this.cache.get(id) ?? this.unwritten.get(id);
        if (run) loaded.set(id, run);
        else lacking.set(id, home);
      }
    }
    const sources = groupBy(lacking.keys(), (id) => must(lacking.get(id), "a run's home"));
    const arrivals = [...sources].map(async ([node, ids]) =>
      node === job.self ? this.segments.read(ids) : (await job.call(node, "fetchRuns", ids)).flatMap(unpackRuns),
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
    const loaded = await this.load([{ runs: ids, home: job.self }], job);
    // Runs of several arrays may share a block, as long as their columns are held alike.
    const kindsOf = (run: Run): string => run.table.columns.map((column) => (column.low ? "wide" : column.kind)).join();
    const alike = [...groupBy(ids.map(loaded), kindsOf).values()];
    return alike.flatMap((runs) => [...inGroups(runs, 16 * BLOCK_BYTES, (run) => run.bytes)]).map(packRuns);
  }

  /** Caches runs that `job` made. */
  add(runs: readonly Run[], job: Job): void {
    for (const run of runs) this.remember(run);
    const ids = runs.map((run) => run.id);
    job.onAbort(() => this.drop(ids));
  }

  /** Starts to make runs durable here. Each group holds runs of one array. */
  persist(groups: readonly (readonly Run[])[], job: Job): void {
    const fresh = groups.map((runs) => runs.filter(({ id }) => !this.segments.has(id) && !this.unwritten.has(id)));
    const ids = fresh.flat().map((run) => run.id);
    if (ids.length === 0) return;
    for (const run of fresh.flat()) this.unwritten.set(run.id, run);
    job.onAbort(() => this.disown(ids));
    const written = this.segments.write(fresh, (id) => this.unwritten.delete(id));
    job.inBackground(written);
  }

  /** Gives up the durable copies. The runs may stay cached. */
  disown(ids: readonly number[]): void {
    for (const id of ids) {
      this.unwritten.delete(id);
      this.segments.forget(id);
    }
  }

  drop(ids: readonly number[]): void {
    this.disown(ids);
    for (const id of ids) this.uncache(id);
  }

  /** The replicas that were dropped from the cache since the last call. */
  takeEvicted(): number[] {
    return this.evictedReplicas.splice(0);
  }

  compact(): Promise<void> {
    return this.segments.compact();
  }

  close(): Promise<void> {
    return this.segments.close();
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
      if (!this.segments.has(id) && this.evictedReplicas.length < 100_000) this.evictedReplicas.push(id);
    }
  }

  private uncache(id: number): void {
    const run = this.cache.get(id);
    if (run) this.cachedBytes -= run.bytes + RUN_OVERHEAD_BYTES;
    this.cache.delete(id);
  }
}
