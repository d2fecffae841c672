import { entryOf, groupBy } from "../../shared/collections.ts";
import { bytesOfChunk, NO_NODE } from "../catalog/model.ts";
import { placementFor } from "../chunks/placement.ts";
import { assignArrayChunks, type Meeting, type Movable } from "../planner/assign-array-chunks.ts";
import { assignJoins, runPairOn } from "../planner/assign-joins.ts";
import { assignViewChunks } from "../planner/assign-view-chunks.ts";
import { ClusterLoad } from "../planner/load.ts";
import { DEFAULT_COSTS } from "../planner/model.ts";
import type { Use } from "../planner/window.ts";
import type { Pair, Round, Slot } from "./round.ts";

/** Decides where each of the round's pairs is joined, and the homes of its chunks and view chunks. Does no I/O. */
export function planRound(round: Round): void {
  const { settings, job, uses } = round.transaction;
  const strategy = settings["maintenance.strategy"];
  const pairs = round.joins.flatMap((join) => join.pairs);
  const targets = round.joins.flatMap((join) => [...join.targets.values()]);
  // Builds and repairs say nothing of the batches to come, so they move nothing.
  const isBatch = round.joins.some((join) => join.probing === "delta");
  const reassigning = strategy === "reassign" && isBatch;
  const load = new ClusterLoad(job.nodeCount, DEFAULT_COSTS);

  if (!reassigning) placeNewChunks(round);
  if (strategy === "static") {
    for (const pair of pairs) runPairOn(pair, pair.usualNode === NO_NODE ? pair.stored.home : pair.usualNode);
  } else {
    assignJoins(pairs, load);
  }
  if (reassigning) assignViewChunks(targets, load);
  if (isBatch) {
    noteUses(pairs, uses);
    if (reassigning) reassignArrayChunks(round, pairs, uses);
  }
  if (reassigning) placeNewChunks(round);
  for (const target of targets) if (target.home === NO_NODE) target.home = target.slot.home;
}

function placeNewChunks({ slots, transaction }: Round): void {
  const homeless = [...slots.values()].filter((slot) => slot.home === NO_NODE);
  for (const [chunks, own] of groupBy(homeless, (slot) => slot.chunks)) {
    const place = placementFor(chunks, transaction.settings, transaction.job.nodeCount);
    for (const slot of own) slot.home = place(slot.chunk.bounds, slot.piece?.run.rows ?? 0);
  }
}

function noteUses(pairs: readonly Pair[], uses: Map<number, Use>): void {
  for (const { stored, work, results } of pairs) {
    const use = entryOf(uses, stored.chunk.id, () => ({ work: 0, met: [] }));
    use.work += work;
    for (const { target } of results) use.met.push(target.slot.chunk.id);
  }
}

/** Gathers stage 3's input from the round and the window, and applies its answer. */
function reassignArrayChunks({ transaction }: Round, pairs: readonly Pair[], uses: ReadonlyMap<number, Use>): void {
  const { window } = transaction.context;
  const { nodeCount } = transaction.job;
  const budgets = new Array<number>(nodeCount).fill(0);
  const meetings: Meeting<Movable & { slot: Slot }>[] = [];
  let totalLoad = 0;
  for (const [slot, own] of groupBy(pairs, (pair) => pair.stored)) {
    const { id, home } = slot.chunk;
    const load = (uses.get(id)?.work ?? 0) + window.faded(id, (use) => use.work);
    const holders = [...new Set(own.map((pair) => pair.node))];
    totalLoad += load;
    if (holders.every((node) => node === home)) {
      budgets[home] -= load;
      continue;
    }
    // A new chunk that finds no better place goes to the node that did most of its joining.
    const heaviestFirst = own.toSorted((a, b) => b.work - a.work);
    if (home === NO_NODE) slot.home = heaviestFirst[0].node;
    const chunk = { slot, load, holders: [...holders, home] };
    const size = bytesOfChunk(slot.chunk) + (slot.piece?.run.bytes ?? 0);
    for (const target of new Set(heaviestFirst.flatMap(({ results }) => results.map((result) => result.target)))) {
      const met = 1 + window.faded(id, (use) => Number(use.met.includes(target.slot.chunk.id)));
      meetings.push({ chunk, node: target.home, score: met * size });
    }
  }
  const homes = assignArrayChunks(
    meetings,
    budgets.map((spent) => spent + totalLoad / nodeCount),
  );
  for (const [{ slot }, node] of homes) slot.home = node;
}
