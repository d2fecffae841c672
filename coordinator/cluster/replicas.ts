import type { Chunk } from "../catalog/model.ts";

/** Which runs each node is thought to have cached. Only plans depend on it: a node fetches whatever it turns out to lack. */
export class Replicas {
  private readonly runsByNode: Set<number>[] = [];

  /** What `node` would have to fetch to hold all of `chunk`. */
  missingBytes(chunk: Chunk, node: number): number {
    if (node === chunk.home) return 0;
    let bytes = 0;
    for (const run of chunk.runs) if (!this.runsByNode[node]?.has(run.id)) bytes += run.bytes;
    return bytes;
  }

  add(node: number, run: number): void {
    this.runsByNode[node] ??= new Set();
    this.runsByNode[node].add(run);
  }

  /** Forgets runs on one node, or on all. */
  remove(runs: readonly number[], node?: number): void {
    this.runsByNode.forEach((held, holder) => {
      if (node === undefined || node === holder) for (const run of runs) held.delete(run);
    });
  }

  clear(node: number): void {
    this.runsByNode[node]?.clear();
  }

  /** Forgets the runs that an aborted job made. */
  removeAbove(id: number): void {
    this.runsByNode.forEach((held) => {
      for (const run of held) if (run > id) held.delete(run);
    });
  }
}
