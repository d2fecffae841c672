import { valueAt } from "../../shared/data/columns/column.ts";
import { blanked } from "../../shared/data/null-texts.ts";
import type { SourceBlock } from "../../shared/data/source.ts";

/** What astropy writes in a header when it has split columns into several. */
export const SERIALIZED_COLUMNS = "__serialized_columns__";

const SUFFIX = ".mask";

/** astropy can write a masked column `x` as its raw values and a column `x.mask`. This puts the two together again. */
export function withMasksApplied(block: SourceBlock): SourceBlock {
  const { fields, table } = block;
  const places = new Map(fields.map(({ name }, index) => [name, index]));
  const columns = [...table.columns];
  const masks = new Set<number>();
  for (const [index, { name, type }] of fields.entries()) {
    const masked = type === "bool" && name.endsWith(SUFFIX) ? places.get(name.slice(0, -SUFFIX.length)) : undefined;
    if (masked === undefined) continue;
    columns[masked] = blanked(columns[masked], (row) => valueAt(table.columns[index], row) === 1);
    masks.add(index);
  }
  const isKept = (_: unknown, index: number): boolean => !masks.has(index);
  return { ...block, fields: fields.filter(isKept), table: { ...table, columns: columns.filter(isKept) } };
}
