/** The chunk pairs of one probing chunk, each with what the planner must know of it. */
import { partialBytes } from "../../shared/aggregates/states.ts";
import { entryOf } from "../../shared/collections.ts";
import { mayHoldIn } from "../../shared/expressions/skipping.ts";
import { type Box, overlaps, shareInside } from "../../shared/geometry/box.ts";
import { otherSide, type Side } from "../../shared/shapes/shape.ts";
import { bytesOfChunk, type Chunk, liveRowsOf, NO_NODE } from "../catalog/model.ts";
import { type Need, WHOLE } from "../planner/model.ts";
import { Traffic } from "../planner/traffic.ts";
import type { Size } from "../planner/window.ts";
import type { Piece } from "./delta.ts";
import { estimateJoin } from "./estimate.ts";
import type { Border, JoinRound, Pair, Round, Slot, ViewTarget } from "./round.ts";

/** What it takes to name a run in a message, besides its rows or their results. */
const RUN_BYTES = 50;
const NO_ROWS = new Int32Array(0);

/** Adds to `join` the pairs in which `probe`, which is on `side`, looks for partners. */
export function listPairs(round: Round, join: JoinRound, probe: Slot, side: Side): void {
  const others = round.transaction.chunksOf(join.join.arrays[otherSide(side)]);
  if (!others.bounds || !takesPart(join, probe.chunk, side)) return;
  const { piece, chunk } = probe;
  const reaches = join.neighbourhood.reach((piece ?? chunk).bounds, side, others.bounds);
  for (const [index, reach] of reaches.entries()) {
    others.overlapping(reach, (other) => {
      // Once is enough, though it may lie within reach on both sides of a longitude's seam.
      const isFirst = reaches.findIndex((each) => overlaps(each, other.bounds)) === index;
      if (!isFirst || !takesPart(join, other, otherSide(side))) return;
      if (side !== join.join.lead && other.runs.length === 0) return;
      const border = piece && other.id !== chunk.id ? borderOf(piece, join, side, other) : undefined;
      if (border && rowsIn(border) === 0) return;
      const stored = round.slotOf(others, other);
      join.pairs.push(pairOf(round, join, { probe, stored, side, border, reaches }, reach));
    });
  }
}

export function rowsIn({ inserted, removed }: Border): number {
  return inserted.length + removed.length;
}

/** False if no row of the chunk can be on `side` of a pair. */
function takesPart({ join, unbuilt }: JoinRound, { id, bounds }: Chunk, side: Side): boolean {
  const { filter } = join.spec.inputs[side];
  return !(side === join.lead && unbuilt?.has(id)) && (!filter || mayHoldIn(filter, bounds));
}

function borderOf(
  { inserted, removed, bounds }: Piece,
  { neighbourhood }: JoinRound,
  side: Side,
  other: Chunk,
): Border {
  const boxes = neighbourhood.reach(other.bounds, otherSide(side), bounds);
  return { inserted: inserted?.inside(boxes) ?? NO_ROWS, removed: removed?.inside(boxes) ?? NO_ROWS };
}

type Meeting = Pick<Pair, "probe" | "stored" | "side" | "border" | "reaches">;

function pairOf(round: Round, join: JoinRound, meeting: Meeting, reach: Box): Pair {
  const { probe, stored, side, border, reaches } = meeting;
  const { piece, chunk } = probe;
  const rows = piece ? piece.run.rows + piece.run.kills : liveRowsOf(chunk) / (join.stride ?? 1);
  const storedRows = liveRowsOf(stored.chunk);
  const guessed = estimateJoin(
    { rows, bounds: (piece ?? chunk).bounds, near: border && rowsIn(border) },
    reach,
    {
      rows: storedRows + (stored.piece?.run.rows ?? 0),
      bounds: stored.chunk.bounds,
      runs: stored.chunk.runs.length + Number(stored.piece !== undefined),
      schema: stored.chunks.schema,
    },
    join.neighbourhood.axes,
    side,
  );
  const correction = correctionOf(round, join, stored);
  const found = guessed.pairs * correction.pairs;

  const results: Pair["results"][number][] = [];
  const addResult = (slot: Slot, which: number, met: number, runs: number): void => {
    if (!join.anchored || met === 0) return;
    // As if each pair picked one of the rows that it can meet at random.
    const touched = met * -Math.expm1(-found / met);
    const bytes = Math.round(touched * partialBytes(join.anchored.lanes) + Math.min(touched, runs) * RUN_BYTES);
    results.push({ rows: targetOf(round, join, slot).rows[which], bytes: bytes + 1 });
  };
  const inReach = shareInside(stored.chunk.bounds, reach);
  if (side === join.join.lead) addResult(probe, 0, Math.max(1, guessed.probes), 1);
  if (side !== join.join.lead || join.mirrored)
    addResult(
      stored,
      1,
      Math.max(Math.min(1, stored.chunk.runs.length), storedRows * inReach),
      stored.chunk.runs.length,
    );

  const needs = needsOf(join, meeting, inReach);
  return {
    probe,
    stored,
    side,
    border,
    reaches,
    needs,
    work: guessed.work * correction.work,
    guessed,
    results,
    node: NO_NODE,
  };
}

/** `inReach` is the share of the stored rows that an excerpt would hold. */
function needsOf({ columns }: JoinRound, { probe, stored, side, border }: Meeting, inReach: number): Need[] {
  const excerptBytes = (slot: Slot, on: Side, bytes: number): number =>
    Math.round((bytes * (columns[on].length + 0.5)) / slot.chunks.width) + RUN_BYTES;
  const needs = [
    { cargo: stored.runsCargo, bytes: excerptBytes(stored, otherSide(side), inReach * bytesOfChunk(stored.chunk)) },
  ];
  if (stored.piece) needs.push({ cargo: stored.pieceCargo, bytes: WHOLE });
  if (!probe.piece) needs.push({ cargo: probe.runsCargo, bytes: WHOLE });
  if (border)
    needs.push({ cargo: probe.pieceCargo, bytes: excerptBytes(probe, side, rowsIn(border) * 8 * probe.chunks.width) });
  return needs;
}

function correctionOf({ transaction }: Round, { probing }: JoinRound, slot: Slot): Size {
  if (probing !== "delta") return { work: 1, pairs: 1 };
  slot.correction ??= transaction.context.window.of(slot.chunks.array).correction(slot.chunk.id);
  return slot.correction;
}

function targetOf({ transaction }: Round, { targets, anchored }: JoinRound, slot: Slot): ViewTarget {
  return entryOf(targets, slot, () => {
    const { fold = 0, lanes = 0 } = anchored ?? {};
    const before = transaction.viewChunksOf(fold).find(slot.chunk.id);
    const home = before?.home ?? NO_NODE;
    const storedRows = liveRowsOf(slot.chunk);
    const stateBytes = before ? storedRows * 8 * lanes : 0;
    const states = { home, holders: [], traffic: new Traffic(() => Math.ceil(slot.share * stateBytes)) };
    const needs = [states, slot.runsCargo, slot.pieceCargo].map((cargo) => ({ cargo, bytes: WHOLE }));
    const target: ViewTarget = { slot, before, home, stateBytes, rows: [], needs };
    for (const rows of [slot.piece?.run.rows ?? storedRows, storedRows]) {
      const bytes = rows * partialBytes(lanes) + RUN_BYTES * (slot.chunk.runs.length + 1);
      target.rows.push({ target, traffic: new Traffic(() => bytes) });
    }
    return target;
  });
}
