import { entryOf, upTo } from "../shared/base/collections.ts";
import { must } from "../shared/base/errors.ts";
import type { RowNaming } from "../shared/compute/plan/naming.ts";
import type { ArraySchema } from "../shared/data/schema.ts";
import type { Merge, MergeReply, Seal } from "../shared/wire/protocol/messages.ts";
import type { Usage } from "../shared/wire/protocol/usage.ts";
import { Stopwatch } from "./batch/stopwatch.ts";
import { type Change, type Chunk, type HistoryRun, keepersOf, lostIn, NO_NODE, refOf } from "./catalog/model.ts";
import { type Settings, settingsOf } from "./catalog/settings.ts";
import { ChunkSet } from "./chunks/chunk-set.ts";
import { mergeRuns } from "./chunks/merge.ts";
import { Router } from "./chunks/router.ts";
import { noGarbage } from "./cluster/garbage.ts";
import type { Job } from "./cluster/job.ts";
import { mirrorChanges } from "./cluster/mirrors.ts";
import type { Context } from "./context.ts";
import { namingOf } from "./dataflow/naming.ts";
import { anchorOf, type Fold, isFold, type NodeSource, type Stage } from "./dataflow/stages.ts";
import { failOnFaults } from "./maintenance/faults.ts";
import { Ledger } from "./maintenance/ledger.ts";
import type { Read } from "./query/access.ts";
import type { Progress } from "./requests/request.ts";
import { ViewChunks } from "./views/view-chunks.ts";

/**
 * One job's view of the database, with its own changes. Nothing of the writer's is visible until the catalog takes
 * `changes()` in one record. A reader has one too, for what its query builds, and that one never commits.
 */
export class Transaction {
  settings: Settings;
  readonly garbage = noGarbage();
  /** The chunks that it put or removed, by array. */
  readonly touched = new Map<number, Set<number>>();
  /** Those that its batch has written. */
  readonly historyRuns: HistoryRun[] = [];
  /** Whether it makes a new version. Background work does not. */
  isVisible = false;
  /** For a restore: the version that it follows, if that is later than the catalog's. */
  afterVersion = 0;
  /** The stored rows that it has examined. */
  rowsScanned = 0;
  /** The rows of the largest slice of its batch so far. */
  largestSlice = 0;
  progress?: Progress;
  /** Set only for the reader of a statement. */
  reads?: Read[];
  /** What it has spent on work that idle time had left. */
  catchUpMs = 0;
  readonly indexesUsed = new Set<string>();
  /** For each of its own arrays that began as a copy of another, that other. */
  readonly origins = new Map<number, number>();
  readonly ledger: Ledger;
  readonly stopwatch: Stopwatch;
  readonly afterCommit: (() => void)[] = [];
  /** Set if it is likely to end with a merge, which then seals it too. Never for a reader. */
  endsWithMerge = false;
  /** To be awaited before the nodes are sent a round. */
  checks?: Promise<void>;
  private activeStages?: readonly Stage[];
  private readonly recorded: Change[] = [];
  private readonly viewChunks = new Map<number, ViewChunks>();
  /** What each node answered when it was last sealed, and how many calls the job had made by then. With no call since, that still holds. */
  private seals?: { readonly replies: readonly Seal[]; readonly callCount: number };
  private sealing?: Promise<readonly Usage[]>;

  constructor(
    readonly context: Context,
    readonly job: Job,
    /** The last job whose changes to view chunks it sees. */
    readonly stamp = Infinity,
  ) {
    this.settings = settingsOf(context.catalog);
    this.ledger = new Ledger(job.nodeCount);
    this.stopwatch = new Stopwatch(context.clock);
  }

  /** The version that readers will see once it has committed. */
  get version(): number {
    return Math.max(this.context.catalog.version, this.afterVersion) + Number(this.isVisible);
  }

  /** The stages of all views, each after those that it reads. */
  get stages(): readonly Stage[] {
    this.activeStages ??= this.context.builds.stagesIn(this.context.catalog);
    return this.activeStages;
  }

  /** For a writer that drops or builds stages in mid-course: its further changes to arrays reach these. */
  maintain(stages: readonly Stage[]): void {
    this.activeStages = stages;
  }

