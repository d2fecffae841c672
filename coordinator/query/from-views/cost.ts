/**
 * What a join costs depends on how its rows cluster, which chunks' bounds do not show: a thousand stars seen ten times
 * look like ten thousand stars. So a few thousand rows really probe, the nodes count what that takes, and each count
 * has its price.
 */

import { sumOf } from "../../../shared/base/collections.ts";
import { addEffort, type Effort, noEffort, workIn } from "../../../shared/wire/protocol/effort.ts";
import { liveRowsOf } from "../../catalog/index.ts";
import { pairPasses, probingChunks, scanPasses } from "../../execution/index.ts";
import type { Aggregation, Join } from "../../sql/index.ts";
import { lanesOf, type Transaction } from "../../storage/index.ts";
import type { PairsShortcut } from "./pairs-shortcut.ts";

const SAMPLE_CHUNKS = 8;
const SAMPLE_ROWS = 1024;

/** In units of join work. */
const COPIED_LANE = 0.9;
const READ_PAIR = 1;
const TESTED_PAIR = 5;

/** `aggregation` is the one that takes the pairs, if any does. */
export async function joinMs(transaction: Transaction, join: Join, aggregation?: Aggregation): Promise<number> {
  const lanes = aggregation?.kind === "anchored" ? lanesOf(aggregation) : undefined;
  return msOf(transaction, workIn(await survey(transaction, join), lanes));
}

/** For copying a view's states. A grouped aggregation is taken to have far fewer groups than its join has rows. */
export function copyMs(transaction: Transaction, aggregation: Aggregation, rows: number, lanes: number): number {
  return aggregation.kind === "anchored" ? msOf(transaction, rows * lanes * COPIED_LANE) : 0;
}

/** For reading a view's pairs. */
export function readMs(transaction: Transaction, { kept, isFiltered }: PairsShortcut): number {
  return msOf(transaction, transaction.snapshot.chunksOf(kept.id).rows * (isFiltered ? TESTED_PAIR : READ_PAIR));
}

function msOf({ context, job }: Transaction, work: number): number {
  return (1000 * work * context.calibration.costs(job.hosts).cpuPerJoinUnit) / job.nodeCount;
}

/**
 * The effort of the whole join, scaled up from a sample. The same chunks and rows serve every join of a query, so their
 * errors cancel.
 */
async function survey(transaction: Transaction, join: Join): Promise<Effort> {
  const chunks = probingChunks(transaction, join);
  const every = Math.ceil(chunks.length / SAMPLE_CHUNKS);
  const sample = chunks.filter((_, i) => i % every === every >> 1);
  const sampleRows = sumOf(sample, liveRowsOf);
  const stride = Math.max(1, Math.round(sampleRows / SAMPLE_ROWS));
  const ids = new Set(sample.map(({ id }) => id));
  const passes = pairPasses(transaction, join, { probing: "all", stride }, (id) => ids.has(id));
  const effort = noEffort();
  for await (const reply of scanPasses(transaction.job, passes, [], { kind: "groups", keys: [], aggregates: [] }))
    addEffort(effort, reply.effort, (stride * sumOf(chunks, liveRowsOf)) / Math.max(1, sampleRows));
  return effort;
}
