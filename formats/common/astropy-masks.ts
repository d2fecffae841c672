import { valueAt } from "../../shared/data/columns/column.ts";
import { blanked } from "../../shared/data/null-texts.ts";
import type { SourceBlock } from "../../shared/data/source.ts";

/** What astropy writes in a header when it has split columns into several. */
export const SERIALIZED_COLUMNS = "__serialized_columns__";

export const MASK_SUFFIX = ".mask";

/** The lines of a FITS header's comments that tell astropy which columns have masks. The names must be ASCII. */
export function describeMasks(names: readonly string[]): string[] {
  // With no blank in a name, no card can end in one, which readers would drop.
  const text = (name: string): string => JSON.stringify(name).replaceAll(" ", "\\x20");
  const described = names.flatMap((name) => [
    `${text(name)}:`,
    "  __class__: astropy.table.column.MaskedColumn",
    ...Object.entries({ data: name, mask: name + MASK_SUFFIX }).flatMap(([key, own]) => [
      `  ${key}: !astropy.table.SerializedColumn`,
      `    name: ${text(own)}`,
    ]),
  ]);
  return [
    "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--",
    "datatype: []",
    "meta:",
    `  ${SERIALIZED_COLUMNS}:`,
    ...described.map((line) => `    ${line}`),
    "--END-ASTROPY-SERIALIZED-COLUMNS--",
  ];
}

/** astropy can write a masked column `x` as its raw values and a column `x.mask`. This puts the two together again. */
export function withMasksApplied(block: SourceBlock): SourceBlock {
  const { fields, table } = block;
  const places = new Map(fields.map(({ name }, index) => [name, index]));
  const columns = [...table.columns];
  const masks = new Set<number>();
  for (const [index, { name, type }] of fields.entries()) {
    const masked =
      type === "bool" && name.endsWith(MASK_SUFFIX) ? places.get(name.slice(0, -MASK_SUFFIX.length)) : undefined;
    if (masked === undefined) continue;
    columns[masked] = blanked(columns[masked], (row) => valueAt(table.columns[index], row) === 1);
    masks.add(index);
  }
  const isKept = (_: unknown, index: number): boolean => !masks.has(index);
  return { ...block, fields: fields.filter(isKept), table: { ...table, columns: columns.filter(isKept) } };
}
