import { isDeepStrictEqual } from "node:util";
import { entryOf } from "../../../shared/base/collections.ts";
import type { Step } from "../../../shared/compute/plan/steps.ts";
import type { DataType } from "../../../shared/data/types.ts";
import type { AggregationPart } from "../../../shared/wire/protocol/messages.ts";
import type { Snapshots } from "../../../shared/wire/protocol/scans.ts";
import { type Catalog, liveRowsOf, NO_NODE } from "../../catalog/index.ts";
import { aggregationPartsOf, BUCKET_ROWS, inPasses, type Narrowing } from "../../execution/index.ts";
import { type Aggregation, anchorOf } from "../../sql/index.ts";
import type { Context, StoredScan, Transaction } from "../../storage/index.ts";
import type { Site, SitePart, SiteScan } from "./site.ts";

/** Gives ids to the snapshots of view chunks. An id holds from when it is given until a commit touches its chunk. */
export class SnapshotIds {
  private readonly aggregations = new Map<
    number,
    { aggregation: Aggregation; named: Map<number, { id: number; since: number }> }
  >();

  constructor(private readonly context: Context) {}

  /** The id of a chunk's latest snapshot. Undefined for a `catalog` from before that id was given. */
  of(aggregation: Aggregation, chunk: number, catalog: Catalog): number | undefined {
    const { nextId, catalog: latest } = this.context;
    const { named } = entryOf(this.aggregations, aggregation.id, () => ({ aggregation, named: new Map() }));
    const { id, since } = entryOf(named, chunk, () => ({ id: nextId(), since: latest.stamp.lastJob }));
    return since <= catalog.stamp.lastJob ? id : undefined;
  }

  /** To be called before any reader can see the commit. */
  committed(transaction: Transaction): void {
    for (const { aggregation, named } of this.aggregations.values()) {
      if (!transaction.context.catalog.aggregations.has(aggregation.id)) this.aggregations.delete(aggregation.id);
      for (const chunk of transaction.writes.viewChunksTouched(aggregation)) named.delete(chunk);
    }
  }
}

/**
 * A column that a view computes from its aggregate states. States change in place, so the index is of snapshots of view
 * chunks, and each chunk that a batch touches must be indexed again.
 */
export class SnapshotSite implements Site {
  readonly kind = "snapshots";
  readonly key: string;
  readonly type: DataType;

  constructor(
    private readonly aggregation: Aggregation,
    private readonly output: readonly Step[],
    private readonly types: readonly DataType[],
    readonly column: number,
    private readonly ids: SnapshotIds,
  ) {
    this.key = `aggregation ${aggregation.id}, column ${column}`;
    this.type = types[column];
  }

  partsIn(catalog: Catalog): SitePart[] {
    const { aggregations, arrays } = catalog;
    const { aggregation } = this;
    const states = aggregations.get(aggregation.id)?.chunks;
    const anchors = arrays.get(anchorOf(aggregation) ?? -1)?.chunks;
    const listed = aggregation.kind === "anchored" && aggregation.spec.outer ? anchors : states;
    return [...(states && listed ? listed.values() : [])].flatMap(({ id, home: anchorHome }) => {
      const home = states?.get(id)?.home ?? anchorHome;
      const anchor = anchors?.get(id);
      const run = { id: this.ids.of(aggregation, id, catalog), rows: anchor ? liveRowsOf(anchor) : BUCKET_ROWS };
      return home === NO_NODE ? [] : { id, home, runs: [run] };
    });
  }

  seenFrom(transaction: Transaction, { source, steps: all, parts: ids }: StoredScan): SiteScan | undefined {
    const { aggregation, output } = this;
    // Only a query may use snapshots, since a writer may have changed its own copy of the states.
    const isRead = transaction.isForClient && source.kind === "aggregation" && source.aggregation.id === aggregation.id;
    if (!isRead || !isDeepStrictEqual(all.slice(0, output.length), output)) return undefined;
    const steps = all.slice(output.length);
    const wanted = new Set(ids);
    const passesFor = ({ rows, extrasFor }: Narrowing) =>
      inPasses(
        aggregationPartsOf(transaction.snapshot, aggregation, rows.keys()),
        ({ id }) => rows.get(id) ?? 0,
        (group) => {
          const extras = extrasFor(group.map(({ id }) => id));
          const isSought = (id: number): boolean => extras.seeking?.runs.has(id) === true;
          return { ...this.snapshotsOf(transaction, group, isSought), ...extras };
        },
      );
    return {
      steps,
      isCurrent: true,
      parts: () => this.partsIn(transaction.context.catalog).filter(({ id }) => wanted.has(id)),
      narrowedBy: (narrowing) => ({ steps, passes: () => passesFor(narrowing) }),
    };
  }

  sourceOf(transaction: Transaction, parts: readonly SitePart[]): Snapshots {
    const ids = parts.map(({ id }) => id);
    const byHome = aggregationPartsOf(transaction.snapshot, this.aggregation, ids);
    return this.snapshotsOf(transaction, [...byHome.values()].flat(), () => true);
  }

  private snapshotsOf(
    { context, snapshot: { stamp } }: Transaction,
    parts: readonly AggregationPart[],
    isUsed: (id: number) => boolean,
  ): Snapshots {
    const { aggregation, output, types } = this;
    const ids = new Map<number, number>();
    for (const part of parts) {
      const id = this.ids.of(aggregation, part.id, context.catalog);
      if (id !== undefined && isUsed(id)) ids.set(part.id, id);
    }
    const states = { kind: "aggregation", spec: aggregation.spec, stamp, parts } as const;
    return { kind: "snapshots", aggregation: states, output, types, ids };
  }
}
