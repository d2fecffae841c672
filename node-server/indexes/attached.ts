/** A run's indexes live and go with the run in memory, and count towards its size. Whoever finds one missing makes it again. */
import { entryOf } from "../../shared/collections.ts";
import type { Run } from "../store/run.ts";
import { RunIndex } from "./run-index.ts";
import type { Stepwise } from "./workbench.ts";

const attached = new WeakMap<Run, Map<number, RunIndex>>();

export function* buildIndex(run: Run, column: number): Stepwise<RunIndex> {
  const known = (): RunIndex | undefined => attached.get(run)?.get(column);
  const built = known() ?? (yield* RunIndex.of(run.table.columns[column]));
  // A query may have needed it meanwhile.
  const index = known();
  if (index) return index;
  entryOf(attached, run, () => new Map()).set(column, built);
  run.onGrowth?.(built.bytes);
  return built;
}

export function indexOf(run: Run, column: number): RunIndex {
  const steps = buildIndex(run, column);
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

export function detachIndex(run: Run, column: number): void {
  const own = attached.get(run);
  run.onGrowth?.(-(own?.get(column)?.bytes ?? 0));
  own?.delete(column);
}
