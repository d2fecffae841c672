import { concatTables, type Table } from "../../../shared/data/columns/table.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import type { StageOf } from "../../sql/index.ts";
import { type ChunkSet, mergeOwnRuns, type Transaction } from "../../storage/index.ts";
import { deltaOf } from "./materialisation-delta.ts";
import { applyChanges, applyDeltas } from "./propagate.ts";

/** Adds rows to a bag of rows, or takes them away, in slices of bounded size. */
export async function changeRows(
  transaction: Transaction,
  chunks: ChunkSet,
  tables: AsyncIterable<Table>,
  sign: Sign,
): Promise<void> {
  for await (const slice of inSlices(transaction, tables)) {
    const [gained, lost] = sign === 1 ? [slice, undefined] : [undefined, slice];
    await applyDeltas(transaction, [await deltaOf(transaction, chunks, gained, lost)]);
    await mergeOwnRuns(transaction, [chunks.array]);
  }
}

/** Adds rows to a materialisation, in the same way. */
export async function addRows(
  transaction: Transaction,
  stage: StageOf<"materialisation">,
  tables: AsyncIterable<Table>,
): Promise<void> {
  const merge = (): Promise<void> => mergeOwnRuns(transaction, [stage.id]);
  for await (const gained of inSlices(transaction, tables)) {
    await applyChanges(transaction, stage, { gained }, (delta) => applyDeltas(transaction, [delta]), merge);
    await merge();
  }
}

async function* inSlices({ snapshot }: Transaction, tables: AsyncIterable<Table>): AsyncGenerator<Table> {
  const held: Table[] = [];
  let rows = 0;
  for await (const table of tables) {
    held.push(table);
    if ((rows += table.length) < snapshot.settings["batch.slice_rows"]) continue;
    yield concatTables(held.splice(0));
    rows = 0;
  }
  if (rows > 0) yield concatTables(held);
}
