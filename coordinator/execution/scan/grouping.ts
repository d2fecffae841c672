/**
 * Merges any number of partial groups, in bounded memory. If they do not fit, it begins again, stashes them on the nodes
 * in partitions by their keys' hash, and merges one partition at a time. One that does not fit is divided in turn.
 * Where it is the values of a `COUNT(DISTINCT)` that do not fit, those are spilled by themselves.
 */

import { packData, unpackData } from "../../../shared/base/files/plain-data.ts";
import { briefly } from "../../../shared/base/workspace.ts";
import { takeStates } from "../../../shared/compute/aggregates/states.ts";
import type { Grouping } from "../../../shared/compute/plan/aggregation-spec.ts";
import { decodeTable, encodeTable } from "../../../shared/data/columns/encoding.ts";
import type { Frame } from "../../../shared/data/columns/frame.ts";
import type { ScanReply } from "../../../shared/wire/protocol/scans.ts";
import type { Job } from "../../cluster/index.ts";
import type { Transaction } from "../../storage/index.ts";
import type { Fits } from "./distinct-values.ts";
import { MergedGroups, NO_KEYS } from "./merged-groups.ts";
import { MOST_DEPTH, Partitions, type Stash } from "./stash.ts";

/** Groups take this many times their size while their tables grow. */
const GROWTH = 2;
/** One grouping takes at most this share of the memory for requests, unless it cannot be divided. */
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
  const fits = (bytes: number, canSpill: boolean): boolean => {
    if (canSpill) return GROWTH * bytes <= FAIR_SHARE * context.memory.mostBytes && share.take(GROWTH * bytes);
    share.require(GROWTH * bytes, "a grouping that cannot be divided further");
    return true;
  };
  const frame = await mergeWithin(fits, canDivide, new MergedGroups(grouping, job), partials());
  if (frame) yield frame;
  share.release();
  if (frame) return;
  for (const stash of await partition(job, partials(), grouping.keys.length, depth))
    yield* mergedGroups(transaction, grouping, () => partialsIn(stash), depth + 1);
}

/** Undefined if the groups outgrow their room. */
async function mergeWithin(
  fits: Fits,
  canDivide: boolean,
  groups: MergedGroups,
  partials: AsyncIterable<PartialGroups>,
): Promise<Frame | undefined> {
  for await (const { rows, states } of partials) {
    if (states) briefly(() => groups.merge(rows ? decodeTable(rows) : NO_KEYS, states));
    const { groupBytes, valueBytes } = groups;
    if (valueBytes > groupBytes && !fits(groupBytes + valueBytes, true)) await groups.spillValues();
    else if (!fits(groupBytes + valueBytes, canDivide)) return undefined;
  }
  return groups.frame((bytes, canSpill) => fits(groups.groupBytes + bytes, canSpill));
}

/** The partitions that get groups. Their first `width` keys decide, as any others are values to be counted. */
async function partition(
  job: Job,
  partials: AsyncIterable<PartialGroups>,
  width: number,
  depth: number,
): Promise<Set<Stash>> {
  const partitions = new Partitions(job, depth);
  for await (const { rows, states } of partials) {
    if (rows && states)
      await partitions.add(decodeTable(rows), width, (keys, own) =>
        packData({ rows: encodeTable(keys), states: takeStates(states, own) }),
      );
  }
  return partitions.filled;
}

async function* partialsIn(stash: Stash): AsyncGenerator<PartialGroups> {
  for await (const bytes of stash.read(false)) yield unpackData(bytes);
}
