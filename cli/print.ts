/** Writing lines. Servers import this, and not `terminal.ts`, whose tables of character widths take megabytes. */
import type { ArrayViewError } from "../shared/errors.ts";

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
  process.stdout.write(`${inert(text)}\n`);
}

/** All else goes to stderr. */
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
