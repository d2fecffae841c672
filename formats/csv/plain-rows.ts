/**
 * Splits whole lines of UTF-8 into columns of texts, with no JavaScript string. It takes only *plain* rows: each has as
 * many fields as the header, is not blank, and closes its quotes right at a field's end. For anything else it declines
 * all the lines, and `text-rows.ts` reads them.
 *
 *     1,"a ""b"""⏎2,⏎    ──▶    "1", "2"   and   `a "b"`, NULL
 */
import { isUtf8 } from "node:buffer";
import { bytesIn } from "../../shared/base/bytes.ts";
import { upTo } from "../../shared/base/collections.ts";
import { kernels } from "../../shared/base/kernels.ts";
import { blank, briefly } from "../../shared/base/workspace.ts";
import { codedColumn, type StringColumn } from "../../shared/data/columns/column.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import { allocateText } from "../../shared/data/columns/texts.ts";
import { type PlainNumbers, plainNumbersOf } from "../../shared/data/values/plain-numbers.ts";

export const LINE_FEED = 10;
const [RETURN, NINE] = Buffer.from("\r9");
/** Stands for the quote of a file that has none, as no byte equals it. */
export const NO_BYTE = -1;

export interface PlainDialect {
  readonly width: number;
  readonly delimiter: number;
  readonly quote: number;
  /** Whether it is yet to be seen if quotes enclose fields, so that no field may begin with one. */
  readonly isQuoteInDoubt: boolean;
  /** Whether `""` is NULL, and not the empty string. */
  readonly isQuotedEmptyNull: boolean;
  readonly isBareNaNull: boolean;
}

/** It can be sent between threads. */
export interface PlainRows {
  readonly columns: readonly PlainColumn[];
  /** The line on which each row starts, from 0. */
  readonly lines: Float64Array;
  readonly lineCount: number;
}

interface PlainColumn {
  readonly bytes: Uint8Array;
  readonly offsets: Int32Array;
  readonly nulls: Uint8Array | null;
  /** Left out if the column begins with a word. */
  readonly numbers?: PlainNumbers;
}

export function splitPlainRows(given: Buffer, dialect: PlainDialect): PlainRows | undefined {
  if (given.at(-1) !== LINE_FEED || !isUtf8(given)) return undefined;
  const { width, delimiter, quote, isQuoteInDoubt, isBareNaNull } = dialect;
  if (isQuoteInDoubt && given.includes(Buffer.of(RETURN, quote))) return undefined;
  return briefly(() => {
    // From shared memory, `fill` copies several times as fast as `set`.
    const bytes = allocateText(given.length).fill(given);
    const lineCount = kernels.countLines(bytes, bytes.length);
    const most = Math.min(lineCount, Math.floor(bytes.length / width));
    const [bounds, lines] = [blank(Int32Array, 2 * width * most), blank(Int32Array, most)];
    // biome-ignore format: a line for each argument would hide the rest
    const rows = kernels.findFields(
      bytes, bytes.length, width, delimiter, quote, isQuoteInDoubt, isBareNaNull, most, bounds, lines);
    if (rows < 0) return undefined;
    const columns = upTo(width).map((i) =>
      briefly(() => columnIn(bytes, bounds.subarray(2 * i * most, 2 * (i * most + rows)), dialect)),
    );
    return { columns, lines: new Float64Array(lines.subarray(0, rows)), lineCount };
  });
}

export function columnOfPlain({ bytes, offsets, nulls }: PlainColumn, codes: Int32Array): StringColumn {
  return codedColumn({ bytes: bytesIn(bytes), offsets }, codes, nulls);
}

/** The fields that have these starts and ends, in memory of their own. */
function columnIn(bytes: Buffer, bounds: Int32Array, { quote, isQuotedEmptyNull }: PlainDialect): PlainColumn {
  const rows = bounds.length / 2;
  const [room, offsets, flags] = [
    blank(Uint8Array, bytes.length),
    blank(Int32Array, rows + 1),
    blank(Uint8Array, rows),
  ];
  const nulls = kernels.copyFields(bytes, bounds, rows, quote, isQuotedEmptyNull, room, offsets, flags) ? flags : null;
  const texts = room.subarray(0, offsets[rows]);
  const column = { bytes: texts.slice(), offsets: offsets.slice(), nulls: nulls?.slice() ?? null };
  if (texts[0] > NINE) return column;
  const { values, low, kinds, ...rest } = plainNumbersOf(
    columnOfPlain({ bytes: texts, offsets, nulls }, allRows(rows)),
  );
  return { ...column, numbers: { ...rest, values: values.slice(), low: low?.slice() ?? null, kinds: kinds.slice() } };
}
