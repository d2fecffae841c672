import { ArrayViewError, fail } from "../../../shared/base/errors.ts";

/**
 * The open batches that can be cancelled, by the handles that their senders gave them. A sender that simply hung up
 * would never learn whether its batch had committed, so it asks on another connection, and waits for the batch's
 * answer.
 */
export class Cancellations {
  private readonly open = new Map<string, AbortController>();

  async during<T>(handle: string | undefined, work: (signal?: AbortSignal) => Promise<T>): Promise<T> {
    if (handle === undefined) return work();
    if (this.open.has(handle)) fail("conflict", `another open batch has the handle ${handle}`);
    const controller = new AbortController();
    this.open.set(handle, controller);
    return work(controller.signal).finally(() => this.open.delete(handle));
  }

  cancel(handle: string): void {
    const controller = this.open.get(handle) ?? fail("not_found", `no open batch has the handle ${handle}`);
    controller.abort(new ArrayViewError("conflict", "the batch was cancelled"));
  }
}
