/** An error's place, in the editor's whole text. */
export interface Mistake {
  readonly from: number;
  readonly to: number;
  /** The error's message, with that line and column. */
  readonly message: string;
}

const PLACED = /^line (\d+), column (\d+): (.*?)\n([^\n]*)\n( *)\^/s;

/**
 * Finds in `whole` the place that an error names in the text that was `sent`, which would begin at `start` there.
 * Undefined if it names none, or one in another text, such as a view's.
 */
export function mistakeIn(whole: string, sent: string, start: number, error: string): Mistake | undefined {
  const [all, line, column, reason, excerpt, indent] = PLACED.exec(error) ?? [];
  if (all === undefined) return undefined;
  const linesBefore = sent.split("\n").slice(0, Number(line) - 1);
  const inSent = linesBefore.reduce((sum, { length }) => sum + length + 1, Number(column) - 1);
  const at = start + inSent;
  if (at < 0 || at > whole.length || !sent.startsWith(excerpt.slice(indent.length), inSent)) return undefined;

  // A text that ends too soon is marked at its last word.
  const isEnd = sent.slice(inSent).trim() === "";
  const from = isEnd ? whole.slice(0, at).search(/\S+\s*$/) : at;
  const [word] = /^("[^"]*"|'[^']*'|[\p{L}\p{N}_]+|.)/su.exec(whole.slice(from)) ?? [];
  if (from < 0 || !word) return undefined;
  const lines = whole.slice(0, at).split("\n");
  const place = `line ${lines.length}, column ${lines[lines.length - 1].length + 1}`;
  return { from, to: from + word.length, message: `${place}: ${reason}${error.slice(all.length)}` };
}
