import { groupBy, inGroups } from "../../shared/collections.ts";
import { leadingSide } from "../../shared/plan/view-spec.ts";
import type { CopyRef, ViewWork } from "../../shared/protocol/messages.ts";
import { type Chunk, liveRowsOf } from "../catalog/model.ts";
import { bucketCount, type LiveView } from "../views/live-view.ts";
import { planRound } from "./plan-round.ts";
import { Round, type Session } from "./round.ts";
import { runRound } from "./run-round.ts";

/** What a chunk adds to a round besides its rows, in rows. */
const CHUNK_OVERHEAD_ROWS = 16;

/** Computes a view from its arrays, or just the view chunks in `only`: maintenance with whole chunks as the batch. */
export async function buildView(view: LiveView, session: Session, only?: ReadonlySet<number>): Promise<void> {
  const { job } = session;
  for (const id of only ?? []) view.chunks.remove(id);
  const buckets = Array.from({ length: bucketCount(view.spec) }, (_, id) =>
    only && !only.has(id) ? null : { id, home: id % job.nodeCount, copy: job.nextId() },
  );
  const fresh = buckets.filter((bucket) => bucket !== null);
  for (const bucket of fresh) view.chunks.put(bucket);
  await job.callEach(
    "join",
    groupBy(fresh, ({ home }) => home),
    (copies) => ({ deltas: [], adopted: [], copies, views: [] }),
  );

  const leading = [...view.inputs[leadingSide(view.spec)].all()];
  const chunks = only && view.spec.anchor ? leading.filter(({ id }) => only.has(id)) : leading;
  await probeWith(chunks, view, session, { probing: "all", buckets, repairing: false });
}

/** Joins chunks of the view's leading side with the other side, in rounds of bounded size. */
export async function probeWith(
  chunks: readonly Chunk[],
  view: LiveView,
  session: Session,
  how: { probing: ViewWork["probing"]; buckets: readonly (CopyRef | null)[]; repairing: boolean },
): Promise<void> {
  const leading = view.inputs[leadingSide(view.spec)];
  // In order of position, so that a round's chunks share their neighbours.
  const ordered = chunks.toSorted((a, b) => a.bounds.low[0] - b.bounds.low[0]);
  const roundRows = session.settings["batch.slice_rows"] * session.job.nodeCount;
  for (const group of inGroups(ordered, roundRows, (chunk) => liveRowsOf(chunk) + CHUNK_OVERHEAD_ROWS)) {
    const round = new Round(session);
    round.addView(
      view,
      how.probing,
      group.map((chunk) => round.slotOf(leading, chunk)),
      how.buckets,
    );
    planRound(round);
    await runRound(round, how.repairing);
  }
}
