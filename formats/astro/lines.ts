import { checkRowLength, type ReadOptions } from "../common/format.ts";
import { decodeText } from "../common/text-decoding.ts";

/** The file's text, with `\n` for every kind of line end. */
export async function* textOf(bytes: AsyncIterable<Uint8Array>, options: ReadOptions): AsyncGenerator<string> {
  let wasReturn = false;
  for await (const part of decodeText(bytes, options)) {
    if (part === "") continue;
    yield (wasReturn && part.startsWith("\n") ? part.slice(1) : part).replace(/\r\n?/g, "\n");
    wasReturn = part.endsWith("\r");
  }
}

export interface Lines {
  readonly texts: readonly string[];
  /** The number of the first of these lines, from 1. */
  readonly first: number;
  /**
   * Set for the file's last line, which comes alone. It is what follows the last line end, and so is most often empty.
   */
  readonly isLast: boolean;
}

export async function* linesOf(bytes: AsyncIterable<Uint8Array>, options: ReadOptions): AsyncGenerator<Lines> {
  let rest = "";
  let first = 1;
  for await (const part of textOf(bytes, options)) {
    const texts = part.split("\n");
    texts[0] = rest + texts[0];
    checkRowLength(texts[0].length, first, options);
    rest = texts.pop() ?? "";
    if (texts.length > 0) yield { texts, first, isLast: false };
    first += texts.length;
  }
  yield { texts: [rest], first, isLast: true };
}
