/** The text and CSV formats of `COPY`. They are as the statement says, so unlike a file's reader this guesses nothing. */
import { blockOfColumns, lineColumn } from "../../../../formats/common/blocks.ts";
import { areUtf8 } from "../../../../formats/common/utf8-texts.ts";
import { upTo } from "../../../../shared/base/collections.ts";
import { codedColumn } from "../../../../shared/data/columns/column.ts";
import { allRows } from "../../../../shared/data/columns/rows.ts";
import { copyBytes, type Texts, takeTexts, textAt } from "../../../../shared/data/columns/texts.ts";
import { foldName } from "../../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../../shared/data/source.ts";
import { withoutBackslashes } from "../../../../shared/data/values/backslashes.ts";
import { refuse } from "../errors.ts";
import type { CopyFormat } from "./format.ts";

const [LINE_FEED, RETURN, BACKSLASH] = Buffer.from("\n\r\\");
const BYTE_ORDER_MARK = Buffer.from("\ufeff");

/** The fields of some rows, one after the other. */
interface Fields extends Texts {
  readonly nulls: Uint8Array;
  count: number;
}

export class TextSplitter {
  /** Set after the line `\.`. */
  isOver = false;
  private line = 1;
  private awaitsHeader: boolean;
  private readonly nullBytes: Buffer;

  constructor(
    private readonly format: CopyFormat,
    private readonly names: readonly string[],
  ) {
    this.awaitsHeader = format.hasHeader;
    this.nullBytes = Buffer.from(format.null);
  }

  /** The whole rows at the start of `given`, and how many bytes they take. */
  split(given: Buffer, isLast: boolean): { block: SourceBlock; taken: number } {
    const lacksEnd = isLast && given.length > 0 && given.at(-1) !== LINE_FEED;
    const bytes = lacksEnd ? Buffer.concat([given, Buffer.of(LINE_FEED)]) : given;
    const room = bytes.length + 1;
    const fields = {
      bytes: Buffer.allocUnsafe(room),
      offsets: new Int32Array(room),
      nulls: new Uint8Array(room),
      count: 0,
    };
    const lines: number[] = [];
    let taken = this.line === 1 && bytes.subarray(0, 3).equals(BYTE_ORDER_MARK) ? 3 : 0;
    while (taken < bytes.length && !this.isOver) {
      const { count } = fields;
      const { line } = this;
      const end = this.takeRow(bytes, taken, fields);
      if (end < 0 && isLast) refuse("badCopy", `line ${line}: a quote or a backslash is left open`);
      if (
        end >= 0 &&
        this.isData(end - taken > 4 ? undefined : bytes.toString("latin1", taken, end), fields, count, line)
      )
        lines.push(line);
      else fields.count = count;
      if (end < 0) break;
      taken = end;
    }
    return { block: this.blockOf(fields, lines), taken: Math.min(taken, given.length) };
  }

