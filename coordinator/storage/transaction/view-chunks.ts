import { roundedUp } from "../../../shared/compute/shapes/neighbourhood.ts";
import type { ViewChunk } from "../../catalog/index.ts";
import type { Garbage } from "../garbage.ts";

/** An aggregation's chunks as one job sees them: the committed ones, under the job's own changes. */
export class ViewChunks {
  /** Null for a chunk that was removed. */
  readonly changes = new Map<number, ViewChunk | null>();
  /** The chunks whose states may have changed, even if their entries in the catalog stay the same. */
  readonly touched = new Set<number>();

  constructor(
    private readonly committed: ReadonlyMap<number, ViewChunk>,
    private readonly garbage: Garbage,
  ) {}

  find(id: number): ViewChunk | undefined {
    return this.changes.has(id) ? (this.changes.get(id) ?? undefined) : this.committed.get(id);
  }

  all(): ViewChunk[] {
    return [...new Set([...this.committed.keys(), ...this.changes.keys()])].flatMap((id) => this.find(id) ?? []);
  }

  /** For a grouped aggregation: its chunks, each at the index of its bucket. */
  buckets(): ViewChunk[] {
    return this.all().sort((a, b) => a.id - b.id);
  }

  /** It keeps the reach that it had. */
  put(chunk: ViewChunk): void {
    const old = this.find(chunk.id);
    if (chunk.checkpoint === undefined) this.touched.add(chunk.id);
    if (old?.copy === chunk.copy && old.checkpoint === chunk.checkpoint) return;
    this.retire(old, chunk);
    this.changes.set(chunk.id, old?.reach === undefined ? chunk : { ...chunk, reach: old.reach });
  }

  setReach(id: number, given: number): void {
    const chunk = this.find(id);
    const reach = given < Infinity ? roundedUp(given) : undefined;
    if (chunk && chunk.reach !== reach) this.changes.set(id, { ...chunk, reach });
  }

  remove(id: number): void {
    const old = this.find(id);
    this.touched.add(id);
    this.retire(old);
    if (old) this.changes.set(id, null);
  }

  private retire(old: ViewChunk | undefined, successor?: ViewChunk): void {
    if (old && old.copy !== successor?.copy) this.garbage.copies.push(old.copy);
    if (old?.checkpoint !== undefined) this.garbage.checkpoints.push(old.checkpoint);
  }
}
