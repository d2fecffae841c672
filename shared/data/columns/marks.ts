/**
 * Sets of rows that cost what they hold, however many rows there could be. Each is a flag for every row, in an array
 * that is lent out and comes back with all its flags cleared.
 */

import { sumOf } from "../../base/collections.ts";
import { rowsThat } from "./rows.ts";

/** Clearing so many flags in a row takes as long as clearing one by its number. */
const FLAGS_AT_ONCE = 64;

let spare: Uint8Array | undefined;

/** At least `length` flags, all 0. */
export function borrowFlags(length: number): Uint8Array {
  const flags = spare && spare.length >= length ? spare : new Uint8Array(2 * length);
  spare = undefined;
  return flags;
}

/** Takes back flags of which only the `listed` ones are set, all below `length`. */
export function returnFlags(flags: Uint8Array, length: number, listed: readonly Int32Array[]): void {
  if (FLAGS_AT_ONCE * sumOf(listed, (rows) => rows.length) > length) flags.fill(0, 0, length);
  else for (const rows of listed) for (let i = 0; i < rows.length; i++) flags[rows[i]] = 0;
  spare = flags;
}

/** The rows of all the lists, each once, in the order that they come. All are below `length`. */
export function distinctRows(lists: readonly Int32Array[], length: number): Int32Array {
  const seen = borrowFlags(length);
  const listed = sumOf(lists, (rows) => rows.length);
  const found = new Int32Array(Math.min(length, listed));
  let count = 0;
  for (const rows of lists) {
    for (let i = 0; i < rows.length; i++) {
      if (seen[rows[i]] === 0) found[count++] = rows[i];
      seen[rows[i]] = 1;
    }
  }
  const distinct = 2 * count > found.length ? found.subarray(0, count) : found.slice(0, count);
  returnFlags(seen, length, [distinct]);
  return distinct;
}

/** The places in `rows` of those that are among the `wanted`. All are below `length`. */
export function placesAmong(rows: Int32Array, wanted: readonly Int32Array[], length: number): Int32Array {
  const isWanted = borrowFlags(length);
  for (const own of wanted) for (let i = 0; i < own.length; i++) isWanted[own[i]] = 1;
  const places = rowsThat(rows.length, (i) => isWanted[rows[i]] === 1);
  returnFlags(isWanted, length, wanted);
  return places;
}
