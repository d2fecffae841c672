import { entryOf, groupBy, indexes, sumOf } from "../../shared/collections.ts";
import { bytesOfChunk, NO_NODE } from "../catalog/model.ts";
import { type Amounts, noAmounts } from "../planner/calibration.ts";
import type { Use } from "../planner/window.ts";
import type { NodeShare } from "./requests.ts";
import type { Round } from "./round.ts";

/** A batch of many rounds or chunks is explained by its first rounds, and the largest things in them. */
const ROUNDS_KEPT = 8;
const JOINS_KEPT = 5;
const MOVES_KEPT = 50;

/** A node's joins against one stored chunk. */
export interface Search {
  /** The view that they were for, or the first of several. */
  readonly name: string;
  readonly chunk: number;
  readonly home: number;
  readonly work: number;
  readonly isSplit: boolean;
  readonly fetchedBytes: number;
}

export interface Move {
  /** Set for a view chunk: its view, and the share of its partial results that arose on its new home. */
  readonly view?: { readonly name: string; readonly localShare: number };
  readonly chunk: number;
  readonly from: number;
  readonly to: number;
  readonly bytes: number;
}

export interface RoundRecord {
  readonly pairs: number;
  readonly searches: ReadonlyMap<number, { readonly count: number; readonly largest: readonly Search[] }>;
  readonly moveCount: number;
  readonly moves: readonly Move[];
}

/** What a transaction's plans expected of each node, and what they decided. */
export class Ledger {
  /** By node. */
  readonly expected: Amounts[];
  /** What its joins did with each chunk, for the window. */
  readonly uses = new Map<number, Use>();
  readonly rounds: RoundRecord[] = [];

  constructor(nodeCount: number) {
    this.expected = indexes(nodeCount).map(noAmounts);
  }

  /** `from` or `to` may be `NO_NODE`, the coordinator. */
  expectTransfer(from: number, to: number, bytes: number): void {
    if (from === to) return;
    if (from !== NO_NODE) this.expected[from].bytesSent += bytes;
    if (to !== NO_NODE) this.expected[to].bytesReceived += bytes;
  }

  /** To be called before the round runs, while the replicas are as its plan found them. */
  expectRound(round: Round, shares: ReadonlyMap<number, NodeShare>): void {
    const { replicas } = round.transaction.context;
    const searches = new Map<number, Search[]>();
    for (const [node, { pieces, stored }] of shares) {
      for (const { piece } of pieces) this.expectTransfer(NO_NODE, node, piece?.run.bytes ?? 0);
      for (const { chunk } of stored) this.expectTransfer(chunk.home, node, replicas.missingBytes(chunk, node));
    }
    const moves: Move[] = [];
    for (const { pairs, targets, into } of round.joins) {
      const name = into?.name ?? "";
      for (const [{ chunk }, own] of groupBy(pairs, (pair) => pair.stored)) {
        for (const [node, here] of groupBy(own, (pair) => pair.node)) {
          const work = sumOf(here, (pair) => pair.work);
          const [isSplit, fetchedBytes] = [here.length < own.length, replicas.missingBytes(chunk, node)];
          this.expected[node].join += work;
          entryOf(searches, node, () => []).push({
            name,
            chunk: chunk.id,
            home: chunk.home,
            work,
            isSplit,
            fetchedBytes,
          });
        }
      }
      for (const { slot, before, home, partials, stateBytes } of targets.values()) {
        const total = sumOf(partials.values(), (bytes) => bytes);
        this.expected[home].merge += total;
        for (const [node, bytes] of partials) this.expectTransfer(node, home, bytes);
        if (!before || before.home === home) continue;
        this.expectTransfer(before.home, home, stateBytes);
        const view = { name, localShare: (partials.get(home) ?? 0) / (total || 1) };
        moves.push({ view, chunk: slot.chunk.id, from: before.home, to: home, bytes: stateBytes });
      }
    }
    for (const { chunk, home } of round.slots.values()) {
      if (chunk.home !== NO_NODE && chunk.home !== home)
        moves.push({ chunk: chunk.id, from: chunk.home, to: home, bytes: bytesOfChunk(chunk) });
    }
    if (this.rounds.length < ROUNDS_KEPT && searches.size > 0) this.record(round, searches, moves);
  }

  private record({ joins }: Round, searches: ReadonlyMap<number, Search[]>, moves: Move[]): void {
    const largestOf = (own: Search[]): Search[] => own.sort((a, b) => b.work - a.work).slice(0, JOINS_KEPT);
    this.rounds.push({
      pairs: sumOf(joins, ({ pairs }) => pairs.length),
      searches: new Map([...searches].map(([node, own]) => [node, { count: own.length, largest: largestOf(own) }])),
      moveCount: moves.length,
      moves: moves.sort((a, b) => b.bytes - a.bytes).slice(0, MOVES_KEPT),
    });
  }
}
