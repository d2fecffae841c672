import { placeInWords, placeOf } from "../../shared/base/placed.ts";

/** An error's place, in the editor's whole text. */
export interface Mistake {
  readonly from: number;
  readonly to: number;
  /** The error's message, with that line and column. */
  readonly message: string;
}

/**
 * Finds in `whole` the place that an error names in the text that was `sent`, which would begin at `start` there.
 * Undefined if it names none, or one in another text, such as a view's.
 */
export function mistakeIn(whole: string, sent: string, start: number, error: string): Mistake | undefined {
  const { reason, rest, at: inSent } = placeOf(error, sent) ?? {};
  if (inSent === undefined) return undefined;
  const at = start + inSent;
  if (at < 0 || at > whole.length) return undefined;

  // A text that ends too soon is marked at its last word.
  const isEnd = sent.slice(inSent).trim() === "";
  const from = isEnd ? whole.slice(0, at).search(/\S+\s*$/) : at;
  const [word] = /^("[^"]*"|'[^']*'|[\p{L}\p{N}_]+|.)/su.exec(whole.slice(from)) ?? [];
  if (from < 0 || !word) return undefined;
  return { from, to: from + word.length, message: `${placeInWords(whole, at)}: ${reason}${rest}` };
}
