import { groupBy, upTo } from "../../../shared/base/collections.ts";
import { fail, must } from "../../../shared/base/errors.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { encodeTable } from "../../../shared/data/columns/encoding.ts";
import { KeyTable } from "../../../shared/data/columns/key-table.ts";
import type { Branch, Cuts, Leaf } from "../../../shared/data/geometry/cuts.ts";
import { cellsOf, routeRows } from "../../../shared/data/geometry/routes.ts";
import type { ArraySchema } from "../../../shared/data/schema.ts";
import type { Routing } from "../../../shared/wire/protocol/bulk.ts";
import type { Chunk } from "../../catalog/index.ts";

/** The rows that fall in each chunk, by its id. A chunk that does not exist yet has its id all the same. */
export type Routes = ReadonlyMap<number, Int32Array>;

/**
 * Says which chunk a position belongs to. Declared chunk lengths give a grid of cells; within each cell, a tree of
 * cuts along the other dimensions leads to the chunks. None of it is stored: any cuts that separate the chunks'
 * bounds will do, so they are found again from the bounds.
 *
 * Take chunks of length 10 along t, and none declared along x:
 *
 *     cell 0 (t from 0 to 9)      x < 50 ─▶ chunk 7,  x ≥ 50 ─▶ chunk 8
 *     cell 1 (t from 10 to 19)    chunk 9
 *
 * The row (t 3, x 61) goes to chunk 8. The row (t 25, x 4) opens cell 2, whose one leaf gets a new chunk id.
 */
export class Router {
  /** The dimensions along which chunks adapt to the data. */
  readonly freeAxes: readonly number[];
  private readonly cells = new KeyTable();
  private readonly roots: Cuts[] = [];
  /** For each leaf: what holds it (a branch, or the number of its cell), and how many cuts made it. */
  private readonly leaves = new Map<number, { leaf: Leaf; parent: Branch | number; depth: number }>();
  /** The last answer. A slice is routed for its splits, its lookups and its round, mostly with the same rows. */
  private last?: { coordinates: WeakRef<Float64Array>; routes: Routes };

  constructor(
    private readonly schema: ArraySchema,
    chunks: readonly Chunk[],
    private readonly nextId: () => number,
  ) {
    this.freeAxes = schema.dimensions.flatMap(({ chunkLength }, axis) => (chunkLength === null ? [axis] : []));
    const lows = schema.dimensions.map((_, axis) => Float64Array.from(chunks, ({ bounds }) => bounds.low[axis]));
    const cells = this.cells.intern(cellsOf(schema.dimensions, lows));
    for (const [cell, places] of groupBy(chunks.keys(), (i) => cells[i])) {
      const members = places.map((i) => chunks[i]);
      this.roots[cell] = this.separate(members, cell, 0);
    }
  }

  route(coordinates: readonly Float64Array[]): Routes {
    if (this.last?.coordinates.deref() === coordinates[0]) return this.last.routes;
    const routes = routeRows(this.roots, this.meet(coordinates), coordinates);
    this.last = { coordinates: new WeakRef(coordinates[0]), routes };
    return routes;
  }

  /** Each row's cell. One that is new gets the id of its first chunk. */
  meet(coordinates: readonly Float64Array[]): Int32Array {
    const cells = this.cells.intern(cellsOf(this.schema.dimensions, coordinates));
    const advice = "; declare longer chunks, or leave their lengths out";
    checkLimit(this.cells.size, "chunksPerArray", "the number of chunks in an array", advice);
    while (this.roots.length < this.cells.size) this.roots.push(this.leafOf(this.nextId(), this.roots.length, 0));
    return cells;
  }

  /** All the chunks that a row can be routed to, whether or not they exist yet. */
  get chunkIds(): Iterable<number> {
    return this.leaves.keys();
  }

  /** What a node needs to route rows that lie in the cells met so far. */
  get routing(): Routing {
    return { cells: encodeTable(this.cells.keys), roots: this.roots };
  }

  depthOf(chunk: number): number {
    return must(this.leaves.get(chunk), `the route to chunk ${chunk}`).depth;
  }

  /** Divides a chunk's space among the leaves of `cuts`. */
  split(chunk: number, cuts: Cuts): void {
    const { leaf, parent, depth } = must(this.leaves.get(chunk), `the route to chunk ${chunk}`);
    this.last = undefined;
    this.leaves.delete(chunk);
    this.graft(leaf, cuts, parent, depth);
  }

  /**
   * Puts `cuts` in the place of `old`. Cuts along the parent's axis join the parent, so steady growth one way builds no
   * chain.
   */
  private graft(old: Cuts, cuts: Cuts, parent: Branch | number, depth: number): void {
    let holder: Branch | undefined;
    if (cuts.kind === "branch" && typeof parent !== "number" && parent.axis === cuts.axis) {
      const index = parent.parts.indexOf(old);
      parent.parts.splice(index, 1, ...cuts.parts);
      parent.at.splice(index, 0, ...cuts.at);
      holder = parent;
    } else {
      holder = cuts.kind === "branch" ? { ...cuts, at: [...cuts.at], parts: [...cuts.parts] } : undefined;
      if (typeof parent === "number") this.roots[parent] = holder ?? cuts;
      else parent.parts[parent.parts.indexOf(old)] = holder ?? cuts;
    }
    if (cuts.kind === "leaf") this.leaves.set(cuts.chunk, { leaf: cuts, parent, depth });
    else if (holder) for (const part of cuts.parts) this.graft(part, part, holder, depth + 1);
  }

  private leafOf(chunk: number, parent: Branch | number, depth: number): Leaf {
    const leaf = { kind: "leaf", chunk } as const;
    this.leaves.set(chunk, { leaf, parent, depth });
    return leaf;
  }

  /** Cuts wherever a plane passes between the chunks, along the axis that has the most such gaps. */
  private separate(chunks: readonly Chunk[], parent: Branch | number, depth: number): Cuts {
    if (chunks.length === 1) return this.leafOf(chunks[0].id, parent, depth);
    // Only a change of the grid leaves a cell divided along an axis that is not free.
    const { axis, slabs } =
      mostSlabs(chunks, this.freeAxes) ??
      mostSlabs(chunks, upTo(this.schema.dimensions.length)) ??
      fail("corrupt", "the catalog holds chunks that overlap");
    const at = slabs.slice(1).map(([first]) => first.bounds.low[axis]);
    const branch: Branch = { kind: "branch", axis, at, parts: [] };
    for (const slab of slabs)
      branch.parts.push(this.separate(slab, branch, depth + Math.ceil(Math.log2(slabs.length))));
    return branch;
  }
}

function mostSlabs(chunks: readonly Chunk[], axes: readonly number[]): { axis: number; slabs: Chunk[][] } | undefined {
  const ways = axes.map((axis) => ({ axis, slabs: slabsAlong(chunks, axis) }));
  return ways.filter(({ slabs }) => slabs.length > 1).sort((a, b) => b.slabs.length - a.slabs.length)[0];
}

/** The chunks in groups that do not overlap along `axis`, in order. */
export function slabsAlong(chunks: readonly Chunk[], axis: number): Chunk[][] {
  const slabs: Chunk[][] = [];
  let reached = -Infinity;
  for (const chunk of chunks.toSorted((a, b) => a.bounds.low[axis] - b.bounds.low[axis])) {
    if (chunk.bounds.low[axis] > reached) slabs.push([]);
    slabs[slabs.length - 1].push(chunk);
    reached = Math.max(reached, chunk.bounds.high[axis]);
  }
  return slabs;
}
