/** Has some rows probe a self-joined array, as a batch that added them would, and stores nothing. */

import { columnAt } from "../../../shared/compute/expressions/expression.ts";
import { RIGHT } from "../../../shared/compute/plan/join-spec.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import type { LinkRequest, Links } from "../../../shared/wire/protocol/neighbours.ts";
import type { Join } from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { chunkDeltasOf, openedChunkOf } from "./delta.ts";
import { gaugeSizes } from "./gauges.ts";
import { planRound } from "./plan-round.ts";
import { workByNode } from "./requests.ts";
import { Round } from "./round.ts";
import { noteReplicas } from "./run-round.ts";

/** The ids of the chunks that hold the rows, or may hold a partner of one. */
export async function chunksNear(transaction: Transaction, join: Join, rows: Table): Promise<Iterable<number>> {
  return (await trialOf(transaction, join, rows)).slots.keys();
}

/** What each node finds of the rows' links: with the array's rows in either direction, and with each other. */
export async function linksOf(
  transaction: Transaction,
  join: Join,
  rows: Table,
  asked: Pick<LinkRequest, "component" | "mayHaveSplit">,
): Promise<Links[]> {
  const trial = await trialOf(transaction, join, rows);
  planRound(trial);
  const byNode = workByNode(trial);
  noteReplicas(trial, byNode);
  const joining = new Map([...byNode].filter(([, { joins }]) => joins.length > 0));
  return transaction.job.callEach("link", joining, (nodeWork) => {
    const { deltas, borders, supplies } = nodeWork.toRequest();
    return { deltas, borders, supplies, work: nodeWork.joins[0].work, ...asked };
  });
}

async function trialOf(transaction: Transaction, join: Join, rows: Table): Promise<Round> {
  const chunks = transaction.snapshot.chunksOf(join.arrays[0]);
  const trial = new Round(transaction, true);
  // Routing may give a new chunk its id, which an abort must take back.
  transaction.writes.willChange(chunks);
  const chunkDeltas = chunkDeltasOf({ chunks, inserted: rows }, transaction, true);
  const slots = chunkDeltas.map((chunkDelta) => trial.slotOf(chunks, openedChunkOf(chunkDelta), chunkDelta));
  await gaugeSizes(transaction, join, slots);
  const reads = [0, RIGHT].flatMap((first) => fieldsOf(chunks.schema).map(({ type }, i) => columnAt(first + i, type)));
  // The chunks are opened only while the pairs are listed.
  const closed = slots.map(({ chunk }) => chunks.find(chunk.id));
  for (const { chunk } of slots) chunks.put(chunk);
  trial.addJoin(join, { probing: "delta", reads }, slots);
  for (const [i, chunk] of closed.entries()) {
    if (chunk) chunks.put(chunk);
    else chunks.remove(slots[i].chunk.id);
  }
  return trial;
}
