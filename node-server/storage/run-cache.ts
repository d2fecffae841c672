import type { Budget, Tenant } from "../memory/index.ts";
import type { Run } from "./run.ts";

/** What a run takes in memory besides its rows. */
const RUN_OVERHEAD_BYTES = 1500;

interface Entry extends Tenant {
  readonly run: Run;
  readonly buffers: readonly ArrayBufferLike[];
  /** The run's memory apart from its buffers. */
  ownBytes: number;
}

/**
 * The runs in memory. Runs that came in one message share its buffer, which is charged whole until the last of them
 * goes.
 */
export class RunCache {
  private readonly entries = new Map<number, Entry>();
  private readonly sharers = new Map<ArrayBufferLike, number>();

  constructor(
    private readonly budget: Budget,
    private readonly onEvict: (id: number) => void,
  ) {}

  ids(): Iterable<number> {
    return this.entries.keys();
  }

  /** Whether it has the given columns of a run, or by default all. */
  has(id: number, columns?: readonly number[]): boolean {
    return this.entries.get(id)?.run.has(columns) ?? false;
  }

  /** Also marks the run as the most recently used. */
  get(id: number): Run | undefined {
    const entry = this.entries.get(id);
    if (entry) this.budget.touch(entry);
    return entry?.run;
  }

  /** Caches `run` and returns it. If a run with its id is cached already, that one gains its columns and is returned. */
  add(given: Run): Run {
    const known = this.get(given.id);
    if (known?.has()) return known;
    // It is charged anew, with the columns that it gains.
    const grownBytes = this.entries.get(given.id)?.ownBytes;
    this.delete(given.id);
    known?.adopt(given);
    const run = known ?? given;
    const { budget, sharers } = this;
    const evict = (): void => {
      this.delete(run.id);
      this.onEvict(run.id);
    };
    const entry: Entry = { run, buffers: run.buffers, ownBytes: 0, evict };
    run.onGrowth = (bytes) => {
      entry.ownBytes += bytes;
      budget.usedBytes += bytes;
    };
    run.onGrowth(grownBytes ?? RUN_OVERHEAD_BYTES + run.otherBytes);
    for (const buffer of entry.buffers) {
      const count = sharers.get(buffer) ?? 0;
      if (count === 0) budget.usedBytes += buffer.byteLength;
      sharers.set(buffer, count + 1);
    }
    this.entries.set(run.id, entry);
    budget.touch(entry);
    return run;
  }

  delete(id: number): void {
    const entry = this.entries.get(id);
    if (!entry) return;
    const { budget, sharers } = this;
    this.entries.delete(id);
    budget.unlist(entry);
    entry.run.onGrowth = undefined;
    budget.usedBytes -= entry.ownBytes;
    for (const buffer of entry.buffers) {
      const count = (sharers.get(buffer) ?? 0) - 1;
      if (count > 0) sharers.set(buffer, count);
      else if (sharers.delete(buffer)) budget.usedBytes -= buffer.byteLength;
    }
  }
}
