/** Finding the rows of a bulk load whose identities are taken. Equal identities meet in one chunk, so each is checked alone. */

import { takeNumbers } from "../../shared/data/columns/column.ts";
import { encodeTable } from "../../shared/data/columns/encoding.ts";
import { KeyTable } from "../../shared/data/columns/key-table.ts";
import { hasRepeats } from "../../shared/data/columns/repeats.ts";
import { allRows, pickRows } from "../../shared/data/columns/rows.ts";
import { NOT_FOUND } from "../../shared/data/columns/slots.ts";
import { numbersOf, pickColumns, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { type Conflicts, DESCRIBED_CONFLICTS } from "../../shared/wire/protocol/bulk.ts";
import type { ChunkRef } from "../../shared/wire/protocol/messages.ts";
import type { Job } from "../jobs/index.ts";
import { chunkOf, type RunStore } from "../storage/index.ts";

export const FREE = -1;

/**
 * For each row, the row that has its identity first: an earlier one, or the row itself if a stored one has it. That is
 * `FREE` for the others. Undefined if all are free. `identities` are the `columns` of the chunk's new rows.
 */
export async function findTaken(
  identities: Table,
  columns: readonly number[],
  stored: ChunkRef | undefined,
  runs: RunStore,
  job: Job,
): Promise<Int32Array | undefined> {
  if (!stored && !hasRepeats(identities)) return undefined;
  const distinct = new KeyTable();
  const numbers = distinct.intern(identities);
  const isStored = new Uint8Array(distinct.size);
  for (const live of stored ? chunkOf(stored.runs.map(await runs.load([stored], job, columns))) : []) {
    const found = distinct.find(pickColumns(live.run.table, columns));
    for (let row = 0; row < found.length; row++)
      if (found[row] !== NOT_FOUND && !live.dead?.[row]) isStored[found[row]] = 1;
  }
  const firsts = new Int32Array(distinct.size).fill(FREE);
  const taken = numbers.map((number, row) => {
    if (isStored[number] === 1) return row;
    const first = firsts[number];
    if (first === FREE) firsts[number] = row;
    return first;
  });
  return taken.some((first) => first !== FREE) ? taken : undefined;
}

export function conflictsOf(taken: Int32Array, identities: Table, origins: Table): Conflicts {
  const rows = allRows(taken.length).filter((row) => taken[row] !== FREE);
  const described = rows.subarray(0, DESCRIBED_CONFLICTS);
  return {
    ordinals: takeNumbers(numbersOf(origins, 0), rows),
    identities: encodeTable(takeRows(identities, described)),
    origins: encodeTable(takeRows(origins, described)),
    firsts: encodeTable(takeRows(origins, pickRows(taken, described))),
  };
}
