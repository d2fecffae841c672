/**
 * How a view is kept, or a query run: as a few *stages*, each of which holds something on the nodes.
 *
 *   - A *materialisation* is a hidden array of rows. It is the operand of a later join, or the rows of a view that has
 *     no aggregate.
 *   - An *aggregation* is aggregate states: beside the rows of one side of a join, or in buckets by the hash of their
 *     keys.
 *
 * Rows reach a stage through *feeds*: filters and projections of an array, of an aggregation, or of the pairs of a
 * join. A feed can be read whole, to build the stage, and it passes on what a batch changes in its source, as rows of
 * weight +1 and −1. So `a JOIN b JOIN c … GROUP BY a.id` is two stages:
 *
 *     pairs(a, b) ──▶ materialisation s        pairs(s, c) ──▶ grouped aggregation
 */

import { columnAt, type Expression } from "../../shared/compute/expressions/expression.ts";
import { canFail } from "../../shared/compute/expressions/registry.ts";
import {
  type AnchoredSpec,
  expressionsOf,
  type GroupedSpec,
  type Grouping,
} from "../../shared/compute/plan/aggregation-spec.ts";
import { type JoinSpec, restrictJoin } from "../../shared/compute/plan/join-spec.ts";
import type { Partitioning } from "../../shared/compute/plan/partitioning.ts";
import type { Repeat } from "../../shared/compute/plan/repeat.ts";
import { expressionsIn, inlined, type Step } from "../../shared/compute/plan/steps.ts";
import type { Side } from "../../shared/compute/shapes/shape.ts";
import type { SortKey } from "../../shared/data/columns/order.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { ArraySchema, RunOrder } from "../../shared/data/schema.ts";

/** A join of two arrays, by their ids. Either may be a materialisation. */
export interface Join {
  readonly spec: JoinSpec;
  readonly arrays: readonly [left: number, right: number];
  readonly lead: Side;
}

/** Rows that lie, or arise, on the nodes. */
export type NodeSource =
  | { readonly kind: "array"; readonly array: number; readonly runOrder: RunOrder }
  | { readonly kind: "aggregation"; readonly aggregation: Aggregation }
  | { readonly kind: "pairs"; readonly join: Join }
  | { readonly kind: "partitions"; readonly stage: number; readonly partitioning: Partitioning };

/** Rows that the coordinator has, or puts together. A view has only tables, each as the feed of a materialisation. */
type LocalSource =
  | { readonly kind: "table"; readonly table: Table }
  | { readonly kind: "repeated"; readonly feeds: readonly Feed[]; readonly repeat: Repeat }
  | ({ readonly kind: "merged"; readonly feeds: readonly Feed[] } & Grouping)
  | {
      readonly kind: "sorted";
      readonly feeds: readonly Feed[];
      readonly width: number;
      readonly order: readonly SortKey[];
      readonly offset: number;
      readonly limit: number;
    };

export type Source = NodeSource | LocalSource;

export interface Feed<From extends Source = Source> {
  readonly source: From;
  readonly steps: readonly Step[];
}

/** How a materialisation's rows form clusters. Its feeds give NULL from the column `component` on. */
export interface Clustering {
  /** The self-join whose pairs are the links. */
  readonly join: JoinSpec;
  /** For each call of `CLUSTER_MIN`: the column that ranks its value, if it has one, and the column of that value. */
  readonly ranked: readonly (readonly number[])[];
  /** The column that numbers each row's cluster. After it come those columns again, from the row that is least there. */
  readonly component: number;
}

/** A stage without its id and its owner. Two stages with equal bodies hold the same data. */
export type StageBody =
  | {
      readonly kind: "materialisation";
      readonly schema: ArraySchema;
      readonly feeds: readonly Feed[];
      readonly clustering?: Clustering;
    }
  | { readonly kind: "anchored"; readonly spec: AnchoredSpec; readonly arrays: Join["arrays"] }
  | { readonly kind: "grouped"; readonly spec: GroupedSpec; readonly feeds: readonly Feed[] }
  /** Rows that are dealt to the nodes by their keys. Only queries have these. */
  | {
      readonly kind: "partitioned";
      readonly partitioning: Partitioning;
      readonly width: number;
      readonly feeds: readonly Feed[];
    }
  /** An array as it was at an earlier version. Only queries have these. */
  | { readonly kind: "past"; readonly array: number; readonly version: number };

