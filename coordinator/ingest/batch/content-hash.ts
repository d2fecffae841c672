import { createHash, type Hash } from "node:crypto";
import { type Texts, takeTexts } from "../../../shared/data/columns/texts.ts";
import type { Slice } from "../convert/slice.ts";

/**
 * Tells whether a batch sent again is the same batch. It covers the rows as converted, so neither a file's name, format
 * and column order nor the cuts between slices count. The catalog stores it, so it is part of the format.
 */
export class ContentHash {
  private readonly lanes: Hash[] = [];
  /**
   * How many lanes count: those up to the last column that has had a value. Later columns are left out, as the array
   * may have gained them since the batch was first sent.
   */
  private lanesUsed = 1;

  add({ table, ops }: Slice): void {
    let lane = 0;
    const feed = (data: NodeJS.ArrayBufferView): void => {
      this.lanes[lane] ??= createHash("sha256");
      this.lanes[lane++].update(data);
    };
    feed(ops);
    for (const column of table.columns) {
      feed(column.nulls ?? new Uint8Array(table.length));
      if (column.kind === "string") {
        const texts = takeTexts(column.texts, column.codes);
        feed(texts.bytes);
        feed(utf16LengthsOf(texts));
      } else {
        feed(column.values);
        // An integer's residue beside its double is at most 512 either way, so it fits in 16 bits.
        feed(column.low ? new Int16Array(column.low) : new Int16Array(table.length));
      }
      if (!column.nulls || column.nulls.includes(0)) this.lanesUsed = Math.max(this.lanesUsed, lane);
    }
  }

  digest(): string {
    return this.lanes
      .slice(0, this.lanesUsed)
      .reduce((all, lane) => all.update(lane.digest()), createHash("sha256"))
      .digest("base64url");
  }
}

/** A byte that continues a character counts nothing, and one that begins a character of four bytes counts two. */
function utf16LengthsOf({ bytes, offsets }: Texts): Int32Array {
  const lengths = new Int32Array(offsets.length - 1);
  for (let row = 0; row < lengths.length; row++) {
    for (let at = offsets[row]; at < offsets[row + 1]; at++)
      lengths[row] += +((bytes[at] & 0xc0) !== 0x80) + +(bytes[at] >= 0xf0);
  }
  return lengths;
}