  /**
   * For a reader that has its own copies of some stages: its changes to arrays reach just those.
   * It moves no chunk, as a home would then write, and later free, runs that the writer may be giving it too.
   */
  maintainOnly(stages: readonly Stage[]): void {
    this.maintain(stages);
    this.settings = { ...this.settings, "maintenance.strategy": "differential" };
  }

  /** About how many rows probe in one round of a build or a query. */
  get roundRows(): number {
    return this.settings["batch.slice_rows"] * this.job.nodeCount;
  }

  record(change: Change): void {
    this.recorded.push(change);
  }

  checkBeforeJoining(check: Promise<void>): void {
    // If planning fails first, nobody will ask.
    check.catch(() => undefined);
    this.checks = check;
  }

  /** `action` runs if the transaction commits, before the next one begins. */
  onCommit(action: () => void): void {
    this.afterCommit.push(action);
  }

  /** The array's chunks with this transaction's changes. The writer's set outlives it, unless it aborts. */
  chunksOf(array: number): ChunkSet {
    return entryOf(this.context.workspaces, array, () => {
      const { schema, chunks } = this.context.catalog.array(array);
      return { chunks: new ChunkSet(array, schema, chunks.values()) };
    }).chunks;
  }

  /** How a message names one of the source's rows. */
  namingOf(source: NodeSource): RowNaming {
    return namingOf(source, (array) => this.chunksOf(array).schema);
  }

  /** An array that no catalog will know, for a query. */
  addArray(id: number, schema: ArraySchema, chunks: Iterable<Chunk>): void {
    this.context.workspaces.set(id, { chunks: new ChunkSet(id, schema, chunks) });
  }

  /** Adds an array that the writer is making. Its workspace is discarded if the transaction aborts. */
  addOwnArray(id: number, schema: ArraySchema, chunks: Iterable<Chunk>): void {
    this.addArray(id, schema, chunks);
    this.willChange(this.chunksOf(id));
  }

  /** Leaves this transaction's changes to the array's chunks out of the commit. */
  forgetArray(id: number): void {
    this.touched.delete(id);
    this.context.workspaces.delete(id);
  }

  /** Removes a stage from the catalog, and frees what the nodes hold of it, its own changes included. */
  dropStage(id: number, isFold: boolean): void {
    this.record({ kind: "drop", id });
    if (isFold) {
      const chunks = this.viewChunksOf(id);
      for (const chunk of chunks.all()) chunks.remove(chunk.id);
      this.viewChunks.delete(id);
    } else {
      for (const chunk of this.chunksOf(id).all()) this.garbage.runs.push(...refOf(chunk).runs);
      this.forgetArray(id);
    }
  }

  routerOf(chunks: ChunkSet): Router {
    const workspace = must(this.context.workspaces.get(chunks.array), "an array's workspace");
    workspace.router ??= new Router(chunks.schema, [...chunks.all()], this.context.nextId);
    return workspace.router;
  }

  /** To be called before the array's chunk set or router is changed, so that an abort discards both. */
  willChange(chunks: ChunkSet): Set<number> {
    return entryOf(this.touched, chunks.array, () => new Set());
  }

  putChunk(chunks: ChunkSet, chunk: Chunk): void {
    const old = chunks.find(chunk.id);
    if (old && (old.home !== chunk.home || old.mirrors !== chunk.mirrors)) {
      for (const node of keepersOf(old))
        if (node !== NO_NODE && !keepersOf(chunk).includes(node))
          this.garbage.departures.push({ node, runs: refOf(old).runs });
    }
    this.willChange(chunks).add(chunk.id);
    chunks.put(chunk);
  }

  /** Removes a chunk, and frees its runs from the one at `from` on. */
  removeChunk(chunks: ChunkSet, id: number, from: number): void {
    this.garbage.runs.push(...refOf(chunks.get(id)).runs.slice(from));
    this.willChange(chunks).add(id);
    chunks.remove(id);
  }

  viewChunksOf(fold: number): ViewChunks {
    const committed = this.context.catalog.folds.get(fold)?.chunks;
    return entryOf(this.viewChunks, fold, () => new ViewChunks(committed ?? new Map(), this.garbage));
  }

