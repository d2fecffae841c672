import { asNumbers, buildColumn, numberColumn, valueAt } from "../../shared/data/columns/column.ts";
import type { DataType } from "../../shared/data/types.ts";
import type { Decoder } from "../astro/layout.ts";
import type { FitsHeader } from "./header.ts";

/**
 * Applies column `n`'s TSCAL and TZERO. `largest` bounds the size of the stored numbers, if they are integers.
 * An integer that is only shifted stays exact, which is how FITS stores unsigned ones.
 */
export function scaled<Cells>(stored: Decoder<Cells>, header: FitsHeader, n: number, largest?: number): Decoder<Cells> {
  const scale = header.real(`TSCAL${n}`) ?? 1;
  const zero = header.real(`TZERO${n}`) ?? 0;
  if (scale === 1 && zero === 0) return stored;
  if (largest === undefined || scale !== 1 || !Number.isInteger(zero)) return linear(stored, "double", scale, zero);
  const reach = largest + Math.abs(zero);
  if (Number.isSafeInteger(reach)) return linear(stored, reach < 2 ** 31 ? "int32" : "int64", 1, zero);
  // Some writers round 2^63 to the 16 digits that identify the double.
  return digits(stored, BigInt(zero === 2 ** 63 ? zero : (header.integer(`TZERO${n}`) ?? zero)));
}

function linear<Cells>(stored: Decoder<Cells>, type: DataType, scale: number, zero: number): Decoder<Cells> {
  return {
    type,
    decode(cells, blame) {
      const { values, nulls } = asNumbers(stored.decode(cells, blame));
      const result = new Float64Array(values.length);
      for (let row = 0; row < result.length; row++) if (!nulls?.[row]) result[row] = values[row] * scale + zero;
      return numberColumn(result, nulls);
    },
  };
}

/** Half of all unsigned 64-bit values fit no type of ours, and their digits lose nothing. */
function digits<Cells>(stored: Decoder<Cells>, zero: bigint): Decoder<Cells> {
  return {
    type: "string",
    decode(cells, blame) {
      const column = stored.decode(cells, blame);
      return buildColumn("string", column.length, (row) => {
        const value = valueAt(column, row);
        return value === null ? null : String(BigInt(value) + zero);
      });
    },
  };
}
