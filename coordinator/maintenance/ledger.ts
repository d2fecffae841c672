import { entryOf, groupBy, sumOf, upTo } from "../../shared/base/collections.ts";
import type { Usage } from "../../shared/wire/protocol/usage.ts";
import { bytesOfChunk, NO_NODE } from "../catalog/model.ts";
import { type Amounts, noAmounts } from "../planner/calibration.ts";
import { addSize, type Size, type Use } from "../planner/window.ts";
import { type Move, type RoundRecord, recordOf, type Search } from "./journal.ts";
import type { NodeShare } from "./requests.ts";
import type { JoinRound, Pair, Round, Slot } from "./round.ts";

/** A batch of many rounds is explained by its first. */
const ROUNDS_KEPT = 8;

/** What a transaction's plans expected of each node, and what they decided. */
export class Ledger {
  /** By node. */
  readonly expected: Amounts[];
  /** By node, once a batch is sealed. */
  measured: readonly Usage[] = [];
  /** The units of join work, by the owner of the stage that they were for. */
  readonly workByOwner = new Map<string, number>();
  /** What its joins did with each chunk, for the window. */
  readonly uses = new Map<number, Use>();
  /** By view copy: how many groups its last merge left to be repaired. */
  readonly staleGroups = new Map<number, number>();
  readonly rounds: RoundRecord[] = [];
  roundCount = 0;

  constructor(nodeCount: number) {
    this.expected = upTo(nodeCount).map(noAmounts);
  }

  /** `from` or `to` may be `NO_NODE`, the coordinator. */
  expectTransfer(from: number, to: number, bytes: number): void {
    if (from === to) return;
    if (from !== NO_NODE) this.expected[from].bytesSent += bytes;
    if (to !== NO_NODE) this.expected[to].bytesReceived += bytes;
  }

  /** Notes what a batch's round did with a chunk: the `pairs` that searched it, and how large the nodes found them. */
  addUse({ chunk, chunks }: Slot, pairs: readonly Pair[], counted: Size): void {
    const use = entryOf(this.uses, chunk.id, () => {
      return { array: chunks.array, guessed: { work: 0, pairs: 0 }, counted: { work: 0, pairs: 0 }, met: [] };
    });
    addSize(use.counted, counted);
    for (const { guessed, results } of pairs) {
      addSize(use.guessed, guessed);
      for (const { rows } of results)
        if (!use.met.includes(rows.target.slot.chunk.id)) use.met.push(rows.target.slot.chunk.id);
    }
  }

  /** To be called before the round runs, while the replicas are as its plan found them. */
  expectRound(round: Round, shares: ReadonlyMap<number, NodeShare>): void {
    for (const [node, share] of shares) {
      for (const { piece } of share.pieces) this.expectTransfer(NO_NODE, node, piece?.run.bytes ?? 0);
      for (const { pieceCargo } of share.borders.keys())
        this.expectTransfer(NO_NODE, node, pieceCargo.traffic.bytesOn(node));
      for (const slot of [...share.stored, ...share.excerpts.keys()])
        this.expectTransfer(slot.chunk.home, node, share.fetchedBytes(slot));
    }
    const searches = round.joins.flatMap((join) => this.expectJoins(join, shares));
    const moves = round.joins.flatMap((join) => this.expectMerges(join));
    for (const { chunk, home } of round.slots.values()) {
      if (chunk.home !== NO_NODE && chunk.home !== home)
        moves.push({ chunk: chunk.id, from: chunk.home, to: home, bytes: bytesOfChunk(chunk) });
    }
    if (searches.length > 0 && ++this.roundCount <= ROUNDS_KEPT) this.rounds.push(recordOf(round, searches, moves));
  }

  private expectJoins({ pairs, into }: JoinRound, shares: ReadonlyMap<number, NodeShare>): Search[] {
    return [...groupBy(pairs, (pair) => pair.stored)].flatMap(([slot, own]) =>
      [...groupBy(own, (pair) => pair.node)].map(([node, here]) => {
        const work = sumOf(here, (pair) => pair.work);
        const share = shares.get(node);
        const name = into?.name ?? "";
        this.workByOwner.set(name, (this.workByOwner.get(name) ?? 0) + work);
        this.expected[node].join += work;
        this.expected[node].tasks += here.length;
        return {
          name,
          node,
          chunk: slot.chunk.id,
          home: slot.chunk.home,
          work,
          isSplit: here.length < own.length,
          fetchedBytes: share?.fetchedBytes(slot) ?? 0,
          isExcerpt: share?.excerpts.has(slot) ?? false,
        };
      }),
    );
  }

  /** Returns the view chunks that move. */
  private expectMerges({ targets, into }: JoinRound): Move[] {
    return [...targets.values()].flatMap(({ slot, before, home, rows, stateBytes, isSettled }) => {
      let total = 0;
      for (const { traffic } of rows) {
        traffic.eachNode((node, bytes) => {
          this.expectTransfer(node, home, bytes);
          total += bytes;
        });
      }
      this.expected[home].merge += total;
      if (!before || before.home === home) return [];
      this.expectTransfer(before.home, home, stateBytes);
      const view = { name: into?.name ?? "", isWithJoins: isSettled === true };
      return { view, chunk: slot.chunk.id, from: before.home, to: home, bytes: stateBytes };
    });
  }
}
