import { isNull, type StringColumn, valueAt } from "../../shared/data/columns/column.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { Field } from "../../shared/data/types.ts";
import { type JsonValue, toJson } from "../../shared/data/values/display.ts";
import { ByteWriter } from "../common/byte-writer.ts";

const [COMMA, LINE_FEED] = Buffer.from(",\n");

/** By byte: whether it may need quotes wherever it stands, and whether it is safe at the start or the end of a text. */
const NEEDS_QUOTES = bytesLike(/[",\r\n]/);
const IS_SAFE_EDGE = bytesLike(/(?![=+@-])[!-~]/);

function bytesLike(pattern: RegExp): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))));
}

/** Writes rows as CSV. Numbers and simple texts go from bytes to bytes, and `fieldOf` spells all other values. */
export class LineWriter extends ByteWriter {
  constructor(
    private readonly fields: readonly Field[],
    private readonly fieldOf: (value: JsonValue) => string,
  ) {
    super();
  }

  linesOf({ columns, length }: Table): string {
    const types = this.fields.map(({ type }) => type);
    this.size = 0;
    for (let row = 0; row < length; row++) {
      for (let i = 0; i < types.length; i++) {
        const column = columns[i];
        this.reserve(1);
        if (i > 0) this.bytes[this.size++] = COMMA;
        if (isNull(column, row)) continue;
        const isWritten =
          column.kind === "string" ? this.addSimpleText(column, row) : this.addNumber(column, row, types[i]);
        if (!isWritten) this.add(this.fieldOf(toJson(valueAt(column, row), types[i])));
      }
      this.reserve(1);
      this.bytes[this.size++] = LINE_FEED;
    }
    return this.bytes.toString("utf8", 0, this.size);
  }

  private addSimpleText({ texts: { bytes, offsets }, codes }: StringColumn, row: number): boolean {
    const start = offsets[codes[row]];
    const end = offsets[codes[row] + 1];
    if (start === end || !IS_SAFE_EDGE[bytes[start]] || !IS_SAFE_EDGE[bytes[end - 1]]) return false;
    this.reserve(end - start);
    let { size } = this;
    for (let at = start; at < end; at++) {
      if (NEEDS_QUOTES[bytes[at]]) return false;
      this.bytes[size++] = bytes[at];
    }
    this.size = size;
    return true;
  }
}
