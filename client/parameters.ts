import { types } from "node:util";
import { type DataType, fitsInt64 } from "../shared/data/types.ts";
import type { JsonValue } from "../shared/data/values/display.ts";
import { type Cell, textOf } from "./objects.ts";

/** The value of a `$1` as it is sent. What JSON cannot hold goes as a text with its type. */
export type SentParameter = JsonValue | { readonly type: DataType; readonly value: string };

export function parameterOf(cell: Cell, index: number): SentParameter {
  if (typeof cell === "boolean" || (typeof cell === "number" && Number.isFinite(cell))) return cell;
  const value = textOf(cell, `parameter $${index + 1}`);
  if (value === null || typeof cell === "string") return value;
  if (types.isDate(cell)) return { type: "timestamp", value };
  return { type: typeof cell === "bigint" && fitsInt64(cell) ? "int64" : "double", value };
}
