import { upTo } from "../../shared/base/collections.ts";
import type { Chunk } from "../catalog/index.ts";

/**
 * Which runs each node is thought to have cached. Only plans depend on it: a node fetches whatever it turns out to
 * lack.
 */
export class Replicas {
  private readonly runsByNode: Set<number>[] = [];

  constructor(private readonly base?: Replicas) {}

  /** A `Replicas` that sees all that this one knows, but whose own additions do not reach this one. */
  overlay(): Replicas {
    return new Replicas(this);
  }

  /** What `node` would have to fetch to hold all of `chunk`. */
  missingBytes(chunk: Chunk, node: number): number {
    if (node === chunk.home || chunk.mirrors?.includes(node)) return 0;
    let bytes = 0;
    for (const run of chunk.runs) if (!this.has(node, run.id)) bytes += run.bytes;
    return bytes;
  }

  /** The nodes that have the chunk's oldest run, which is most of it. */
  holdersOf({ runs: [oldest], mirrors = [] }: Chunk): number[] {
    const nodes = upTo(Math.max(this.runsByNode.length, this.base?.runsByNode.length ?? 0));
    return oldest ? [...mirrors, ...nodes.filter((node) => this.has(node, oldest.id) && !mirrors.includes(node))] : [];
  }

  private has(node: number, run: number): boolean {
    return this.runsByNode[node]?.has(run) || (this.base?.has(node, run) ?? false);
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

  clear(): void {
    this.runsByNode.length = 0;
  }

  /** Forgets the runs that an aborted job made. */
  removeAbove(id: number): void {
    this.runsByNode.forEach((held) => {
      for (const run of held) if (run > id) held.delete(run);
    });
  }
}