export type Stage = StageBody & {
  readonly id: number;
  /** For messages: "the view V", or "the query". */
  readonly owner: string;
  /**
   * On the aggregation from which a view is read, if reading can fail: the steps that make the view's rows. Each batch
   * tries them.
   */
  readonly checked?: readonly Step[];
};

export type StageOf<Kind extends Stage["kind"]> = Stage & { readonly kind: Kind };
export type Aggregation = StageOf<"anchored" | "grouped">;

/** How many view chunks a grouped aggregation has, unless it has no keys. Checkpoints depend on it. */
export const BUCKETS = 16;

export function isAggregation(stage: Stage): stage is Aggregation {
  return stage.kind === "anchored" || stage.kind === "grouped";
}

export function isOnNodes(feed: Feed): feed is Feed<NodeSource> {
  return ["array", "aggregation", "pairs", "partitions"].includes(feed.source.kind);
}

export function joinOf({ spec, arrays }: StageOf<"anchored">): Join {
  return { spec: spec.join, arrays, lead: spec.side };
}

/** All that a stage reads. An anchored aggregation takes its pairs as they are found, with no steps. */
export function feedsOf(stage: Stage): readonly Feed[] {
  if (stage.kind === "anchored") return [{ source: { kind: "pairs", join: joinOf(stage) }, steps: [] }];
  return stage.kind === "past" ? [] : stage.feeds;
}

/** Whether some row can make one of the stage's expressions fail. */
export function canFailOnRows(stage: Stage): boolean {
  const feeds = feedsOf(stage);
  const conditions = joinsIn(stage).flatMap(({ spec }) => spec.condition ?? []);
  const grouping = stage.kind === "grouped" ? stage.spec : stage.kind === "anchored" ? stage.spec.grouping : undefined;
  const expressions = [
    ...feeds.flatMap(({ steps }) => expressionsIn(steps)),
    ...(grouping ? expressionsOf(grouping) : []),
  ];
  return stage.checked !== undefined || [...conditions, ...expressions].some(canFail);
}

export function joinsOf(feeds: readonly Feed[]): Join[] {
  return feeds.flatMap(({ source }) => (source.kind === "pairs" ? [source.join] : []));
}

/** The joins of its feeds, and that of its clusters. */
export function joinsIn(stage: Stage): Join[] {
  const joins = joinsOf(feedsOf(stage));
  if (stage.kind !== "materialisation" || !stage.clustering) return joins;
  return [...joins, { spec: stage.clustering.join, arrays: [stage.id, stage.id], lead: 0 }];
}

/** The array whose chunks divide the source into parts. A grouped aggregation has none, and is divided into buckets. */
export function leadingArray(source: NodeSource): number | undefined {
  if (source.kind === "array") return source.array;
  if (source.kind === "pairs") return source.join.arrays[source.join.lead];
  return source.kind === "aggregation" ? anchorOf(source.aggregation) : undefined;
}

/** The array whose rows the aggregation's states follow, if it has one. */
export function anchorOf(aggregation: Aggregation): number | undefined {
  return aggregation.kind === "anchored" ? aggregation.arrays[aggregation.spec.side] : undefined;
}

/** `feed` with a further filter, which a join applies itself if it can. */
export function filterFeed<From extends Source>(feed: Feed<From>, condition: Expression): Feed<From> {
  const { source, steps } = feed;
  const onPairs = source.kind === "pairs" && steps.every(({ kind }) => kind === "project") && inlined(condition, steps);
  if (!onPairs) return { source, steps: [...steps, { kind: "filter", condition }] };
  return { source: { ...source, join: { ...source.join, spec: restrictJoin(source.join.spec, onPairs) } }, steps };
}

export function projectFeed({ source, steps }: Feed, expressions: readonly Expression[]): Feed {
  return { source, steps: [...steps, { kind: "project", expressions }] };
}

/** The first columns of a frame, as they are. */
export function columnsLike(fields: readonly Pick<Expression, "type">[]): Expression[] {
  return fields.map(({ type }, index) => columnAt(index, type));
}
