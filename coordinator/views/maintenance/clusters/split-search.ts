/**
 * Finds out whether losing some rows has split their components, without walking those.
 *
 * A *gap* is some lost rows that were linked, and its *seeds* are the rows that they were linked to. A group is *open*
 * while it may have further links. A gap is settled once at most one open group has its seeds: whatever hung together
 * through the gap still does, or is in a closed group, all of which is known. A closed group joins the gaps that it
 * touches, as a path may have led through both.
 *
 *     ··· a ─ x ─ b ─ c        x is lost, so the seeds are a and b
 *                              b probes and finds c, and c finds nothing new: that group is closed
 *                              the group of a is the only open one, and is never walked
 *
 * Around each gap all open groups but the largest grow, so a search costs about what the smaller side holds.
 */
import { entryOf, medianOf, upTo } from "../../../../shared/base/collections.ts";
import { DisjointSets } from "../../../../shared/base/disjoint-sets.ts";
import { must } from "../../../../shared/base/errors.ts";
import { evaluate } from "../../../../shared/compute/expressions/evaluate.ts";
import { call, columnAt, type Expression, literal } from "../../../../shared/compute/expressions/expression.ts";
import { asNumbers } from "../../../../shared/data/columns/column.ts";
import { frameOf } from "../../../../shared/data/columns/frame.ts";
import { concatRows, cutRows, rowsThat } from "../../../../shared/data/columns/rows.ts";
import { coordinatesOf, type Table } from "../../../../shared/data/columns/table.ts";
import { type Box, boxAround } from "../../../../shared/data/geometry/box.ts";
import { feedWhere, readFeed } from "../../../execution/index.ts";
import type { ChunkSet, Transaction } from "../../../storage/index.ts";
import type { LinkGraph } from "./link-graph.ts";

/** So many of a gap's groups grow in the first round, and `GROWTH` times as many in each later one. */
const [FIRST_GROUPS, GROWTH] = [2, 4];
/** A chain grows by one link a round. So after this many, the rows around the growing groups are fetched too. */
const ROUNDS_BY_LINKS = 4;

/** An open group: all its vertices, and those that have yet to probe, the oldest first. */
interface Group {
  readonly vertices: number[];
  readonly frontier: number[];
}

export class SplitSearch {
  private readonly seeds: { readonly vertex: number; readonly gap: number }[] = [];
  private count = 0;

  constructor(
    private readonly transaction: Transaction,
    private readonly chunks: ChunkSet,
    /** The column of the components. */
    private readonly column: number,
    private readonly graph: LinkGraph,
  ) {}

  /** The rows must have left the array. */
  async start(lost: Table): Promise<void> {
    const gaps = new DisjointSets().growTo((this.count = lost.length));
    const found = await this.graph.send(lost);
    const seeds = found.flatMap(({ vertices, sent, roots }) => {
      const gapAt = new Map<number, number>();
      for (const [i, row] of sent.entries())
        gaps.unite(
          row,
          entryOf(gapAt, roots[vertices.length + i], () => row),
        );
      return Array.from(vertices, (vertex, place) => ({
        vertex,
        row: must(gapAt.get(roots[place]), "a seed's lost row"),
      }));
    });
    for (const { vertex, row } of seeds) this.seeds.push({ vertex, gap: gaps.rootOf(row) });
  }

  /** Has vertices probe until every gap is settled. */
  async run(): Promise<void> {
    const { graph, transaction } = this;
    for (let round = 0; ; round++) {
      const growing = this.growingGroups(FIRST_GROUPS * GROWTH ** round);
      if (growing.length === 0) return;
      const next = concatRows(growing.map(({ vertices, frontier }) => frontier.slice(0, Math.max(2, vertices.length))));
      const around = round < ROUNDS_BY_LINKS ? [] : await this.fetchAround(growing, next);
      const all = Int32Array.from(new Set([...next, ...around]));
      for (const vertices of cutRows(all, transaction.snapshot.settings["batch.slice_rows"]))
        await graph.probe(vertices);
    }
  }

