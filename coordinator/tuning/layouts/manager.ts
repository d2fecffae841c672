/**
 * Keeps a few candidate layouts for one array, made from its latest queries, for the reorganiser to choose among.
 *
 * Say the queries filter on `mag` and on `time`, and read most needless rows for `mag`. After every fourth query, the
 * candidates are a sort by `mag`, a sort by the worst column of those four queries, and a Z-order of both. Now and then
 * a Qd-tree is tried too. A candidate is admitted only if the queries would cost differently in it than in every layout
 * that is already there.
 */
import { isDeepStrictEqual } from "node:util";
import { entryOf, sumOf } from "../../../shared/base/collections.ts";
import type { Random } from "../../../shared/base/runtime/random.ts";
import { columnsIn, conjunctsOf } from "../../../shared/compute/expressions/expression.ts";
import { limitsBlocks } from "../../../shared/compute/layouts/blocks.ts";
import { BY_POSITION, type Layout } from "../../../shared/compute/layouts/layout.ts";
import type { Sample } from "../workload/samples.ts";
import { buildQdTree } from "./build-qd-tree.ts";
import { costOf, type Query } from "./costs.ts";
import { Reorganiser } from "./reorganiser.ts";

/** Layouts are kept few, because the bound on the reorganiser's cost grows with their number. */
const MOST_LAYOUTS = 8;
/** Two layouts are alike unless a query's costs in them differ by this share of the array, on average. */
const LEAST_DIFFERENCE = 0.04;
/** Candidates are made after so many queries. A tree takes longer to build, and needs more of them. */
const QUERIES_PER_ROUND = 4;
const ROUNDS_PER_TREE = 8;
const MOST_ROUNDS_PER_TREE = 64;
const MOST_TRIED = 16;
const WIDEST_ZORDER = 3;

/** The layouts that one array could have, and which of them it should. It is pure. */
export class Manager {
  /** The latest queries, oldest first. */
  readonly window: Query[] = [];
  layouts: readonly Layout[];
  readonly reorganiser: Reorganiser<Layout>;
  private queries = 0;
  private nextTree = { round: ROUNDS_PER_TREE, rest: ROUNDS_PER_TREE };
  private readonly tried = new Map<string, Layout>();

  constructor(standing: Layout, random: Random) {
    this.layouts = [standing];
    this.reorganiser = new Reorganiser(standing, random);
  }

  remember(query: Query, windowLength: number): void {
    this.window.push(query);
    this.window.splice(0, this.window.length - windowLength);
  }

  /** Charges the latest query to every layout, and returns the one that the array should now have. */
  decide(sample: Sample, alpha: number, standing: Layout): Layout {
    const query = this.window[this.window.length - 1];
    const round = ++this.queries / QUERIES_PER_ROUND;
    if (Number.isInteger(round) && this.couldGain(sample)) {
      for (const candidate of this.candidates(sample)) this.admit(this.named(candidate), sample);
      if (round >= this.nextTree.round) this.tryTree(round, sample);
      this.prune(sample, alpha, standing);
    }
    return this.reorganiser.charge((layout) => costOf(query, layout, sample), alpha, standing);
  }

  meanCostIn(layout: Layout, sample: Sample, queries: readonly Query[] = this.window): number {
    return meanOf(queries, (query) => costOf(query, layout, sample));
  }

  /**
   * Whether new candidates could help: even the best layout reads well more than is wanted, either by all the queries
   * in the window or by the latest few.
   */
  private couldGain(sample: Sample): boolean {
    return [this.window, this.window.slice(-QUERIES_PER_ROUND)].some((queries) => {
      const best = Math.min(...this.layouts.map((layout) => this.meanCostIn(layout, sample, queries)));
      return best - meanOf(queries, ({ wanted }) => wanted) > LEAST_DIFFERENCE;
    });
  }

  private candidates(sample: Sample): Layout[] {
    const [latest] = favouritesOf(this.window.slice(-QUERIES_PER_ROUND), sample);
    const favourites = favouritesOf(this.window, sample);
    const sorted = [...new Set([latest, favourites[0]])].flatMap((column): Layout[] =>
      column === undefined ? [] : [{ kind: "sorted", column }],
    );
    const zorders = [2, WIDEST_ZORDER].flatMap((count): Layout[] =>
      count <= favourites.length ? [{ kind: "zorder", columns: favourites.slice(0, count).sort((a, b) => a - b) }] : [],
    );
    return [...sorted, ...zorders];
  }

  /** Returns one object for equal layouts, because the sample's arrangement is cached by that object. */
  private named(layout: Layout): Layout {
    if (this.tried.size > MOST_TRIED) this.tried.clear();
    return entryOf(this.tried, JSON.stringify(layout), () => layout);
  }

  /** Each tree that is of no use doubles the wait for the next. */
  private tryTree(round: number, sample: Sample): void {
    const conditions = this.window.map(({ condition }) => condition);
    const root = buildQdTree(sample.few, conditions);
    const before = this.layouts;
    if (root) this.admit({ kind: "qdtree", root }, sample);
    const rest = this.layouts === before ? Math.min(2 * this.nextTree.rest, MOST_ROUNDS_PER_TREE) : ROUNDS_PER_TREE;
    this.nextTree = { round: round + rest, rest };
  }

  private admit(candidate: Layout, sample: Sample): void {
    const others = [BY_POSITION, ...this.layouts];
    if (others.some((other) => isDeepStrictEqual(other, candidate))) return;
    if (others.some((other) => this.difference(candidate, other, sample) < LEAST_DIFFERENCE)) return;
    this.layouts = [...this.layouts, candidate];
    this.reorganiser.add(candidate, this.meanCostIn(candidate, sample, this.window.slice(-QUERIES_PER_ROUND)));
  }

  /** Removes layouts that have come to be like another or exceed `MOST_LAYOUTS`, the costliest first. */
  private prune(sample: Sample, alpha: number, standing: Layout): void {
    const spare = this.layouts.filter((layout) => layout !== standing && layout !== this.reorganiser.current);
    for (const layout of spare.sort((a, b) => this.meanCostIn(b, sample) - this.meanCostIn(a, sample))) {
      const others = this.layouts.filter((other) => other !== layout);
      const isAlike = (other: Layout): boolean => this.difference(layout, other, sample) < LEAST_DIFFERENCE / 2;
      if (others.length < MOST_LAYOUTS && ![BY_POSITION, ...others].some(isAlike)) continue;
      this.layouts = others;
      this.reorganiser.remove(layout, alpha);
    }
  }

  private difference(a: Layout, b: Layout, sample: Sample): number {
    return meanOf(this.window, (query) => Math.abs(costOf(query, a, sample) - costOf(query, b, sample)));
  }
}

/** The columns by which the queries could skip rows, ranked by how many needless rows those queries read. */
function favouritesOf(queries: readonly Query[], { table }: Sample): number[] {
  const losses = new Map<number, number>();
  for (const { condition, byPosition, wanted } of queries)
    for (const column of new Set(conjunctsOf(condition).filter(limitsBlocks).flatMap(columnsIn)))
      losses.set(column, (losses.get(column) ?? 0) + (byPosition - wanted));
  return [...losses]
    .filter(([column, loss]) => loss > 0 && column < table.columns.length)
    .sort(([, a], [, b]) => b - a)
    .map(([column]) => column);
}

function meanOf<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return sumOf(items, amountOf) / Math.max(1, items.length);
}
