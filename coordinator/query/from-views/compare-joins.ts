/** How a query's join differs from a view's join of the same arrays. */
import { isDeepStrictEqual } from "node:util";
import { conjunctsOf, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { encloses } from "../../../shared/compute/shapes/encloses.ts";
import type { Factor } from "../../../shared/compute/shapes/neighbourhood.ts";
import type { ArraySchema } from "../../../shared/data/schema.ts";
import type { Feed, Join, Stage } from "../../sql/index.ts";

export type PairsFeed = Feed<{ readonly kind: "pairs"; readonly join: Join }>;

/** A view's stage, and what makes up the difference between it and what a query wants. */
export interface Shortcut {
  readonly kept: Stage;
  /** Each is absent where it is known to have no pairs. */
  readonly added?: PairsFeed;
  readonly subtracted?: PairsFeed;
  /** Whether only some of the stage's rows are wanted. */
  readonly isFiltered?: boolean;
}

export type SchemaOf = (array: number) => ArraySchema;

/** The one join that some feeds read, if they read just that. */
export function pairsOf(feeds: readonly Feed[]): PairsFeed | undefined {
  const [feed, other] = feeds;
  return feed?.source.kind === "pairs" && !other ? { source: feed.source, steps: feed.steps } : undefined;
}

/** The parts of `wanted` that are not among those of `given`. */
export function beyond(wanted: Expression | undefined, ...given: readonly (Expression | undefined)[]): Expression[] {
  const known = given.flatMap(conjunctsOf);
  return conjunctsOf(wanted).filter((part) => !known.some((each) => isDeepStrictEqual(each, part)));
}

/**
 * `feed` with the pairs that lie in the shapes `factors` and not in `except`. Undefined if there are known to be none.
 */
export function overDifference(
  { source: { join }, steps }: PairsFeed,
  factors: readonly Factor[],
  except: readonly Factor[],
  schemaOf: SchemaOf,
): PairsFeed | undefined {
  const isWhole = (dimensions: readonly number[]): boolean =>
    dimensions.every((dimension, side) => schemaOf(join.arrays[side]).dimensions[dimension].type !== "double");
  if (encloses(except, factors, isWhole)) return undefined;
  return { source: { kind: "pairs", join: { ...join, spec: { ...join.spec, factors, except } } }, steps };
}
