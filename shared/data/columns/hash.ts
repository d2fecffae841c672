import { type NumberColumn, type StringColumn, stringAt } from "./column.ts";
import type { Table } from "./table.ts";

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);

function mix(hash: number, word: number): number {
  const mixed = Math.imul(hash ^ word, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

/**
 * A 32-bit hash of each row. Equal rows hash alike, with 0 equal to −0 and NaN to NaN.
 * Key directories and view checkpoints depend on these values, so they are part of the stored format.
 */
export function hashRows(table: Table): Int32Array {
  return hashWith(1, table);
}

/** The same for a table in memory. Wide integers that are close together often agree in `hashRows`, but not here. */
export function hashKeys(table: Table): Int32Array {
  return hashWith(0x01000193, table);
}

function hashWith(lowFactor: number, table: Table): Int32Array {
  const hashes = new Int32Array(table.length);
  for (const column of table.columns) {
    if (column.kind === "string") hashStrings(column, hashes);
    else hashNumbers(column, lowFactor, hashes);
  }
  for (let row = 0; row < hashes.length; row++) hashes[row] = mix(hashes[row], hashes[row] >>> 17);
  return hashes;
}

function hashNumbers({ values, low }: NumberColumn, lowFactor: number, hashes: Int32Array): void {
  for (let row = 0; row < hashes.length; row++) {
    double[0] = values[row] || 0;
    hashes[row] = mix(mix(hashes[row] + 1, halves[1]), halves[0] + (low === null ? 0 : Math.imul(low[row], lowFactor)));
  }
}

/** A text is hashed as its UTF-16 code units, which in ASCII are its bytes. */
function hashStrings(column: StringColumn, hashes: Int32Array): void {
  const { bytes, offsets } = column.texts;
  for (let row = 0; row < hashes.length; row++) {
    const from = offsets[column.codes[row]];
    const to = offsets[column.codes[row] + 1];
    let hash = mix(hashes[row] + 1, to - from);
    let at = from;
    for (; at < to && bytes[at] < 0x80; at++) hash = mix(hash, bytes[at]);
    hashes[row] = at === to ? hash : hashString(stringAt(column, row), hashes[row]);
  }
}

function hashString(text: string, before: number): number {
  let hash = mix(before + 1, text.length);
  for (let at = 0; at < text.length; at++) hash = mix(hash, text.charCodeAt(at));
  return hash;
}
