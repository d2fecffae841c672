import { entryOf, groupBy, sumOf } from "../../../shared/base/collections.ts";
import { bytesOf } from "../../../shared/data/columns/table.ts";
import { type Box, overlaps } from "../../../shared/data/geometry/box.ts";
import type {
  AnchoredEnd,
  CopyRef,
  JoinRequest,
  JoinWork,
  MergeRequest,
  NewCopy,
  NodeDelta,
  Outlet,
  Sign,
  SizedChunk,
  Supplies,
  UniqueCheck,
} from "../../../shared/wire/protocol/messages.ts";
import { refOf } from "../../catalog/index.ts";
import { type ChunkSet, sizedRefOf } from "../../storage/index.ts";
import type { Delta } from "./delta.ts";
import { packBorders, packChunkDeltas, type SentDelta } from "./pack.ts";
import type { JoinRound, Pair, Slot } from "./pairs.ts";
import type { Round } from "./round.ts";

/**
 * All that one node is to do in a round's join step. All its joins share what it is sent, whichever views they are for.
 */
export class NodeWork {
  /** The slots whose chunk deltas it is sent: whole, or only what lies in some boxes. */
  readonly chunkDeltas = new Set<Slot>();
  readonly borders = new Map<Slot, Box[]>();
  /** The slots whose existing runs the node fetches if it lacks them: whole, or only what lies in some boxes. */
  readonly stored = new Set<Slot>();
  readonly excerpts = new Map<Slot, Box[]>();
  readonly adopted: SizedChunk[] = [];
  readonly copies: NewCopy[] = [];
  /** The other nodes that are the homes of view chunks for which it may find pairs. */
  readonly homesFed = new Set<number>();
  /** If set, it is set for all nodes, and each merges as soon as it has had its last delivery. */
  merge?: JoinRequest["merge"];
  /** The node's joins, each with the slots of its operands. */
  readonly joins: { readonly work: JoinWork; readonly slots: readonly Slot[]; readonly into?: AnchoredEnd | Outlet }[] =
    [];

  constructor(
    private readonly node: number,
    private readonly round: Round,
  ) {}

  /** Arranges for a pair's operands to reach the node, each in the form that the plan paid for. */
  supply({ probe, stored, border, reaches }: Pair): void {
    const { node } = this;
    this.chunkDeltas.add(stored);
    if (stored.runsCargo.traffic.isCappedOn(node)) this.stored.add(stored);
    else entryOf(this.excerpts, stored, () => []).push(...reaches);
    if (!probe.chunkDelta) this.stored.add(probe);
    else if (!border || probe.home === node || probe.chunkDeltaCargo.traffic.isCappedOn(node))
      this.chunkDeltas.add(probe);
    else entryOf(this.borders, probe, () => []).push(...border.boxes);
  }

  /** The bytes of a chunk that the node must fetch. For an excerpt this is an estimate. */
  fetchedBytes(slot: Slot): number {
    return this.excerpts.has(slot)
      ? slot.runsCargo.traffic.bytesOn(this.node)
      : Math.ceil(slot.packing * this.round.transaction.context.replicas.missingBytes(slot.chunk, this.node));
  }

  get supplies(): Supplies {
    return {
      columns: [...new Set(this.round.joins.flatMap(({ columns }) => columns.flat()))],
      chunks: [...this.stored].map(({ chunk }) => sizedRefOf(chunk)),
      excerpts: [...groupBy(this.excerpts, ([slot]) => slot.chunks)].map(([chunks, own]) => ({
        runOrder: chunks.runOrder,
        columns: this.columnsOf(chunks),
        chunks: own.map(([slot, boxes]) => ({
          chunk: sizedRefOf(slot.chunk),
          boxes,
          bytes: this.fetchedBytes(slot) / Math.min(1, slot.packing),
        })),
      })),
    };
  }

  toRequest(): JoinRequest {
    const chunkDeltas = [...this.chunkDeltas].flatMap(({ chunkDelta, home }) =>
      chunkDelta ? [{ chunkDelta, durable: home === this.node }] : [],
    );
    const deltas = [...groupBy(chunkDeltas, ({ chunkDelta }) => chunkDelta.delta)].map(([delta, own]) => ({
      ...("held" in delta
        ? { held: own.flatMap(({ chunkDelta }) => chunkDelta.held ?? []) }
        : { ...packChunkDeltas(delta, own), history: this.historyOf(delta, own) }),
      outlets: this.round.fresh.get(delta) ?? [],
    }));
    const near = [...this.borders].flatMap(([{ chunkDelta }, boxes]) => (chunkDelta ? [{ chunkDelta, boxes }] : []));
    const borders = [...groupBy(near, ({ chunkDelta }) => chunkDelta.delta)].flatMap(([delta, own]) =>
      "held" in delta ? [] : packBorders(delta, own, this.columnsOf(delta.chunks)),
    );
    const joins = this.joins.flatMap(({ work, into }) => (into ? [{ work, into }] : []));
    const { supplies, adopted, copies, merge } = this;
    const awaitedBy = merge ? [...this.homesFed] : [];
    return { deltas, unique: this.uniqueCheck(), borders, supplies, adopted, copies, joins, awaitedBy, merge };
  }

