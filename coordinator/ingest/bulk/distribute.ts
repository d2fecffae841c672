/** The second half of a bulk load, for an array or its key directory: from staged blocks to runs at their homes. */

import { entryOf, groupBy, inGroups, sumOf, upTo } from "../../../shared/base/collections.ts";
import type { DealPlan, DealRequest, StoreReply } from "../../../shared/wire/protocol/bulk.ts";
import { type ArrayEntry, bytesOfChunk, refOf } from "../../catalog/index.ts";
import type { Job } from "../../cluster/index.ts";
import {
  type ChunkSet,
  makeRoom,
  refuseChunk,
  stepBytesIn,
  type Transaction,
  wholeBytesIn,
} from "../../storage/index.ts";
import { type Forecast, groupsOf } from "./groups.ts";

/** A node is given its next call while it works on one, so that it never waits for the coordinator. */
export const CALLS_AT_ONCE = 2;
/** A removal and an insertion each take an id for their run, and one for their copy. */
const IDS_PER_CHANGE = 4;

/** One dealing of some blocks. */
export interface Dealing extends Pick<DealPlan, "into" | "identity" | "stagedBy"> {
  readonly chunks: ChunkSet;
  readonly forecast: Forecast;
  readonly blocks: readonly { readonly node: number; request(): DealRequest }[];
  /** As in `StoreRequest`. */
  readonly changeRows: number;
  readonly copiesInserted: boolean;
}

type Totals = Map<number, { length: number; bytes: number }>;

/** Has the homes write runs of the blocks' rows, and hands their replies to `take`. No chunk lists those runs yet. */
export async function distribute(
  transaction: Transaction,
  array: ArrayEntry,
  dealing: Dealing,
  take: (reply: StoreReply) => void,
): Promise<void> {
  const { snapshot, writes, job, profile } = transaction;
  const { into, identity, stagedBy, chunks, forecast, blocks } = dealing;
  // The router may meet new cells, which an abort must take back.
  writes.willChange(chunks);
  await makeRoom(transaction, chunks, forecast.sample, forecast.rowBytes, forecast.weight);
  const groups = groupsOf(snapshot, chunks, forecast);
  const { routing } = snapshot.routerOf(chunks);
  await job.callAll("beginDeal", { schema: array.schema, into, identity, stagedBy, routing, groups });
  const dealt = await dealAll(job, blocks);
  profile.stopwatch.lap("transfer");
  await storeAll(transaction, array, dealing, groups, dealt, take);
  profile.stopwatch.lap("merge");
}

/** Returns what each chunk got. */
async function dealAll(job: Job, blocks: Dealing["blocks"]): Promise<Totals> {
  const totals: Totals = new Map();
  await onEachNode(
    groupBy(blocks, ({ node }) => node),
    async ({ node, request }) => {
      for (const [chunk, { length, bytes }] of await job.call(node, "deal", request())) {
        const total = entryOf(totals, chunk, () => ({ length: 0, bytes: 0 }));
        total.length += length;
        total.bytes += bytes;
      }
    },
  );
  return totals;
}

async function storeAll(
  { snapshot, job }: Transaction,
  array: ArrayEntry,
  { into, chunks, changeRows, copiesInserted }: Dealing,
  groups: DealPlan["groups"],
  dealt: Totals,
  take: (reply: StoreReply) => void,
): Promise<void> {
  const mostBytes = wholeBytesIn(snapshot);

  async function store(home: number, group: number, own: readonly number[], isLast: boolean): Promise<void> {
    const asked = own.map((id) => {
      const stored = chunks.find(id);
      return { id, stored: stored && refOf(stored), room: mostBytes - (stored ? bytesOfChunk(stored) : 0) };
    });
    const changes = sumOf(own, (id) => 1 + Math.floor((dealt.get(id)?.length ?? 0) / changeRows));
    const ids = upTo(IDS_PER_CHANGE * changes).map(job.nextId);
    const reply = await job.call(home, "storeDealt", { group, chunks: asked, isLast, changeRows, copiesInserted, ids });
    if ("overfull" in reply)
      refuseChunk(into === "array" ? (array.name ?? "") : "a key directory", reply.overfull, mostBytes);
    take(reply);
  }

  await onEachNode(
    groupBy([...groups.entries()], ([, { home }]) => home),
    async ([group, { home, chunks: ids }]) => {
      // A large group is stored in several steps, as a node is slow with columns that are much longer than a chunk's.
      const filled = ids.filter((id) => dealt.has(id));
      const stepBytes = Math.min(mostBytes / 2, 2 * stepBytesIn(snapshot));
      const steps = [...inGroups(filled, stepBytes, (id) => dealt.get(id)?.bytes ?? 0)];
      for (const step of steps) await store(home, group, step, step === steps.at(-1));
    },
  );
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