  /** The chunks of a fold whose rows it may have changed. */
  viewChunksTouched(fold: Fold): number[] {
    const anchors = this.touched.get(anchorOf(fold) ?? -1);
    return [...(this.viewChunks.get(fold.id)?.touched ?? []), ...(anchors ?? [])];
  }

  /** Those of each fold whose states follow the array's rows. */
  viewChunksAnchoredTo(array: number): ViewChunks[] {
    return this.stages.flatMap((stage) =>
      isFold(stage) && anchorOf(stage) === array ? this.viewChunksOf(stage.id) : [],
    );
  }

  /** The ids of a fold's chunks that are yet to be recomputed, if there are any. */
  lostChunksOf({ id }: { readonly id: number }): ReadonlySet<number> | undefined {
    return this.context.catalog.folds.get(id)?.lost.size ? lostIn(this.viewChunksOf(id).all()) : undefined;
  }

  checkWhole(fold: Fold): void {
    if (this.lostChunksOf(fold)) throw this.context.lostViews.errorFor(fold);
  }

  /** Keeps a large change from piling up runs in the given arrays, and frees the runs that no version will ever hold. */
  async mergeOwnRuns(arrays: readonly number[]): Promise<void> {
    await mergeRuns(this, new Map(arrays.map((array) => [array, [...(this.touched.get(array) ?? [])]])));
    await this.releaseOwnGarbage();
  }

  /** Frees at once the runs and copies that it has both made and replaced, as no reader can have seen them. */
  async releaseOwnGarbage(): Promise<void> {
    const takeOwn = (ids: number[]): number[] => {
      const all = ids.splice(0);
      for (const id of all) if (id < this.job.id) ids.push(id);
      return all.filter((id) => id > this.job.id);
    };
    const release = {
      stamp: 0,
      runs: takeOwn(this.garbage.runs),
      copies: takeOwn(this.garbage.copies),
      disowned: [],
      checkpoints: [],
    };
    this.context.replicas.remove(release.runs);
    if (release.runs.length + release.copies.length > 0) await this.job.callAll("release", release);
  }

  /** Has each node merge what was delivered to it. */
  async merge(byNode: ReadonlyMap<number, readonly Merge[]>): Promise<MergeReply[]> {
    const { job } = this;
    if (!this.endsWithMerge || byNode.size === 0)
      return job.callEach("merge", byNode, (merges) => ({ merges, seals: false }));
    const calls = upTo(job.nodeCount).map((node) =>
      job.call(node, "merge", { merges: byNode.get(node) ?? [], seals: true }),
    );
    const { callCount } = job;
    const replies = await Promise.all(calls);
    this.seals = { replies: this.noteSeals(replies.map(({ seal }) => must(seal, "a node's seal"))), callCount };
    return replies;
  }

  private noteSeals(replies: readonly Seal[]): readonly Seal[] {
    for (const [node, { evicted }] of replies.entries()) this.context.replicas.remove(evicted, node);
    return replies;
  }

  /** Waits until all its runs are durable, at their homes and mirrors, and returns what each node spent. No work may follow. */
  seal(): Promise<readonly Usage[]> {
    this.sealing ??= (async () => {
      await this.checks;
      await mirrorChanges(this);
      const { job, seals } = this;
      const replies =
        seals?.callCount === job.callCount ? seals.replies : this.noteSeals(await job.callAll("seal", null));
      failOnFaults(replies.map(({ faults }) => faults));
      return replies;
    })();
    return this.sealing;
  }

  changes(): Change[] {
    const changes: Change[] = this.recorded.filter(({ kind }) => kind !== "node");
    for (const [array, ids] of this.touched) {
      const chunks = this.chunksOf(array);
      const put = [...ids].flatMap((id) => chunks.find(id) ?? []);
      changes.push({ kind: "chunks", array, put, removed: [...ids].filter((id) => !chunks.find(id)) });
    }
    for (const [fold, { changes: own }] of this.viewChunks) {
      const put = [...own.values()].filter((chunk) => chunk !== null);
      if (own.size > 0)
        changes.push({ kind: "viewChunks", fold, put, removed: [...own.keys()].filter((id) => !own.get(id)) });
    }
    // A node that leaves changes the numbers of the others.
    return [...changes, ...this.recorded.filter(({ kind }) => kind === "node")];
  }
}
