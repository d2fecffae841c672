import type { RowNaming } from "../../../shared/compute/plan/naming.ts";
import type { Field } from "../../../shared/data/types.ts";
import { LATEST } from "../../../shared/wire/protocol/stamp.ts";
import { lostIn, type Settings, settingsOf } from "../../catalog/index.ts";
import {
  type Aggregation,
  anchorOf,
  type Feed,
  isAggregation,
  type NodeSource,
  namingOf,
  type Stage,
} from "../../sql/index.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import { Router } from "../chunks/router.ts";
import type { Claim } from "../turns/claim.ts";
import { type Context, workspaceOf } from "./context.ts";
import type { ViewChunks } from "./view-chunks.ts";
import type { WriteSet } from "./write-set.ts";

export interface Tap {
  readonly view: number;
  readonly fields: readonly Field[];
  readonly feed: Feed;
}

/** What a transaction reads: one version of the database, under that transaction's own writes. */
export class Snapshot {
  settings: Settings;
  /** For each array that the transaction made as a copy, the id of the array that it copied. */
  readonly origins = new Map<number, number>();
  /** The views whose changes the nodes collect for followers, each as the feed that reads its rows. */
  taps: readonly Tap[] = [];
  private maintained?: readonly Stage[];

  constructor(
    readonly context: Context,
    private readonly writes: WriteSet,
    readonly nodeCount: number,
    /** The arrays and views that a writer may touch. A reader's has all. */
    readonly claim: Claim,
    /** The jobs whose changes to view chunks it sees. */
    readonly stamp = LATEST,
  ) {
    this.settings = settingsOf(context.catalog);
  }

  get isWriter(): boolean {
    return this.stamp === LATEST;
  }

  /** The stages that changes to arrays must reach, each after those that it reads. By default those of its claim. */
  get stages(): readonly Stage[] {
    return (this.maintained ??= this.context.builds.stagesIn(this.context.catalog, this.claim));
  }

  /**
   * Sets the stages that further changes reach: after a writer has dropped or built some, or a reader has copied some.
   * A reader moves no chunk, as a home would then write, and later free, runs that the writer may be giving it too.
   */
  maintain(stages: readonly Stage[]): void {
    this.maintained = stages;
    this.taps = [];
    if (!this.isWriter) this.settings = { ...this.settings, "maintenance.strategy": "differential" };
  }

  /** About how many rows probe in one round of a build or a query. */
  get roundRows(): number {
    return this.settings["batch.slice_rows"] * this.nodeCount;
  }

  chunksOf(array: number): ChunkSet {
    return workspaceOf(this.context, array).chunks;
  }

  routerOf(chunks: ChunkSet): Router {
    const workspace = workspaceOf(this.context, chunks.array);
    return (workspace.router ??= new Router(chunks.schema, [...chunks.all()], this.context.nextId));
  }

  viewChunksOf(aggregation: number): Pick<ViewChunks, "find" | "all" | "buckets"> {
    return this.writes.viewChunksOf(aggregation);
  }

  /** The aggregations whose states follow the array's rows. */
  aggregationsAnchoredTo(array: number): Aggregation[] {
    return this.stages.filter(isAggregation).filter((aggregation) => anchorOf(aggregation) === array);
  }

  /** The ids of an aggregation's chunks that were lost with a node and are yet to be recomputed, if there are any. */
  lostChunksOf({ id }: { readonly id: number }): ReadonlySet<number> | undefined {
    return this.context.catalog.aggregations.get(id)?.lost.size ? lostIn(this.viewChunksOf(id).all()) : undefined;
  }

  checkWhole(aggregation: Aggregation): void {
    if (this.lostChunksOf(aggregation)) throw this.context.lostViews.errorFor(aggregation);
  }

  /** How a message names one of the source's rows. */
  namingOf(source: NodeSource): RowNaming | undefined {
    return namingOf(source, (array) => this.chunksOf(array).schema);
  }
}
