import { entryOf } from "../../shared/collections.ts";
import { ArrayViewError } from "../../shared/errors.ts";
import type { ViewEntry } from "../catalog/model.ts";

/** View chunks that a node lost in a restart and that are yet to be recomputed, and views for which that failed. */
export class LostViews {
  readonly chunks = new Map<number, Set<number>>();
  private readonly failures = new Map<number, { error: ArrayViewError; chunks: Iterable<number> }>();

  add(view: number, chunk: number): void {
    entryOf(this.chunks, view, () => new Set()).add(chunk);
  }

  giveUp({ id, name }: ViewEntry, { code, message }: ArrayViewError): void {
    const error = new ArrayViewError(code, `the view ${name} could not be recomputed: ${message}`);
    this.failures.set(id, { error, chunks: this.chunks.get(id) ?? [] });
    this.chunks.delete(id);
  }

  /** Has the views that were given up, and are still there, tried again. A node that returns may have had its files mended. */
  retry(views: ReadonlyMap<number, ViewEntry>): void {
    for (const [id, { chunks }] of this.failures) if (views.has(id)) for (const chunk of chunks) this.add(id, chunk);
    this.failures.clear();
  }

  isWhole(view: ViewEntry): boolean {
    return !this.failures.has(view.id);
  }

  checkWhole(view: ViewEntry): void {
    const failure = this.failures.get(view.id);
    if (failure) throw failure.error;
  }
}
