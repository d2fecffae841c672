import { checkLimit, LIMITS } from "../../shared/base/limits.ts";
import type { SourceBlock, Typing } from "../../shared/data/source.ts";
import type { RandomAccess } from "./random-access.ts";

/** What a reader is told. Each format takes the options that apply to it. */
export interface ReadOptions {
  /** The file's name, for messages. Without it they speak of a request's body. */
  readonly file?: string;
  /** The array's columns, by which a header is recognised. With none, the header is told by its looks. */
  readonly expected: readonly string[];
  /** The array is yet to be made from what is read, so `expected` has only some of its columns. */
  readonly isForNewArray?: boolean;
  /** The columns of a file that has no header. `_` skips one. */
  readonly columns?: readonly string[];
  readonly delimiter?: string;
  /** The character that encloses fields, or `none`. */
  readonly quote?: string;
  readonly encoding?: string;
  /** Which of a file's tables to read, by name or number. The default is the first. */
  readonly table?: string;
  /** Hands rows on as they come, for a source that may pause. An empty part of its bytes says that it has. */
  readonly eager?: boolean;
  /** The reader may start worker threads, if the source turns out to be large. */
  readonly mayUseThreads?: boolean;
  /** Called with what the user should know of a file that does load. The default is `process.emitWarning`. */
  readonly onNotice?: (notice: string) => void;
}

/** What messages call the thing that is being read. */
export function sourceOf({ file }: ReadOptions): string {
  return file ?? "the body";
}

/** Fails if a row of text is too long. It is called for every row, so the message is built only then. */
export function checkRowLength(length: number, line: number, options: ReadOptions, advice?: string): void {
  if (length > LIMITS.textRowCharacters)
    checkLimit(length, "textRowCharacters", `${sourceOf(options)}, line ${line}: the length of a row`, advice);
}

/** A kind of file that is read from front to back. */
export interface StreamFormat {
  /** For messages. */
  readonly name: string;
  /** Tested on the file's name, without any `.gz`. */
  readonly extensions: RegExp;
  readonly typing: Typing;
  /** Whether all the blocks of a file have the columns and types of its first, but for fields that say `mayVary`. */
  readonly hasOneSchema?: boolean;
  /** Whether any `name=value` in its path is a column, and not only those below a folder that was named. */
  readonly isPartitioned?: boolean;
  /**
   * For stdin, and a name that no format claims: whether these first bytes, a kilobyte or so, can only be this
   * format's.
   */
  looksLike?(head: Buffer): boolean;
  read(bytes: AsyncIterable<Uint8Array>, options: ReadOptions): AsyncIterable<SourceBlock>;
}

/** A kind of file whose table of contents is at its end. One that is gzipped or piped goes through a temporary file. */
export interface IndexedFormat extends Omit<StreamFormat, "read"> {
  readIndexed(file: RandomAccess, options: ReadOptions): AsyncIterable<SourceBlock>;
}

/** A kind of file that people try to load, and what they can do instead. */
export interface RefusedFormat extends Omit<StreamFormat, "read" | "typing"> {
  readonly advice: string;
}

export type Format = StreamFormat | IndexedFormat | RefusedFormat;
