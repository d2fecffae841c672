import type { Table } from "../../shared/columns/table.ts";

/** What a row of a batch asks for. `SKIP` marks a row that was rejected. */
export const Op = { INSERT: 0, UPSERT: 1, IGNORE: 2, DELETE: 3, SKIP: 4 } as const;

/** Where a row came from, for messages. */
export interface Origin {
  readonly file?: string;
  readonly unit: "line" | "row";
  readonly number: number;
}

/** A bounded part of a batch, converted to the array's columns. A delete's other columns than its identity mean nothing. */
export interface Slice {
  readonly table: Table;
  readonly ops: Uint8Array;
  /** Set on the first slice of a batch. */
  readonly isFirst?: boolean;
  originOf(row: number): Origin;
}
