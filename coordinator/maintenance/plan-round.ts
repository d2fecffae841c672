import { entryOf, groupBy, indexes, sumOf } from "../../shared/collections.ts";
import { bytesOfChunk, NO_NODE } from "../catalog/model.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import { alongCurve } from "../chunks/curve.ts";
import { MOST_SHARES, placementFor } from "../chunks/placement.ts";
import { assignArrayChunks, type Meeting, type Movable } from "../planner/assign-array-chunks.ts";
import { assignJoins, TOLERANCE } from "../planner/assign-joins.ts";
import { assignViewChunks } from "../planner/assign-view-chunks.ts";
import { ClusterLoad } from "../planner/load.ts";
import type { Bundle, Storage } from "../planner/model.ts";
import { startPlan } from "../planner/moves.ts";
import { dividePairs } from "./divide.ts";
import type { Pair, Round, Slot, ViewTarget } from "./round.ts";

/** A node that has grown to this many times its share of an array gives up some of the chunks that a batch joins. */
const CROWDED_SHARES = 1.4;

interface SlotBundle extends Bundle {
  readonly slot: Slot;
  readonly pairs: readonly Pair[];
}

/** Decides where each of the round's pairs is joined, and the homes of its chunks and view chunks. Does no I/O. */
export function planRound(round: Round): void {
  const { settings, job, context } = round.transaction;
  const strategy = settings["maintenance.strategy"];
  const reassigning = strategy === "reassign" && round.isBatch;
  const load = new ClusterLoad(context.calibration.costs(job.nodeCount));
  const targets = round.joins.flatMap((join) => [...join.targets.values()]);
  if (strategy !== "static") dividePairs(round.joins, load.costs);
  if (!reassigning) placeNewChunks(round);
  startAtTheirChunks(targets);

  const bundles = bundlesOf(round, reassigning ? targets : undefined);
  startPlan(bundles, targets, load);
  // A build or a query moves no home, so it may even out any load.
  if (strategy !== "static") assignJoins(bundles, load, round.isBatch ? TOLERANCE : 1);
  if (!reassigning) return;
  assignViewChunks(targets, load);
  reassignArrayChunks(round, bundles, targets);
  placeNewChunks(round);
  startAtTheirChunks(targets);
}

function startAtTheirChunks(targets: readonly ViewTarget[]): void {
  for (const target of targets) if (target.home === NO_NODE) target.home = target.slot.home;
}

function placeNewChunks({ slots, transaction }: Round): void {
  const homeless = [...slots.values()].filter((slot) => slot.home === NO_NODE);
  for (const [chunks, own] of groupBy(homeless, (slot) => slot.chunks)) {
    const arriving = { rows: sumOf(own, rowsOf) };
    const place = placementFor(chunks, transaction.settings, transaction.job.nodeCount, arriving);
    for (const slot of alongCurve(own, ({ chunk }) => chunk.bounds, chunks.layout))
      slot.home = place(slot.chunk.bounds, rowsOf(slot));
  }
}

/** A batch's rows go to the chunks that they search. Otherwise the probing chunk is the larger operand, and stays. */
function bundlesOf(round: Round, movable: readonly ViewTarget[] | undefined): SlotBundle[] {
  const { isBatch, joins } = round;
  const pairsBySlot = groupBy(round.pairs, (pair) => (isBatch ? pair.stored : pair.probe));
  const targetsBySlot = groupBy(movable ?? [], ({ slot }) => slot);
  const storageOf = storageIn(round);
  // Only a view chunk's home knows which of its rows are stale.
  const pinned = joins.some(({ probing }) => probing === "stale");
  return [...groupBy(pairsBySlot.keys(), (slot) => slot.chunks)].flatMap(([{ layout }, slots]) =>
    alongCurve(slots, ({ chunk }) => chunk.bounds, layout).map((slot) => {
      const own = targetsBySlot.get(slot) ?? [];
      const node = (pinned ? joins[0].targets.get(slot) : own.at(0))?.home ?? slot.home;
      const targets = own.filter(({ home }) => home === node);
      return { slot, pairs: pairsBySlot.get(slot) ?? [], targets, node, pinned, storage: movable && storageOf(slot) };
    }),
  );
}

