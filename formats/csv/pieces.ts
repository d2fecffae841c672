/**
 * Cuts delimited text at line ends, and splits the pieces ahead of the reader, in other threads if the text is long.
 *
 * A line end may lie inside quotes, which only reading from the front can tell. So each piece is split on the guess that
 * it begins a row, and the reader takes its `rows` only if the piece before has ended one.
 */
import { availableParallelism } from "node:os";
import { LINE_FEED, type PlainDialect, type PlainRows, splitPlainRows } from "./plain-rows.ts";
import { SplitThreads } from "./split-threads.ts";

const PIECE_BYTES = 2 ** 21;
/** The end of the text is never split here, as the reader looks there for a row of totals. */
const ENDING_BYTES = 2 ** 16;
/** This many pieces take about as long to split as a thread takes to start. */
const PIECES_BEFORE_THREADS = 8;
/** One thread takes in no more than these can split. */
const MOST_THREADS = 6;

export interface Piece {
  readonly bytes: Uint8Array;
  /** Set if the next piece may have `rows`, so that this one should be read to its end first. */
  readonly isCut?: boolean;
  readonly rows?: PlainRows;
}

/** All of `parts`, in order. Until `dialectNow` gives a dialect, they are handed on as they come. */
export async function* piecesOf(
  parts: AsyncIterable<Uint8Array>,
  dialectNow: () => PlainDialect | undefined,
  mayUseThreads = false,
): AsyncGenerator<Piece> {
  const threadCount = mayUseThreads && availableParallelism() > 1 ? Math.min(MOST_THREADS, availableParallelism()) : 0;
  const ahead: Promise<Piece>[] = [];
  let threads: SplitThreads | undefined;
  let held: Uint8Array[] = [];
  let heldBytes = 0;
  let count = 0;

  async function split(bytes: Buffer): Promise<Piece> {
    const dialect = dialectNow();
    if (++count > PIECES_BEFORE_THREADS) threads ??= new SplitThreads(threadCount);
    const rows = dialect && (threads ? await threads.split(bytes, dialect) : splitPlainRows(bytes, dialect));
    return { bytes, isCut: true, rows };
  }

  /** Cuts pieces off what is held, while at least `least` bytes stand before its ending. */
  async function* cut(least: number): AsyncGenerator<Piece> {
    if (heldBytes < least + ENDING_BYTES) return;
    let rest = Buffer.concat(held);
    while (rest.length >= least + ENDING_BYTES) {
      const most = rest.subarray(0, Math.min(PIECE_BYTES, rest.length - ENDING_BYTES));
      // The first piece only completes the line that the reader has begun.
      const end = (count === 0 ? most.indexOf(LINE_FEED) : most.lastIndexOf(LINE_FEED)) + 1 || most.length;
      const piece = split(rest.subarray(0, end));
      // A failure is met when the piece's turn comes.
      piece.catch(() => undefined);
      ahead.push(piece);
      rest = rest.subarray(end);
      if (ahead.length > (threads ? 2 * threadCount : 0)) yield* ahead.splice(0, 1);
    }
    [held, heldBytes] = [[rest], rest.length];
  }

  try {
    for await (const bytes of parts) {
      if (held.length === 0 && !dialectNow()) {
        yield { bytes };
      } else {
        held.push(bytes);
        heldBytes += bytes.length;
        yield* cut(PIECE_BYTES);
      }
    }
    yield* cut(ENDING_BYTES);
    yield* ahead;
    yield { bytes: Buffer.concat(held) };
  } finally {
    threads?.close();
  }
}
