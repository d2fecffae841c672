import { must } from "../../../shared/base/errors.ts";
import { type Box, contains } from "../../../shared/data/geometry/box.ts";
import { type ArraySchema, type RunOrder, runOrderOf } from "../../../shared/data/schema.ts";
import { type Chunk, liveRowsOf, NO_NODE } from "../../catalog/index.ts";
import { Density } from "../../planner/index.ts";
import { BoxIndex } from "./box-index.ts";

/**
 * A private copy of an array's chunk list, searchable by position. A reader's set is frozen; the writer's set follows
 * its changes.
 */
export class ChunkSet {
  readonly array: number;
  readonly schema: ArraySchema;
  readonly runOrder: RunOrder;
  /** How many columns the array has. */
  readonly width: number;
  readonly density = new Density();
  private readonly chunks = new Map<number, Chunk>();
  private readonly index = new BoxIndex();
  private readonly rowsByNode: number[] = [];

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

  rowsOn(node: number): number {
    return this.rowsByNode[node] ?? 0;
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
    if (chunk.home !== NO_NODE) this.rowsByNode[chunk.home] = this.rowsOn(chunk.home) + sign * liveRowsOf(chunk);
  }
}
