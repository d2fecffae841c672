/** Spark, Hive, Dask and DuckDB keep the column by which they split a table only in its folders' names: `band=g/`. */

import { unescape as decodePercents } from "node:querystring";
import { type NamedColumn, withColumns } from "../formats/common/blocks.ts";
import { constantColumn } from "../shared/data/columns/column.ts";
import { foldName } from "../shared/data/schema.ts";
import { RESERVED_PREFIX, type SourceBlock } from "../shared/data/source.ts";

const NULLS = ["", "__HIVE_DEFAULT_PARTITION__", "NULL"];

/** `block` with a column for each of `folders` that is named `name=value`, unless the file has that column itself. */
export function withPartitions(block: SourceBlock, folders: readonly string[]): SourceBlock {
  const pairs = folders.flatMap((folder) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(folder) ?? [];
    return name ? [{ name: decodePercents(name), value: NULLS.includes(value) ? null : decodePercents(value) }] : [];
  });
  if (pairs.length === 0) return block;
  const { fields, table, unreadable = [] } = block;
  const own = new Set([...fields, ...unreadable].map(({ name }) => foldName(name)));
  // Of two folders with one name, the deeper counts.
  const deepest = new Map(pairs.map((pair) => [foldName(pair.name), pair]));
  const added = [...deepest].flatMap(([folded, { name, value }]): NamedColumn[] => {
    if (own.has(folded) || folded.startsWith(RESERVED_PREFIX)) return [];
    const column = constantColumn("string", table.length, value);
    return [{ name, type: "string", typing: "none", isImplied: true, column }];
  });
  return withColumns(block, (columns) => [...columns, ...added]);
}
