import { sumOf } from "../../shared/collections.ts";
import { union } from "../../shared/geometry/box.ts";
import { NO_NODE } from "../catalog/model.ts";
import type { Transaction } from "../transaction.ts";
import type { LiveView } from "../views/live-view.ts";
import { type Delta, type Piece, piecesOf } from "./delta.ts";
import { planRound } from "./plan-round.ts";
import { repairView } from "./repair.ts";
import { Round, type Slot, type ViewRound } from "./round.ts";
import { runRound } from "./run-round.ts";

export interface Outcome {
  planMs: number;
  chunksMoved: number;
  viewRowsUpdated: number;
}

/** Stores a slice's changes to an array and to its key directory, and brings `views` up to date with them. */
export async function applyDeltas(
  transaction: Transaction,
  deltas: readonly Delta[],
  views: readonly LiveView[],
): Promise<Outcome> {
  const { clock } = transaction.context;
  const pieces = deltas.flatMap((delta) => piecesOf(delta, transaction));
  const startMs = clock.now();
  const round = new Round(transaction);
  const changed = pieces.map((piece) => openSlot(piece, round, transaction));
  for (const view of views) round.addView(view, "delta", changed, bucketsOf(view));
  planRound(round);
  const planMs = clock.now() - startMs;

  const replies = await runRound(round);
  for (const { chunks, chunk, piece, home } of round.slots.values()) {
    if (piece || home !== chunk.home)
      transaction.putChunk(chunks, { ...chunk, home, runs: piece ? [...chunk.runs, piece.run] : chunk.runs });
  }
  for (const view of views) {
    const stale = replies.flatMap((reply) => reply.stale).filter((each) => each.view === view.id);
    if (stale.length > 0) await repairView(view, stale, transaction);
  }
  return { planMs, chunksMoved: movesIn(round), viewRowsUpdated: sumOf(replies, (reply) => reply.rowsUpdated) };
}

/** Widens the piece's chunk, or makes it, so that the pieces of one slice find each other as neighbours. */
function openSlot(piece: Piece, round: Round, transaction: Transaction): Slot {
  const { chunks } = piece.delta;
  const old = chunks.find(piece.chunk);
  const chunk = old
    ? { ...old, bounds: union(old.bounds, piece.bounds) }
    : { id: piece.chunk, home: NO_NODE, bounds: piece.bounds, runs: [] };
  transaction.putChunk(chunks, chunk);
  return round.slotOf(chunks, chunk, piece);
}

/** Any batch may change any bucket, so all lose their checkpoints. */
function bucketsOf({ spec, chunks }: LiveView): ViewRound["buckets"] {
  const buckets = spec.anchor ? [] : chunks.buckets();
  for (const { id, home, copy } of buckets) chunks.put({ id, home, copy });
  return buckets;
}

function movesIn({ slots, views }: Round): number {
  const moved = (before: number | undefined, after: number): number =>
    Number((before ?? NO_NODE) !== NO_NODE && before !== after);
  return (
    sumOf(slots.values(), ({ chunk, home }) => moved(chunk.home, home)) +
    sumOf(views, ({ targets }) => sumOf(targets.values(), ({ before, home }) => moved(before?.home, home)))
  );
}
