import { entryOf } from "../../shared/collections.ts";
import { ArrayViewError } from "../../shared/errors.ts";
import type { ViewEntry } from "../catalog/model.ts";

/** View chunks that a node lost in a restart and that are yet to be recomputed, and views for which that failed. */
export class LostViews {
  readonly chunks = new Map<number, Set<number>>();
  private readonly failures = new Map<number, ArrayViewError>();

  add(view: number, chunk: number): void {
    entryOf(this.chunks, view, () => new Set()).add(chunk);
  }

  giveUp(view: ViewEntry, { code, message }: ArrayViewError): void {
    this.chunks.delete(view.id);
    this.failures.set(view.id, new ArrayViewError(code, `the view ${view.name} could not be recomputed: ${message}`));
  }

  isWhole(view: ViewEntry): boolean {
    return !this.failures.has(view.id);
  }

  checkWhole(view: ViewEntry): void {
    const failure = this.failures.get(view.id);
    if (failure) throw failure;
  }
}
