/**
 * The slots of our hash tables, which use open addressing and are at most half full. A slot is two numbers: a hash, and
 * its entry's number plus one, or 0 where it is free.
 */
import { unread } from "./fetch.ts";

export const NOT_FOUND = -1;

/** Entries are sought this many at a time, so that the slots which `fetchSlots` brings are still in the cache. */
export const SLOTS_AT_ONCE = 512;

/** Moving the entries costs as much as adding them, so a table grows fourfold until it is this long. */
const MOST_SPARE_INTEGERS = 2 ** 21;

/** `old`, or a longer table with the same entries if it has no room for `count` in all. */
export function withRoom(old: Int32Array, count: number): Int32Array {
  if (4 * count <= old.length && old.length > 0) return old;
  const least = 2 ** Math.ceil(Math.log2(4 * Math.max(8, count)));
  const slots = new Int32Array(old.length < MOST_SPARE_INTEGERS ? Math.max(least, 4 * old.length) : least);
  const mask = slots.length - 2;
  for (let from = 0; from < old.length; from += 2) {
    if (old[from + 1] === 0) continue;
    let slot = old[from] & mask;
    while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
    slots[slot] = old[from];
    slots[slot + 1] = old[from + 1];
  }
  return slots;
}

/** Brings the first slot of each hash into the cache. In a loop of their own, the loads do not wait for each other. */
export function fetchSlots(slots: Int32Array, hashes: Int32Array, from: number, to: number): void {
  const mask = slots.length - 2;
  let sum = 0;
  for (let row = from; row < to; row++) sum |= slots[hashes[row] & mask];
  unread[0] = sum;
}
