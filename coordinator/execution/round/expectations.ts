/** Enters in a transaction's ledger what a round's plan expects of each node. */
import { entryOf, groupBy, sumOf } from "../../../shared/base/collections.ts";
import { bytesOfChunk, NO_NODE, type Size } from "../../catalog/index.ts";
import { addSize, type Move, needsMerge, type RoundRecord, type Search } from "../../planner/index.ts";
import type { Ledger } from "../../storage/index.ts";
import type { JoinRound, Pair, Slot } from "./pairs.ts";
import type { NodeWork } from "./requests.ts";
import type { Round } from "./round.ts";

/** A batch of many rounds is explained by its first. */
const ROUNDS_KEPT = 8;
/** A round's record has this many of each node's largest searches, and this many of the largest moves. */
const JOINS_KEPT = 5;
const MOVES_KEPT = 50;
const BYTES_NAMING = { task: 40, operand: 150 };

/** Notes what a batch's round did with a chunk: the `pairs` that searched it, and how large the nodes found them. */
export function addUse(ledger: Ledger, { chunk, chunks }: Slot, pairs: readonly Pair[], counted: Size): void {
  const use = entryOf(ledger.uses, chunk.id, () => {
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
export function expectRound(ledger: Ledger, round: Round, byNode: ReadonlyMap<number, NodeWork>): void {
  for (const [node, nodeWork] of byNode) {
    for (const { chunkDeltaCargo } of nodeWork.chunkDeltas)
      ledger.expectTransfer(chunkDeltaCargo.home, node, chunkDeltaCargo.traffic.capOn(node));
    ledger.expectTransfer(NO_NODE, node, bytesNaming(nodeWork));
    ledger.expected[node].lookup += sumOf(nodeWork.checked, ({ chunkDelta }) => chunkDelta?.run.rows ?? 0);
    for (const { chunkDeltaCargo } of nodeWork.borders.keys())
      ledger.expectTransfer(NO_NODE, node, chunkDeltaCargo.traffic.bytesOn(node));
    for (const slot of [...nodeWork.stored, ...nodeWork.excerpts.keys()])
      ledger.expectTransfer(slot.chunk.home, node, nodeWork.fetchedBytes(slot));
  }
  const searches = round.joins.flatMap((join) => expectJoins(ledger, join, byNode));
  const moves = round.joins.flatMap((join) => expectMerges(ledger, join));
  for (const { chunk, home } of round.slots.values()) {
    if (chunk.home !== NO_NODE && chunk.home !== home)
      moves.push({ chunk: chunk.id, from: chunk.home, to: home, bytes: bytesOfChunk(chunk) });
  }
  if (searches.length > 0 && ++ledger.roundCount <= ROUNDS_KEPT) ledger.rounds.push(recordOf(round, searches, moves));
}

/** About what it takes to say in a message what the node is to do. */
function bytesNaming({ joins }: NodeWork): number {
  return sumOf(
    joins,
    ({ work }) => BYTES_NAMING.task * work.tasks.length + BYTES_NAMING.operand * work.operands.length,
  );
}

function expectJoins(ledger: Ledger, { pairs, into }: JoinRound, byNode: ReadonlyMap<number, NodeWork>): Search[] {
  return [...groupBy(pairs, (pair) => pair.stored)].flatMap(([slot, own]) =>
    [...groupBy(own, (pair) => pair.node)].map(([node, here]) => {
      const work = sumOf(here, (pair) => pair.work);
      const nodeWork = byNode.get(node);
      const name = into?.name ?? "";
      ledger.workByOwner.set(name, (ledger.workByOwner.get(name) ?? 0) + work);
      ledger.expected[node].join += work;
      ledger.expected[node].tasks += here.length;
      return {
        name,
        node,
        chunk: slot.chunk.id,
        home: slot.chunk.home,
        work,
        isSplit: here.length < own.length,
        fetchedBytes: nodeWork?.fetchedBytes(slot) ?? 0,
        isExcerpt: nodeWork?.excerpts.has(slot) ?? false,
      };
    }),
  );
}

/** Returns the view chunks that move. */
function expectMerges(ledger: Ledger, { targets, into }: JoinRound): Move[] {
  return [...targets.values()].flatMap(({ slot, before, home, rows, stateBytes, isSettled }) => {
    let total = 0;
    for (const own of rows) {
      own.traffic.eachNode((node, bytes) => {
        ledger.expectTransfer(node, home, bytes);
        if (needsMerge(own, node, home)) total += bytes;
      });
    }
    ledger.expected[home].merge += total;
    if (!before || before.home === home) return [];
    ledger.expectTransfer(before.home, home, stateBytes);
    const view = { name: into?.name ?? "", isWithJoins: isSettled === true };
    return { view, chunk: slot.chunk.id, from: before.home, to: home, bytes: stateBytes };
  });
}

/** Keeps the largest things in a round. */
function recordOf(round: Round, searches: readonly Search[], moves: Move[]): RoundRecord {
  const byNode = [...groupBy(searches, ({ node }) => node)];
  const largestOf = (own: Search[]): Search[] => own.sort((a, b) => b.work - a.work).slice(0, JOINS_KEPT);
  return {
    isRepair: !round.isBatch,
    pairs: round.pairs.length,
    searches: new Map(byNode.map(([node, own]) => [node, { count: own.length, largest: largestOf(own) }])),
    moveCount: moves.length,
    moves: moves.sort((a, b) => b.bytes - a.bytes).slice(0, MOVES_KEPT),
  };
}
