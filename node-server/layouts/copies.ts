/** Joins need a run in the order of its positions, so any other layout is a second copy, for scans. */
import { type Frame, frameOf } from "../../shared/columns/frame.ts";
import { withNullColumns } from "../../shared/columns/table.ts";
import { type Arrangement, arrange } from "../../shared/layouts/layout.ts";
import type { ArrangeReply, ArrangeRequest, NamedLayout } from "../../shared/protocol/layouts.ts";
import type { Skipping } from "../../shared/protocol/messages.ts";
import { lengthOf, placesIn } from "../../shared/runs/stretches.ts";
import type { Clock } from "../../shared/runtime/clock.ts";
import type { Stepwise } from "../../shared/runtime/stepwise.ts";
import { inTurns, type Turn } from "../courtesy.ts";
import type { Stores } from "../query/reading.ts";
import { liveRowsIn, stretchesToRead } from "../query/skipping.ts";
import { Attachments } from "../store/attachments.ts";
import type { LiveRun } from "../store/chunk.ts";
import type { Run } from "../store/run.ts";

/** For the blocks' least and greatest values in a few columns. */
const ZONES_SHARE = 0.02;

/** By the id of the layout. */
export const COPIES = new Attachments<Arrangement & { readonly bytes: number }>();

/** The texts themselves are shared with the run. */
function* copyOf({ table }: Run, { layout }: NamedLayout): Stepwise<Arrangement & { bytes: number }> {
  const arrangement = yield* arrange(table, layout);
  return { ...arrangement, bytes: (1 + ZONES_SHARE) * table.length * (4 + 8 * table.columns.length) };
}

/** Copies each run, until `turn` says to stop. */
export async function arrangeRuns(
  request: ArrangeRequest,
  stores: Stores,
  turn: Turn,
  clock: Clock,
): Promise<ArrangeReply> {
  const runs: number[] = [];
  let [rows, ms] = [0, 0];
  const timedTurn = async (): Promise<boolean> => {
    ms += clock.now();
    return turn().finally(() => (ms -= clock.now()));
  };
  for await (const run of stores.runs.eachOf(request.chunks, stores.job)) {
    if (!COPIES.find(run, request.id)) rows += run.table.length;
    ms -= clock.now();
    const copy = await inTurns(
      COPIES.making(run, request.id, () => copyOf(run, request)),
      timedTurn,
    );
    ms += clock.now();
    if (!copy) break;
    runs.push(run.id);
  }
  return { runs, rows, ms };
}

/** The live rows that may meet the condition: from the run or from its copy, whichever has fewer. */
export function frameByLayout(live: LiveRun, skipping: Skipping, { blocks, rows }: Arrangement): Frame {
  const { run, dead } = live;
  const placed = stretchesToRead(run, skipping);
  const arranged = blocks.where(skipping.condition);
  if (lengthOf(placed) <= lengthOf(arranged)) return frameOf(run.table, liveRowsIn(live, placed));
  // The run may have gained columns since, which hold NULL.
  const table = withNullColumns(
    blocks.table,
    run.table.columns.map(({ kind }) => kind),
  );
  return frameOf(table, placesIn(arranged, dead, rows));
}
