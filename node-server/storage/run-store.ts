import { entryOf, inGroups, sumOf } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { type Table, takeRows } from "../../shared/data/columns/table.ts";
import type { Reset } from "../../shared/wire/protocol/membership.ts";
import type { ChunkRef, SizedChunk } from "../../shared/wire/protocol/messages.ts";
import { BLOCK_BYTES, type PackedBlock } from "../files/index.ts";
import type { Job } from "../jobs/index.ts";
import type { Budget } from "../memory/index.ts";
import { type DurableRuns, groupsAlike } from "./durable-runs.ts";
import type { Run } from "./run.ts";
import { packRuns, readColumns, readExcerpt, unpackRuns } from "./run-block.ts";
import { RunCache } from "./run-cache.ts";

const MOST_EVICTIONS_TOLD = 100_000;
/** One step may hold this share of the cache, in chunks that are there already. */
const HELD_SHARE = 0.5;
/** A scan holds this share of a step at a time, as many may run at once. */
const READ_SHARE = 0.25;

/** Looks up a run that `RunStore.load` was asked for. It keeps them in memory for as long as it is held. */
export type Loaded = (id: number) => Run;

/** A node's runs: those on its disk, and a cache of those and of other nodes'. */
export class RunStore {
  private readonly cache: RunCache;
  private evictedReplicas: number[] = [];
  /** The writes that are under way, oldest first. */
  private readonly writes = new Set<{ readonly bytes: number; readonly done: Promise<void> }>();

  constructor(
    private readonly durable: DurableRuns,
    private readonly budget: Budget,
  ) {
    this.cache = new RunCache(budget, (id) => {
      if (!durable.segments.has(id) && this.evictedReplicas.length < MOST_EVICTIONS_TOLD) this.evictedReplicas.push(id);
    });
  }

  async reset({ runs, spares }: Pick<Reset, "runs" | "spares">): Promise<void> {
    await this.durable.segments.retain(new Set(runs), new Set(spares));
    for (const id of this.cache.ids()) if (!this.durable.segments.has(id)) this.cache.delete(id);
    this.evictedReplicas = [];
  }

  /**
   * How much of a step it takes to load a chunk. One that is cached takes little, so what fits in memory takes few
   * steps.
   */
  loadBytes({ runs, bytes }: SizedChunk, wanted?: readonly number[]): number {
    const { stepBytes, mostBytes } = this.budget;
    return runs.every((id) => this.cache.has(id, wanted)) ? (bytes * stepBytes) / (HELD_SHARE * mostBytes) : bytes;
  }

  /** Each item with its chunk's runs, loaded a few at a time. */
  async *inSteps<T>(
    items: readonly T[],
    chunkOf: (item: T) => SizedChunk | undefined,
    job: Job,
    wanted?: readonly number[],
  ): AsyncGenerator<[items: T[], loaded: Loaded]> {
    const sizeOf = (item: T): number => chunkOf(item)?.bytes ?? 0;
    for (const group of inGroups(items, READ_SHARE * this.budget.stepBytes, sizeOf)) {
      const chunks = group.flatMap((item) => chunkOf(item) ?? []);
      yield [group, await this.load(chunks, job, wanted)];
    }
  }

  async *eachOf(chunks: readonly SizedChunk[], job: Job, wanted?: readonly number[]): AsyncGenerator<Run> {
    for await (const [group, loaded] of this.inSteps(chunks, (chunk) => chunk, job, wanted))
      yield* group.flatMap(({ runs }) => runs.map(loaded));
  }

  /**
   * Gets the runs of `chunks` from the cache, the disk, or their homes. A stale replica fetches only what it lacks.
   * Of a run on the disk, only the `wanted` columns are read. A replica is fetched whole, so that it can become a home.
   */
  async load(chunks: readonly ChunkRef[], job: Job, wanted?: readonly number[]): Promise<Loaded> {
    const loaded = new Map<number, Run>();
    const lacking = new Map<number, Set<number>>();
    for (const { runs, home } of chunks) {
      for (const id of runs) {
        const run = this.inMemory(id);
        if (run?.has(wanted)) loaded.set(id, run);
        else entryOf(lacking, this.durable.segments.has(id) ? job.self : home, () => new Set()).add(id);
      }
    }
    const arrivals = [...lacking].map(async ([node, ids]) => {
      if (node === job.self) return this.read(ids, wanted, loaded, job);
      for (const run of (await job.call(node, "fetchRuns", [...ids])).flatMap(unpackRuns))
        loaded.set(run.id, this.cache.add(run));
    });
    await job.whileAlive(Promise.all(arrivals));
    for (const { runs, columns } of chunks) if (columns) for (const id of runs) loaded.get(id)?.widen(columns);
    await job.makeRoom();
    return (id) => must(loaded.get(id), `run ${id}`);
  }

