/** The clusters in a graph of links: which rows are in each, its least entries, and the number of its component. */

import { entryOf } from "../../../../shared/base/collections.ts";
import { must } from "../../../../shared/base/errors.ts";
import { numberColumn, takeNumbers } from "../../../../shared/data/columns/column.ts";
import { NOT_FOUND } from "../../../../shared/data/columns/key-table.ts";
import { allRows, pickRows, rowsThat, shift } from "../../../../shared/data/columns/rows.ts";
import { numbersOf, type Table, takeRows } from "../../../../shared/data/columns/table.ts";
import type { Entries } from "./least.ts";
import type { LinkGraph } from "./link-graph.ts";

/** Component numbers are made from one id for every so many. */
const NUMBERS_PER_ID = 2 ** 20;

/** Reads all the rows of some components, given one of each piece. */
export type Flood = (components: Iterable<number>, starts?: Table) => AsyncIterable<Table>;

export class Outcome {
  /** The stored vertices, and their rows. */
  private readonly vertices: Int32Array;
  private readonly rows: Table;
  /** By component: a vertex that has not probed, which stands for the *rest*. A component with none is all known. */
  private readonly rests = new Map<number, number>();
  private readonly clusterOf: Int32Array;
  private readonly count: number;
  /** For each cluster: its least entries, and its component. */
  private least: Table = { columns: [], length: 0 };
  private numbers = new Float64Array(0);

  /** The search for splits must have ended. */
  constructor(
    private readonly graph: LinkGraph,
    private readonly entries: Entries,
    private readonly column: number,
  ) {
    const { groups, components, gainedCount } = graph;
    this.vertices = shift(allRows(graph.length - gainedCount), gainedCount);
    this.rows = graph.rowsOf(this.vertices);
    for (const vertex of this.vertices)
      if (!graph.hasProbed[vertex])
        groups.unite(
          vertex,
          entryOf(this.rests, components[vertex], () => vertex),
        );
    this.clusterOf = new Int32Array(graph.length);
    let count = 0;
    for (let vertex = 0; vertex < graph.length; vertex++)
      if (groups.rootOf(vertex) === vertex) this.clusterOf[vertex] = count++;
    for (let vertex = 0; vertex < graph.length; vertex++)
      this.clusterOf[vertex] = this.clusterOf[groups.rootOf(vertex)];
    this.count = count;
  }

  /**
   * A rest has the least entries that its component had, unless a row that supplied one has left. Only then is it read,
   * and only if no other row of its cluster is as small.
   */
  async findLeast(gained: Table | undefined, lost: Table | undefined, flood: Flood): Promise<void> {
    const { entries, rests, graph, rows } = this;
    const least = entries.tally(this.count);
    if (gained) least.add(entries.own(gained), this.clusterOf.subarray(0, gained.length));
    if (rows.length > 0) least.add(entries.own(rows), pickRows(this.clusterOf, this.vertices));
    const lostLeast = this.componentsThatLostLeast(lost);
    const restsWhere = (hasLost: boolean): Int32Array =>
      Int32Array.from(
        [...rests].flatMap(([component, vertex]) => (lostLeast.has(component) === hasLost ? vertex : [])),
      );
    const addOld = (tally: typeof least, vertices: Int32Array): typeof least =>
      vertices.length > 0
        ? tally.add(entries.least(graph.rowsOf(vertices)), pickRows(this.clusterOf, vertices))
        : tally;
    addOld(least, restsWhere(false));

    const doubtful = restsWhere(true);
    if (doubtful.length > 0) {
      const clusters = pickRows(this.clusterOf, doubtful);
      const [known, withOld] = [least, addOld(least.copy(), doubtful)].map((each) => each.of(clusters));
      const unknown = new Set(doubtful.filter((_, i) => !entries.areSame(known, i, withOld, i))).values();
      const components = new Set(Array.from(unknown, (vertex) => graph.components[vertex]));
      if (components.size > 0)
        for await (const found of flood(components, this.rowsIn(components)))
          least.add(entries.own(found), this.clustersOf(found));
    }
    this.least = least.of(allRows(this.count));
  }

