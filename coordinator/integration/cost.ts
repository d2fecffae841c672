/**
 * What a join costs depends on how its rows cluster, which chunks' bounds do not show: a thousand stars seen ten times
 * look like ten thousand stars. So a few thousand rows really probe, the nodes count what that takes, and each count has its price.
 */
import { Aggregation } from "../../shared/aggregates/aggregation.ts";
import { sumOf } from "../../shared/collections.ts";
import { callsKeptBy } from "../../shared/plan/fold-spec.ts";
import { addEffort, type Effort, noEffort } from "../../shared/protocol/effort.ts";
import { liveRowsOf } from "../catalog/model.ts";
import type { Fold, Join } from "../dataflow/stages.ts";
import { probingChunks } from "../maintenance/parts.ts";
import { pairLegs, scanLegs } from "../query/scan.ts";
import type { Transaction } from "../transaction.ts";

const SAMPLE_CHUNKS = 8;
const SAMPLE_ROWS = 1024;

/** Nanoseconds on one core. Only their ratios decide anything. */
const PRICE = {
  row: 250,
  search: 60,
  /** A search that first works out where a ring crosses the strip. */
  ringSearch: 75,
  /** For each shape that a candidate is tested against. */
  candidate: 9,
  pair: 3,
  /** For each lane of a pair's aggregates. */
  lane: 3,
  /** For a pair whose group is found by hashing. */
  hashedPair: 60,
  copiedLane: 8,
};

export async function joinMs(transaction: Transaction, fold: Fold, join: Join): Promise<number> {
  const { rows, searches, candidates, pairs } = await survey(transaction, join);
  const { except } = join.spec;
  const lanes = new Aggregation(callsKeptBy(fold.spec)).width - 1;
  const nanos =
    rows * PRICE.row +
    searches * (except ? PRICE.ringSearch : PRICE.search) +
    candidates * PRICE.candidate * (except ? 2 : 1) +
    pairs * (PRICE.pair + lanes * PRICE.lane + (fold.kind === "grouped" ? PRICE.hashedPair : 0));
  return nanos / 1e6 / transaction.job.nodeCount;
}

/** For copying a view's states. A grouped fold is taken to have far fewer groups than its join has rows. */
export function copyMs(fold: Fold, rows: number, lanes: number, nodeCount: number): number {
  return fold.kind === "anchored" ? (rows * lanes * PRICE.copiedLane) / 1e6 / nodeCount : 0;
}

/** The effort of the whole join, scaled up from a sample. The same chunks and rows serve every join of a query, so their errors cancel. */
async function survey(transaction: Transaction, join: Join): Promise<Effort> {
  const chunks = probingChunks(transaction, join);
  const every = Math.ceil(chunks.length / SAMPLE_CHUNKS);
  const sample = chunks.filter((_, i) => i % every === every >> 1);
  const sampleRows = sumOf(sample, liveRowsOf);
  const stride = Math.max(1, Math.round(sampleRows / SAMPLE_ROWS));
  const ids = new Set(sample.map(({ id }) => id));
  const legs = pairLegs(transaction, join, { probing: "all", stride }, (id) => ids.has(id));
  const effort = noEffort();
  for await (const reply of scanLegs(transaction.job, legs, [], { kind: "groups", keys: [], aggregates: [] }))
    addEffort(effort, reply.effort, (stride * sumOf(chunks, liveRowsOf)) / Math.max(1, sampleRows));
  return effort;
}
