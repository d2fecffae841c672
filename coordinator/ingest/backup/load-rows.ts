import { Readable } from "node:stream";
import { readArrow } from "../../../formats/arrow/reader.ts";
import { fail } from "../../../shared/base/errors.ts";
import { namedFieldsOf } from "../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { SliceWriter } from "../batch/slice-writer.ts";
import { Ingest } from "../convert/ingest.ts";

/** Inserts rows into an array that only the transaction knows, with a batch's checks. Returns how many rows. */
export async function loadRows(
  transaction: Transaction,
  array: ArrayEntry,
  blocks: AsyncIterable<SourceBlock>,
): Promise<number> {
  // Nothing widens here, so a value must fit the type that its column has.
  const ingest = new Ingest({ schema: { ...array.schema, guessed: [] } });
  const sliceRows = transaction.snapshot.settings["batch.slice_rows"];
  const writer = new SliceWriter(ingest, "insert");
  let rows = 0;
  for await (const slice of ingest.slices(blocks, "insert", sliceRows)) {
    await writer.add(transaction, array, slice);
    rows += slice.table.length;
  }
  await writer.finish(transaction, array);
  return rows;
}

/** The rows of a backup's Arrow streams. */
export async function* blocksOf(
  { schema }: ArrayEntry,
  streams: AsyncIterable<Uint8Array>,
): AsyncGenerator<SourceBlock> {
  const names = namedFieldsOf(schema).map(({ name }) => name);
  for await (const stream of streams) {
    for await (const { fields, table } of readArrow(Readable.from([stream]))) {
      // A batch would take a missing column for NULLs.
      if (fields.length !== names.length || fields.some(({ name }, i) => name !== names[i]))
        fail("bad_input", `some rows do not have the columns ${names.join(", ")}`);
      yield { fields, table };
    }
  }
}
