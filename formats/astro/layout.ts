import { fail } from "../../shared/base/errors.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import { type Column, stringsOf } from "../../shared/data/columns/column.ts";
import { blanked } from "../../shared/data/null-texts.ts";
import { foldName } from "../../shared/data/schema.ts";
import { RESERVED_PREFIX, type SourceBlock, type Unreadable } from "../../shared/data/source.ts";
import type { DataType } from "../../shared/data/types.ts";
import { listed } from "../../shared/data/values/display.ts";
import { blockOfColumns, lineColumn, type NamedColumn, problemColumns } from "../common/blocks.ts";
import { type ReadOptions, sourceOf } from "../common/format.ts";
import { quoted } from "./options.ts";

/** Called for each cell that is not what its column declares. The reason follows the value: "x" + "is not a number". */
export type Blame = (row: number, value: string, reason: string) => void;

/** Turns one column's cells, as a format stores them, into values. */
export interface Decoder<Cells> {
  readonly type: DataType;
  decode(cells: Cells, blame: Blame): Column;
}

/** A column as a header declares it. `holds` describes one that we cannot store. */
export type Declared<Cells> = { readonly name: string; readonly unit?: string } & (
  | Decoder<Cells>
  | { readonly holds: string }
);

export interface RowFacts {
  readonly lines?: readonly number[];
  /** Why each row could not be split into cells, with a hole for each row that could. */
  readonly problems?: string[];
  /** Flags that make cells NULL, whatever they hold. */
  readonly nullsOf?: (column: number) => Uint8Array;
}

/** A table's declared columns. `block` decodes some rows' cells by them. */
export class Layout<Cells> {
  constructor(
    readonly columns: readonly Declared<Cells>[],
    private readonly options: ReadOptions,
  ) {
    const source = sourceOf(options);
    checkLimit(columns.length, "sourceColumns", `${source}: the number of columns`);
    if (columns.length === 0) fail("bad_input", `${source}: the table has no columns`);
    const reserved = columns.find(({ name }) => foldName(name).startsWith(RESERVED_PREFIX));
    if (reserved) fail("bad_input", `${source}: the column name ${quoted(reserved.name)} is reserved`);
    const foreign = columns.flatMap((column) =>
      "holds" in column ? [`${column.name} has the type ${column.holds}`] : [],
    );
    if (foreign.length === columns.length)
      fail("bad_input", `${source}: no column holds one plain value for each row: ${listed(foreign)}`);
  }

  block(length: number, cellsOf: (column: number) => Cells, facts: RowFacts = {}): SourceBlock {
    const { lines, problems = [], nullsOf } = facts;
    const columns: NamedColumn[] = [];
    const unreadable: Unreadable[] = [];
    for (const [index, declared] of this.columns.entries()) {
      const { name, unit } = declared;
      if ("holds" in declared) {
        unreadable.push({ name, type: declared.holds });
        continue;
      }
      const nulls = nullsOf?.(index);
      const decoded = declared.decode(cellsOf(index), (row, value, reason) => {
        if (!nulls?.[row]) problems[row] ??= `has ${value} for ${name}, which ${reason}`;
      });
      const column = nulls ? blanked(decoded, (row) => nulls[row] === 1) : decoded;
      columns.push({ name, type: declared.type, ...(unit && { unit }), column });
    }
    if (lines) columns.push(lineColumn(lines));
    columns.push(...problemColumns(problems, length));
    return { ...blockOfColumns(columns, length), file: this.options.file, unreadable };
  }
}

/** A decoder that also turns `sentinel`, which may be NaN, into NULL. */
export function withSentinel<Cells>(
  { type, decode }: Decoder<Cells>,
  sentinel: number | bigint | string,
): Decoder<Cells> {
  const nearest = typeof sentinel === "bigint" ? Number(sentinel) : sentinel;
  const residue = typeof sentinel === "bigint" ? Number(sentinel - BigInt(nearest)) : 0;
  return {
    type,
    decode(cells, blame) {
      const column = decode(cells, blame);
      if (column.kind === "string") {
        const texts = stringsOf(column);
        return blanked(column, (row) => texts[row] === sentinel);
      }
      const { values, low } = column;
      if (Number.isNaN(nearest)) return blanked(column, (row) => Number.isNaN(values[row]));
      return blanked(column, (row) => values[row] === nearest && (low?.[row] ?? 0) === residue);
    },
  };
}
