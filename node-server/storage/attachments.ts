import { entryOf } from "../../shared/base/collections.ts";
import { atOnce, type Stepwise } from "../../shared/base/runtime/stepwise.ts";
import type { Run } from "./run.ts";

/**
 * Things that follow from a run's rows, each under a number. They live and go with the run in memory, and count towards
 * its size.
 */
export class Attachments<T extends { readonly bytes: number }> {
  private readonly byRun = new WeakMap<Run, Map<number, T>>();

  find(run: Run, key: number): T | undefined {
    return this.byRun.get(run)?.get(key);
  }

  /** The run's attachment under `key`, made step by step if it has none. */
  *making(run: Run, key: number, make: () => Stepwise<T>): Stepwise<T> {
    const made = this.find(run, key) ?? (yield* make());
    // A query may have made the same attachment between two of the steps.
    const own = entryOf(this.byRun, run, () => new Map<number, T>());
    if (!own.has(key)) run.onGrowth?.(made.bytes);
    return entryOf(own, key, () => made);
  }

  get(run: Run, key: number, make: () => Stepwise<T>): T {
    return this.find(run, key) ?? atOnce(this.making(run, key, make));
  }

  detach(run: Run, key: number): void {
    run.onGrowth?.(-(this.find(run, key)?.bytes ?? 0));
    this.byRun.get(run)?.delete(key);
  }
}
