import { entryOf, groupBy, sumOf, upTo } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { callsKeptBy } from "../../../shared/compute/plan/aggregation-spec.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { concatTables } from "../../../shared/data/columns/table.ts";
import type { JoinReply, Merge, MergeReply, MergeRequest } from "../../../shared/wire/protocol/messages.ts";
import type { Size } from "../../catalog/index.ts";
import type { Aggregation } from "../../sql/index.ts";
import { mirrorCount, type Transaction } from "../../storage/index.ts";
import { addUse, expectRound } from "./expectations.ts";
import type { Slot } from "./pairs.ts";
import { type NodeWork, workByNode } from "./requests.ts";
import type { Round } from "./round.ts";

/** How the homes of an aggregation are to merge. */
export interface Merging {
  readonly aggregation: Aggregation;
  readonly how: Merge["how"];
}

/**
 * Runs a round, and has the homes merge its results. If all of those are anchored, each home knows which nodes feed it,
 * so its merge rides with its joins. If `mayBeLast`, nothing else is likely to come before the commit.
 */
export async function runAndMerge(round: Round, merges: readonly Merging[], mayBeLast: boolean): Promise<MergeReply[]> {
  const { transaction } = round;
  const requests = mergeRequests(transaction, merges, mayBeLast, round);
  if (merges.every(({ aggregation }) => aggregation.kind === "anchored")) return runRound(round, requests);
  await runRound(round);
  return transaction.job.callSealing("merge", requests, (request) => request);
}

/** Has each view chunk's home merge what was delivered to it. */
export function mergeAggregations(transaction: Transaction, merges: readonly Merging[]): Promise<MergeReply[]> {
  return transaction.job.callEach("merge", mergeRequests(transaction, merges, false), (request) => request);
}

/** Carries out a planned round: the nodes store its chunk deltas, join, deliver their results, and do any `merges`. */
export async function runRound(round: Round, merges?: ReadonlyMap<number, MergeRequest>): Promise<MergeReply[]> {
  const byNode = workByNode(round, merges);
  const { job, profile, context } = round.transaction;
  const { ledger } = profile;
  const isBuild = round.joins.some(({ probing }) => probing === "all");
  const expectedMs = (): number[] => ledger.expected.map((amounts, node) => context.calibration.cpuMs(node, amounts));
  const beforeMs = expectedMs();
  if (!isBuild) expectRound(ledger, round, byNode);
  const storedRows = [...round.slots.values()].flatMap(({ chunkDelta }) => chunkDelta?.run.rows ?? []);
  job.trace.fork([...round.pairs.map(({ work }) => work), ...storedRows]);
  const joining = job.callSealing("join", byNode, (nodeWork) => nodeWork.toRequest());
  if (round.isBatch) job.expectBusy(expectedMs().map((ms, node) => ms - beforeMs[node]));
  // This comes before the replies, which say what the nodes have dropped again.
  noteReplicas(round, byNode);
  const replies = await joining;
  const taken = replies.flatMap((reply) => (reply.taken ? decodeTable(reply.taken) : []));
  if (taken.length > 0) must(round.uniqueDelta?.unique, "a delta's identities").refuse(concatTables(taken));
  const counted = sizesIn([...byNode.values()], replies);
  noteReaches(round, [...byNode.values()], replies);
  for (const [slot, pairs] of groupBy(round.pairs, (pair) => pair.stored)) {
    const size = must(counted.get(slot), "a join's size");
    if (round.isBatch) addUse(ledger, slot, pairs, size);
    const probes = sumOf(pairs, ({ guessed }) => guessed.probes);
    if (round.isBatch || isBuild) slot.chunks.density.add(slot.chunk.id, probes, size);
  }
  return replies;
}

/** What it took all the nodes to search each chunk. */
function sizesIn(byNode: readonly NodeWork[], replies: readonly JoinReply[]): Map<Slot, Size> {
  const sizes = new Map<Slot, Size>();
  const counts = replies.flatMap((reply) => reply.sizes);
  for (const [join, { slots }] of byNode.flatMap(({ joins }) => joins).entries()) {
    for (const [operand, slot] of slots.entries()) {
      const size = entryOf(sizes, slot, () => ({ work: 0, pairs: 0 }));
      size.work += counts[join].work[operand];
      size.pairs += counts[join].pairs[operand];
    }
  }
  return sizes;
}

/** Tells the view chunks how far their kept rows were found to look for their nearest. */
function noteReaches({ transaction }: Round, byNode: readonly NodeWork[], replies: readonly JoinReply[]): void {
  const counts = replies.flatMap((reply) => reply.sizes);
  for (const [join, { slots, into }] of byNode.flatMap(({ joins }) => joins).entries()) {
    for (const [operand, reach] of counts[join].reaches ?? [])
      if (into && "aggregation" in into)
        transaction.writes.viewChunksOf(into.aggregation).setReach(slots[operand].chunk.id, reach);
  }
}

/** Remembers what the nodes had to fetch, or were sent, for their work in a round. */
export function noteReplicas({ transaction, isTrial }: Round, byNode: ReadonlyMap<number, NodeWork>): void {
  const { replicas } = transaction.context;
  for (const [node, { stored, chunkDeltas }] of byNode) {
    for (const { chunk } of stored) for (const run of chunk.runs) replicas.add(node, run.id);
    for (const { chunkDelta, home } of chunkDeltas)
      if (chunkDelta && home !== node && !isTrial) replicas.add(node, chunkDelta.run.id);
  }
}

/** What each home is to merge. A `round` says which chunks of an anchored aggregation may have had anything. */
function mergeRequests(
  transaction: Transaction,
  merges: readonly Merging[],
  mayBeLast: boolean,
  round?: Round,
): Map<number, MergeRequest> {
  const byNode = new Map<number, Merge[]>();
  for (const { aggregation, how } of merges) {
    const chunks = transaction.writes.viewChunksOf(aggregation.id);
    const buckets = aggregation.kind === "grouped" ? chunks.buckets() : [];
    // Any bucket may have changed, so all lose their checkpoints.
    for (const { id, home, copy } of buckets) chunks.put({ id, home, copy });
    const { id, owner, spec } = aggregation;
    const merge = { name: owner, aggregation: id, aggregates: callsKeptBy(spec), how };
    const targets = round && aggregation.kind === "anchored" ? round.targetsOf(aggregation) : chunks.all();
    for (const node of new Set(targets.map(({ home }) => home))) entryOf(byNode, node, () => []).push(merge);
  }
  // With no mirrors to copy to, a merge that may be the writer's last call seals too.
  const { snapshot, job } = transaction;
  const seals = mayBeLast && snapshot.isWriter && mirrorCount(snapshot) === 0;
  const nodes = seals ? upTo(job.nodeCount) : [...byNode.keys()];
  return new Map(nodes.map((node) => [node, { merges: byNode.get(node) ?? [], seals }]));
}
