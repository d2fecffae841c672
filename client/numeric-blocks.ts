import { isDeepStrictEqual } from "node:util";
import { matchNames } from "../shared/data/column-names.ts";
import { type Column, numberColumn, type StringColumn } from "../shared/data/columns/column.ts";
import { bytesOf, concatTables } from "../shared/data/columns/table.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import { type DataType, type Field, isInteger, isNumeric } from "../shared/data/types.ts";
import { Kind } from "../shared/data/values/kinds.ts";
import type { DecimalMark } from "../shared/data/values/numbers.ts";
import { plainNumbersOf } from "../shared/data/values/plain-numbers.ts";
import { learnSpelling } from "../shared/data/values/spelling.ts";

/** Small blocks are joined up to this size, as sending a block has a fixed cost equal to some thousands of values. */
const BLOCK_BYTES = 2 * 2 ** 20;

/**
 * One file's blocks, with numbers in place of text that can only mean those numbers. Numbers are cheaper to send, and
 * spare the coordinator most of its work. A block that shows the file's decimal mark stays text, so that the
 * coordinator learns the mark too.
 */
export async function* withNumbers(
  blocks: AsyncIterable<SourceBlock>,
  targets: readonly Field[],
  givenMark?: DecimalMark,
): AsyncGenerator<SourceBlock> {
  let mark = givenMark;
  let isFirst = true;
  for await (const block of blocks) {
    const fields = [...block.fields];
    const matches = matchNames(targets, fields);
    const types = new Map(
      targets.flatMap(({ type }, i) => (isNumeric(type) ? matches[i].map((place) => [place, type]) : [])),
    );
    const unread: (Field & { column: Column })[] = [];
    const columns = block.table.columns.map((column, i) => {
      const type = types.get(i);
      if (!type || column.kind !== "string") return column;
      const isWhole = isInteger(type) || mark !== ".";
      const numbers = isFirst ? undefined : numbersIn(column, type, isWhole);
      if (numbers) fields[i] = { ...fields[i], type: isWhole ? "int64" : "double" };
      else unread.push({ name: fields[i].name, column, type });
      return numbers ?? column;
    });
    mark = learnSpelling({ decimal: mark }, unread).decimal;
    isFirst = false;
    yield { ...block, fields, table: { ...block.table, columns } };
  }
}

/** Joins small blocks of one file that have the same columns. */
export async function* gathered(blocks: AsyncIterable<SourceBlock>): AsyncGenerator<SourceBlock> {
  let held: SourceBlock[] = [];
  let size = 0;
  const take = (): SourceBlock => {
    const all = { ...held[0], table: concatTables(held.map(({ table }) => table)) };
    [held, size] = [[], 0];
    return all;
  };
  for await (const block of blocks) {
    const bytes = bytesOf(block.table);
    const isLarge = bytes >= BLOCK_BYTES / 2;
    const [first] = held;
    if (first && (isLarge || !isDeepStrictEqual([first.fields, first.unreadable], [block.fields, block.unreadable])))
      yield take();
    held.push(block);
    size += bytes;
    if (isLarge || size >= BLOCK_BYTES) yield take();
  }
  if (held.length > 0) yield take();
}

/** The texts as numbers, or undefined unless each is NULL or a plain number. */
function numbersIn(column: StringColumn, type: DataType, isWhole: boolean): Column | undefined {
  const { values, low, seen } = plainNumbersOf(column);
  // Beyond 2^53 only the text tells another type whether digits would be lost.
  const wide = type === "int64" ? Kind.WIDE : 0;
  const taken = Kind.INTEGER | Kind.PADDED | wide | (isWhole ? 0 : Kind.WHOLE | Kind.REAL);
  return seen & ~taken ? undefined : numberColumn(values, column.nulls, low);
}
