/** Writing lines. Servers import this, and not `terminal.ts`, whose tables of character widths take megabytes. */
import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { ArrayViewError, messageOf } from "../shared/base/errors.ts";

const ERASE_LINE = "\r\x1b[K";

/** The last line of the terminal, while it holds something that the next output replaces. */
export const transientLine = {
  isShown: false,

  /** Only one row can be erased, so `line` must fit on it. */
  show(line: string): void {
    process.stderr.write(ERASE_LINE + line);
    this.isShown = true;
  },

  clear(): void {
    if (this.isShown) process.stderr.write(ERASE_LINE);
    this.isShown = false;
  },
};

/** Results go to stdout. */
export function print(text = ""): void {
  transientLine.clear();
  writeOut(`${inert(text)}\n`);
}

/**
 * All that goes to stdout passes here. A file that does not take it all makes this throw. A pipe or a terminal fails
 * later: `onDone` gets the error, and `main.ts` reports it.
 */
export function writeOut(part: string | Uint8Array, onDone?: (error?: Error | null) => void): void {
  const { fd } = process.stdout;
  if (process.stdout instanceof Socket) {
    process.stdout.write(part, onDone);
    return;
  }
  try {
    // Node's own stream for a file ignores a write that is short, as the last before a full disk is.
    writeFileSync(fd, part);
  } catch (error) {
    throw stdoutError(error);
  }
  onDone?.();
}

export function stdoutError(cause: unknown): ArrayViewError {
  return new ArrayViewError("unavailable", `cannot write to stdout: ${messageOf(cause)}`, { cause });
}

/** Messages that are not results go to stderr. */
export function note(text: string): void {
  transientLine.clear();
  process.stderr.write(`${inert(text)}\n`);
}

export function printError({ code, message }: ArrayViewError): void {
  note(`error (${code}): ${message}`);
}

/**
 * Spells out control characters other than the line feed, and those that turn the rest of a line round,
 * so that stored text cannot command the terminal.
 */
export function inert(text: string): string {
  return text.replace(
    /(?!\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
