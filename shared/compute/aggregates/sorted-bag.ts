/**
 * All of a group's values, in order. Old versions of a view share their states' extras with new ones, so a bag is never
 * changed. New values are a small list on top, which swallows those of its own size, and so are values that go:
 *
 *     added     [1 2 4 7 7 9]  [3 8]
 *     removed   [2 7]                     the bag holds 1 3 4 7 8 9
 *
 * So a change costs a few steps for each of its values, and finding a rank a few searches, whatever the bag holds.
 */
import { firstWhere, sumOf } from "../../base/collections.ts";
import { compareValues } from "../../data/columns/order.ts";
import type { Sorted, SortedBag, States } from "./states.ts";

export type Known = Sorted[number];

const EMPTY: SortedBag = { added: [], removed: [] };
/** Lists as short as this always swallow each other. */
const FEW_VALUES = 32;

export function sortedBagAt(states: States, cell: number): SortedBag {
  const extra = states.extras?.get(cell);
  return typeof extra === "object" && "added" in extra ? extra : EMPTY;
}

/** It may sort `values` in place. */
export function sorted(values: Known[]): Sorted {
  const areMany = values.length > FEW_VALUES && values.every((value) => typeof value === "number");
  return areMany ? Array.from(new Float64Array(values).sort()) : values.sort(compareValues);
}

export function withValues({ added, removed }: SortedBag, values: Sorted): SortedBag {
  return { added: stacked(added, values), removed };
}

/** The bag must hold the values. */
export function withoutValues({ added, removed }: SortedBag, values: Sorted): SortedBag {
  const bag = { added, removed: stacked(removed, values) };
  return 2 * lengthOf(bag.removed) + FEW_VALUES > lengthOf(added) ? { added: [valuesIn(bag)], removed: [] } : bag;
}

export function valuesIn({ added, removed }: SortedBag): Sorted {
  if (added.length === 1 && removed.length === 0) return added[0];
  const [all, gone] = [added, removed].map((lists) => (lists.length > 0 ? lists.reduceRight(merged) : []));
  if (gone.length === 0) return all;
  let next = 0;
  return all.filter((value) => {
    const isGone = next < gone.length && compareValues(value, gone[next]) === 0;
    if (isGone) next++;
    return !isGone;
  });
}

/** The value that has `rank` others before it. */
export function valueOfRank({ added, removed }: SortedBag, rank: number): Known {
  if (added.length === 1 && removed.length === 0) return added[0][rank];
  const countUpTo = (lists: readonly Sorted[], value: Known): number =>
    sumOf(lists, (list) => firstWhere(0, list.length, (i) => compareValues(list[i], value) > 0));
  const isFarEnough = (value: Known): boolean => countUpTo(added, value) - countUpTo(removed, value) > rank;
  const firsts = added.flatMap((list) => list[firstWhere(0, list.length, (i) => isFarEnough(list[i]))] ?? []);
  return firsts.sort(compareValues)[0];
}

function stacked(lists: readonly Sorted[], values: Sorted): Sorted[] {
  let [kept, top] = [lists.length, values];
  while (kept > 0 && lists[kept - 1].length <= 2 * top.length + FEW_VALUES) top = merged(lists[--kept], top);
  return [...lists.slice(0, kept), top];
}

function merged(a: Sorted, b: Sorted): Sorted {
  const all: Known[] = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; )
    all.push(j === b.length || (i < a.length && compareValues(a[i], b[j]) <= 0) ? a[i++] : b[j++]);
  return all;
}

function lengthOf(lists: readonly Sorted[]): number {
  return sumOf(lists, ({ length }) => length);
}
