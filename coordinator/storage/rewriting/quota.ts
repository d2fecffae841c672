import type { Chunk } from "../../catalog/index.ts";

/** Rewriting so many rows takes about a millisecond. */
const SMALL_ROWS = 4096;
/** A node's large rewrites for one turn, drafted or not, stop once they pass this. */
const ROWS_PER_TURN = 100_000;

/**
 * Chunks that grow in step are all due for a large merge or a split at once. This spreads those over several batches.
 */
export class RewriteQuota {
  /** The chunks that must wait for a later turn. */
  readonly refused = new Set<number>();
  private readonly rowsByNode: number[] = [];

  /** Whether so many rows of a chunk may be rewritten now. If so, they are counted. */
  take({ id, home }: Pick<Chunk, "id" | "home">, rows: number): boolean {
    if (rows <= SMALL_ROWS) return true;
    const taken = this.rowsByNode[home] ?? 0;
    if (taken >= ROWS_PER_TURN) this.refused.add(id);
    else this.rowsByNode[home] = taken + rows;
    return taken < ROWS_PER_TURN;
  }
}
