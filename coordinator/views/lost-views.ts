import { entryOf } from "../../shared/collections.ts";
import { ArrayViewError } from "../../shared/errors.ts";
import type { Fold } from "../dataflow/stages.ts";

/** View chunks that a node lost in a restart and that are yet to be recomputed, and folds for which that failed. All by fold. */
export class LostViews {
  readonly chunks = new Map<number, Set<number>>();
  private readonly failures = new Map<number, { error: ArrayViewError; chunks: Iterable<number> }>();

  add(fold: number, chunk: number): void {
    entryOf(this.chunks, fold, () => new Set()).add(chunk);
  }

  giveUp({ id, owner }: Fold, { code, message }: ArrayViewError): void {
    const error = new ArrayViewError(code, `${owner} could not be recomputed: ${message}`);
    this.failures.set(id, { error, chunks: this.chunks.get(id) ?? [] });
  }

  /** Has the folds that were given up tried again. A node that returns may have had its files mended. */
  retry(): void {
    for (const [id, { chunks }] of this.failures) for (const chunk of chunks) this.add(id, chunk);
    this.failures.clear();
  }

  isWhole({ id }: { readonly id: number }): boolean {
    return !this.failures.has(id);
  }

  checkWhole({ id }: Fold): void {
    const failure = this.failures.get(id);
    if (failure) throw failure.error;
  }
}
