/**
 * Merges any number of partial groups, in bounded memory. If they do not fit, it begins again, stashes them on the nodes
 * in partitions by their keys' hash, and merges one partition at a time. One that does not fit is divided in turn.
 */

import { upTo } from "../../../shared/base/collections.ts";
import { packData, unpackData } from "../../../shared/base/files/plain-data.ts";
import { briefly } from "../../../shared/base/workspace.ts";
import { takeStates } from "../../../shared/compute/aggregates/states.ts";
import type { Grouping } from "../../../shared/compute/plan/aggregation-spec.ts";
import { decodeTable, encodeTable } from "../../../shared/data/columns/encoding.ts";
import type { Frame } from "../../../shared/data/columns/frame.ts";
import { hashRows } from "../../../shared/data/columns/hash.ts";
import { rowsByLabel } from "../../../shared/data/columns/rows.ts";
import { firstColumns, takeRows } from "../../../shared/data/columns/table.ts";
import type { ScanReply } from "../../../shared/wire/protocol/scans.ts";
import type { Job } from "../../cluster/index.ts";
import type { MemoryShare, Transaction } from "../../storage/index.ts";
import { MergedGroups, NO_KEYS } from "./merged-groups.ts";
import { Stash } from "./stash.ts";

const [PARTITION_BITS, MOST_DEPTH] = [5, 3];
/** Groups take this many times their size while their tables grow. */
const GROWTH = 2;
/** One grouping takes at most this share of the memory for queries, unless it cannot be divided. */
const FAIR_SHARE = 1 / 2;

export type PartialGroups = Pick<ScanReply, "rows" | "states">;

/** `partials` must give the same each time that it is called. */
export async function* mergedGroups(
  transaction: Transaction,
  grouping: Grouping,
  partials: () => AsyncIterable<PartialGroups>,
  depth = 0,
): AsyncGenerator<Frame> {
  const { job, context } = transaction;
  const canDivide = grouping.keys.length > 0 && depth < MOST_DEPTH;
  const share = context.memory.shareFor(job);
  const mostBytes = canDivide ? FAIR_SHARE * context.memory.mostBytes : Infinity;
  const frame = await mergeWithin(share, mostBytes, new MergedGroups(grouping), partials());
  if (frame) yield frame;
  share.release();
  if (frame) return;
  if (!canDivide) context.memory.refuse("a grouping that cannot be divided further");
  for (const stash of await partition(job, partials(), grouping.keys.length, depth))
    yield* mergedGroups(transaction, grouping, () => partialsIn(stash), depth + 1);
}

/** Undefined if the groups outgrow their room. */
async function mergeWithin(
  share: MemoryShare,
  mostBytes: number,
  groups: MergedGroups,
  partials: AsyncIterable<PartialGroups>,
): Promise<Frame | undefined> {
  for await (const { rows, states } of partials) {
    if (states) briefly(() => groups.merge(rows ? decodeTable(rows) : NO_KEYS, states));
    if (GROWTH * groups.bytes > mostBytes || !share.take(GROWTH * groups.bytes)) return undefined;
  }
  return groups.frame();
}

/** The partitions that get groups. Their first `width` keys decide, as any others are values to be counted. */
async function partition(
  job: Job,
  partials: AsyncIterable<PartialGroups>,
  width: number,
  depth: number,
): Promise<Set<Stash>> {
  const stashes = upTo(2 ** PARTITION_BITS).map(() => new Stash(job));
  const filled = new Set<Stash>();
  for await (const { rows, states } of partials) {
    if (!rows || !states) continue;
    const keys = decodeTable(rows);
    const labels = hashRows(firstColumns(keys, width)).map(
      (hash) => (hash << (PARTITION_BITS * depth)) >>> (32 - PARTITION_BITS),
    );
    const adding = rowsByLabel(labels, stashes.length).map(async (own, label) => {
      if (own.length === 0) return;
      filled.add(stashes[label]);
      await stashes[label].add(packData({ rows: encodeTable(takeRows(keys, own)), states: takeStates(states, own) }));
    });
    await Promise.all(adding);
  }
  return filled;
}

async function* partialsIn(stash: Stash): AsyncGenerator<PartialGroups> {
  for await (const bytes of stash.read(false)) yield unpackData(bytes);
}