/** With the round's own rows. */
function rowsOf({ rows, piece }: Slot): number {
  return rows + (piece ? piece.run.rows - piece.run.kills : 0);
}

/** The space that the nodes have for each array, as it would be if the round moved nothing. */
function storageIn({ slots, transaction }: Round): (slot: Slot) => Storage {
  const { nodeCount } = transaction.job;
  const spaces = new Map<ChunkSet, Omit<Storage, "rows">>();
  const spaceOf = (chunks: ChunkSet): Omit<Storage, "rows"> => {
    const own = [...slots.values()].filter((slot) => slot.chunks === chunks);
    const growthOf = (slot: Slot): number => rowsOf(slot) - slot.rows;
    const share = (chunks.rows + sumOf(own, growthOf)) / nodeCount;
    const room = indexes(nodeCount).map((node) => MOST_SHARES * share - chunks.rowsOn(node));
    for (const slot of own) if (slot.chunk.home !== NO_NODE) room[slot.chunk.home] -= growthOf(slot);
    return { room, slack: (CROWDED_SHARES - MOST_SHARES) * share };
  };
  return (slot) => ({ rows: rowsOf(slot), ...entryOf(spaces, slot.chunks, () => spaceOf(slot.chunks)) });
}

/** Gathers stage 3's input from the round and the window, and applies its answer. */
function reassignArrayChunks(round: Round, bundles: readonly SlotBundle[], targets: readonly ViewTarget[]): void {
  const { job, context } = round.transaction;
  const storageOf = storageIn(round);
  const spent = new Array<number>(job.nodeCount).fill(0);
  const meetings: Meeting<Movable & { slot: Slot }>[] = [];
  let totalLoad = 0;
  for (const { slot, pairs, node } of bundles) {
    const { id, home } = slot.chunk;
    const window = context.window.of(slot.chunks.array);
    const work = sumOf(pairs, (pair) => pair.work);
    const here = pairs.filter((pair) => pair.node === node);
    const whole = work + window.faded(id, (use) => use.counted.work);
    const load = (whole * sumOf(here, (pair) => pair.work)) / work;
    totalLoad += whole;
    if (home === NO_NODE) slot.home = node;
    if (slot.home === node) {
      spent[node] += load;
      continue;
    }
    const { rows, room, slack } = storageOf(slot);
    const holders = pairs.map((pair) => pair.node).filter((holder) => slot.runsCargo.traffic.isCappedOn(holder));
    const chunk = { slot, load, isUrgent: room[home] < -slack, home, rows, room, holders };
    const fed = new Set(pairs.flatMap(({ results }) => results.map(({ rows }) => rows.target)));
    const scoreOf = (isMet: (met: readonly number[]) => boolean): number =>
      bytesOfChunk(slot.chunk) * (1 + window.faded(id, ({ met }) => Number(isMet(met))));
    meetings.push({ chunk, node, score: scoreOf(() => true) });
    for (const target of fed)
      meetings.push({ chunk, node: target.home, score: scoreOf((met) => met.includes(target.slot.chunk.id)) });
  }
  const budgets = spent.map((load) => (TOLERANCE * totalLoad) / job.nodeCount - load);
  for (const [{ slot }, node] of assignArrayChunks(meetings, budgets)) slot.home = node;

  // A new chunk that only probed goes to its view chunk.
  for (const { slot, home } of targets) {
    if (slot.home !== NO_NODE || home === NO_NODE) continue;
    const { rows, room } = storageOf(slot);
    if (room[home] < rows) continue;
    room[home] -= rows;
    slot.home = home;
  }
}
