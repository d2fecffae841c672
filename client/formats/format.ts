import type { DelimitedOptions } from "../../shared/formats/delimited.ts";
import type { RandomAccess } from "../../shared/formats/random-access.ts";
import type { SourceBlock, Typing } from "../../shared/formats/source.ts";

/** A kind of file that is read from front to back. */
export interface StreamFormat {
  /** For messages. */
  readonly name: string;
  /** Tested on the file's name, without any `.gz`. */
  readonly extensions: RegExp;
  readonly typing: Typing;
  /** Whether any `name=value` in its path is a column, and not only those below a folder that was named. */
  readonly isPartitioned?: boolean;
  /** For stdin, and a name that no format claims: whether these first bytes, a kilobyte or so, can only be this format's. */
  looksLike?(head: Buffer): boolean;
  read(bytes: AsyncIterable<Uint8Array>, options: DelimitedOptions): AsyncIterable<SourceBlock>;
}

/** A kind of file whose table of contents is at its end. One that is gzipped or piped goes through a temporary file. */
export interface IndexedFormat extends Omit<StreamFormat, "read"> {
  readIndexed(file: RandomAccess, options: DelimitedOptions): AsyncIterable<SourceBlock>;
}

/** A kind of file that people try to load, and what they can do instead. */
export interface RefusedFormat extends Omit<StreamFormat, "read" | "typing"> {
  readonly advice: string;
}

export type Format = StreamFormat | IndexedFormat | RefusedFormat;
