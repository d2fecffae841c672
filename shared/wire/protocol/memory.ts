/** How a node's budget bounds its work. The coordinator cuts work to fit by the same rules that the nodes go by. */

/** Larger steps are no faster. */
const MOST_STEP_BYTES = 32 * 2 ** 20;
/**
 * A floor for `wholeBytesOf`, so that the tiny budgets of tests refuse nothing that they could do slowly. No real node
 * has less.
 */
const LEAST_WHOLE_BYTES = 8 * 2 ** 20;

/**
 * What one step of work reads, writes or sends. It takes several times as much for a moment, as it is copied and
 * encoded.
 */
export function stepBytesOf(cacheBytes: number): number {
  return Math.min(MOST_STEP_BYTES, cacheBytes / 16);
}

/** About the most that a reply to a scan holds. The coordinator takes in several at once. */
export function replyBytesOf(stepBytes: number): number {
  return stepBytes / 4;
}

/** The most for what must be in memory whole: a chunk, a run's states, or a bucket. */
export function wholeBytesOf(cacheBytes: number): number {
  return Math.max(LEAST_WHOLE_BYTES, cacheBytes / 4);
}

/** Ends the message of a limit that follows from a node's memory. */
export const RAISE_MEMORY = "raise --memory";
export const EXHAUSTED = `the work under way needs more than a node's memory; run less at a time, or ${RAISE_MEMORY}`;
/** Ends the message of a slice that changes more than a node can hold. */
export const SLICE_TOO_LARGE = "lower batch.slice_rows";

/**
 * Whether an error's message is that of a limit which follows from a node's memory. The doctor needs this, as its
 * stored events have only a code and a message.
 */
export function tellsOfMemory(message: string): boolean {
  return message.endsWith(RAISE_MEMORY) || message.endsWith(SLICE_TOO_LARGE);
}

/** Reads a size such as 512MB. NaN if the text is none. */
export function sizeInBytes(size: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) *([KMGT])(?:i?B)?$/i.exec(size) ?? [];
  return Number(amount) * 1024 ** (1 + "KMGT".indexOf(unit.toUpperCase()));
}

export function inMegabytes(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20)} MB`;
}
