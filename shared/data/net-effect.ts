import { rowsWith } from "./columns/rows.ts";

/** What a row of a batch asks for. `SKIP` marks a row that was rejected. */
export const Op = { INSERT: 0, UPSERT: 1, IGNORE: 2, DELETE: 3, SKIP: 4 } as const;

/** What some rows of a batch add up to, when they are applied in order. */
export interface NetEffect {
  /** The rows that end up stored, in order. */
  readonly inserted: Int32Array;
  /** For each identity, how many of its stored rows go. */
  readonly removals: Int32Array;
}

const NONE = -1;

/**
 * Plays some rows against what is stored. `identities` numbers each row's identity, and `stored` counts
 * the stored rows of each. Unless identities are `unique`, equal rows pile up and a delete takes the latest away.
 *
 * With the key 1 stored and the key 2 not:
 *
 *     row 0    upsert 1    the stored row goes, and row 0 stands
 *     row 1    insert 2    row 1 stands
 *     row 2    delete 2    row 1 falls again
 *
 * So row 0 is inserted, and the key 1 has one removal.
 */
export function netEffect(
  ops: Uint8Array,
  identities: Int32Array,
  stored: Int32Array,
  unique: boolean,
  onConflict: (row: number, earlierRow: number | undefined) => void,
): NetEffect {
  const removals = new Int32Array(stored.length);
  /** For each identity, a stack of the rows that stand so far, linked through `below`. */
  const top = new Int32Array(stored.length).fill(NONE);
  const below = new Int32Array(ops.length);
  const stands = new Uint8Array(ops.length);
  for (let row = 0; row < ops.length; row++) {
    const op = ops[row];
    const identity = identities[row];
    const isThere = top[identity] !== NONE || removals[identity] < stored[identity];
    if (isThere && op === Op.IGNORE) continue;
    if (isThere && op === Op.INSERT && unique) {
      onConflict(row, top[identity] === NONE ? undefined : top[identity]);
      continue;
    }
    if (isThere && op !== Op.INSERT) {
      if (top[identity] === NONE) {
        removals[identity]++;
      } else {
        stands[top[identity]] = 0;
        top[identity] = below[top[identity]];
      }
    }
    if (op === Op.DELETE) continue;
    below[row] = top[identity];
    top[identity] = row;
    stands[row] = 1;
  }
  return { inserted: rowsWith(stands, 1), removals };
}
