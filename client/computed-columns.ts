import { pickColumns, sliceRows } from "../shared/data/columns/table.ts";
import { foldName, indexOfName } from "../shared/data/schema.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import type { Spelling } from "../shared/data/values/spelling.ts";
import { type AssignmentOutline, FILE_COLUMN } from "../shared/wire/protocol/batches.ts";
import type { LoadOptions, Session } from "./session.ts";

const ROWS_AT_ONCE = 2 ** 16;

/**
 * The columns that `options.set` computes for a block's rows, in consecutive blocks. Only the coordinator can evaluate
 * SQL, so the rows are sent to it.
 */
export async function* computedColumns(
  session: Session,
  block: SourceBlock,
  assignments: readonly AssignmentOutline[],
  { set }: LoadOptions,
  spelling: Spelling,
): AsyncGenerator<SourceBlock> {
  const read = new Set(assignments.flatMap(({ reads }) => reads.map(foldName)));
  const isKnown = (name: string): boolean =>
    name === FILE_COLUMN || indexOfName([...block.fields, ...assignments], name) >= 0;
  // Only the columns that are read are sent, and the first, which carries the number of rows. If a name is unknown, all
  // are sent, so that the error can list them.
  const sendsAll = ![...read].every(isKnown);
  const places = [...block.fields.keys()].filter(
    (i) => sendsAll || i === 0 || read.has(foldName(block.fields[i].name)),
  );
  const fields = places.map((i) => block.fields[i]);
  for (let from = 0; from === 0 || from < block.table.length; from += ROWS_AT_ONCE) {
    const table = sliceRows(pickColumns(block.table, places), from, from + ROWS_AT_ONCE);
    yield* session.preview({ fields, table, file: block.file, spelling }, set);
  }
}
