import { entryOf, groupBy } from "../../shared/collections.ts";
import { concatRows, pickRows } from "../../shared/columns/rows.ts";
import { takeRows } from "../../shared/columns/table.ts";
import { encodeTable } from "../../shared/columns/to-arrow.ts";
import type {
  AnchoredEnd,
  ChunkRef,
  CopyRef,
  DeltaShare,
  JoinRequest,
  JoinWork,
  NewCopy,
  Operand,
  Outlet,
  Sign,
} from "../../shared/protocol/messages.ts";
import { refOf } from "../catalog/model.ts";
import type { Delta, Piece } from "./delta.ts";
import type { JoinRound, Pair, Round, Slot } from "./round.ts";

/** All that one node is to do in a round's join step. */
export class NodeShare {
  /** The slots whose pieces it is sent. */
  readonly pieces = new Set<Slot>();
  /** The slots whose existing runs it will have, fetching what it lacks. */
  readonly stored = new Set<Slot>();
  readonly adopted: ChunkRef[] = [];
  readonly copies: NewCopy[] = [];
  /** Each with the slots of its operands. */
  readonly joins: { readonly work: JoinWork; readonly slots: readonly Slot[]; readonly into?: AnchoredEnd | Outlet }[] =
    [];

  constructor(
    private readonly node: number,
    private readonly round: Round,
  ) {}

  toRequest(): JoinRequest {
    const pieces = [...this.pieces].flatMap(({ piece, home }) =>
      piece ? [{ piece, durable: home === this.node }] : [],
    );
    const deltas = [...groupBy(pieces, ({ piece }) => piece.delta)].map(([delta, own]) => ({
      ...packPieces(delta, own),
      outlets: this.round.fresh.get(delta) ?? [],
      history: this.historyOf(
        delta,
        own.flatMap(({ piece, durable }) => (durable ? [piece] : [])),
      ),
    }));
    const joins = this.joins.flatMap(({ work, into }) => (into ? [{ work, into }] : []));
    return { deltas, adopted: this.adopted, copies: this.copies, joins };
  }

  /** Names the runs in which the node is to keep the rows of its own pieces, and lists them with the delta. */
  private historyOf(delta: Delta, pieces: readonly Piece[]): DeltaShare["history"] {
    const { history } = delta;
    if (!history || !this.round.fresh.has(delta)) return undefined;
    const runFor = (sign: Sign, rows: "inserted" | "removed"): number | undefined => {
      if (pieces.every((piece) => piece[rows].length === 0)) return undefined;
      const run = this.round.transaction.job.nextId();
      history.push({ run, home: this.node, sign });
      return run;
    };
    return { inserted: runFor(1, "inserted"), removed: runFor(-1, "removed") };
  }
}

/** Turns a planned round into one message for each node. View chunks that are new or move get their new copies here. */
export function sharesOf(round: Round): Map<number, NodeShare> {
  const shares = new Map<number, NodeShare>();
  const shareOf = (node: number): NodeShare => entryOf(shares, node, () => new NodeShare(node, round));
  for (const slot of round.slots.values()) {
    if (slot.piece) shareOf(slot.home).pieces.add(slot);
    if (slot.home !== slot.chunk.home && slot.chunk.runs.length > 0) shareOf(slot.home).adopted.push(refOf(slot.chunk));
  }
  const { transaction } = round;
  for (const join of round.joins) {
    const copies = new Map<Slot, CopyRef>();
    for (const { slot, before, home } of join.targets.values()) {
      const copy = before?.home === home ? before.copy : transaction.job.nextId();
      if (copy !== before?.copy) shareOf(home).copies.push({ copy, source: before });
      if (join.anchored) transaction.viewChunksOf(join.anchored.fold).put({ id: slot.chunk.id, home, copy });
      copies.set(slot, { copy, home });
    }
    for (const [node, pairs] of groupBy(join.pairs, (pair) => pair.node)) {
      const share = shareOf(node);
      share.joins.push({ ...workOf(join, pairs, copies), into: join.into });
      for (const { probe, stored } of pairs) {
        share.pieces.add(probe).add(stored);
        share.stored.add(stored);
        if (join.probing !== "delta") share.stored.add(probe);
      }
    }
  }
  return shares;
}

function workOf(
  { join, probing, stride, mirrored }: JoinRound,
  pairs: readonly Pair[],
  copies: ReadonlyMap<Slot, CopyRef>,
): { work: JoinWork; slots: Slot[] } {
  const operands: Operand[] = [];
  const indexes = new Map<Slot, number>();
  const indexOf = (slot: Slot): number =>
    entryOf(
      indexes,
      slot,
      () => operands.push({ chunk: refOf(slot.chunk), delta: slot.piece?.run.id, target: copies.get(slot) }) - 1,
    );
  const tasks = pairs.map(({ probe, stored, side, part }) => ({
    probe: indexOf(probe),
    stored: indexOf(stored),
    side,
    part,
  }));
  return {
    work: { join: join.spec, lead: join.lead, probing, stride, mirrored, operands, tasks },
    slots: [...indexes.keys()],
  };
}

function packPieces(
  { chunks, inserted, removed }: Delta,
  own: readonly { piece: Piece; durable: boolean }[],
): Omit<DeltaShare, "outlets"> {
  const gone = concatRows(own.map(({ piece }) => piece.removed));
  return {
    layout: chunks.layout,
    inserted: encodeTable(takeRows(inserted, concatRows(own.map(({ piece }) => piece.inserted)))),
    removed: removed && gone.length > 0 ? encodeTable(takeRows(removed.table, gone)) : undefined,
    kills: removed ? pickRows(removed.places, gone) : gone,
    pieces: own.map(({ piece: { chunk, run }, durable }) => ({
      chunk,
      run: run.id,
      inserted: run.rows,
      removed: run.kills,
      durable,
    })),
  };
}
