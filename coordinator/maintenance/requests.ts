import { entryOf, groupBy } from "../../shared/collections.ts";
import { concatRows, pickRows } from "../../shared/columns/rows.ts";
import { takeRows } from "../../shared/columns/table.ts";
import { encodeTable } from "../../shared/columns/to-arrow.ts";
import type {
  ChunkRef,
  CopyRef,
  JoinRequest,
  NewCopy,
  Operand,
  StagedDelta,
  ViewWork,
} from "../../shared/protocol/messages.ts";
import { refOf } from "../catalog/model.ts";
import type { Delta, Piece } from "./delta.ts";
import type { Pair, Round, Slot, ViewRound } from "./round.ts";

/** All that one node is to do in a round's join step. */
export class NodeShare {
  /** The slots whose pieces it is sent. */
  readonly pieces = new Set<Slot>();
  /** The slots whose existing runs it will have, fetching what it lacks. */
  readonly stored = new Set<Slot>();
  readonly adopted: ChunkRef[] = [];
  readonly copies: NewCopy[] = [];
  readonly views: ViewWork[] = [];

  constructor(private readonly node: number) {}

  toRequest(): JoinRequest {
    const pieces = [...this.pieces].flatMap(({ piece, home }) =>
      piece ? [{ piece, durable: home === this.node }] : [],
    );
    const deltas = [...groupBy(pieces, ({ piece }) => piece.delta)].map(([delta, own]) => stage(delta, own));
    return { deltas, adopted: this.adopted, copies: this.copies, views: this.views };
  }
}

/** Turns a planned round into one message for each node. View chunks that are new or move get their new copies here. */
export function sharesOf(round: Round): Map<number, NodeShare> {
  const shares = new Map<number, NodeShare>();
  const shareOf = (node: number): NodeShare => entryOf(shares, node, () => new NodeShare(node));
  for (const slot of round.slots.values()) {
    if (slot.piece) shareOf(slot.home).pieces.add(slot);
    if (slot.home !== slot.chunk.home && slot.chunk.runs.length > 0) shareOf(slot.home).adopted.push(refOf(slot.chunk));
  }
  for (const view of round.views) {
    const copies = new Map<Slot, CopyRef>();
    for (const { slot, before, home } of view.targets.values()) {
      const copy = before?.home === home ? before.copy : round.session.job.nextId();
      if (copy !== before?.copy) shareOf(home).copies.push({ copy, source: before });
      view.view.chunks.put({ id: slot.chunk.id, home, copy });
      copies.set(slot, { copy, home });
    }
    for (const [node, pairs] of groupBy(view.pairs, (pair) => pair.node)) {
      const share = shareOf(node);
      share.views.push(workOf(view, pairs, copies));
      for (const { probe, stored } of pairs) {
        share.pieces.add(probe).add(stored);
        share.stored.add(stored);
        if (view.probing !== "delta") share.stored.add(probe);
      }
    }
  }
  return shares;
}

function workOf(
  { view, probing, mirrored, buckets }: ViewRound,
  pairs: readonly Pair[],
  copies: ReadonlyMap<Slot, CopyRef>,
): ViewWork {
  const operands: Operand[] = [];
  const indexes = new Map<Slot, number>();
  const indexOf = (slot: Slot): number =>
    entryOf(
      indexes,
      slot,
      () => operands.push({ chunk: refOf(slot.chunk), delta: slot.piece?.run.id, target: copies.get(slot) }) - 1,
    );
  const tasks = pairs.map(({ probe, stored, side }) => ({ probe: indexOf(probe), stored: indexOf(stored), side }));
  return { view: view.id, name: view.name, spec: view.spec, probing, mirrored, operands, tasks, buckets };
}

function stage({ chunks, inserted, removed }: Delta, own: readonly { piece: Piece; durable: boolean }[]): StagedDelta {
  const gone = concatRows(own.map(({ piece }) => piece.removed));
  return {
    layout: chunks.layout,
    inserted: encodeTable(takeRows(inserted, concatRows(own.map(({ piece }) => piece.inserted)))),
    removed: removed && gone.length > 0 ? encodeTable(takeRows(removed.table, gone)) : undefined,
    kills: removed ? pickRows(removed.places, gone) : gone,
    pieces: own.map(({ piece: { run }, durable }) => ({
      run: run.id,
      inserted: run.rows,
      removed: run.kills,
      durable,
    })),
  };
}