  /** The slots in which it looks for the identities of the inserted rows. */
  get checked(): Slot[] {
    const delta = this.round.uniqueDelta;
    return [...this.chunkDeltas].filter(
      ({ chunkDelta: own, home }) =>
        home === this.node && own?.storedBounds && own.delta === delta && overlaps(own.storedBounds, own.bounds),
    );
  }

  private uniqueCheck(): UniqueCheck | undefined {
    const delta = this.round.uniqueDelta;
    const chunks = this.checked.flatMap(({ chunk, chunkDelta }) =>
      chunkDelta ? { chunk: sizedRefOf(chunk), delta: chunkDelta.run.id } : [],
    );
    if (!delta?.unique || chunks.length === 0) return undefined;
    return { runOrder: delta.chunks.runOrder, columns: delta.unique.columns, chunks };
  }

  private columnsOf({ array }: ChunkSet): number[] {
    const read = this.round.joins.flatMap(({ join, columns }) =>
      columns.filter((_, side) => join.arrays[side] === array),
    );
    return [...new Set(read.flat())];
  }

  /** Names the runs in which the node is to keep the rows of its own chunk deltas, and lists them with the delta. */
  private historyOf(delta: Delta, sent: readonly SentDelta[]): NodeDelta["history"] {
    const { history } = delta;
    if (!history || !this.round.fresh.has(delta)) return undefined;
    const runFor = (sign: Sign, rows: "inserted" | "removed"): number | undefined => {
      const tables = sent.flatMap(({ chunkDelta, durable }) => (durable ? (chunkDelta[rows]?.table ?? []) : []));
      if (tables.length === 0) return undefined;
      const run = this.round.transaction.job.nextId();
      history.push({ run, home: this.node, sign, bytes: sumOf(tables, bytesOf) });
      return run;
    };
    return { inserted: runFor(1, "inserted"), removed: runFor(-1, "removed") };
  }
}

/**
 * Turns a planned round into one message for each node, with the `merges` that are to ride along. View chunks that are
 * new or move get their new copies here.
 */
export function workByNode(round: Round, merges?: ReadonlyMap<number, MergeRequest>): Map<number, NodeWork> {
  const byNode = new Map<number, NodeWork>();
  const workOn = (node: number): NodeWork => entryOf(byNode, node, () => new NodeWork(node, round));
  for (const slot of round.slots.values()) {
    if (slot.chunkDelta) workOn(slot.home).chunkDeltas.add(slot);
    if (slot.home !== slot.chunk.home && slot.chunk.runs.length > 0)
      workOn(slot.home).adopted.push(sizedRefOf(slot.chunk));
  }
  const { transaction } = round;
  for (const join of round.joins) {
    const copies = new Map<Slot, CopyRef>();
    for (const { slot, before, home } of join.targets.values()) {
      const copy = before?.home === home ? before.copy : transaction.job.nextId();
      if (copy !== before?.copy) workOn(home).copies.push({ copy, source: before });
      if (join.anchored)
        transaction.writes.viewChunksOf(join.anchored.aggregation).put({ id: slot.chunk.id, home, copy });
      copies.set(slot, { copy, home });
    }
    for (const [node, pairs] of groupBy(join.pairs, (pair) => pair.node)) {
      const nodeWork = workOn(node);
      const { work, slots } = workOf(join, pairs, copies);
      nodeWork.joins.push({ work, slots, into: join.into });
      for (const pair of pairs) nodeWork.supply(pair);
      for (const { target } of work.operands) if (target && target.home !== node) nodeWork.homesFed.add(target.home);
    }
  }
  if (!merges) return byNode;
  const fed = [...byNode.values()].flatMap(({ homesFed }) => [...homesFed]);
  for (const node of new Set([...byNode.keys(), ...merges.keys(), ...fed])) {
    const senders = fed.filter((home) => home === node).length;
    workOn(node).merge = { merges: [], seals: false, ...merges.get(node), senders };
  }
  return byNode;
}

function workOf(
  { join, naming, probing, stride, phase, outward, draft, mirrored }: JoinRound,
  pairs: readonly Pair[],
  copies: ReadonlyMap<Slot, CopyRef>,
): { work: JoinWork; slots: Slot[] } {
  const indexes = new Map<Slot, number>();
  const indexOf = (slot: Slot): number => entryOf(indexes, slot, () => indexes.size);
  const tasks = pairs.map(({ probe, stored, side, part }) => ({
    probe: indexOf(probe),
    stored: indexOf(stored),
    side,
    part,
  }));
  const slots = [...indexes.keys()];
  const operands = slots.map((slot) => ({
    chunk: refOf(slot.chunk),
    delta: slot.chunkDelta?.run.id,
    target: copies.get(slot),
  }));
  return {
    work: {
      join: join.spec,
      naming,
      lead: join.lead,
      probing,
      stride,
      phase,
      outward,
      draft,
      mirrored,
      operands,
      tasks,
    },
    slots,
  };
}
