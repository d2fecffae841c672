/** Messages that name a place in a statement's text. They travel as plain text, so this both writes and reads them. */

const CONTEXT_CHARACTERS = 60;
const PLACE = /^line (\d+), column (\d+): /;
const QUOTED_LINE = /\n([^\n]*)\n( *)\^/;
const PLACED = new RegExp(`${PLACE.source}(.*)${QUOTED_LINE.source}(\\n.*)?$`, "s");

export interface Placed {
  /** The message without its place. */
  readonly reason: string;
  /** The lines that follow the caret, if any do. */
  readonly rest: string;
  /** Undefined if the place is in another text, such as a view's. */
  readonly at?: number;
}

/** Such as "line 2, column 7". */
export function placeInWords(text: string, at: number): string {
  const lines = text.slice(0, at).split("\n");
  return `line ${lines.length}, column ${lines[lines.length - 1].length + 1}`;
}

/** `reason` with the line and column of `at`, and that line with a caret under the place. */
export function placed(text: string, at: number, reason: string): string {
  const before = text.slice(Math.max(0, at - CONTEXT_CHARACTERS), at);
  const shown = before.slice(before.lastIndexOf("\n") + 1).replaceAll("\t", " ");
  const [after] = text.slice(at, at + CONTEXT_CHARACTERS).split(/[\r\n]/);
  return `${placeInWords(text, at)}: ${reason}\n${shown}${after}\n${" ".repeat(shown.length)}^`;
}

/** Finds in `text` the place that a message names. Undefined if it names none. */
export function placeOf(message: string, text: string): Placed | undefined {
  const [all, line, column, reason, excerpt, indent, rest = ""] = PLACED.exec(message) ?? [];
  if (all === undefined) return undefined;
  const at = text.split("\n", Number(line) - 1).reduce((sum, { length }) => sum + length + 1, Number(column) - 1);
  return { reason, rest, at: at <= text.length && text.startsWith(excerpt.slice(indent.length), at) ? at : undefined };
}

export function withoutPlace(message: string): string {
  return message.replace(PLACE, "");
}

export function withoutQuotedLine(message: string): string {
  return message.replace(new RegExp(`${QUOTED_LINE.source}$`), "");
}
