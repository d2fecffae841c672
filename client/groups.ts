import { fail } from "../shared/base/errors.ts";
import { isNull, valueAt } from "../shared/data/columns/column.ts";
import { indexOfName } from "../shared/data/schema.ts";
import { LINE_COLUMN, PROBLEM_COLUMN, RESERVED_PREFIX, type SourceBlock } from "../shared/data/source.ts";
import type { Value } from "../shared/data/types.ts";
import { showValue } from "../shared/data/values/display.ts";

/**
 * Holds the values of a computed `--batch-by`. It is a block's last column, and is removed before the block is sent.
 */
export const CUT_COLUMN = `${RESERVED_PREFIX}cut`;

/** The stretches of a source's rows that share their value in the column of `--batch-by`. */
export class BatchGroups {
  private readonly seen = new Set<Value>();
  private current?: Value;

  constructor(private readonly column: string) {}

  /** Begins a group with the block's first row, and fails if its value has had a group before. */
  begin(block: SourceBlock): void {
    const index = this.indexIn(block);
    const value = valueAt(block.table.columns[index], 0);
    // The latest value may go on, in a file that has grown since it was last streamed.
    if (this.seen.has(value) && !Object.is(this.current, value)) {
      const lines = block.table.columns[indexOfName(block.fields, LINE_COLUMN)];
      const shown = showValue(value, block.fields[index].type);
      fail(
        "bad_input",
        `${block.file}${lines ? `, line ${valueAt(lines, 0)}` : ""}, column ${this.column}: ${shown} comes back after another value; sort the file by ${this.column}`,
      );
    }
    this.seen.add((this.current = value));
  }

  /** The first row of the block, from `from` on, that is not of the current group. */
  endIn(block: SourceBlock, from = 0): number {
    const { fields, table } = block;
    const index = this.indexIn(block);
    const [values, problems] = [table.columns[index], table.columns[indexOfName(fields, PROBLEM_COLUMN)]];
    const isComputed = fields[index].name === CUT_COLUMN;
    // A row that cannot be read, or for which nothing could be computed, stays with those before it.
    const isBad = (row: number): boolean => (problems && !isNull(problems, row)) || (isComputed && isNull(values, row));
    let row = from;
    while (row < table.length && (Object.is(valueAt(values, row), this.current) || isBad(row))) row++;
    return row;
  }

  /** Notes the values of rows that were loaded before. */
  passOver(block: SourceBlock): void {
    const values = block.table.columns[this.indexIn(block)];
    for (let row = this.endIn(block); row < block.table.length; row = this.endIn(block, row))
      this.seen.add((this.current = valueAt(values, row)));
  }

  private indexIn({ fields, file }: SourceBlock): number {
    const index = fields.at(-1)?.name === CUT_COLUMN ? fields.length - 1 : indexOfName(fields, this.column);
    return index >= 0 ? index : fail("bad_input", `${file} has no column ${this.column} to cut batches by`);
  }
}
