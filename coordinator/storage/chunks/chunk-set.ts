import { fail, must } from "../../../shared/base/errors.ts";
import { type Box, contains } from "../../../shared/data/geometry/box.ts";
import { type ArraySchema, type RunOrder, runOrderOf } from "../../../shared/data/schema.ts";
import { type Chunk, liveRowsOf, NO_NODE } from "../../catalog/index.ts";
import { Density } from "../../planner/index.ts";
import { BoxIndex } from "./box-index.ts";

/** An array's chunks, searchable by position. The writer changes its own, and the queries of one version share theirs. */
export class ChunkSet {
  readonly array: number;
  readonly schema: ArraySchema;
  readonly runOrder: RunOrder;
  /** How many columns the array has. */
  readonly width: number;
  readonly density = new Density();
  /** The share of their size that its rows take in a message, as last seen. */
  packing = 1;
  private readonly chunks = new Map<number, Chunk>();
  private readonly index = new BoxIndex();
  private readonly rowsByNode: number[] = [];
  private wasSearched = false;
  private isFrozen = false;

  constructor(id: number, schema: ArraySchema, chunks: Iterable<Chunk>) {
    this.array = id;
    this.schema = schema;
    this.runOrder = runOrderOf(schema);
    this.width = schema.dimensions.length + schema.attributes.length;
    for (const chunk of chunks) this.put(chunk);
  }

  get rows(): number {
    return this.rowsByNode.reduce((sum, rows) => sum + rows, 0);
  }

  /** A box around all the chunks. Undefined if there are none. */
  get bounds(): Box | undefined {
    return this.index.bounds;
  }

  all(): Iterable<Chunk> {
    return this.chunks.values();
  }

  find(id: number): Chunk | undefined {
    return this.chunks.get(id);
  }

  get(id: number): Chunk {
    return must(this.chunks.get(id), "a chunk");
  }

  overlapping(window: Box, visit: (chunk: Chunk) => void): void {
    this.index.overlapping(window, (id) => visit(this.get(id)));
  }

  /** The chunks whose bounds pass `test`, by their ids. It must also pass any box around one of them. */
  where(test: (bounds: Box) => boolean): Chunk[] {
    const found: Chunk[] = [];
    // Packing the index costs several searches without it, and the set may be replaced after this one.
    if (this.wasSearched) this.index.where(test, (id) => found.push(this.get(id)));
    const candidates = this.wasSearched ? found : [...this.chunks.values()];
    this.wasSearched = true;
    return candidates.filter(({ bounds }) => test(bounds)).sort((a, b) => a.id - b.id);
  }

  rowsOn(node: number): number {
    return this.rowsByNode[node] ?? 0;
  }

  /** Refuses any later change. */
  freeze(): this {
    this.isFrozen = true;
    return this;
  }

  put(chunk: Chunk): void {
    const old = this.chunks.get(chunk.id);
    if (old) this.count(old, -1);
    this.count(chunk, 1);
    this.chunks.set(chunk.id, chunk);
    if (!old || !contains(old.bounds, chunk.bounds)) this.index.set(chunk.id, chunk.bounds);
  }

  remove(id: number): void {
    this.count(this.get(id), -1);
    this.chunks.delete(id);
    this.index.delete(id);
  }

  private count(chunk: Chunk, sign: number): void {
    if (this.isFrozen) fail("internal", "a shared chunk set was about to change");
    if (chunk.home !== NO_NODE) this.rowsByNode[chunk.home] = this.rowsOn(chunk.home) + sign * liveRowsOf(chunk);
  }
}
