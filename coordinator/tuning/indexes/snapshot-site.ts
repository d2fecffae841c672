import { isDeepStrictEqual } from "node:util";
import { entryOf } from "../../../shared/base/collections.ts";
import type { Step } from "../../../shared/compute/plan/steps.ts";
import type { DataType } from "../../../shared/data/types.ts";
import type { FoldPart } from "../../../shared/wire/protocol/messages.ts";
import type { Snapshots } from "../../../shared/wire/protocol/scans.ts";
import type { Catalog } from "../../catalog/catalog.ts";
import { liveRowsOf, NO_NODE } from "../../catalog/model.ts";
import { BUCKET_ROWS, foldPartsOf } from "../../execution/scan/parts.ts";
import { inLegs, type Narrowing } from "../../execution/scan/stored-scan.ts";
import { anchorOf, type Fold } from "../../sql/stages.ts";
import type { StoredScan } from "../../storage/transaction/access.ts";
import type { Transaction } from "../../storage/transaction/transaction.ts";
import type { Site, SitePart, SiteScan } from "./site.ts";

/** Names the snapshots of view chunks. A name holds from the version at which it was given until a commit touches its chunk. */
export class SnapshotIds {
  /** The last job that committed. */
  private stamp = 0;
  private readonly folds = new Map<number, { fold: Fold; named: Map<number, { id: number; since: number }> }>();

  constructor(private readonly nextId: () => number) {}

  /** Undefined for a reader that sees other states than the latest. */
  of(fold: Fold, chunk: number, stamp = this.stamp): number | undefined {
    const { named } = entryOf(this.folds, fold.id, () => ({ fold, named: new Map() }));
    const { id, since } = entryOf(named, chunk, () => ({ id: this.nextId(), since: this.stamp }));
    return since <= stamp ? id : undefined;
  }

  /** To be called before any reader can see the commit. */
  committed(transaction: Transaction): void {
    this.stamp = transaction.job.id;
    for (const { fold, named } of this.folds.values()) {
      if (!transaction.context.catalog.folds.has(fold.id)) this.folds.delete(fold.id);
      for (const chunk of transaction.writes.viewChunksTouched(fold)) named.delete(chunk);
    }
  }
}

/**
 * A column that a view computes from its states. Those change in place, so the index is of snapshots, and a batch
 * takes from it the view chunks that it touches.
 */
export class SnapshotSite implements Site {
  readonly kind = "snapshots";
  readonly key: string;
  readonly type: DataType;

  constructor(
    private readonly fold: Fold,
    private readonly output: readonly Step[],
    private readonly types: readonly DataType[],
    readonly column: number,
    private readonly ids: SnapshotIds,
  ) {
    this.key = `fold ${fold.id}, column ${column}`;
    this.type = types[column];
  }

  partsIn({ folds, arrays }: Catalog, stamp?: number): SitePart[] {
    const { fold } = this;
    const states = folds.get(fold.id)?.chunks;
    const anchors = arrays.get(anchorOf(fold) ?? -1)?.chunks;
    const listed = fold.kind === "anchored" && fold.spec.outer ? anchors : states;
    return [...(states && listed ? listed.values() : [])].flatMap(({ id, home: anchorHome }) => {
      const home = states?.get(id)?.home ?? anchorHome;
      const anchor = anchors?.get(id);
      const piece = { id: this.ids.of(fold, id, stamp), rows: anchor ? liveRowsOf(anchor) : BUCKET_ROWS };
      return home === NO_NODE ? [] : { id, home, pieces: [piece] };
    });
  }

  seenFrom(transaction: Transaction, { source, steps: all, parts: ids }: StoredScan): SiteScan | undefined {
    const { fold, output } = this;
    // Any other transaction may have changed its own copy of the states.
    const isRead = transaction.profile.reads && source.kind === "fold" && source.fold.id === fold.id;
    if (!isRead || !isDeepStrictEqual(all.slice(0, output.length), output)) return undefined;
    const steps = all.slice(output.length);
    const wanted = new Set(ids);
    const legsFor = ({ rows, extrasFor }: Narrowing) =>
      inLegs(
        foldPartsOf(transaction.snapshot, fold, rows.keys()),
        ({ id }) => rows.get(id) ?? 0,
        (group) => {
          const extras = extrasFor(group.map(({ id }) => id));
          return {
            ...this.snapshotsOf(transaction, group, (id) => extras.seeking?.pieces.has(id) === true),
            ...extras,
          };
        },
      );
    return {
      steps,
      isCurrent: true,
      parts: () =>
        this.partsIn(transaction.context.catalog, transaction.snapshot.stamp).filter(({ id }) => wanted.has(id)),
      narrowedBy: (narrowing) => ({ steps, legs: () => legsFor(narrowing) }),
    };
  }

  sourceOf(transaction: Transaction, parts: readonly SitePart[]): Snapshots {
    const ids = parts.map(({ id }) => id);
    return this.snapshotsOf(
      transaction,
      [...foldPartsOf(transaction.snapshot, this.fold, ids).values()].flat(),
      () => true,
    );
  }

  private snapshotsOf(
    { snapshot: { stamp } }: Transaction,
    parts: readonly FoldPart[],
    isUsed: (id: number) => boolean,
  ): Snapshots {
    const { fold, output, types } = this;
    const ids = new Map<number, number>();
    for (const part of parts) {
      const id = this.ids.of(fold, part.id, stamp);
      if (id !== undefined && isUsed(id)) ids.set(part.id, id);
    }
    return { kind: "snapshots", fold: { kind: "fold", spec: fold.spec, stamp, parts }, output, types, ids };
  }
}
