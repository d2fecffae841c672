/** Joins need a run in the order of its positions, so any other layout is a second copy, for scans. */

import type { Clock } from "../../shared/base/runtime/clock.ts";
import type { Stepwise } from "../../shared/base/runtime/stepwise.ts";
import { type Arrangement, arrange } from "../../shared/compute/layouts/layout.ts";
import { withNullColumns } from "../../shared/data/columns/table.ts";
import { lengthOf, placesIn } from "../../shared/data/runs/stretches.ts";
import type { NamedLayout } from "../../shared/wire/protocol/scans.ts";
import type { ArrangeReply, ArrangeRequest } from "../../shared/wire/protocol/tuning.ts";
import { type AccessPath, type Stores, stretchesToRead } from "../query/index.ts";
import { Attachments, type Run } from "../storage/index.ts";
import { inTurns, type Turn } from "./preemption.ts";

/** An allowance on top of a copy's size, for its blocks' least and greatest values in a few columns. */
const ZONES_SHARE = 0.02;

/** The copies of each run, by the id of their layout. */
export const COPIES = new Attachments<Arrangement & { readonly bytes: number }>();

/** Copies a run into a layout. Its size leaves out the characters of texts, which it shares with the run. */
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
    const making = COPIES.making(run, request.id, () => copyOf(run, request));
    const copy = await inTurns(making, timedTurn);
    ms += clock.now();
    if (!copy) break;
    runs.push(run.id);
  }
  return { runs, rows, ms };
}

/** Reads the live rows that may meet the condition from the run or from its copy, whichever has fewer. */
export const LAYOUT_PATH: AccessPath = ({ run, dead }, { skipping, arranged }, { unarranged }) => {
  if (!skipping || !arranged?.runs.has(run.id)) return undefined;
  const copy = COPIES.find(run, arranged.id);
  if (!copy) return void unarranged.push(run.id);
  const blocks = copy.blocks.where(skipping.condition);
  if (lengthOf(stretchesToRead(run, skipping)) <= lengthOf(blocks)) return undefined;
  const rows = placesIn(blocks, dead, copy.rows);
  // The run may have gained columns since, which hold NULL.
  const kinds = run.table.columns.map(({ kind }) => kind);
  return { table: withNullColumns(copy.blocks.table, kinds), origins: copy.rows, rows };
};