  /** Of each gap that is not settled: up to `most` of its open groups, the smallest first, and never the largest. */
  private growingGroups(most: number): Group[] {
    const { graph, seeds } = this;
    const { groups } = graph;
    const open = new Map<number, Group>();
    for (let vertex = 0; vertex < graph.length; vertex++)
      if (graph.isOpen(vertex))
        entryOf(open, groups.rootOf(vertex), () => ({ vertices: [], frontier: [] })).frontier.push(vertex);
    for (let vertex = graph.gainedCount; vertex < graph.length; vertex++)
      open.get(groups.rootOf(vertex))?.vertices.push(vertex);

    const joined = new DisjointSets().growTo(this.count);
    const gapOfClosed = new Map<number, number>();
    for (const { vertex, gap } of seeds)
      if (!open.has(groups.rootOf(vertex)))
        joined.unite(
          gap,
          entryOf(gapOfClosed, groups.rootOf(vertex), () => gap),
        );
    const byGap = new Map<number, Set<Group>>();
    for (const { vertex, gap } of seeds) {
      const group = open.get(groups.rootOf(vertex));
      if (group) entryOf(byGap, joined.rootOf(gap), () => new Set()).add(group);
    }
    const smaller = [...byGap.values()].flatMap((own) =>
      [...own].sort((a, b) => a.vertices.length - b.vertices.length).slice(0, Math.min(most, own.size - 1)),
    );
    return [...new Set(smaller)];
  }

  /**
   * The vertices, yet to probe, that lie in the same component as one of `next`, and in its cell of a grid or one beside
   * that. The cells are as large as the groups are, so those double in length.
   */
  private async fetchAround(growing: readonly Group[], next: Int32Array): Promise<number[]> {
    const { graph, chunks, transaction } = this;
    const { rank, sortAxes } = chunks.runOrder;
    const boxes = growing.map(({ vertices }) =>
      boxAround(coordinatesOf(graph.rowsOf(Int32Array.from(vertices)), rank)),
    );
    const widths = sortAxes.map((axis) => medianOf(boxes, ({ low, high }) => high[axis] - low[axis]));
    const starts = graph.rowsOf(next);
    const keys = upTo(9).map((i) => this.cellKey(widths, [(i % 3) - 1, Math.floor(i / 3) - 1]));
    const values = [...new Set(keys.flatMap((key) => [...asNumbers(evaluate(key, frameOf(starts))).values]))];
    const isNear = ({ low, high }: Box, { low: from, high: to }: Box): boolean =>
      sortAxes.every((axis, i) => low[axis] <= to[axis] + 2 * widths[i] && high[axis] >= from[axis] - 2 * widths[i]);
    const parts = (id: number): boolean => boxes.some((box) => isNear(chunks.get(id).bounds, box));
    const feed = feedWhere(chunks, { kind: "in", args: [keys[4]], values, type: "bool" });
    const fetched: Int32Array[] = [];
    for await (const rows of readFeed(transaction, feed, chunks.width, parts)) {
      const vertices = graph.meet(rows);
      fetched.push(rowsThat(vertices.length, (i) => graph.isOpen(vertices[i])).map((i) => vertices[i]));
    }
    return [...concatRows(fetched)];
  }

  /** A hash of a row's component, and of the cell that lies at some offsets from its own. */
  private cellKey(widths: readonly number[], offsets: readonly number[]): Expression {
    const cells = this.chunks.runOrder.sortAxes.flatMap((axis, i) => {
      if (!(widths[i] > 0)) return [];
      const cell = call(
        "FLOOR",
        [call("/", [columnAt(axis, "double"), literal(widths[i], "double")], "double")],
        "double",
      );
      return call("+", [cell, literal(offsets[i], "double")], "double");
    });
    return call("hash", [columnAt(this.column, "int64"), ...cells], "int64");
  }
}
