import { allRows } from "../../../shared/data/columns/rows.ts";
import { type Table, takeRows } from "../../../shared/data/columns/table.ts";
import { Op } from "../../../shared/data/net-effect.ts";

/** The type that a value needs, if its column of guessed integers is too narrow for it. */
export const Need = { NOTHING: 0, INT64: 1, DOUBLE: 2 } as const;

/**
 * A stretch of a slice's rows in which some values of one column need a wider type. The slice holds them in that type.
 */
export interface Outgrown {
  readonly column: number;
  readonly start: number;
  /** A `Need` for each row from `start` on. */
  readonly needs: Uint8Array;
  /** A value as the source gave it, by its place in `needs`. */
  show(at: number): string;
}

/** Where a row came from, for messages. */
export interface Origin {
  readonly file?: string;
  readonly unit: "line" | "row";
  readonly number: number;
}

/** A bounded part of a batch, converted to the array's columns. In a delete, only the identity's columns count. */
export interface Slice {
  readonly table: Table;
  readonly ops: Uint8Array;
  /** Set if these are stored rows that are to go: each one's place in its chunk. */
  readonly places?: Int32Array;
  readonly outgrown?: readonly Outgrown[];
  /** Set if it is as large as a slice may be, so that the batch is likely to go on. */
  readonly isFull?: boolean;
  /** For each row: the number of its file among `Ingest.sources`, and its line or row there. */
  readonly origins: Table;
  originOf(row: number): Origin;
}

/** The slice that deletes some stored rows, whose places are known. */
export function deletionOf(table: Table, places: Int32Array): Slice {
  const { length } = table;
  const originOf = (row: number): Origin => ({ unit: "row", number: row + 1 });
  return { table, places, ops: new Uint8Array(length).fill(Op.DELETE), origins: { columns: [], length }, originOf };
}

export function withoutSkipped(slice: Slice): Slice {
  if (!slice.ops.includes(Op.SKIP)) return slice;
  const rows = allRows(slice.ops.length).filter((row) => slice.ops[row] !== Op.SKIP);
  return {
    ...slice,
    table: takeRows(slice.table, rows),
    ops: Uint8Array.from(rows, (row) => slice.ops[row]),
    origins: takeRows(slice.origins, rows),
    originOf: (row) => slice.originOf(rows[row]),
  };
}
