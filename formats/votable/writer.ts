/**
 * Writes a VOTable whose rows are BINARY2, the one form that keeps every number's bits and has a NULL for every type.
 * A row `(7, NULL, "é")` of an `int32`, a `bool` and a `string` is, before base64:
 *
 *     40          a bit for each column, set for NULL
 *     00000007  00  00000001 00e9
 */
import { sumOf } from "../../shared/base/collections.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import { withUniqueNames } from "../../shared/data/column-names.ts";
import { asNumbers, asStrings, type StringColumn } from "../../shared/data/columns/column.ts";
import { sliceRows, type Table } from "../../shared/data/columns/table.ts";
import type { DataType, Field } from "../../shared/data/types.ts";
import { viewOf } from "../astro/binary-cells.ts";
import { CELL_WRITERS, refuseColumn, TIMESTAMP_BYTES } from "../astro/cell-writers.ts";
import { COUNT_BYTES } from "./binary.ts";
import { EXACT_INFO } from "./fields.ts";

/** A `char` must be ASCII, and the FIELD is written before any value is known. */
const DECLARATIONS: Record<DataType, string> = {
  bool: 'datatype="boolean"',
  int32: 'datatype="int"',
  int64: 'datatype="long"',
  float: 'datatype="float"',
  double: 'datatype="double"',
  string: 'datatype="unicodeChar" arraysize="*"',
  timestamp: `datatype="char" arraysize="${TIMESTAMP_BYTES}" xtype="timestamp"`,
  date: `datatype="char" arraysize="${TIMESTAMP_BYTES}" xtype="timestamp"`,
  interval: 'datatype="double" unit="s"',
};

const BLOCK_BYTES = 2 ** 22;
/** Base64 has no padding after a multiple of three bytes. */
const LINE_BYTES = 3 * 2 ** 12;
const NOT_XML = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;

export async function* writeVoTable(named: readonly Field[], tables: AsyncIterable<Table>): AsyncGenerator<string> {
  const fields = withUniqueNames(named);
  yield `<?xml version="1.0" encoding="UTF-8"?>
<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">
<RESOURCE type="results">
<INFO name="${EXACT_INFO}" value="true">Only flagged cells are NULL, no text is padded, and times are UTC.</INFO>
<TABLE>
${fields.map((field) => `<FIELD name="${escapedName(field)}" ${DECLARATIONS[field.type]}/>\n`).join("")}<DATA><BINARY2><STREAM encoding="base64">\n`;
  let rest = Buffer.alloc(0);
  for await (const table of tables) {
    for (const block of blocksOf(fields, table)) {
      const lines: string[] = [];
      for (rest = Buffer.concat([rest, block]); rest.length >= LINE_BYTES; rest = rest.subarray(LINE_BYTES))
        lines.push(rest.toString("base64", 0, LINE_BYTES), "\n");
      yield lines.join("");
    }
  }
  yield `${rest.toString("base64")}\n</STREAM></BINARY2></DATA>\n</TABLE>\n</RESOURCE>\n</VOTABLE>\n`;
}

/** A parser would turn a tab or a line break in an attribute into a space. */
function escapedName(field: Field): string {
  if (NOT_XML.test(field.name)) refuseColumn(field, "XML cannot hold a character of its name; rename it with AS");
  return field.name.replace(/[&<>"\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function* blocksOf(fields: readonly Field[], table: Table): Generator<Buffer> {
  const sizes = rowSizesOf(fields, table);
  for (let from = 0, to = 0; from < table.length; from = to) {
    let size = 0;
    while (to < table.length && size < BLOCK_BYTES) size += sizes[to++];
    // No file is written that could not be loaded again.
    checkLimit(sizes[to - 1], "textRowCharacters", "the size in bytes of a VOTable's row");
    yield encodeRows(fields, sliceRows(table, from, to), sizes.subarray(from, to), size);
  }
}

function flagBytesOf(fields: readonly Field[]): number {
  return Math.ceil(fields.length / 8);
}

function rowSizesOf(fields: readonly Field[], { columns, length }: Table): Float64Array {
  const fixed = sumOf(fields, ({ type }) => (type === "string" ? COUNT_BYTES : CELL_WRITERS[type].bytes));
  const sizes = new Float64Array(length).fill(flagBytesOf(fields) + fixed);
  for (const column of columns) {
    if (column.kind !== "string") continue;
    const { bytes, offsets } = column.texts;
    for (let row = 0; row < length; row++) {
      const code = column.codes[row];
      let units = 0;
      // Each character has one byte that is no continuation, and one of four bytes takes two units of UTF-16.
      for (let at = offsets[code], end = offsets[code + 1]; at < end; at++)
        if ((bytes[at] & 0xc0) !== 0x80) units += bytes[at] < 0xf0 ? 1 : 2;
      sizes[row] += 2 * units;
    }
  }
  return sizes;
}

function encodeRows(fields: readonly Field[], { columns, length }: Table, sizes: Float64Array, size: number): Buffer {
  const bytes = Buffer.alloc(size);
  const view = viewOf(bytes);
  const rowStarts = new Int32Array(length);
  for (let row = 1; row < length; row++) rowStarts[row] = rowStarts[row - 1] + sizes[row - 1];
  const starts = rowStarts.slice();
  const advance = (step: number): void => {
    for (let row = 0; row < length; row++) starts[row] += step;
  };
  advance(flagBytesOf(fields));
  for (const [i, { name, type }] of fields.entries()) {
    const { nulls } = columns[i];
    if (nulls) for (let row = 0; row < length; row++) bytes[rowStarts[row] + (i >> 3)] |= nulls[row] << (7 - (i & 7));
    if (type === "string") {
      putUtf16(asStrings(columns[i]), view, starts);
    } else {
      CELL_WRITERS[type].put(asNumbers(columns[i]), view, starts, name);
      advance(CELL_WRITERS[type].bytes);
    }
  }
  return bytes;
}

/** Writes each row's count of units and its text, and moves `starts` past them. */
function putUtf16({ codes, texts: { bytes, offsets } }: StringColumn, view: DataView, starts: Int32Array): void {
  for (let row = 0; row < starts.length; row++) {
    let next = starts[row] + COUNT_BYTES;
    for (let at = offsets[codes[row]], end = offsets[codes[row] + 1]; at < end; next += 2) {
      let point = bytes[at++];
      if (point >= 0x80) {
        const following = point < 0xe0 ? 1 : point < 0xf0 ? 2 : 3;
        point &= 0x3f >> following;
        for (let n = 0; n < following; n++) point = (point << 6) | (bytes[at++] & 0x3f);
        if (following === 3) {
          view.setUint16(next, 0xd7c0 + (point >> 10));
          next += 2;
          point = 0xdc00 + (point & 0x3ff);
        }
      }
      view.setUint16(next, point);
    }
    view.setUint32(starts[row], (next - starts[row] - COUNT_BYTES) / 2);
    starts[row] = next;
  }
}
