/** The second half of a bulk load, for an array or its key directory: from staged blocks to runs at their homes. */

import { groupBy, inGroups, upTo } from "../../../shared/base/collections.ts";
import { union } from "../../../shared/data/geometry/box.ts";
import type { DealPlan } from "../../../shared/wire/protocol/bulk.ts";
import { type ArrayEntry, bytesOfChunk, type HistoryRun, refOf } from "../../catalog/index.ts";
import type { Job } from "../../cluster/index.ts";
import {
  type ChunkSet,
  makeRoom,
  refuseChunk,
  stepBytesIn,
  type Transaction,
  wholeBytesIn,
} from "../../storage/index.ts";
import { ConflictingRows } from "./conflicting-rows.ts";
import { type Forecast, groupsOf } from "./groups.ts";
import type { Block } from "./staged.ts";

/** A node is given its next call while it works on one, so that it never waits for the coordinator. */
const CALLS_AT_ONCE = 2;

export interface Target {
  readonly into: DealPlan["into"];
  readonly chunks: ChunkSet;
  readonly forecast: Forecast;
  /** If set, the new runs are kept as history too, and listed here. */
  readonly history?: HistoryRun[];
}

/** Stores the rows of `blocks`, but for those that are `dropped`. Returns those whose identities were taken. */
export async function distribute(
  transaction: Transaction,
  array: ArrayEntry,
  target: Target,
  blocks: readonly Block[],
  dropped?: ConflictingRows,
): Promise<ConflictingRows> {
  const { snapshot, job, profile } = transaction;
  const { into, chunks, forecast } = target;
  await makeRoom(transaction, chunks, forecast.sample, forecast.rowBytes, forecast.weight);
  const groups = groupsOf(snapshot, chunks, forecast);
  await job.callAll("beginDeal", { schema: array.schema, into, routing: snapshot.routerOf(chunks).routing, groups });
  const dealt = await dealAll(job, blocks, dropped);
  profile.stopwatch.lap("transfer");
  const conflicting = await storeAll(transaction, array, target, groups, dealt);
  profile.stopwatch.lap("merge");
  return conflicting;
}

/** Returns the bytes that each chunk got. */
async function dealAll(job: Job, blocks: readonly Block[], dropped?: ConflictingRows): Promise<Map<number, number>> {
  const totals = new Map<number, number>();
  await onEachNode(
    groupBy(blocks, ({ node }) => node),
    async (block) => {
      const dealt = await job.call(block.node, "deal", { block: block.id, kept: dropped?.keptIn(block) });
      for (const [chunk, bytes] of dealt) totals.set(chunk, (totals.get(chunk) ?? 0) + bytes);
    },
  );
  return totals;
}

async function storeAll(
  { snapshot, writes, job }: Transaction,
  array: ArrayEntry,
  { into, chunks, history, forecast }: Target,
  groups: DealPlan["groups"],
  dealt: ReadonlyMap<number, number>,
): Promise<ConflictingRows> {
  const mostBytes = wholeBytesIn(snapshot);
  const conflicting = new ConflictingRows(forecast.rows);

  async function store(home: number, group: number, ids: readonly number[], isLast: boolean): Promise<void> {
    const asked = ids.map((id) => {
      const stored = chunks.find(id);
      const room = mostBytes - (stored ? bytesOfChunk(stored) : 0);
      return { id, stored: stored && refOf(stored), room, run: job.nextId(), history: history && job.nextId() };
    });
    const reply = await job.call(home, "storeDealt", { group, chunks: asked, isLast });
    if ("overfull" in reply)
      refuseChunk(into === "array" ? (array.name ?? "") : "a key directory", reply.overfull, mostBytes);
    for (const conflicts of reply.conflicts) conflicting.add(conflicts);
    for (const [i, made] of reply.runs.entries()) {
      if (!made) continue;
      const { id, history: copy } = asked[i];
      const old = chunks.find(id);
      const [bounds, runs] = [union(old?.bounds ?? made.bounds, made.bounds), [...(old?.runs ?? []), made.run]];
      writes.putChunk(chunks, { ...old, id, home, bounds, runs });
      if (copy !== undefined) history?.push({ run: copy, home, sign: 1, bytes: made.run.bytes });
    }
  }

  await onEachNode(
    groupBy([...groups.entries()], ([, { home }]) => home),
    async ([group, { home, chunks: ids }]) => {
      // A large group is stored in several steps, as a node is slow with columns that are much longer than a chunk's.
      const filled = ids.filter((id) => dealt.has(id));
      const steps = [
        ...inGroups(filled, Math.min(mostBytes / 2, 2 * stepBytesIn(snapshot)), (id) => dealt.get(id) ?? 0),
      ];
      for (const step of steps) await store(home, group, step, step === steps.at(-1));
    },
  );
  return conflicting;
}

/** Works through each node's items, all nodes at once. */
async function onEachNode<T>(byNode: ReadonlyMap<number, T[]>, work: (item: T) => Promise<void>): Promise<void> {
  const lanes = [...byNode.values()].flatMap((items) =>
    upTo(CALLS_AT_ONCE).map(async () => {
      for (let item = items.shift(); item; item = items.shift()) await work(item);
    }),
  );
  await Promise.all(lanes);
}