  /** A cluster keeps the number of a component whose least entries stay, so that those rows need no change. */
  number(nextId: () => number): void {
    const { graph, entries, rests, clusterOf } = this;
    const numbers = (this.numbers = new Float64Array(this.count));
    const old = entries.least(this.rows);
    const claimed = new Set<number>();
    for (const vertex of [...rests.values(), ...this.vertices.filter((each) => !rests.has(graph.components[each]))]) {
      const [cluster, component] = [clusterOf[vertex], graph.components[vertex]];
      if (numbers[cluster] > 0 || claimed.has(component)) continue;
      if (entries.areSame(old, vertex - graph.gainedCount, this.least, cluster))
        claimed.add((numbers[cluster] = component));
    }
    let next = 0;
    for (let cluster = 0; cluster < numbers.length; cluster++) {
      if (numbers[cluster] > 0) continue;
      if (next % NUMBERS_PER_ID === 0) next = nextId() * NUMBERS_PER_ID;
      numbers[cluster] = next++;
    }
  }

  /** The components whose rest must get another number. */
  get renumbered(): Set<number> {
    return new Set([...this.rests].flatMap(([component, vertex]) => (this.isKept(vertex) ? [] : component)));
  }

  /** The rows of the vertices that change, but for those in the components `besides`. Undefined if there are none. */
  changedRows(besides: ReadonlySet<number>): Table | undefined {
    const { vertices, graph } = this;
    const changed = rowsThat(
      vertices.length,
      (i) => !this.isKept(vertices[i]) && !besides.has(graph.components[vertices[i]]),
    );
    return changed.length > 0 ? takeRows(this.rows, changed) : undefined;
  }

  /** The rows of the vertices in some components. */
  rowsIn(components: ReadonlySet<number>): Table {
    const { vertices, graph } = this;
    return takeRows(
      this.rows,
      rowsThat(vertices.length, (i) => components.has(graph.components[vertices[i]])),
    );
  }

  /** Stored rows, as they are to be. */
  relabelled(rows: Table): Table {
    return this.labelled(rows, this.clustersOf(rows));
  }

  /** The gained rows, as they are to be. */
  labelled(rows: Table, clusters = this.clusterOf.subarray(0, rows.length)): Table {
    const numbers = numberColumn(takeNumbers(this.numbers, clusters));
    return {
      ...rows,
      columns: [...rows.columns.slice(0, this.column), numbers, ...takeRows(this.least, clusters).columns],
    };
  }

  private isKept(vertex: number): boolean {
    return this.numbers[this.clusterOf[vertex]] === this.graph.components[vertex];
  }

  /** A row that is no vertex belongs to the rest of its component. */
  private clustersOf(rows: Table): Int32Array {
    const components = numbersOf(rows, this.column);
    const restOf = (row: number): number => must(this.rests.get(components[row]), "the rest of a component");
    return this.graph.find(rows).map((vertex, row) => this.clusterOf[vertex === NOT_FOUND ? restOf(row) : vertex]);
  }

  /** The components whose rest has been left by a row that supplied one of its least entries. */
  private componentsThatLostLeast(lost: Table | undefined): Set<number> {
    const { graph, entries, rests, clusterOf } = this;
    const lostLeast = new Set<number>();
    if (!lost) return lostLeast;
    const [wasSupplier, isSupplier] = [lost, this.rows].map((rows) => entries.suppliersAmong(rows));
    for (const [row, component] of numbersOf(lost, this.column).entries())
      if (wasSupplier(row)) lostLeast.add(component);
    for (const [row, vertex] of this.vertices.entries()) {
      const rest = rests.get(graph.components[vertex]) ?? vertex;
      if (clusterOf[rest] !== clusterOf[vertex] && isSupplier(row)) lostLeast.add(graph.components[vertex]);
    }
    return lostLeast;
  }
}
