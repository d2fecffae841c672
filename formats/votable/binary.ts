/**
 * The rows of a VOTable's BINARY or BINARY2 stream, from its base64 text.
 *
 * A row is its cells end to end, and a cell of variable length begins with a count. In BINARY2 a row begins with a bit
 * for each column, set where the cell is NULL.
 */

import { LIMITS } from "../../shared/base/limits.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import type { BinaryCells } from "../astro/binary-cells.ts";
import { Layout } from "../astro/layout.ts";
import { refuse } from "../astro/options.ts";
import type { ReadOptions } from "../common/format.ts";
import { binaryColumn, type VoField } from "./fields.ts";

const BLOCK_BYTES = 2 ** 18;
const BLOCK_VALUES = 2 ** 20;
export const COUNT_BYTES = 4;

export class BinaryTable {
  private readonly layout: Layout<BinaryCells>;
  private readonly flagBytes: number;
  private parts: Buffer[] = [];
  private heldBytes = 0;
  private wantedBytes = BLOCK_BYTES;
  /** Base64 that does not yet make a group of four. */
  private letters = "";
  rowCount = 0;

  constructor(
    private readonly fields: readonly VoField[],
    hasFlags: boolean,
    isExact: boolean,
    private readonly options: ReadOptions,
  ) {
    this.layout = new Layout(
      fields.map((field) => binaryColumn(field, options.encoding, hasFlags && isExact)),
      options,
    );
    this.flagBytes = hasFlags ? Math.ceil(fields.length / 8) : 0;
    if (fields.every(({ count, isVariable }) => count === 0 && !isVariable)) this.refuse(0, "every FIELD is empty");
  }

  /** Whether `text` is base64. Node's decoder would skip what is not. */
  write(text: string): boolean {
    const letters = this.letters + text.replace(/[ \t\n]+/g, "");
    if (/[^A-Za-z0-9+/=]/.test(letters)) return false;
    const whole = letters.length - (letters.length % 4);
    this.letters = letters.slice(whole);
    // A writer that encodes piece by piece pads each piece.
    for (const piece of letters.slice(0, whole).split(/(?<==)(?!=)/)) {
      if (piece.length % 4 !== 0 || piece.endsWith("===")) return false;
      this.hold(Buffer.from(piece, "base64"));
    }
    return true;
  }

  private hold(bytes: Buffer): void {
    this.parts.push(bytes);
    this.heldBytes += bytes.length;
  }

  /** The whole rows that have come, once they are worth a block. A table with no rows gives one empty block. */
  *take(isWhole: boolean): Generator<SourceBlock> {
    if (isWhole) this.hold(Buffer.from(this.letters, "base64"));
    else if (this.heldBytes < this.wantedBytes) return;
    let bytes = Buffer.concat(this.parts);
    for (let found = this.findRows(bytes); found.length > 0; found = this.findRows(bytes)) {
      yield this.blockOf(bytes, found);
      this.rowCount += found.length;
      bytes = bytes.subarray(found.bounds[found.length * (this.fields.length + 1)]);
    }
    [this.parts, this.heldBytes] = [[bytes], bytes.length];
    // A long row is measured again from its start, so the wait grows with it.
    this.wantedBytes = Math.max(BLOCK_BYTES, 2 * bytes.length);
    if (!isWhole) return;
    if (bytes.length > 0 || this.letters.length === 1)
      this.refuse(0, "the STREAM ends within this row; it is cut short, or does not fit the FIELDs");
    if (this.rowCount === 0) yield this.blockOf(bytes, { length: 0, bounds: [] });
  }

  private findRows(bytes: Buffer): FoundRows {
    const { fields } = this;
    const bounds = [0];
    let length = 0;
    for (let at = 0; bounds.length < BLOCK_VALUES; length++) {
      const start = at;
      bounds.push((at += this.flagBytes));
      for (const { name, bits, count, isVariable } of fields) {
        if (isVariable && (at += COUNT_BYTES) > bytes.length) return { length, bounds };
        const steps = isVariable ? bytes.readUInt32BE(at - COUNT_BYTES) : 1;
        // astropy counts the steps of a matrix and gives each bit a byte. The standard counts primitives and packs
        // bits.
        if (isVariable && (count > 1 ? steps > 0 : bits === 1 && steps > 1))
          this.refuse(
            length,
            `writers disagree on the size of an array like ${name}; save the table as TABLEDATA or FITS`,
          );
        bounds.push((at += Math.ceil((steps * count * bits) / 8)));
        if (at - start > LIMITS.textRowCharacters)
          this.refuse(
            length,
            `the column ${name} claims to end ${at - start} bytes into the row; is the STREAM damaged?`,
          );
      }
      if (at > bytes.length) break;
    }
    return { length, bounds };
  }

  private blockOf(bytes: Buffer, { length, bounds }: FoundRows): SourceBlock {
    const stride = this.fields.length + 1;
    const cells = { bytes, starts: new Int32Array(length), ends: new Int32Array(length) };
    const cellsOf = (column: number): BinaryCells => {
      const skipped = this.fields[column].isVariable ? COUNT_BYTES : 0;
      for (let row = 0; row < length; row++) {
        cells.starts[row] = bounds[row * stride + column + 1] + skipped;
        cells.ends[row] = bounds[row * stride + column + 2];
      }
      return cells;
    };
    const nullsOf = (column: number): Uint8Array => {
      const nulls = new Uint8Array(length);
      for (let row = 0; row < length; row++)
        nulls[row] = (bytes[bounds[row * stride] + (column >> 3)] >> (7 - (column & 7))) & 1;
      return nulls;
    };
    return this.layout.block(length, cellsOf, this.flagBytes > 0 ? { nullsOf } : {});
  }

  /** `row` counts from the first that has not been handed on. */
  private refuse(row: number, why: string): never {
    return refuse(this.options, `row ${this.rowCount + row + 1}`, why);
  }
}

interface FoundRows {
  readonly length: number;
  /** 0, and then for each row where its flags and each of its cells end. */
  readonly bounds: readonly number[];
}
