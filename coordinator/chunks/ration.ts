/** Rewriting so many rows holds a batch up for a few milliseconds. */
const SMALL_ROWS = 32_768;
/** A node's large rewrites between two batches stop once they pass this. */
const ROWS_PER_TURN = 100_000;

/** Chunks that grow in step are all due for a large merge or a split at once. This spreads those over several batches. */
export class Ration {
  private readonly rowsByNode: number[] = [];

  /** Whether a node may rewrite so many rows now. If so, they are counted. */
  take(node: number, rows: number): boolean {
    if (rows <= SMALL_ROWS) return true;
    const taken = this.rowsByNode[node] ?? 0;
    if (taken >= ROWS_PER_TURN) return false;
    this.rowsByNode[node] = taken + rows;
    return true;
  }
}
