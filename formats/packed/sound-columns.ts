/** Whether a column that came from outside keeps the rules of `column.ts`, on which kernels rely without looking. */
import { kernels } from "../../shared/base/kernels.ts";
import { blank } from "../../shared/base/workspace.ts";
import type { Column, NumberColumn, StringColumn } from "../../shared/data/columns/column.ts";
import { endsOfIntegers } from "../../shared/data/columns/ends.ts";
import { countOfTexts } from "../../shared/data/columns/texts.ts";
import { type DataType, fitsInt64, isFloating, isWide } from "../../shared/data/types.ts";
import { isMidnight } from "../../shared/data/values/dates.ts";
import { areUtf8 } from "../common/utf8-texts.ts";

export function isSound(column: Column, type: DataType): boolean {
  if (column.kind === "string") return hasSoundTexts(column);
  const { values, low, nulls } = column;
  if (nulls?.some((isNull, row) => isNull === 1 && !Object.is(values[row], 0))) return false;
  if (type === "date" && values.some((micros, row) => !isMidnight(micros) || low?.[row])) return false;
  if (!isFloating(type)) return hasSoundIntegers(column, type);
  return (
    !low && (type === "double" || kernels.packFloats(values, values.length, blank(Uint8Array, 4 * values.length)) === 1)
  );
}

function hasSoundTexts({ texts, codes, nulls }: StringColumn): boolean {
  const { offsets } = texts;
  if (!kernels.areTextsSound(offsets, countOfTexts(texts), codes, codes.length) || !areUtf8(texts)) return false;
  return !nulls?.some((isNull, row) => isNull === 1 && offsets[codes[row]] < offsets[codes[row] + 1]);
}

function hasSoundIntegers({ values, low }: NumberColumn, type: DataType): boolean {
  if (low && !isWide(type)) return false;
  if (values.length === 0) return true;
  const ends = endsOfIntegers(values);
  if (!ends) return false;
  const { least, most } = ends;
  if (type === "bool") return least >= 0 && most <= 1;
  if (type === "int32") return least >= -(2 ** 31) && most < 2 ** 31;
  if (!low) return Number.isSafeInteger(least) && Number.isSafeInteger(most);
  if (!kernels.areResidues(values, low, values.length)) return false;
  const isNearEnd = Math.max(-least, most) >= 2 ** 63;
  const fits = (value: number, row: number): boolean =>
    Number.isFinite(value) && fitsInt64(BigInt(value) + BigInt(low[row]));
  return !isNearEnd || values.every(fits);
}
