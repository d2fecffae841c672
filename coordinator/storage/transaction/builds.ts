import { sumOf } from "../../../shared/base/collections.ts";
import type { Status } from "../../../shared/wire/protocol/api.ts";
import type { Catalog, ViewDefinition } from "../../catalog/index.ts";
import { compileView, type Stage } from "../../sql/index.ts";
import type { Claim } from "../turns/claim.ts";
import type { BuildDraft } from "./build-draft.ts";

/** The parts of one feed that a stage has yet to read: chunks of `array`, or else buckets. */
export interface Unbuilt {
  readonly array?: number;
  readonly parts: Set<number>;
  /** The rows of the parts that it has read, and of those that were left after its last step. */
  rowsRead: number;
  rowsLeft: number;
  /** Set while a step joins some of the parts beside the batches. */
  draft?: BuildDraft;
}

/**
 * The views that are being built, a few chunks at a time, between batches.
 *
 * A stage that has begun is kept current by every batch, but only for the chunks that it has read, and for new ones.
 * The others are read later, as they are then. So each row counts once, and at the end there is nothing to catch up:
 *
 *     a step reads chunk 1                    unbuilt: 2, 3
 *     a batch adds rows to chunks 1 and 3     the stage takes those of chunk 1 alone
 *     a step reads chunks 2 and 3             and finds the batch's rows in chunk 3
 */
export class Builds {
  /** A view that the catalog says is being built, and that is not here, was abandoned. */
  readonly views = new Set<number>();
  /** By stage, for each of its feeds. */
  readonly begun = new Map<number, readonly Unbuilt[]>();

  /** The stages within a claim that batches must keep current, each after all that it reads. */
  stagesIn(catalog: Catalog, claim: Claim): Stage[] {
    const claimed = [...catalog.views.values()].filter(({ name }) => claim.has(name));
    return claimed.flatMap((view) =>
      compileView(view, catalog).stages.filter(({ id }) =>
        view.building ? this.begun.has(id) : view.upgrade !== "build",
      ),
    );
  }

  abandonedIn({ views }: Catalog): ViewDefinition[] {
    return [...views.values()].filter(({ id, building }) => building && !this.views.has(id));
  }

  progressIn(catalog: Catalog): Status["builds"] {
    return [...catalog.views.values()].flatMap(({ id, name, building, stages }) =>
      building && this.views.has(id)
        ? { view: name, share: sumOf(stages, (stage) => this.shareOf(stage)) / Math.max(1, stages.length) }
        : [],
    );
  }

  private shareOf(stage: number): number {
    const feeds = this.begun.get(stage);
    if (!feeds) return 0;
    const [read, left] = [sumOf(feeds, ({ rowsRead }) => rowsRead), sumOf(feeds, ({ rowsLeft }) => rowsLeft)];
    return left === 0 ? 1 : read / (read + left);
  }

  unbuilt(stage: Stage, feedIndex: number): ReadonlySet<number> | undefined {
    const { parts: all, draft } = this.begun.get(stage.id)?.[feedIndex] ?? {};
    const parts = all && draft?.swappingJob?.isAlive ? new Set([...all].filter((id) => !draft.parts.has(id))) : all;
    return parts?.size ? parts : undefined;
  }

  draftOf(stage: Stage, feedIndex: number): BuildDraft | undefined {
    return this.begun.get(stage.id)?.[feedIndex].draft;
  }

  /** The chunks whose rows must stay in their runs, as drafts name them by their places. */
  get drafted(): Set<number> {
    return new Set([...this.begun.values()].flat().flatMap(({ draft }) => [...(draft?.parts ?? [])]));
  }

  /** What an unbuilt chunk is split into is unbuilt too. The old id stays listed, as the split may yet be undone. */
  noteSplit(array: number, chunk: number, into: readonly number[]): void {
    for (const unbuilt of [...this.begun.values()].flat()) {
      if (unbuilt.array === array && unbuilt.parts.has(chunk)) for (const part of into) unbuilt.parts.add(part);
    }
  }
}
