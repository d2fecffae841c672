/**
 * What a change has learnt of the links around it.
 *
 * Its *vertices* are the rows that it gains, and the stored rows that it has met. Linked vertices form a *group*. A stored
 * vertex that has not *probed* may have further links, and so stands for all the rest of its component. A component that
 * has lost rows may have split, so its rest is only known to hang together once `split-search.ts` says so.
 */
import { DisjointSets } from "../../../../shared/base/disjoint-sets.ts";
import { numberColumn } from "../../../../shared/data/columns/column.ts";
import { decodeTable } from "../../../../shared/data/columns/encoding.ts";
import { KeyTable, NOT_FOUND } from "../../../../shared/data/columns/key-table.ts";
import { concatRows, NO_ROWS, pickRows, sharedRows, shift } from "../../../../shared/data/columns/rows.ts";
import { numbersOf, type Table } from "../../../../shared/data/columns/table.ts";
import { linksOf } from "../../../execution/index.ts";
import type { Join } from "../../../sql/index.ts";
import type { MemoryShare, Transaction } from "../../../storage/index.ts";

/** What a vertex takes besides its row. */
const VERTEX_BYTES = 96;

/** Some vertices and some of the rows that were sent, of which each is linked to the one at its place in `roots`. */
export interface Found {
  readonly vertices: Int32Array;
  readonly sent: Int32Array;
  readonly roots: Int32Array;
}

export class LinkGraph {
  readonly groups = new DisjointSets();
  /** The number of each stored vertex's component. The gained rows come first, and have none. */
  readonly components: number[];
  readonly hasProbed: boolean[];
  private readonly stored = new KeyTable();
  /** A vertex of each component that cannot have split. */
  private readonly representatives = new Map<number, number>();
  private readonly share: MemoryShare;

  constructor(
    private readonly transaction: Transaction,
    private readonly join: Join,
    /** The column of the components. */
    private readonly column: number,
    readonly gainedCount: number,
    readonly mayHaveSplit: ReadonlySet<number>,
  ) {
    this.components = new Array(gainedCount).fill(0);
    this.hasProbed = new Array(gainedCount).fill(true);
    this.groups.growTo(gainedCount);
    this.share = transaction.context.memory.shareFor(transaction.job);
  }

  get length(): number {
    return this.groups.length;
  }

  /** Whether it is of a component that may have split, and may have links that are not known. */
  isOpen(vertex: number): boolean {
    return !this.hasProbed[vertex] && this.mayHaveSplit.has(this.components[vertex]);
  }

  /** The rows of some stored vertices. */
  rowsOf(vertices: Int32Array): Table {
    return this.stored.take(shift(vertices.slice(), -this.gainedCount));
  }

  /** The vertex of each stored row, or `NOT_FOUND`. */
  find(rows: Table): Int32Array {
    return this.stored.find(rows).map((number) => (number === NOT_FOUND ? number : number + this.gainedCount));
  }

  /** The vertex of each stored row, added if need be. Equal rows have the same links, and are one vertex. */
  meet(rows: Table): Int32Array {
    const vertices = shift(this.stored.intern(rows).slice(), this.gainedCount);
    const components = numbersOf(rows, this.column);
    for (const [row, vertex] of vertices.entries()) {
      if (vertex < this.length) continue;
      const component = components[row];
      this.groups.growTo(vertex + 1);
      this.components.push(component);
      this.hasProbed.push(false);
      if (this.mayHaveSplit.has(component)) continue;
      this.groups.unite(vertex, this.representatives.get(component) ?? vertex);
      this.representatives.set(component, vertex);
    }
    const [what, advice] =
      this.mayHaveSplit.size > 0
        ? ["the search of a cluster that may have split", "delete less"]
        : ["the links of some new rows", "lower batch.slice_rows"];
    this.share.require(this.stored.bytes + VERTEX_BYTES * this.length, what, advice);
    return vertices;
  }

  /** Finds all the links of some vertices, whose rows these are. */
  async probe(vertices: Int32Array, rows = this.rowsOf(vertices)): Promise<void> {
    for (const vertex of vertices) this.hasProbed[vertex] = true;
    for (const { vertices: met, sent, roots } of await this.send(rows)) {
      const all = concatRows([met, pickRows(vertices, sent)]);
      for (let place = 0; place < all.length; place++) this.groups.unite(all[place], all[roots[place]]);
    }
  }

  /** Has some rows look for their links, with stored rows and with each other. They must fit one slice. */
  async send(rows: Table): Promise<Found[]> {
    const { transaction, join, column } = this;
    const numbered = {
      ...rows,
      columns: rows.columns.with(column, numberColumn(Float64Array.from(sharedRows(rows.length), (i) => -1 - i))),
    };
    const replies = await linksOf(transaction, join, numbered, {
      component: column,
      mayHaveSplit: Float64Array.from(this.mayHaveSplit),
    });
    return replies.map(({ rows: met, probes, roots }) => ({
      vertices: met ? this.meet(decodeTable(met)) : NO_ROWS,
      sent: probes,
      roots,
    }));
  }

  release(): void {
    this.share.release();
  }
}