  /** Adds the fields of the row at `from`. Returns its end, or −1 if that has yet to come. */
  private takeRow(bytes: Buffer, from: number, fields: Fields): number {
    const { format } = this;
    const isCsv = format.kind === "csv";
    const delimiter = format.delimiter.charCodeAt(0);
    const quote = isCsv ? format.quote.charCodeAt(0) : -1;
    const escaping = isCsv ? format.escape.charCodeAt(0) : BACKSLASH;
    let [start, lines, isQuoted, isPlain] = [from, 1, false, true];
    for (let at = from; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === escaping && (isCsv ? isQuoted && (bytes[at + 1] === quote || bytes[at + 1] === escaping) : true)) {
        isPlain = false;
        at++;
      } else if (byte === quote) {
        isPlain = false;
        isQuoted = !isQuoted;
      } else if (isQuoted) {
        if (byte === LINE_FEED) lines++;
      } else if (byte === delimiter || byte === LINE_FEED) {
        this.addField(
          bytes,
          start,
          byte === LINE_FEED && at > start && bytes[at - 1] === RETURN ? at - 1 : at,
          isPlain,
          fields,
        );
        start = at + 1;
        isPlain = true;
        if (byte !== LINE_FEED) continue;
        this.line += lines;
        return start;
      } else if (byte === RETURN && at + 1 < bytes.length && bytes[at + 1] !== LINE_FEED) {
        refuse("badCopy", `line ${this.line}: a carriage return stands alone; end each line with a line feed`);
      }
    }
    return -1;
  }

  private addField(bytes: Buffer, start: number, end: number, isPlain: boolean, fields: Fields): void {
    const { nullBytes } = this;
    const isNull = end - start === nullBytes.length && (start === end || nullBytes.compare(bytes, start, end) === 0);
    let size = fields.offsets[fields.count];
    if (!isNull && isPlain) {
      copyBytes(bytes, start, end, fields.bytes, size);
      size += end - start;
    } else if (!isNull) {
      size += this.unescaped(bytes.subarray(start, end)).copy(fields.bytes, size);
    }
    fields.nulls[fields.count] = Number(isNull);
    fields.offsets[++fields.count] = size;
  }

  private unescaped(field: Buffer): Buffer {
    if (this.format.kind !== "csv") return withoutBackslashes(field);
    const [quote, escaping] = [this.format.quote.charCodeAt(0), this.format.escape.charCodeAt(0)];
    const plain = Buffer.allocUnsafe(field.length);
    let [size, isQuoted] = [0, false];
    for (let at = 0; at < field.length; at++) {
      if (isQuoted && field[at] === escaping && (field[at + 1] === quote || field[at + 1] === escaping))
        plain[size++] = field[++at];
      else if (field[at] === quote) isQuoted = !isQuoted;
      else plain[size++] = field[at];
    }
    return plain.subarray(0, size);
  }

  /** For the row whose fields begin at `first`. `short` is its text, if it has only a few characters. */
  private isData(short: string | undefined, fields: Fields, first: number, line: number): boolean {
    const [width, count] = [this.names.length, fields.count - first];
    this.isOver = short?.trimEnd() === "\\.";
    if (this.isOver || (width > 1 && count === 1 && short?.trim() === "")) return false;
    if (count !== width) {
      const advice = count === 1 ? "check the FORMAT and the DELIMITER" : "name the file's columns after the array";
      refuse(
        "badCopy",
        `line ${line} has ${count} ${count === 1 ? "field" : "fields"}, not ${width} (${this.names.join(", ")}); ${advice}`,
      );
    }
    if (!this.awaitsHeader) return true;
    this.awaitsHeader = false;
    this.checkHeader(upTo(width).map((i) => foldName(textAt(fields, first + i).trim())));
    return false;
  }

  /** Fields go by their places. A header that puts one of the columns elsewhere shows that they would land wrongly. */
  private checkHeader(header: readonly string[]): void {
    const names = this.names.map(foldName);
    if (header.every((name, i) => name === names[i] || !names.includes(name))) return;
    refuse(
      "badCopy",
      `the header has (${header.join(", ")}), and the array (${this.names.join(", ")}); name the file's columns after the array, in their order`,
    );
  }

  private blockOf(fields: Fields, lines: readonly number[]): SourceBlock {
    const { names } = this;
    const all = { bytes: fields.bytes, offsets: fields.offsets.subarray(0, fields.count + 1) };
    if (!areUtf8(all)) {
      const bad = upTo(fields.count).findIndex((i) => !areUtf8({ ...all, offsets: all.offsets.subarray(i, i + 2) }));
      refuse(
        "badEncoding",
        `line ${lines[Math.floor(bad / names.length)]} is not UTF-8; use arrayview load --encoding`,
      );
    }
    const columns = names.map((name, i) => {
      const [picks, nulls] = [new Int32Array(lines.length), new Uint8Array(lines.length)];
      for (let row = 0; row < picks.length; row++) nulls[row] = fields.nulls[(picks[row] = row * names.length + i)];
      const column = codedColumn(takeTexts(all, picks), allRows(picks.length), nulls.includes(1) ? nulls : null);
      return { name, type: "string", column } as const;
    });
    return blockOfColumns([...columns, lineColumn(lines)], lines.length);
  }
}