  /** Some rows of one of a chunk's runs, with all their columns. A run that is read for this is not cached. */
  async rowsOf(chunk: ChunkRef, id: number, rows: Int32Array, job: Job): Promise<Table> {
    const isOnlyOnDisk = !this.inMemory(id)?.has() && this.durable.segments.has(id);
    const found = isOnlyOnDisk
      ? await job.whileAlive(this.durable.read([id], (read) => readExcerpt(read, id, rows)))
      : [];
    const run = found.find((each) => each.id === id) ?? (await this.load([{ ...chunk, runs: [id] }], job))(id);
    if (chunk.columns) run.widen(chunk.columns);
    return run.origin ? run.table : takeRows(run.table, rows);
  }

  /** Blocks of the given runs, for a peer. */
  async serve(ids: readonly number[], job: Job): Promise<Uint8Array[]> {
    return this.blocksOf(ids.map(await this.load([{ runs: ids, home: job.self }], job)));
  }

  /** Blocks of those of the runs that it can read without asking a peer. */
  async serveIntact(ids: readonly number[]): Promise<Uint8Array[]> {
    const held = ids.flatMap((id) => this.inMemory(id) ?? []).filter((run) => run.has());
    const others = new Set(ids.filter((id) => !this.inMemory(id)?.has()));
    const read = await this.durable.segments.read([...others]);
    return this.blocksOf([...held, ...read.filter(({ id }) => others.has(id))]);
  }

  /** Caches runs that `job` made. */
  add(runs: readonly Run[], job: Job): void {
    for (const run of runs) this.cache.add(run);
    const ids = runs.map((run) => run.id);
    job.onAbort(() => this.drop(ids));
  }

  /** Caches a run that is on no disk, and that whoever misses it can make again. */
  addDerived(run: Run): Run {
    return this.cache.add(run);
  }

  /**
   * Starts to make runs durable here. Each group holds runs of one array. If the disk is more than a step behind,
   * this waits for the earlier writes, as their runs cannot leave memory.
   */
  async persist(groups: readonly (readonly Run[])[], job: Job): Promise<void> {
    const write = { bytes: sumOf(groups.flat(), (run) => run.bytes), done: this.durable.persist(groups, job) };
    const earlier = [...this.writes];
    this.writes.add(write);
    // A failure is for its own job's seal to report.
    write.done = write.done.catch(() => undefined).then(() => void this.writes.delete(write));
    job.checkWrites();
    if (sumOf(this.writes, ({ bytes }) => bytes) <= this.budget.stepBytes) return;
    await job.whileAlive(Promise.all(earlier.map(({ done }) => done)));
  }

  /** Makes new runs durable here without caching them. */
  persistPacked(blocks: readonly PackedBlock[], job: Job): Promise<void> {
    return job.whileAlive(this.durable.persistPacked(blocks, job));
  }

  /** Makes runs that another node has durable here too. */
  async keep(chunks: readonly ChunkRef[], job: Job): Promise<void> {
    const loaded = await this.load(chunks, job);
    await this.durable.persist(groupsAlike(chunks.flatMap(({ runs }) => runs.map(loaded))), job);
  }

  drop(ids: readonly number[]): void {
    this.durable.disown(ids);
    for (const id of ids) this.cache.delete(id);
  }

  /** The replicas that were dropped from the cache since the last call. */
  takeEvicted(): number[] {
    return this.evictedReplicas.splice(0);
  }

  inMemory(id: number): Run | undefined {
    return this.cache.get(id) ?? this.durable.unwritten.get(id);
  }

  /**
   * Reads runs from the disk into `loaded`. It reads one block at a time, as a few small runs may lie in as many large
   * blocks. The other runs of a block are cached too, being likely to be wanted next.
   */
  private async read(
    ids: ReadonlySet<number>,
    wanted: readonly number[] | undefined,
    loaded: Map<number, Run>,
    job: Job,
  ): Promise<void> {
    for (const id of ids) {
      if (loaded.has(id)) continue;
      const known = this.inMemory(id);
      if (known?.has(wanted)) {
        loaded.set(id, known);
        continue;
      }
      const lacking = wanted?.filter((column) => !known?.has([column]));
      const found = await job.whileAlive(this.durable.read([id], lacking && ((read) => readColumns(read, lacking))));
      for (const run of found) {
        if (!ids.has(run.id) && this.cache.has(run.id, wanted)) continue;
        this.budget.missedBytes += run.residentBytes;
        // The columns that were known may have left the cache during the read.
        if (run.id === known?.id) run.adopt(known);
        const cached = this.cache.add(run.detached());
        if (ids.has(run.id) && cached.has(wanted)) loaded.set(run.id, cached);
      }
      await job.makeRoom();
    }
  }

  private blocksOf(runs: readonly Run[]): Uint8Array[] {
    return groupsAlike(runs)
      .flatMap((alike) => [...inGroups(alike, BLOCK_BYTES, (run) => run.bytes)])
      .map((block) => {
        this.budget.weigh();
        return packRuns(block);
      });
  }
}
