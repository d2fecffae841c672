import { fail } from "../../../shared/base/errors.ts";
import { callsKeptBy, canFailToRead } from "../../../shared/compute/plan/aggregation-spec.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import type { AggregationEnd, AnchoredEnd, Outlet, Sign } from "../../../shared/wire/protocol/messages.ts";
import { canFailOnRows, feedsOf, isOnNodes, type Source, type Stage, type StageOf } from "../../sql/index.ts";
import type { Snapshot } from "../../storage/index.ts";
import { tapOutletOf } from "./taps.ts";

/** The outlets through which the changes of the array or aggregation `id` reach the stages and taps that read it. */
export function outletsOf(snapshot: Snapshot, id: number): Outlet[] {
  const isRead = (source: Source): boolean =>
    source.kind === "array" ? source.array === id : source.kind === "aggregation" && source.aggregation.id === id;
  const toStages = snapshot.stages.flatMap((stage) =>
    feedsOf(stage).flatMap(({ source }, feedIndex) => (isRead(source) ? [outletOf(snapshot, stage, feedIndex)] : [])),
  );
  return [...toStages, ...snapshot.taps.flatMap((tap) => (isRead(tap.feed.source) ? tapOutletOf(snapshot, tap) : []))];
}

/** Where the pairs of one of a stage's joins go. Those for a draft must wait for a later merge. */
export function intoStage(snapshot: Snapshot, stage: Stage, feedIndex: number, isDraft = false): AnchoredEnd | Outlet {
  if (stage.kind !== "anchored") return outletOf(snapshot, stage, feedIndex);
  return { ...anchoredEnd(stage), inPlace: !isDraft && outletsOf(snapshot, stage.id).length === 0 };
}

export function anchoredEnd({ id, owner, spec }: StageOf<"anchored">, sign: Sign = 1): AnchoredEnd {
  return { name: owner, aggregation: id, aggregates: callsKeptBy(spec), sign };
}

export function aggregationEnd(snapshot: Snapshot, { id, spec }: StageOf<"grouped">, sign: Sign = 1): AggregationEnd {
  const buckets = snapshot.viewChunksOf(id).buckets();
  return { kind: "aggregation", aggregation: id, keys: spec.keys, aggregates: spec.aggregates, sign, buckets };
}

function outletOf(snapshot: Snapshot, stage: Stage, feedIndex: number): Outlet {
  if (stage.kind !== "materialisation" && stage.kind !== "grouped")
    return fail("internal", `a stage of kind ${stage.kind} has no outlet`);
  const feed = stage.feeds[feedIndex];
  const isFallible =
    canFailOnRows(stage) || (feed.source.kind === "aggregation" && canFailToRead(feed.source.aggregation.spec));
  return {
    name: stage.owner,
    naming: isFallible && isOnNodes(feed) ? snapshot.namingOf(feed.source) : undefined,
    steps: feed.steps,
    end:
      stage.kind === "materialisation"
        ? { kind: "materialisation", materialisation: stage.id, width: fieldsOf(stage.schema).length }
        : aggregationEnd(snapshot, stage),
    unbuilt: snapshot.context.builds.unbuilt(stage, feedIndex),
  };
}
