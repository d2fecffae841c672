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
/** More workers would split pieces faster than the main thread can take them in. */
const MOST_THREADS = 6;

export interface Piece {
  /** They are overwritten once the next piece is asked for. */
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
  /** The rooms of the pieces in `ahead`, and those that are free again. Fresh memory would keep the collector busy. */
  const [taken, free]: Buffer[][] = [[], []];
  let room: Buffer | undefined;
  let held = 0;
  let count = 0;

  async function split(bytes: Buffer): Promise<Piece> {
    const dialect = dialectNow();
    if (++count > PIECES_BEFORE_THREADS) threads ??= new SplitThreads(threadCount);
    const rows = dialect && (threads ? await threads.split(bytes, dialect) : splitPlainRows(bytes, dialect));
    return { bytes, isCut: true, rows };
  }

  /** Cuts a piece off the bytes that are held in `full`, and moves the rest to the room that it returns. */
  function cut(full: Buffer): Buffer {
    const most = full.subarray(0, held - ENDING_BYTES);
    // The first piece only completes the line that the reader has begun.
    const end = (count === 0 ? most.indexOf(LINE_FEED) : most.lastIndexOf(LINE_FEED)) + 1 || most.length;
    const piece = split(full.subarray(0, end));
    // A failure is met when the piece's turn comes.
    piece.catch(() => undefined);
    ahead.push(piece);
    taken.push(full);
    const next = free.pop() ?? newRoom();
    held = full.copy(next, 0, end, held);
    return next;
  }

  try {
    for await (const bytes of parts) {
      if (!room && !dialectNow()) {
        yield { bytes };
        continue;
      }
      room ??= newRoom();
      for (let at = 0; at < bytes.length; ) {
        const fitting = bytes.subarray(at, at + room.length - held);
        // Into shared memory, `fill` copies several times as fast as `set`.
        room.fill(fitting, held, held + fitting.length);
        at += fitting.length;
        held += fitting.length;
        if (held === room.length) room = cut(room);
        while (ahead.length > (threads ? 2 * threadCount : 0)) {
          yield* ahead.splice(0, 1);
          free.push(...taken.splice(0, 1));
        }
      }
    }
    while (room && held >= 2 * ENDING_BYTES) room = cut(room);
    yield* ahead;
    if (room) yield { bytes: room.subarray(0, held) };
  } finally {
    threads?.close();
  }
}

/** Memory for one piece, which threads can read where it is. */
function newRoom(): Buffer {
  return Buffer.from(new SharedArrayBuffer(PIECE_BYTES + ENDING_BYTES));
}
