/** What pandas and astropy record about a table in the metadata of Parquet and Arrow, beyond its columns' types. */

import { z } from "zod";
import { checkLimit } from "../../shared/base/limits.ts";
import { buildColumn } from "../../shared/data/columns/column.ts";
import { sliceRows } from "../../shared/data/columns/table.ts";
import { RESERVED_PREFIX, type SourceBlock } from "../../shared/data/source.ts";
import { fitsInt64, narrow } from "../../shared/data/types.ts";
import { SERIALIZED_COLUMNS, withMasksApplied } from "./astropy-masks.ts";
import { withColumns } from "./blocks.ts";
import { parseJsonLine } from "./json-numbers.ts";

export type Metadata = ReadonlyMap<string, string>;

/** An index that pandas stores as three numbers, in place of a column. */
interface RangeIndex {
  readonly name: string;
  readonly start: bigint;
  readonly step: bigint;
  readonly length: number;
}

const INTEGER = z
  .union([z.int(), z.string().regex(/^-?\d{1,19}$/)])
  .transform(BigInt)
  .refine(fitsInt64);
const RANGE = z.object({
  kind: z.literal("range"),
  name: z.union([z.string().min(1), z.number()]).transform(String),
  start: INTEGER,
  stop: INTEGER,
  step: INTEGER.refine((step) => step !== 0n),
});
const PANDAS = z.object({
  index_columns: z.array(z.unknown()).catch([]),
  columns: z.array(z.object({ field_name: z.unknown().optional(), numpy_type: z.unknown().optional() })).catch([]),
});

/** The unit in the metadata of one of Arrow's fields. */
export function unitIn(metadata: Metadata): string | undefined {
  return metadata.get("unit") ?? metadata.get("units");
}

/** Damaged metadata is ignored, so that the file still loads. */
function pandasIn(metadata: Metadata): z.infer<typeof PANDAS> | undefined {
  const text = metadata.get("pandas");
  try {
    return text === undefined ? undefined : PANDAS.parse(parseJsonLine(text));
  } catch {
    return undefined;
  }
}

/** The names of the columns that were durations in pandas. */
export function timedeltasIn(metadata: Metadata): Set<unknown> {
  const columns = pandasIn(metadata)?.columns ?? [];
  return new Set(columns.filter((each) => /^timedelta64/.test(String(each.numpy_type))).map((each) => each.field_name));
}

/** pandas stores a period as a count of days, months or years since 1970, which would pass for a plain number. */
function withoutPeriods(block: SourceBlock, pandas: z.infer<typeof PANDAS> | undefined): SourceBlock {
  const periods = (pandas?.columns ?? []).filter(({ numpy_type }) => /^period\[/.test(String(numpy_type)));
  const isPeriod = (name: string): boolean => periods.some(({ field_name }) => field_name === name);
  const skipped = block.fields.flatMap(({ name }) => (isPeriod(name) ? { name, type: "pandas period" } : []));
  if (skipped.length === 0) return block;
  const kept = withColumns(block, (columns) => columns.filter(({ name }) => !isPeriod(name)));
  return { ...kept, unreadable: [...(block.unreadable ?? []), ...skipped] };
}

function rangeIndexIn(pandas: z.infer<typeof PANDAS> | undefined): RangeIndex | undefined {
  const range = RANGE.safeParse(pandas?.index_columns[0]).data;
  if (!range || range.name.startsWith(RESERVED_PREFIX)) return undefined;
  const { name, start, stop, step } = range;
  return { name, start, step, length: Math.max(0, Number((stop - start + step + (step > 0n ? -1n : 1n)) / step)) };
}

/** astropy lists the columns as in the header of ECSV, or else as the fields of a VOTable. */
async function unitsIn(metadata: Metadata): Promise<Map<string, string>> {
  const units = new Map<string, string>();
  for (const [field] of metadata.get("IVOA.VOTable-Parquet.content")?.matchAll(/<FIELD\s[^<]*/g) ?? []) {
    const [name, unit] = [/\sname=(?:"([^"]*)"|'([^']*)')/, /\sunit=(?:"([^"]*)"|'([^']*)')/].map((attribute) =>
      attribute.exec(field)?.slice(1).join(""),
    );
    if (name && unit) units.set(name, unit);
  }
  const [yaml = ""] = metadata.get("table_meta_yaml")?.split(/^meta:/m, 1) ?? [];
  if (!yaml.includes("unit")) return units;
  checkLimit(yaml.length, "astropyMetadataCharacters", "the length of astropy's list of columns");
  const { isMap, isSeq, parseDocument } = await import("yaml");
  const list = parseDocument(yaml, { schema: "failsafe", uniqueKeys: false }).get("datatype");
  for (const item of isSeq(list) ? list.items.filter(isMap) : []) {
    const [name, unit] = [item.get("name"), item.get("unit")];
    if (typeof name === "string" && typeof unit === "string") units.set(name, unit);
  }
  return units;
}

/**
 * All the blocks of one table, with its units, its masks as NULLs, and its index as a column.
 *
 * Programs that filter or split a table copy the metadata, whose range then numbers other rows. Such an index is
 * reported as unreadable: at once if `rowCount` is known, and otherwise as soon as it shows.
 */
export async function* withWriterMetadata(
  blocks: AsyncIterable<SourceBlock>,
  metadata: Metadata,
  rowCount?: number,
): AsyncGenerator<SourceBlock> {
  const units = await unitsIn(metadata);
  const hasMasks = metadata.get("table_meta_yaml")?.includes(SERIALIZED_COLUMNS);
  const pandas = pandasIn(metadata);
  const index = rangeIndexIn(pandas);
  let last: SourceBlock | undefined;
  let rowsBefore = 0;
  for await (const given of blocks) {
    const fields = given.fields.map((field) =>
      units.has(field.name) ? { ...field, unit: units.get(field.name) } : field,
    );
    last = withoutPeriods(hasMasks ? withMasksApplied({ ...given, fields }) : { ...given, fields }, pandas);
    const rowsAfter = rowsBefore + last.table.length;
    const fits = index && rowsAfter <= index.length && (rowCount ?? index.length) === index.length;
    yield index ? withIndex(last, index, fits ? rowsBefore : undefined, rowCount === undefined) : last;
    rowsBefore = rowsAfter;
  }
  if (last && index && rowCount === undefined && rowsBefore < index.length)
    yield withIndex({ ...last, table: sliceRows(last.table, 0, 0) }, index, undefined);
}

/** Without `firstRow`, the index does not fit the table. */
function withIndex(
  block: SourceBlock,
  { name, start, step, length }: RangeIndex,
  firstRow?: number,
  mayVary = false,
): SourceBlock {
  const { fields, table, unreadable = [] } = block;
  if (fields.some((field) => field.name === name)) return block;
  const misfit = { name, type: `pandas index of another table, with ${length} rows` };
  if (firstRow === undefined) return { ...block, unreadable: [...unreadable, misfit] };
  const [first, stride] = [Number(start) + firstRow * Number(step), Number(step)];
  const isSmall = Math.abs(Number(start)) + length * Math.abs(stride) <= Number.MAX_SAFE_INTEGER;
  const column = buildColumn("int64", table.length, (row) =>
    isSmall ? first + row * stride : narrow(start + BigInt(firstRow + row) * step),
  );
  return withColumns(block, (columns) => [
    { name, type: "int64", isImplied: true, ...(mayVary && { mayVary }), column },
    ...columns,
  ]);
}
