import { entryOf } from "../../../shared/base/collections.ts";
import type { ArraySchema } from "../../../shared/data/schema.ts";
import {
  type ArrayEntry,
  type Change,
  type Chunk,
  type HistoryRun,
  keepersOf,
  NO_NODE,
  refOf,
  runsOf,
  type ViewDefinition,
} from "../../catalog/index.ts";
import { type Aggregation, anchorOf } from "../../sql/index.ts";
import { ChunkSet } from "../chunks/chunk-set.ts";
import { noGarbage } from "../garbage.ts";
import type { CommitPlace } from "../turns/commit-order.ts";
import { type Context, workspaceOf } from "./context.ts";
import { ViewChunks } from "./view-chunks.ts";

/** What a transaction has changed. Nobody else sees any of it until the catalog takes `changes()` in one record. */
export class WriteSet {
  /** What will be unreferenced once it has committed. */
  readonly garbage = noGarbage();
  /** The chunks that it put or removed, by array. */
  readonly touched = new Map<number, Set<number>>();
  /** The runs of history that its batch has written. */
  readonly historyRuns: HistoryRun[] = [];
  readonly afterCommit: (() => void)[] = [];
  /** Set once all that it wrote is durable on the nodes. */
  isSealed = false;
  /** Set once a bulk load has written runs at their chunks' homes. No chunk may then move. */
  keepsHomes = false;
  /** Set once it has asked for a version, or is about to commit. */
  place?: CommitPlace;
  private readonly recorded: Change[] = [];
  private readonly viewChunks = new Map<number, ViewChunks>();

  constructor(private readonly context: Context) {}

  /**
   * Has the commit make a new version, which background work does not. A restore passes the backup's version as
   * `after`, so that the new version is higher. A group of batches makes `count`, of which this returns the last.
   * From now on no other writer can commit before this one ends.
   */
  makeVersion({ after = 0, count = 1 } = {}): number {
    this.place ??= this.context.commits.joinForVersion(after, count);
    return this.version;
  }

  get makesVersion(): boolean {
    return this.place?.version !== undefined;
  }

  /** The version that readers will see once it has committed. */
  get version(): number {
    return this.place?.version ?? this.context.catalog.version;
  }

  record(change: Change): void {
    this.recorded.push(change);
  }

  /** `action` runs if the transaction commits, before the next one with its claim begins. */
  onCommit(action: () => void): void {
    this.afterCommit.push(action);
  }

  /** Adds an array whose chunks the commit is not to list: a query's, or one that is recorded whole. */
  addArray(id: number, schema: ArraySchema, chunks: Iterable<Chunk>): ChunkSet {
    const workspace = { chunks: new ChunkSet(id, schema, chunks) };
    this.context.workspaces.set(id, workspace);
    return workspace.chunks;
  }

  /** Adds an array that the writer is making. An abort discards it. */
  addOwnArray(id: number, schema: ArraySchema, chunks: Iterable<Chunk>): void {
    this.willChange(this.addArray(id, schema, chunks));
  }

  /** Leaves this transaction's changes to the array's chunks out of the commit. */
  forgetArray(id: number): void {
    this.touched.delete(id);
    this.context.workspaces.delete(id);
  }

  dropArray(array: ArrayEntry): void {
    this.record({ kind: "drop", id: array.id });
    this.context.workspaces.delete(array.id);
    for (const { run } of runsOf(array)) this.garbage.runs.push(run);
    if (array.directory !== undefined) this.dropArray(this.context.catalog.array(array.directory));
  }

  dropView({ id, stages }: ViewDefinition): void {
    this.record({ kind: "drop", id });
    for (const stage of stages) this.dropStage(stage, this.context.catalog.aggregations.has(stage));
  }

  /** Removes a stage from the catalog, and frees what the nodes hold of it, this transaction's changes included. */
  dropStage(id: number, isAggregation: boolean): void {
    this.record({ kind: "drop", id });
    if (isAggregation) {
      const chunks = this.viewChunksOf(id);
      for (const chunk of chunks.all()) chunks.remove(chunk.id);
      this.viewChunks.delete(id);
    } else {
      for (const chunk of workspaceOf(this.context, id).chunks.all()) this.garbage.runs.push(...refOf(chunk).runs);
      this.forgetArray(id);
    }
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

  viewChunksOf(aggregation: number): ViewChunks {
    const committed = this.context.catalog.aggregations.get(aggregation)?.chunks;
    return entryOf(this.viewChunks, aggregation, () => new ViewChunks(committed ?? new Map(), this.garbage));
  }

  /** The chunks of an aggregation whose rows the transaction may have changed. */
  viewChunksTouched(aggregation: Aggregation): number[] {
    const anchors = this.touched.get(anchorOf(aggregation) ?? -1);
    return [...(this.viewChunks.get(aggregation.id)?.touched ?? []), ...(anchors ?? [])];
  }

  changes(): Change[] {
    const changes: Change[] = this.recorded.filter(({ kind }) => kind !== "node");
    for (const [array, ids] of this.touched) {
      const { chunks } = workspaceOf(this.context, array);
      const put = [...ids].flatMap((id) => chunks.find(id) ?? []);
      changes.push({ kind: "chunks", array, put, removed: [...ids].filter((id) => !chunks.find(id)) });
    }
    for (const [aggregation, { changes: own }] of this.viewChunks) {
      const put = [...own.values()].filter((chunk) => chunk !== null);
      if (own.size > 0)
        changes.push({ kind: "viewChunks", aggregation, put, removed: [...own.keys()].filter((id) => !own.get(id)) });
    }
    // Changes to nodes come last, as a node that leaves changes the numbers of the others.
    return [...changes, ...this.recorded.filter(({ kind }) => kind === "node")];
  }
}
