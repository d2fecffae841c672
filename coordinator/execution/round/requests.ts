import { entryOf, groupBy, sumOf } from "../../../shared/base/collections.ts";
import { bytesOf } from "../../../shared/data/columns/table.ts";
import type { Box } from "../../../shared/data/geometry/box.ts";
import type {
  AnchoredEnd,
  CopyRef,
  DeltaShare,
  JoinRequest,
  JoinWork,
  NewCopy,
  Operand,
  Outlet,
  Sign,
  SizedChunk,
  Supplies,
} from "../../../shared/wire/protocol/messages.ts";
import { refOf } from "../../catalog/model.ts";
import type { ChunkSet } from "../../storage/chunks/chunk-set.ts";
import { sizedRefOf } from "../../storage/sizes.ts";
import type { Delta, Piece } from "./delta.ts";
import { packBorders, packPieces } from "./pack.ts";
import type { JoinRound, Pair, Slot } from "./pairs.ts";
import type { Round } from "./round.ts";

/** All that one node is to do in a round's join step. All its joins share what it is sent, whichever views they are for. */
export class NodeShare {
  /** The slots whose pieces it is sent: whole, or only what lies in some boxes. */
  readonly pieces = new Set<Slot>();
  readonly borders = new Map<Slot, Box[]>();
  /** The slots whose existing runs it fetches if it lacks them: likewise. */
  readonly stored = new Set<Slot>();
  readonly excerpts = new Map<Slot, Box[]>();
  readonly adopted: SizedChunk[] = [];
  readonly copies: NewCopy[] = [];
  /** Each with the slots of its operands. */
  readonly joins: { readonly work: JoinWork; readonly slots: readonly Slot[]; readonly into?: AnchoredEnd | Outlet }[] =
    [];

  constructor(
    private readonly node: number,
    private readonly round: Round,
  ) {}

  /** Has it brought a pair's operands, each in the form that the plan paid for. */
  supply({ probe, stored, border, reaches }: Pair): void {
    const { node } = this;
    this.pieces.add(stored);
    if (stored.runsCargo.traffic.isCappedOn(node)) this.stored.add(stored);
    else entryOf(this.excerpts, stored, () => []).push(...reaches);
    if (!probe.piece) this.stored.add(probe);
    else if (!border || probe.home === node || probe.pieceCargo.traffic.isCappedOn(node)) this.pieces.add(probe);
    else entryOf(this.borders, probe, () => []).push(...border.boxes);
  }

  /** An estimate, where it fetches an excerpt. */
  fetchedBytes(slot: Slot): number {
    return this.excerpts.has(slot)
      ? slot.runsCargo.traffic.bytesOn(this.node)
      : this.round.transaction.context.replicas.missingBytes(slot.chunk, this.node);
  }

  get supplies(): Supplies {
    return {
      chunks: [...this.stored].map(({ chunk }) => sizedRefOf(chunk)),
      excerpts: [...groupBy(this.excerpts, ([slot]) => slot.chunks)].map(([chunks, own]) => ({
        runOrder: chunks.runOrder,
        columns: this.columnsOf(chunks),
        chunks: own.map(([slot, boxes]) => ({ chunk: sizedRefOf(slot.chunk), boxes, bytes: this.fetchedBytes(slot) })),
      })),
    };
  }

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
    const near = [...this.borders].flatMap(([{ piece }, boxes]) => (piece ? [{ piece, boxes }] : []));
    const borders = [...groupBy(near, ({ piece }) => piece.delta)].map(([delta, own]) =>
      packBorders(delta, own, this.columnsOf(delta.chunks)),
    );
    const joins = this.joins.flatMap(({ work, into }) => (into ? [{ work, into }] : []));
    return { deltas, borders, supplies: this.supplies, adopted: this.adopted, copies: this.copies, joins };
  }

  private columnsOf({ array }: ChunkSet): number[] {
    const read = this.round.joins.flatMap(({ join, columns }) =>
      columns.filter((_, side) => join.arrays[side] === array),
    );
    return [...new Set(read.flat())];
  }

  /** Names the runs in which the node is to keep the rows of its own pieces, and lists them with the delta. */
  private historyOf(delta: Delta, pieces: readonly Piece[]): DeltaShare["history"] {
    const { history } = delta;
    if (!history || !this.round.fresh.has(delta)) return undefined;
    const runFor = (sign: Sign, rows: "inserted" | "removed"): number | undefined => {
      if (pieces.every((piece) => !piece[rows])) return undefined;
      const run = this.round.transaction.job.nextId();
      const bytes = sumOf(pieces, (piece) => (piece[rows] ? bytesOf(piece[rows].table) : 0));
      history.push({ run, home: this.node, sign, bytes });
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
    if (slot.home !== slot.chunk.home && slot.chunk.runs.length > 0)
      shareOf(slot.home).adopted.push(sizedRefOf(slot.chunk));
  }
  const { transaction } = round;
  for (const join of round.joins) {
    const copies = new Map<Slot, CopyRef>();
    for (const { slot, before, home } of join.targets.values()) {
      const copy = before?.home === home ? before.copy : transaction.job.nextId();
      if (copy !== before?.copy) shareOf(home).copies.push({ copy, source: before });
      if (join.anchored) transaction.writes.viewChunksOf(join.anchored.fold).put({ id: slot.chunk.id, home, copy });
      copies.set(slot, { copy, home });
    }
    for (const [node, pairs] of groupBy(join.pairs, (pair) => pair.node)) {
      const share = shareOf(node);
      share.joins.push({ ...workOf(join, pairs, copies), into: join.into });
      for (const pair of pairs) share.supply(pair);
    }
  }
  return shares;
}

function workOf(
  { join, naming, probing, stride, mirrored }: JoinRound,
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
    work: { join: join.spec, naming, lead: join.lead, probing, stride, mirrored, operands, tasks },
    slots: [...indexes.keys()],
  };
}
