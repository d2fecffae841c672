/**
 * A batch *taps* each followed view that it may change: the nodes keep the view's rows as they were and as they are,
 * from the states that the batch overwrites, and the followers get those when it commits.
 *
 * A tap is only the short way. Where there is none, the followers work the changes out from the history. That is so for
 * a bulk load, a change of type, a view with lost chunks, and changes that would take too much memory.
 */

import { canFail } from "../../../shared/compute/expressions/registry.ts";
import { expressionsOf } from "../../../shared/compute/plan/aggregation-spec.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import type { Outlet } from "../../../shared/wire/protocol/messages.ts";
import { compileView, type Source } from "../../sql/index.ts";
import { type Snapshot, stepBytesIn, type Tap, type TappedChanges, type Transaction } from "../../storage/index.ts";

/** On all nodes together. */
export const MOST_TAPPED_BYTES = 32 * 2 ** 20;

/** To be called before a batch changes `array`. */
export function openTaps({ context: { catalog, followings }, snapshot }: Transaction, array: number): void {
  const views = [...new Set(followings.on(array).flatMap(({ view }) => catalog.views.get(view) ?? []))];
  if (views.length === 0 || snapshot.stages.some((stage) => snapshot.lostChunksOf(stage))) return;
  snapshot.taps = views.flatMap((view) => {
    const { plan, output } = compileView(view, catalog);
    return canFailBeforeTap(output.source) ? [] : { view: view.id, fields: plan.fields, feed: output };
  });
}

export function tapOutletOf(snapshot: Snapshot, { view, fields, feed }: Tap): Outlet {
  const mostBytes = Math.min(MOST_TAPPED_BYTES / snapshot.nodeCount, stepBytesIn(snapshot));
  return { name: "a followed view", steps: feed.steps, end: { kind: "tap", view, width: fields.length, mostBytes } };
}

/** Fetches what the taps have collected, and has the commit hand it to the followers. */
export async function closeTaps({ context, snapshot, job, writes }: Transaction): Promise<void> {
  const closing = snapshot.taps.map(async ({ view, fields }) => {
    const replies = await job.callAll("takeTapped", view);
    if (replies.includes(undefined)) return;
    const [lost, gained] = (["lost", "gained"] as const).map((kind) =>
      replies.flatMap((reply) => reply?.[kind] ?? []).map((bytes) => decodeTable(bytes)),
    );
    writes.onCommit(() => {
      const changes: TappedChanges = { version: writes.version, fields, lost, gained };
      for (const following of context.followings) if (following.view === view) following.take(changes);
    });
  });
  await Promise.all(closing);
}

/** Whether reading the states can fail the batch. Between two of its slices they may do so, though in no version. */
function canFailBeforeTap(source: Source): boolean {
  const spec = source.kind === "aggregation" ? source.aggregation.spec : undefined;
  const grouping = spec?.kind === "anchored" && (spec.outer || spec.nearest || !spec.grouping?.unique) && spec.grouping;
  return Boolean(grouping && expressionsOf(grouping).some(canFail));
}
