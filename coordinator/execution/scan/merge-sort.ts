/**
 * Puts any number of rows in order, in bounded memory. They come as sorted tables, mostly from the nodes. A few of those
 * are merged into a *sequence*, which is stashed on the nodes in blocks, and at the end all sequences are merged as they
 * stream back. Whenever there are too many of one size, they are merged into a longer one first.
 */

import { firstWhere } from "../../../shared/base/collections.ts";
import { decodeTable, encodeTable } from "../../../shared/data/columns/encoding.ts";
import { compareRows, mergeSorted, type SortKey } from "../../../shared/data/columns/order.ts";
import { bytesOf, sliceRows, type Table, withTrimmedTexts } from "../../../shared/data/columns/table.ts";
import { inTurns, type Transaction } from "../../storage/index.ts";
import { Stash } from "./stash.ts";

/** What is merged in one step, which must be short. */
const [MOST_STEP_ROWS, MOST_STEP_BYTES] = [2 ** 17, 2 ** 24];
/** Where other requests leave little memory, steps shrink down to this. */
const LEAST_STEP_BYTES = 2 ** 19;
/** A step takes a block or two from each of this many sequences. */
const WAYS = 16;
/** So many steps' worth is in memory at once, counting copies. */
const STEPS_HELD = 6;

export async function* inOrder(
  transaction: Transaction,
  sortedTables: AsyncIterable<Table>,
  order: readonly SortKey[],
): AsyncGenerator<Table> {
  const [{ job }, { memory }] = [transaction, transaction.context];
  const share = memory.shareFor(job);
  let stepBytes = Math.min(MOST_STEP_BYTES, memory.mostBytes / (4 * STEPS_HELD));
  while (!share.takeSpare(STEPS_HELD * stepBytes) && stepBytes > LEAST_STEP_BYTES) stepBytes /= 2;
  const stepsIn = (table: Table): number => Math.max(table.length / MOST_STEP_ROWS, bytesOf(table) / stepBytes);
  /** By how often they have been merged. */
  const sequences: Stash[][] = [];
  async function keep(tables: AsyncIterable<Table> | Table[], level: number): Promise<void> {
    const stash = new Stash(job);
    for await (const table of tables) {
      const length = Math.ceil(table.length / Math.ceil(WAYS * stepsIn(table)));
      const adding: Promise<void>[] = [];
      for (let from = 0; from < table.length; from += length)
        adding.push(stash.add(encodeTable(withTrimmedTexts(sliceRows(table, from, from + length)))));
      await Promise.all(adding);
    }
    if ((sequences[level] ??= []).push(stash) === WAYS)
      await keep(merged(transaction, sequences[level].splice(0).map(tablesOf), order), level + 1);
  }

  const held: Table[] = [];
  let steps = 0;
  for await (const table of sortedTables) {
    if (table.length > 0) held.push(table);
    steps += stepsIn(table);
    if (steps < 1) continue;
    share.require(STEPS_HELD * stepBytes, "a sort");
    await keep([await inTurns(transaction, mergeSorted(held.splice(0), order))], 0);
    steps = 0;
  }
  share.require(STEPS_HELD * stepBytes * Math.min(1, sequences.length + steps), "a sort");
  const rest = held.length > 0 ? [await inTurns(transaction, mergeSorted(held.splice(0), order))] : [];
  if (sequences.length === 0) yield* rest;
  else yield* merged(transaction, [...sequences.toReversed().flat().map(tablesOf), rest.values()], order);
  share.release();
}

async function* tablesOf(stash: Stash): AsyncGenerator<Table> {
  for await (const bytes of stash.read(true)) yield decodeTable(bytes);
}

/** A sequence as it streams in. */
interface Head {
  readonly source: AsyncIterator<Table> | Iterator<Table>;
  blocks: Table[];
  isDone: boolean;
}

/** Each step takes the rows up to the least of those at which a sequence's blocks end, as no later row can precede it. */
async function* merged(
  transaction: Transaction,
  sources: readonly Head["source"][],
  order: readonly SortKey[],
): AsyncGenerator<Table> {
  const heads = sources.map((source): Head => ({ source, blocks: [], isDone: false }));
  const byLastRow = (a: Table, b: Table): number => compareRows(order, a, a.length - 1, b, b.length - 1);
  for (;;) {
    await Promise.all(heads.map(topUp));
    const bar = heads
      .flatMap(({ blocks, isDone }) => (isDone ? [] : blocks.slice(-1)))
      .sort(byLastRow)
      .at(0);
    const taken: Table[] = [];
    for (const head of heads) {
      head.blocks = head.blocks.flatMap((block) => {
        const isBeyond = (row: number): boolean =>
          bar !== undefined && compareRows(order, block, row, bar, bar.length - 1) > 0;
        const end = firstWhere(0, block.length, isBeyond);
        if (end > 0) taken.push(sliceRows(block, 0, end));
        return end < block.length ? sliceRows(block, end, block.length) : [];
      });
    }
    if (taken.length === 0) return;
    yield await inTurns(transaction, mergeSorted(taken, order));
  }
}

async function topUp(head: Head): Promise<void> {
  while (!head.isDone && head.blocks.length < 2) {
    const { done, value } = await head.source.next();
    if (done) head.isDone = true;
    else head.blocks.push(value);
  }
}
