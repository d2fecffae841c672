import type { Column, NumberColumn, StringColumn } from "../../shared/data/columns/column.ts";
import { textAt } from "../../shared/data/columns/texts.ts";
import { type Field, isFloating, isInteger } from "../../shared/data/types.ts";
import { refuseColumn } from "../astro/cell-writers.ts";
import { quoted } from "../astro/options.ts";

/** So many of an integer type's lowest values are candidates for TNULL. */
const CANDIDATES = 2 ** 16;
const INSTEAD = "export to VOTable or Parquet";

/** What a FITS header must say of a column, gathered from all of its values. */
export class Survey {
  hasNulls = false;
  /** In bytes. */
  longestText = 0;
  /** How many values are NaN or the empty string, which FITS does not tell from NULL. */
  nullLike = 0;
  private readonly lowest: number;
  /** 1 for each candidate that is among the values. */
  private taken?: Uint8Array;

  constructor(readonly field: Field) {
    this.lowest = field.type === "int32" ? -(2 ** 31) : -(2 ** 63);
  }

  add(column: Column): void {
    this.hasNulls ||= column.nulls?.includes(1) ?? false;
    if (column.kind === "string") this.addTexts(column);
    else if (isInteger(this.field.type)) this.addIntegers(column);
    else if (isFloating(this.field.type)) this.addReals(column);
  }

  /** The integer that stands for NULL, if one is needed: the lowest that is not among the values. */
  get sentinel(): bigint | undefined {
    if (!this.hasNulls || !isInteger(this.field.type)) return undefined;
    const free = this.taken?.indexOf(0) ?? 0;
    if (free < 0)
      refuseColumn(
        this.field,
        `FITS needs an unused integer for NULL, and the lowest ${CANDIDATES} are used; ${INSTEAD}`,
      );
    return BigInt(this.lowest) + BigInt(free);
  }

  private addIntegers({ values, low }: NumberColumn): void {
    for (let row = 0; row < values.length; row++) {
      const place = values[row] - this.lowest + (low ? low[row] : 0);
      if (place >= CANDIDATES) continue;
      this.taken ??= new Uint8Array(CANDIDATES);
      this.taken[place] = 1;
    }
  }

  private addReals({ values }: NumberColumn): void {
    for (let row = 0; row < values.length; row++) if (Number.isNaN(values[row])) this.nullLike++;
  }

  private addTexts({ codes, texts, nulls }: StringColumn): void {
    const { bytes, offsets } = texts;
    const mayHaveNul = bytes.includes(0);
    const refuse = (code: number, why: string): never =>
      refuseColumn(this.field, `${why}, as in ${quoted(textAt(texts, code))}; change the value, or ${INSTEAD}`);
    for (let row = 0; row < codes.length; row++) {
      const start = offsets[codes[row]];
      const end = offsets[codes[row] + 1];
      if (start === end) {
        if (!nulls?.[row]) this.nullLike++;
        continue;
      }
      this.longestText = Math.max(this.longestText, end - start);
      const last = bytes[end - 1];
      if (last === 32 || (last >= 9 && last <= 13))
        refuse(codes[row], "readers of FITS drop blanks at the end of a text");
      if (mayHaveNul)
        for (let at = start; at < end; at++)
          if (bytes[at] === 0) refuse(codes[row], "in FITS a NUL character ends a text");
    }
  }
}
