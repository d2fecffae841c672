import { parseDouble, parseInteger } from "../../shared/data/values/numbers.ts";
import { notify, quoted, refuse } from "../astro/options.ts";
import { SERIALIZED_COLUMNS } from "../common/astropy-masks.ts";
import type { ByteReader } from "../common/byte-reader.ts";
import type { ReadOptions } from "../common/format.ts";
import { wholeTextDecoder } from "../common/text-decoding.ts";

/** Headers and data are each padded to a whole number of these. */
export const RECORD_BYTES = 2880;
export const CARD_BYTES = 80;
const MOST_RECORDS = 10_000;
const MOST_AXES = 999;

/** The keywords of one header. Each getter refuses a value of the wrong kind. */
export class FitsHeader {
  private readonly values = new Map<string, string>();
  mayHaveMasks = false;
  /** Told by the comment that astropy, unlike other writers, puts on BITPIX. */
  isFromAstropy = false;

  private constructor(
    /** 0 for the primary header. */
    readonly extension: number,
    private readonly options: ReadOptions,
  ) {}

  /** Reads on from the header's `first` record to its END. */
  static async read(first: Buffer, reader: ByteReader, extension: number, options: ReadOptions): Promise<FitsHeader> {
    const header = new FitsHeader(extension, options);
    for (let record = first, count = 0; count < MOST_RECORDS; record = await reader.takeUpTo(RECORD_BYTES), count++) {
      if (record.length < RECORD_BYTES) header.refuse(`the file is cut short in the header, at byte ${reader.offset}`);
      for (let at = 0; at < RECORD_BYTES; at += CARD_BYTES) {
        const card = record.toString("latin1", at, at + CARD_BYTES);
        if (/^END[ \0]{5}/.test(card)) return header;
        if (!/^[ -~]{8}/.test(card))
          header.refuse(`the header is damaged, or lacks its END, at byte ${reader.offset - RECORD_BYTES + at}`);
        header.add(card);
      }
    }
    return header.refuse(`the header has no END in its first ${(MOST_RECORDS * RECORD_BYTES) / CARD_BYTES} cards`);
  }

  private add(card: string): void {
    this.mayHaveMasks ||= !card.startsWith("TTYPE") && card.includes(SERIALIZED_COLUMNS);
    this.isFromAstropy ||= /^BITPIX .*\/ array data type/.test(card);
    const keyword = card.slice(0, 8).trimEnd().toUpperCase();
    if (card[8] !== "=" || this.values.has(keyword)) return;
    const field = card.slice(9);
    const string = /^ *'((?:[^']|'')*)'/.exec(field);
    this.values.set(keyword, (string ? string[1].replaceAll("''", "'") : field.split("/")[0]).trim());
  }

  refuse(why: string): never {
    return refuse(this.options, this.extension === 0 ? "primary header" : `extension ${this.extension}`, why);
  }

  notify(notice: string): void {
    notify(this.options, notice);
  }

  /** Undefined also where the value is blank. */
  text(keyword: string): string | undefined {
    const text = this.values.get(keyword) || undefined;
    const { encoding } = this.options;
    if (text === undefined || encoding === undefined || !/[\x80-\xff]/.test(text)) return text;
    return wholeTextDecoder(encoding)(Buffer.from(text, "latin1"));
  }

  isSet(keyword: string): boolean {
    return this.text(keyword) === "T";
  }

  real(keyword: string): number | undefined {
    return this.parsed(keyword, "a number", (text) => {
      const value = parseDouble(text.replace(/d/i, "e"));
      return Number.isFinite(value) ? value : undefined;
    });
  }

  integer(keyword: string): number | bigint | undefined {
    return this.parsed(keyword, "a whole number", (text) => parseInteger(text.replace(/d/i, "e")));
  }

  /** Without a `fallback`, it must be there. */
  count(keyword: string, fallback?: number, most = Number.MAX_SAFE_INTEGER): number {
    const value = this.integer(keyword) ?? fallback ?? this.refuse(`the header lacks ${keyword}`);
    return value >= 0 && value <= most ? Number(value) : this.refuse(`${keyword} cannot be ${value}`);
  }

  /** The size of the data after this header, without its padding. */
  get dataBytes(): number {
    const bits = Math.abs(this.real("BITPIX") ?? this.refuse("the header lacks BITPIX"));
    if (![8, 16, 32, 64].includes(bits)) this.refuse(`BITPIX cannot be ${this.text("BITPIX")}`);
    const axes = Array.from({ length: this.count("NAXIS", undefined, MOST_AXES) }, (_, i) =>
      this.count(`NAXIS${i + 1}`),
    );
    // Random groups have a first axis of 0, which stands for none.
    const lengths = this.isSet("GROUPS") ? axes.slice(1) : axes;
    const cells = axes.length === 0 ? 0 : lengths.reduce((product, length) => product * length, 1);
    const bytes = (bits / 8) * this.count("GCOUNT", 1) * (this.count("PCOUNT", 0) + cells);
    return Number.isSafeInteger(bytes) ? bytes : this.refuse("the header gives its data an impossible size");
  }

  private parsed<T>(keyword: string, wanted: string, parse: (text: string) => T | undefined): T | undefined {
    const text = this.text(keyword);
    if (text === undefined) return undefined;
    return parse(text) ?? this.refuse(`${keyword} is ${quoted(text)}, not ${wanted}`);
  }
}
