import { entryOf } from "../shared/collections.ts";
import { must } from "../shared/errors.ts";
import type { NodeReport } from "../shared/protocol/api.ts";
import { roundMs } from "../shared/runtime/clock.ts";
import { type Change, type Chunk, NO_NODE, refOf, type ViewEntry } from "./catalog/model.ts";
import { type Settings, settingsOf } from "./catalog/settings.ts";
import { ChunkSet } from "./chunks/chunk-set.ts";
import { Router } from "./chunks/router.ts";
import { noGarbage } from "./cluster/garbage.ts";
import type { Job } from "./cluster/job.ts";
import type { Context } from "./context.ts";
import { compileView } from "./sql/compile-view.ts";
import type { LiveView } from "./views/live-view.ts";
import { ViewChunks } from "./views/view-chunks.ts";

/** The changes of the one job that may write. Nothing of it is visible until the catalog takes `changes()` in one record. */
export class Transaction {
  readonly settings: Settings;
  readonly garbage = noGarbage();
  /** The chunks that it put or removed, by array. */
  readonly touched = new Map<number, Set<number>>();
  /** Whether it makes a new version. Background work does not. */
  isVisible = false;
  private readonly recorded: Change[] = [];
  private readonly viewChunks = new Map<number, ViewChunks>();
  private sealing?: Promise<NodeReport[]>;

  constructor(
    readonly context: Context,
    readonly job: Job,
  ) {
    this.settings = settingsOf(context.catalog);
  }

  /** The version that readers will see once it has committed. */
  get version(): number {
    return this.context.catalog.version + Number(this.isVisible);
  }

  record(change: Change): void {
    this.recorded.push(change);
  }

  /** The array's chunks with this transaction's changes. The set outlives it, unless it aborts. */
  chunksOf(array: number): ChunkSet {
    return entryOf(this.context.workspaces, array, () => ({ chunks: new ChunkSet(this.context.catalog.array(array)) }))
      .chunks;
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
    if (old && old.home !== chunk.home && old.home !== NO_NODE) {
      this.garbage.departures.push({ array: chunks.array, chunk: chunk.id, node: old.home, runs: refOf(old).runs });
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

  view(entry: ViewEntry): LiveView {
    return {
      id: entry.id,
      name: `the view ${entry.name}`,
      spec: compileView(entry, this.context.catalog).spec,
      inputs: [this.chunksOf(entry.arrays[0]), this.chunksOf(entry.arrays[1])],
      chunks: entryOf(this.viewChunks, entry.id, () => new ViewChunks(entry.chunks, this.garbage)),
    };
  }

  /** The views that a change to the array must keep current. Fails if one of them is damaged. */
  viewsOn(array: number): LiveView[] {
    return this.context.catalog.viewsOn(array).map((entry) => {
      this.context.lostViews.checkWhole(entry);
      return this.view(entry);
    });
  }

  viewsAnchoredTo(array: number): LiveView[] {
    return this.viewsOn(array).filter(({ spec, inputs }) => spec.anchor && inputs[spec.anchor.side].array === array);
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
    await this.job.callAll("release", release);
  }

  /** Waits until the nodes have made all its runs durable, and returns what each spent. No work may follow. */
  seal(): Promise<NodeReport[]> {
    this.sealing ??= this.job.callAll("seal", null).then((replies) =>
      replies.map(({ evicted, cpuMs, bytesSent, bytesReceived }, node) => {
        this.context.replicas.remove(evicted, node);
        return { id: this.context.catalog.nodes[node], cpuMs: roundMs(cpuMs), bytesSent, bytesReceived };
      }),
    );
    return this.sealing;
  }

  changes(): Change[] {
    const changes = [...this.recorded];
    for (const [array, ids] of this.touched) {
      const chunks = this.chunksOf(array);
      const put = [...ids].flatMap((id) => chunks.find(id) ?? []);
      changes.push({ kind: "chunks", array, put, removed: [...ids].filter((id) => !chunks.find(id)) });
    }
    for (const [view, { changes: own }] of this.viewChunks) {
      const put = [...own.values()].filter((chunk) => chunk !== null);
      if (own.size > 0)
        changes.push({ kind: "viewChunks", view, put, removed: [...own.keys()].filter((id) => !own.get(id)) });
    }
    return changes;
  }
}
