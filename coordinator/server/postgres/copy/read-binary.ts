import { withRows } from "../../../../shared/data/columns/table.ts";
import type { SourceBlock } from "../../../../shared/data/source.ts";
import type { Field, Value } from "../../../../shared/data/types.ts";
import { refuse } from "../errors.ts";
import { readBinary } from "../values/binary.ts";
import { type PostgresType, typeOf } from "../values/types.ts";
import { BINARY_HEADER } from "./format.ts";

/** The binary format of `COPY`: a header, and rows that are each a count of values, and each value after its length. */
export class BinarySplitter {
  /** Set after the count −1. */
  isOver = false;
  private hasBegun = false;
  private readonly types: readonly PostgresType[];
  /** A value may be wider than its column, whose type then judges it. */
  private readonly fields: readonly Field[];

  constructor(columns: readonly Field[]) {
    this.types = columns.map(typeOf);
    this.fields = columns.map(({ name, type }) => ({
      name,
      type: type === "int32" ? "int64" : type === "float" ? "double" : type,
    }));
  }

  /** The whole rows at the start of `bytes`, and how many bytes they take. */
  split(bytes: Buffer, isLast: boolean): { block: SourceBlock; taken: number } {
    const { fields } = this;
    if (!this.hasBegun && bytes.toString("latin1", 0, BINARY_HEADER.length) !== BINARY_HEADER)
      refuse("badCopy", "the data does not begin as a binary COPY does");
    let taken = this.hasBegun ? 0 : BINARY_HEADER.length;
    this.hasBegun = true;
    const rows: Value[][] = [];
    for (let end = this.takeRow(bytes, taken, rows); end >= 0; end = this.takeRow(bytes, taken, rows)) taken = end;
    if (isLast && !this.isOver && taken < bytes.length) refuse("badCopy", "the last row is cut short");
    return {
      block: withRows(fields, rows),
      taken,
    };
  }

  /** Adds the row at `from`. Returns its end, or −1 if it is not there. */
  private takeRow(bytes: Buffer, from: number, rows: Value[][]): number {
    if (from + 2 > bytes.length) return -1;
    const count = bytes.readInt16BE(from);
    this.isOver = count === -1;
    if (this.isOver) return -1;
    if (count !== this.types.length) refuse("badCopy", `a row has ${count} values, not ${this.types.length}`);
    const row: Value[] = [];
    let at = from + 2;
    for (const type of this.types) {
      if (at + 4 > bytes.length) return -1;
      const length = bytes.readInt32BE(at);
      if (length < -1) refuse("badCopy", `a value has ${length} bytes`);
      const start = at + 4;
      at = start + Math.max(0, length);
      if (at > bytes.length) return -1;
      row.push(length < 0 ? null : readBinary(bytes.subarray(start, at), type));
    }
    rows.push(row);
    return at;
  }
}
