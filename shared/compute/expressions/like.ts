import { checkLimit } from "../../base/limits.ts";
import { asStrings, numberColumn, type StringColumn } from "../../data/columns/column.ts";
import { always, anyNull, fixed, type ScalarFunction } from "./function.ts";

const [ANY_TEXT, ANY_CHARACTER, ESCAPE] = Buffer.from("%_\\");

/** `%` is any text, `_` any one character, and `\` makes the next one literal. */
export const like: ScalarFunction = {
  isTotal: always,
  signature: fixed(["string", "string"], "bool"),
  apply(args) {
    const [texts, patterns] = args.map(asStrings);
    const nulls = anyNull(args);
    const results = new Float64Array(texts.length);
    for (let row = 0; row < results.length; row++)
      if (nulls?.[row] !== 1) results[row] = +matches(texts, patterns, row);
    return numberColumn(results, nulls);
  },
};

/** Works on the bytes of UTF-8. It goes back only to the last `%`, so it never takes more than n × m steps. */
function matches(texts: StringColumn, patterns: StringColumn, row: number): boolean {
  const text = texts.texts.bytes;
  const pattern = patterns.texts.bytes;
  const textEnd = texts.texts.offsets[texts.codes[row] + 1];
  const patternEnd = patterns.texts.offsets[patterns.codes[row] + 1];
  let at = texts.texts.offsets[texts.codes[row]];
  let next = patterns.texts.offsets[patterns.codes[row]];
  let retryAt = 0;
  let retryNext = -1;
  let undone = 0;
  while (at < textEnd) {
    const wanted = next < patternEnd ? pattern[next] : -1;
    const escapes = +(wanted === ESCAPE && next + 1 < patternEnd);
    if (wanted === ANY_TEXT) {
      if (++next === patternEnd) return true;
      retryAt = at;
      retryNext = next;
    } else if (wanted === ANY_CHARACTER) {
      at = afterCharacter(text, at, textEnd);
      next++;
    } else if (wanted >= 0 && pattern[next + escapes] === text[at]) {
      at++;
      next += 1 + escapes;
    } else if (retryNext >= 0) {
      if (at > retryAt)
        checkLimit((undone += at - retryAt), "likeSteps", "the number of steps that LIKE takes back in one value");
      at = retryAt = afterCharacter(text, retryAt, textEnd);
      next = retryNext;
    } else {
      return false;
    }
  }
  while (next < patternEnd && pattern[next] === ANY_TEXT) next++;
  return next === patternEnd;
}

function afterCharacter(text: Buffer, start: number, end: number): number {
  let at = start + 1;
  while (at < end && (text[at] & 0xc0) === 0x80) at++;
  return at;
}
