import { indexOfLeast, upTo } from "../../../shared/base/collections.ts";
import { type Chunk, liveRowsOf } from "../../catalog/index.ts";
import type { ChunkSet } from "../../storage/index.ts";

/** A node keeps what is made of its chunks until it holds this many times its share of the array. */
const KEPT_SHARES = 1.1;

/** Picks homes for the chunks that replace others. Neighbours are placed in turn, so most end on the same node. */
export class Homes {
  private readonly held: number[];
  private readonly mostRows: number;
  private overflow = 0;

  constructor(chunks: ChunkSet, nodeCount: number) {
    this.held = upTo(nodeCount).map((node) => chunks.rowsOn(node));
    this.mostRows = (KEPT_SHARES * chunks.rows) / nodeCount;
  }

  vacate(chunk: Chunk): void {
    this.held[chunk.home] -= liveRowsOf(chunk);
  }

  place(rows: number, preferred: number): number {
    const { held } = this;
    const fits = (node: number): boolean => held[node] + rows <= this.mostRows;
    if (!fits(this.overflow)) this.overflow = indexOfLeast(held);
    const home = fits(preferred) ? preferred : this.overflow;
    held[home] += rows;
    return home;
  }
}
