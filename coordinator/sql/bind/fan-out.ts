import { type AggregateCall, functionOf } from "../../../shared/compute/aggregates/aggregator.ts";
import type { Relation, Scope } from "./scope.ts";

/**
 * A warning if two one-to-many joins branch from the same rows, so that each repeats the other's matches in
 * `aggregates`.
 */
export function fanOutNotice({ relations }: Scope, aggregates: readonly AggregateCall[]): string | undefined {
  const repeating = aggregates.find((call) => functionOf(call).countsRepeats);
  if (!repeating) return undefined;
  const ancestors = new Map<Relation, Set<Relation>>();
  for (const relation of relations) {
    const own = new Set(relation.sources.flatMap((source) => [source, ...(ancestors.get(source) ?? [])]));
    ancestors.set(relation, own);
    const sibling = relations.find((other) => other.offset < relation.offset && other.isToMany && !own.has(other));
    if (!relation.isToMany || !sibling) continue;
    return (
      `${sibling.alias} and ${relation.alias} can each match a row many times, so the joins multiply: ` +
      `${repeating.name} sees every match of one once for each match of the other. ` +
      "Aggregate the first join in a subquery and join that, or use COUNT(DISTINCT …)"
    );
  }
  return undefined;
}
