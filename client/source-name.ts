import { createHash } from "node:crypto";
import { basename } from "node:path";
import { valueAt } from "../shared/data/columns/column.ts";
import { RESERVED_PREFIX, type SourceBlock } from "../shared/data/source.ts";
import { toJson } from "../shared/data/values/display.ts";
import type { LoadOptions } from "./session.ts";

/** What logrotate adds to a name, as in `log.csv.1` and `log.csv-20240131`. */
const ROTATION = /(?<=\.(?:[ct]sv|txt|dat|log|ndjson|jsonl))(?:\.\d+|-\d{8,})$/i;

/**
 * The names by which an array may know a stream's source. The first is a hash of the file's name and first row, which
 * stay the same when the file grows, is rotated or is compressed. The others are those that storage format 4 may have
 * used: it took `.1` and `.gz` for part of the name, and had no implied columns.
 */
export function sourceNames(
  { fields, table, typing }: SourceBlock,
  path: string,
  { mode = "insert", id = "" }: LoadOptions,
): string[] {
  const cellsOf = (withImplied: boolean): string[] =>
    fields.flatMap(({ name, type, isImplied }, i) => {
      if (name.startsWith(RESERVED_PREFIX) || (isImplied && !withImplied)) return [];
      const value = valueAt(table.columns[i], 0);
      if (typing !== "json") return [String(value)];
      // Later rows of JSON can add a column to the first block, or change the type of one.
      return value === null ? [] : [String(toJson(value, type))];
    });
  const nameOf = (file: string, cells: readonly string[]): string =>
    createHash("sha256")
      .update(JSON.stringify([file, mode, id, cells]))
      .digest("hex")
      .slice(0, 24);
  const plain = basename(path).replace(/\.gz$/i, "");
  const old = [plain, basename(path), `${plain}.gz`].map((file) => nameOf(file, cellsOf(false)));
  return [...new Set([nameOf(plain.replace(ROTATION, ""), cellsOf(true)), ...old])];
}
