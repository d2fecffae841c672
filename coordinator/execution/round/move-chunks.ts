import { sumOf } from "../../../shared/base/collections.ts";
import { bytesOfChunk, NO_NODE } from "../../catalog/index.ts";
import { assignArrayChunks, type Bundle, type Meeting, type Movable } from "../../planner/index.ts";
import type { Pair, Slot, ViewTarget } from "./pairs.ts";
import type { Round } from "./round.ts";
import { storageIn } from "./storage.ts";

/** A node takes chunks until its load is this far above the mean of those that join. */
const TOLERANCE = 1.15;

export interface SlotBundle extends Bundle {
  readonly slot: Slot;
  readonly pairs: readonly Pair[];
}

/**
 * Gives array chunks new homes: gathers the input of `assignArrayChunks` from the round and the window, and applies its
 * answer.
 */
export function reassignArrayChunks(
  round: Round,
  bundles: readonly SlotBundle[],
  targets: readonly ViewTarget[],
): void {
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
    const load = (whole * sumOf(here, (pair) => pair.work)) / (work || 1);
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
    // The node that joins the chunk attracts it as a view chunk would. A view of pairs has no view chunk to do so.
    meetings.push({ chunk, node, score: scoreOf(() => true) });
    for (const target of fed)
      meetings.push({ chunk, node: target.home, score: scoreOf((met) => met.includes(target.slot.chunk.id)) });
  }
  const joining = new Set(bundles.map(({ node }) => node)).size;
  const budgets = spent.map((load) => (TOLERANCE * totalLoad) / joining - load);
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
