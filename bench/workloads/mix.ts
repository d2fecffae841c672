import { shuffled } from "../../datasets/shuffled.ts";
import { upTo } from "../../shared/base/collections.ts";
import { concatTables, sliceRows, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { SEED } from "../harness/data.ts";
import type { Batch, Input, Size, Workload } from "./workload.ts";

/** Of a batch's changes, this share are updates, and as many again are deletes. */
const SHARE = 0.1;

/**
 * The workload with 20% updates and deletes, which hit random rows of the first load. An update gives a row a new
 * position and new values. Where the position is the identity, that takes a delete and an insert.
 */
export function mixOf(workload: Workload): Workload {
  return { ...workload, name: `${workload.name}-mix`, isMix: true, input: (size) => mixedInput(workload, size) };
}

async function mixedInput(workload: Workload, size: Size): Promise<Input> {
  const updates = Math.ceil(SHARE * size.batchRows);
  const hits = 2 * updates;
  if (hits * size.batches > size.rows) throw new RangeError("These batches would remove more rows than there are.");
  const fresh = await workload.input({ ...size, batchRows: size.batchRows - updates });
  const base = fresh.rowsAfter(0);
  const victims = Int32Array.from(shuffled(upTo(base.length), SEED));
  const batches = fresh.batches.map(({ added }, i): Batch => {
    const removed = takeRows(base, victims.subarray(i * hits, (i + 1) * hits));
    const updated = withKeysOf(sliceRows(removed, 0, updates), sliceRows(added, 0, updates), workload);
    return { added: concatTables([updated, sliceRows(added, updates, added.length)]), removed };
  });
  const rowsAfter = (count: number): Table => {
    const survivors = takeRows(base, victims.slice(count * hits).sort());
    return concatTables([survivors, ...batches.slice(0, count).map(({ added }) => added)]);
  };
  return { batches, rowsAfter };
}

function withKeysOf(old: Table, fresh: Table, { fields, identity }: Workload): Table {
  const isKey = (column: number): boolean => column >= 2 && identity.includes(fields[column].name);
  return { ...fresh, columns: fresh.columns.map((column, i) => (isKey(i) ? old.columns[i] : column)) };
}
