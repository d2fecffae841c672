import { concatTables, type Table } from "../../../shared/data/columns/table.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import { type ChunkSet, mergeOwnRuns, type Transaction } from "../../storage/index.ts";
import { deltaOf } from "./materialisation-delta.ts";
import { applyDeltas } from "./propagate.ts";

/** Adds rows to a bag of rows, or takes them away, in slices of bounded size. */
export async function changeRows(
  transaction: Transaction,
  chunks: ChunkSet,
  tables: AsyncIterable<Table>,
  sign: Sign,
): Promise<void> {
  const held: Table[] = [];
  let rows = 0;
  const flush = async (): Promise<void> => {
    const slice = concatTables(held.splice(0));
    rows = 0;
    const [gained, lost] = sign === 1 ? [slice, undefined] : [undefined, slice];
    await applyDeltas(transaction, [await deltaOf(transaction, chunks, gained, lost)]);
    await mergeOwnRuns(transaction, [chunks.array]);
  };
  for await (const table of tables) {
    held.push(table);
    rows += table.length;
    if (rows >= transaction.snapshot.settings["batch.slice_rows"]) await flush();
  }
  if (rows > 0) await flush();
}
