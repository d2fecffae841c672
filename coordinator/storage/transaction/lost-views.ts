import { ArrayViewError } from "../../../shared/base/errors.ts";
import { Interruption } from "../../cluster/index.ts";
import { type Aggregation, feedsOf, type Stage } from "../../sql/index.ts";

/**
 * The aggregations whose lost chunks could not be recomputed, each with why. The catalog says which chunks are lost.
 */
export class LostViews {
  private readonly failures = new Map<number, ArrayViewError>();

  giveUp({ id, owner }: Aggregation, { code, message }: ArrayViewError): void {
    this.failures.set(id, new ArrayViewError(code, `${owner} could not be recomputed: ${message}`));
  }

  isGivenUp({ id }: Aggregation): boolean {
    return this.failures.has(id);
  }

  /** Forgets the failures, so that those aggregations are tried again. Their files may have been mended. */
  retry(): void {
    this.failures.clear();
  }

  /** The error for work that needs an aggregation which has lost chunks. */
  errorFor({ id, owner }: Aggregation): ArrayViewError {
    return this.failures.get(id) ?? new Interruption(`${owner} is being recomputed after the loss of a node`, true);
  }
}

/**
 * Whether batches can go on while some of the aggregation's chunks are lost. They then skip those, as in a build.
 * They cannot if it is grouped, as any row may go to a lost bucket, or if another stage needs each of its changes.
 */
export function canLag(aggregation: Aggregation, stages: readonly Stage[]): boolean {
  const isRead = stages
    .flatMap(feedsOf)
    .some(({ source }) => source.kind === "aggregation" && source.aggregation.id === aggregation.id);
  return aggregation.kind === "anchored" && !isRead;
}
