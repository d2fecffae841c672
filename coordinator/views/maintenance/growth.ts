/**
 * Stops what would outgrow the nodes: a chunk too large for their memory, and a materialisation too large for their
 * disks.
 */

import { sumOf } from "../../../shared/base/collections.ts";
import { fail } from "../../../shared/base/errors.ts";
import { COUNT_ALL } from "../../../shared/compute/aggregates/aggregator.ts";
import { readBy } from "../../../shared/compute/plan/steps.ts";
import { bytesOfChunk, liveRowsOf } from "../../catalog/index.ts";
import {
  countNewPairs,
  type Delta,
  pairPasses,
  probingChunks,
  type Round,
  type Slot,
  scanPasses,
} from "../../execution/index.ts";
import type { StageOf } from "../../sql/index.ts";
import { refuseChunk, type Snapshot, type Transaction, wholeBytesIn } from "../../storage/index.ts";

const SAMPLE_ROWS = 1024;
/** A sample must put a materialisation this many times over the limit. Nearer to it, the rows themselves decide. */
const SAMPLE_MARGIN = 2;
/** A round is tried first if its pairs are guessed to be this share of the limit. */
const SUSPECT_SHARE = 1 / 100;

/**
 * To be called before a round stores `deltas`, whose chunk deltas are in `slots`. A chunk or materialisation that is
 * too large already may still shrink.
 */
export function checkGrowth(snapshot: Snapshot, deltas: readonly Delta[], slots: readonly Slot[]): void {
  const { arrays } = snapshot.context.catalog;
  const ownerOf = (array: number): string | undefined => snapshot.stages.find(({ id }) => id === array)?.owner;
  const mostBytes = wholeBytesIn(snapshot);
  for (const { chunks, chunk, chunkDelta } of slots) {
    // A held change was measured by its home.
    const run = chunkDelta?.held ? undefined : chunkDelta?.run;
    if (!run || run.rows <= run.tombstones || bytesOfChunk(chunk) + run.bytes <= mostBytes) continue;
    const { array } = chunks;
    const name = arrays.get(array)?.name ?? ownerOf(array) ?? (arrays.has(array) ? "a key directory" : "the query");
    refuseChunk(name, chunk.bounds, mostBytes);
  }
  for (const { chunks, inserted, removed } of deltas) {
    const growth = inserted.length - (removed?.table.length ?? 0);
    const owner = arrays.has(chunks.array) ? ownerOf(chunks.array) : "the query";
    if (owner && growth > 0 && chunks.rows + growth > snapshot.settings["view.max_rows"])
      refuse(snapshot, owner, "more");
  }
}

/**
 * Refuses at once a materialisation of pairs that is far too large, which would otherwise be written until it reached
 * the limit.
 */
export async function checkPairs(
  transaction: Transaction,
  { owner, feeds }: StageOf<"materialisation">,
): Promise<void> {
  const tooMany = SAMPLE_MARGIN * transaction.snapshot.settings["view.max_rows"];
  for (const { source, steps } of feeds) {
    if (source.kind !== "pairs") continue;
    const { join } = source;
    const rows = sumOf(probingChunks(transaction, join), liveRowsOf);
    if (rows * transaction.snapshot.chunksOf(join.arrays[1 - join.lead]).rows <= tooMany) continue;
    const stride = Math.ceil(rows / SAMPLE_ROWS);
    const end = { kind: "groups", keys: [], aggregates: [COUNT_ALL] } as const;
    const passes = pairPasses(transaction, join, { probing: "all", stride, reads: readBy(steps, end) });
    let [probes, pairs] = [0, 0];
    for await (const { effort, states } of scanPasses(transaction.job, passes, steps, end)) {
      probes += effort.rows;
      pairs += states?.cells[0] ?? 0;
    }
    // The first row of every run probes, so in small runs more do than one in `stride`.
    const expected = pairs * Math.min(stride, rows / Math.max(1, probes));
    checkExpected(transaction.snapshot, owner, expected);
  }
}

/** As `checkPairs`, for the pairs that a batch's round would add. The planner's guess says whether a trial is worth it. */
export async function checkNewPairs(round: Round): Promise<void> {
  const { snapshot } = round.transaction;
  for (const join of round.joins) {
    const { into, pairs } = join;
    if (!into || !("steps" in into) || into.end.kind !== "materialisation") continue;
    if (sumOf(pairs, ({ guessed }) => guessed.pairs) > SUSPECT_SHARE * snapshot.settings["view.max_rows"])
      checkExpected(snapshot, into.name, await countNewPairs(round, join, SAMPLE_ROWS));
  }
}

function checkExpected(snapshot: Snapshot, owner: string, rows: number): void {
  if (rows > SAMPLE_MARGIN * snapshot.settings["view.max_rows"])
    refuse(snapshot, owner, `about ${Number(rows.toPrecision(2)).toLocaleString("en-US")}`);
}

function refuse({ settings }: Snapshot, owner: string, rows: string): never {
  const most = settings["view.max_rows"].toLocaleString("en-US");
  return fail(
    "limit",
    `the rows that ${owner} stores are limited to ${most}, and it needs ${rows}; aggregate them, narrow the join, or raise view.max_rows`,
  );
}
