/** The rounds in which whole rows of an anchor probe: to build their states, to repair them, or to look further. */

import { groupBy, sumOf, upTo } from "../../../shared/base/collections.ts";
import { MOST_SPARE_VALUES } from "../../../shared/compute/aggregates/rank-window.ts";
import type { Outward, Sign, Stale } from "../../../shared/wire/protocol/messages.ts";
import type { ShortRequest } from "../../../shared/wire/protocol/neighbours.ts";
import { type JoinRound, type PartFilter, roundsOf, runAndMerge } from "../../execution/index.ts";
import { type Join, joinOf, type StageOf } from "../../sql/index.ts";
import { sizedRefOf, type Transaction } from "../../storage/index.ts";
import { anchoredEnd } from "./outlets.ts";
import { firstOutward, nextOutward } from "./outward.ts";

type Anchored = StageOf<"anchored">;

/** A match that is nearer to a round's radius than this share may tie with one that the round has not seen. */
const DOUBTFUL_SHARE = 1e-6;

/** Adds the pairs of some of the anchor's chunks to their states. Returns how often a group got rows. */
export async function joinAnchored(
  transaction: Transaction,
  aggregation: Anchored,
  join: Join,
  parts?: PartFilter,
  sign?: Sign,
): Promise<number> {
  const outward = firstOutward(transaction.snapshot, aggregation);
  let updated = 0;
  for await (const round of roundsOf(
    transaction,
    join,
    { probing: "all", outward, into: anchoredEnd(aggregation, sign) },
    parts,
  )) {
    const replies = await runAndMerge(round, [{ aggregation, how: "plain" }], false);
    updated += sumOf(replies, (reply) => reply.rowsUpdated);
    await repairAnchored(
      transaction,
      aggregation,
      replies.flatMap(({ stale }) => stale),
    );
    await lookFurther(transaction, aggregation, round.joins[0]);
  }
  return updated;
}

/** Recomputes the stale rows. */
export async function repairAnchored(
  transaction: Transaction,
  aggregation: Anchored,
  stale: readonly Stale[],
  outward = stale.length > 0 ? firstOutward(transaction.snapshot, aggregation) : undefined,
): Promise<void> {
  if (stale.length === 0) return;
  const { snapshot, profile, job } = transaction;
  for (const { copy, groups } of stale) profile.ledger.staleGroups.set(copy, groups);
  const copies = new Set(stale.map(({ copy }) => copy));
  const viewChunks = snapshot.viewChunksOf(aggregation.id);
  const isStale = (id: number): boolean => copies.has(viewChunks.find(id)?.copy ?? 0);

  // Each row's values are all held until it has been merged, so only so many rows go at once.
  const end = anchoredEnd(aggregation);
  const aggregates = end.aggregates.map((call) => (call.forgets ? ({ ...call, forgets: "stored" } as const) : call));
  const values = sumOf(stale, ({ inputs }) => inputs) * aggregates.filter(({ forgets }) => forgets).length;
  const slices = Math.min(
    Math.ceil(values / job.nodeCount / MOST_SPARE_VALUES),
    sumOf(stale, ({ groups }) => groups),
  );
  const stride = slices > 1 ? slices : undefined;
  for (const phase of upTo(stride ?? 1)) {
    const how = { probing: "stale", stride, phase, outward, into: { ...end, aggregates } } as const;
    for await (const round of roundsOf(transaction, joinOf(aggregation), how, isStale)) {
      // A repair mostly ends its batch, and writes nothing, so a seal that comes too early costs little.
      await runAndMerge(round, [{ aggregation, how: "repairing" }], true);
      await lookFurther(transaction, aggregation, round.joins[0]);
    }
  }
}

/** After a round under `NEAREST`: notes how far its probing rows have looked, and has those that are short go on. */
export async function lookFurther(transaction: Transaction, aggregation: Anchored, round: JoinRound): Promise<void> {
  if (!aggregation.spec.measure) return;
  const { snapshot, writes } = transaction;
  const { outward, probing } = round;
  const viewChunks = writes.viewChunksOf(aggregation.id);
  const slots = round.leading.filter(({ chunkDelta }) => chunkDelta?.run.rows !== 0);
  for (const { chunk, rows } of slots) {
    const others = probing === "all" || rows === 0 ? 0 : (viewChunks.find(chunk.id)?.reach ?? Infinity);
    viewChunks.setReach(chunk.id, Math.max(others, outward?.radius ?? Infinity));
  }
  const further = outward && nextOutward(snapshot, aggregation, outward);
  if (!further) return;
  const ids = slots.map(({ chunk }) => chunk.id);
  await repairAnchored(
    transaction,
    aggregation,
    await findShort(transaction, aggregation, ids, probing, outward),
    further,
  );
}

async function findShort(
  { snapshot, job }: Transaction,
  { id: aggregation, spec, arrays }: Anchored,
  ids: readonly number[],
  probing: ShortRequest["probing"],
  { radius, unit }: Outward,
): Promise<Stale[]> {
  const viewChunks = ids.flatMap((id) => snapshot.viewChunksOf(aggregation).find(id) ?? []);
  const distance = (radius / unit) * (1 - DOUBTFUL_SHARE);
  const replies = await job.callEach(
    "findShort",
    groupBy(viewChunks, ({ home }) => home),
    (own) => {
      const parts = own.map(({ id, copy }) => ({ copy, chunk: sizedRefOf(snapshot.chunksOf(arrays[0]).get(id)) }));
      return { aggregation, spec, distance, probing, parts };
    },
  );
  return replies.flat();
}
