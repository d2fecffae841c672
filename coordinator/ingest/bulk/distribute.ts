/** The second half of a bulk load, for an array or its key directory: from staged blocks to runs at their homes. */

import { firstWhere, groupBy, inGroups, upTo } from "../../../shared/base/collections.ts";
import { union } from "../../../shared/data/geometry/box.ts";
import type { Conflicts, DealPlan, Dealt } from "../../../shared/wire/protocol/bulk.ts";
import { type ArrayEntry, bytesOfChunk, type HistoryRun, refOf } from "../../catalog/index.ts";
import type { Job } from "../../cluster/index.ts";
import {
  type ChunkSet,
  makeRoom,
  refuseChunk,
  type Snapshot,
  type Transaction,
  wholeBytesIn,
} from "../../storage/index.ts";
import { type Forecast, groupsOf } from "./groups.ts";

/** A node is given its next call while it works on one, so that it never waits for the coordinator. */
const CALLS_AT_ONCE = 2;

/** A block that a node has staged. Its rows have the ordinals from `start` up to `end`, but for some that were bad. */
export interface Block {
  readonly id: number;
  readonly node: number;
  readonly start: number;
  readonly end: number;
}

export interface Target {
  readonly into: DealPlan["into"];
  readonly chunks: ChunkSet;
  readonly forecast: Forecast;
  /** If set, the new runs are kept as history too, and listed here. */
  readonly history?: HistoryRun[];
}

/** Stores the rows of `blocks`, but for the ordinals that are `dropped`. Returns those whose identities were taken. */
export async function distribute(
  transaction: Transaction,
  array: ArrayEntry,
  target: Target,
  blocks: readonly Block[],
  dropped: Float64Array,
): Promise<Conflicts[]> {
  const { snapshot, job, profile } = transaction;
  const { into, chunks, forecast } = target;
  await makeRoom(transaction, chunks, forecast.sample, forecast.rowBytes, forecast.weight);
  const groups = groupsOf(snapshot, chunks, forecast);
  await job.callAll("beginDeal", { schema: array.schema, into, routing: snapshot.routerOf(chunks).routing, groups });
  const dealt = await dealAll(job, blocks, dropped);
  profile.stopwatch.lap("transfer");
  checkSizes(snapshot, chunks, dealt, into === "array" ? (array.name ?? "") : "a key directory");
  const conflicts = await storeAll(transaction, target, groups, dealt);
  profile.stopwatch.lap("merge");
  return conflicts;
}

async function dealAll(job: Job, blocks: readonly Block[], dropped: Float64Array): Promise<Map<number, Dealt>> {
  const totals = new Map<number, Dealt>();
  const placeOf = (ordinal: number): number => firstWhere(0, dropped.length, (i) => dropped[i] >= ordinal);
  await onEachNode(
    groupBy(blocks, ({ node }) => node),
    async ({ id, node, start, end }) => {
      const own = dropped.slice(placeOf(start), placeOf(end));
      for (const [chunk, more] of await job.call(node, "deal", { block: id, dropped: own })) {
        const { rows = 0, bytes = 0, bounds = more.bounds } = totals.get(chunk) ?? {};
        totals.set(chunk, { rows: rows + more.rows, bytes: bytes + more.bytes, bounds: union(bounds, more.bounds) });
      }
    },
  );
  return totals;
}

function checkSizes(snapshot: Snapshot, chunks: ChunkSet, dealt: ReadonlyMap<number, Dealt>, name: string): void {
  const mostBytes = wholeBytesIn(snapshot);
  for (const [id, { bytes, bounds }] of dealt) {
    const stored = chunks.find(id);
    if (bytes + (stored ? bytesOfChunk(stored) : 0) > mostBytes) refuseChunk(name, bounds, mostBytes);
  }
}

async function storeAll(
  { snapshot, writes, job }: Transaction,
  { chunks, history }: Target,
  groups: DealPlan["groups"],
  dealt: ReadonlyMap<number, Dealt>,
): Promise<Conflicts[]> {
  // A group that got far more rows than the sample foretold is stored in several steps.
  const planned = groups.map(({ home, chunks: ids }, group) => {
    const filled = ids.filter((id) => dealt.has(id));
    return { home, group, steps: [...inGroups(filled, wholeBytesIn(snapshot) / 2, (id) => dealt.get(id)?.bytes ?? 0)] };
  });
  const conflicts: Conflicts[] = [];
  await onEachNode(
    groupBy(planned, ({ home }) => home),
    async ({ home, group, steps }) => {
      for (const ids of steps) {
        const asked = ids.map((id) => {
          const stored = chunks.find(id);
          return { id, stored: stored && refOf(stored), run: job.nextId(), history: history && job.nextId() };
        });
        const reply = await job.call(home, "storeDealt", { group, chunks: asked, isLast: ids === steps.at(-1) });
        for (const each of reply.conflicts) conflicts.push(each);
        for (const [i, made] of reply.runs.entries()) {
          if (!made) continue;
          const { id, history: copy } = asked[i];
          const old = chunks.find(id);
          const [bounds, runs] = [union(old?.bounds ?? made.bounds, made.bounds), [...(old?.runs ?? []), made.run]];
          writes.putChunk(chunks, { ...old, id, home, bounds, runs });
          if (copy !== undefined) history?.push({ run: copy, home, sign: 1, bytes: made.run.bytes });
        }
      }
    },
  );
  return conflicts;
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
