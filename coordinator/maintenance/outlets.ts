import { fail } from "../../shared/base/errors.ts";
import { callsKeptBy, canFailToRead } from "../../shared/compute/plan/fold-spec.ts";
import { fieldsOf } from "../../shared/data/schema.ts";
import type { AnchoredEnd, FoldEnd, Outlet, Sign } from "../../shared/wire/protocol/messages.ts";
import {
  canFailOnRows,
  type Fold,
  feedsOf,
  isOnNodes,
  type Source,
  type Stage,
  type StageOf,
} from "../dataflow/stages.ts";
import type { Transaction } from "../transaction.ts";

/** The ways from the sources that `isWanted` picks to the stages that read them. */
export function outletsOf(transaction: Transaction, isWanted: (source: Source) => boolean): Outlet[] {
  return transaction.stages.flatMap((stage) =>
    feedsOf(stage).flatMap(({ source }, feedIndex) =>
      isWanted(source) ? [outletOf(transaction, stage, feedIndex)] : [],
    ),
  );
}

export function outletsOfFold(transaction: Transaction, { id }: Fold): Outlet[] {
  return outletsOf(transaction, (source) => source.kind === "fold" && source.fold.id === id);
}

/** Where the pairs of one of a stage's joins go. */
export function intoStage(transaction: Transaction, stage: Stage, feedIndex: number): AnchoredEnd | Outlet {
  if (stage.kind !== "anchored") return outletOf(transaction, stage, feedIndex);
  return { ...anchoredEnd(stage), inPlace: outletsOfFold(transaction, stage).length === 0 };
}

export function anchoredEnd({ id, owner, spec }: StageOf<"anchored">, sign: Sign = 1): AnchoredEnd {
  return { name: owner, fold: id, aggregates: callsKeptBy(spec), sign };
}

export function foldEnd(transaction: Transaction, { id, spec }: StageOf<"grouped">, sign: Sign = 1): FoldEnd {
  const buckets = transaction.viewChunksOf(id).buckets();
  return { kind: "fold", fold: id, keys: spec.keys, aggregates: spec.aggregates, sign, buckets };
}

function outletOf(transaction: Transaction, stage: Stage, feedIndex: number): Outlet {
  if (stage.kind !== "store" && stage.kind !== "grouped")
    return fail("internal", `a stage of kind ${stage.kind} has no outlet`);
  const feed = stage.feeds[feedIndex];
  const isFallible = canFailOnRows(stage) || (feed.source.kind === "fold" && canFailToRead(feed.source.fold.spec));
  return {
    name: stage.owner,
    naming: isFallible && isOnNodes(feed) ? transaction.namingOf(feed.source) : undefined,
    steps: feed.steps,
    end:
      stage.kind === "store"
        ? { kind: "store", store: stage.id, width: fieldsOf(stage.schema).length }
        : foldEnd(transaction, stage),
    unbuilt: transaction.context.builds.unbuilt(stage, feedIndex),
  };
}
