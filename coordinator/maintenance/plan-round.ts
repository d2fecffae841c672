import { entryOf, groupBy, indexes, sumOf } from "../../shared/collections.ts";
import { bytesOfChunk, liveRowsOf, NO_NODE } from "../catalog/model.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import { placementFor } from "../chunks/placement.ts";
import { assignArrayChunks, type Meeting, type Movable } from "../planner/assign-array-chunks.ts";
import { assignJoins, runPairOn, splitterOf } from "../planner/assign-joins.ts";
import { assignViewChunks } from "../planner/assign-view-chunks.ts";
import { ClusterLoad } from "../planner/load.ts";
import type { Use } from "../planner/window.ts";
import type { Pair, Round, Slot } from "./round.ts";

/** No chunk moves to a node that would then hold more than this many times its share of the array. It leaves room to grow. */
const MOST_SHARES = 1.25;

/** Decides where each of the round's pairs is joined, and the homes of its chunks and view chunks. Does no I/O. */
export function planRound(round: Round): void {
  const { settings, job, context, ledger } = round.transaction;
  const strategy = settings["maintenance.strategy"];
  const costs = context.calibration.costs(job.nodeCount);
  // Builds and repairs say nothing of the batches to come, so they move nothing.
  const isBatch = round.joins.some((join) => join.probing === "delta");
  const reassigning = strategy === "reassign" && isBatch;
  const whole = round.joins.flatMap((join) => join.pairs);
  if (isBatch) noteUses(whole, ledger.uses);
  const split = splitterOf(whole, costs);
  for (const join of round.joins) if (strategy !== "static" && !join.stride) join.pairs = join.pairs.flatMap(split);
  const pairs = round.joins.flatMap((join) => join.pairs);
  const targets = round.joins.flatMap((join) => [...join.targets.values()]);
  const load = new ClusterLoad(costs);

  if (!reassigning) placeNewChunks(round);
  if (strategy === "static") {
    for (const pair of pairs) runPairOn(pair, pair.usualNode === NO_NODE ? pair.stored.home : pair.usualNode);
  } else {
    assignJoins(pairs, load);
  }
  if (reassigning) {
    assignViewChunks(targets, load);
    reassignArrayChunks(round, pairs);
    placeNewChunks(round);
  }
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
  for (const { stored, guessed, results } of pairs) {
    const use = entryOf(uses, stored.chunk.id, () => {
      return { array: stored.chunks.array, guessed: { work: 0, pairs: 0 }, counted: { work: 0, pairs: 0 }, met: [] };
    });
    use.guessed.work += guessed.work;
    use.guessed.pairs += guessed.pairs;
    for (const { rows } of results)
      if (!use.met.includes(rows.target.slot.chunk.id)) use.met.push(rows.target.slot.chunk.id);
  }
}

/** Gathers stage 3's input from the round and the window, and applies its answer. */
function reassignArrayChunks({ transaction }: Round, pairs: readonly Pair[]): void {
  const { window } = transaction.context;
  const { nodeCount } = transaction.job;
  const budgets = new Array<number>(nodeCount).fill(0);
  const rooms = new Map<ChunkSet, number[]>();
  const meetings: Meeting<Movable & { slot: Slot }>[] = [];
  let totalLoad = 0;
  for (const [slot, own] of groupBy(pairs, (pair) => pair.stored)) {
    const {
      chunks,
      chunk: { id, home },
    } = slot;
    const load = sumOf(own, ({ work }) => work) + window.faded(id, (use) => use.counted.work);
    const holders = [...new Set(own.map((pair) => pair.node))];
    totalLoad += load;
    if (holders.every((node) => node === home)) {
      budgets[home] -= load;
      continue;
    }
    const rows = liveRowsOf(slot.chunk) + (slot.piece?.run.rows ?? 0);
    const room = entryOf(rooms, chunks, () =>
      indexes(nodeCount).map((node) => (MOST_SHARES * chunks.rows) / nodeCount - chunks.rowsOn(node)),
    );
    // A new chunk that finds no better place goes to the node that did most of its joining.
    const heaviestFirst = own.toSorted((a, b) => b.work - a.work);
    if (home === NO_NODE && room[heaviestFirst[0].node] >= rows) slot.home = heaviestFirst[0].node;
    const chunk = { slot, load, home, rows, room, holders: [...holders, home] };
    const size = bytesOfChunk(slot.chunk) + (slot.piece?.run.bytes ?? 0);
    for (const target of new Set(heaviestFirst.flatMap(({ results }) => results.map((result) => result.rows.target)))) {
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
