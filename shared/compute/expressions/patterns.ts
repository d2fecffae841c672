/** Patterns of text. Regular expressions are matched by RE2, which takes time in proportion to the text, where JavaScript's own could stall a node for good. */
import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { fail, messageOf } from "../../base/errors.ts";
import { checkLimit } from "../../base/limits.ts";
import { showValue } from "../../data/values/display.ts";
import { fixed, rowByRow, type ScalarFunction } from "./function.ts";

/** The library is loaded at its first use, as most processes have none. */
const load: (name: "re2js") => { RE2JS: typeof RE2JS } = createRequire(import.meta.url);

function compile(pattern: string, ignoresCase: boolean): RE2JS {
  const { RE2JS } = load("re2js");
  checkLimit(pattern.length, "patternCharacters", "the length of a regular expression");
  try {
    return RE2JS.compile(pattern, RE2JS.DOTALL | (ignoresCase ? RE2JS.CASE_INSENSITIVE : 0));
  } catch (error) {
    return fail("bad_input", `${showValue(pattern, "string")} is not a regular expression: ${messageOf(error)}`);
  }
}

/** Whether a pattern matches any part of a text, or with `isNegated` no part. */
function matching(ignoresCase: boolean, isNegated: boolean): ScalarFunction {
  let last: { pattern: string; compiled: RE2JS } | undefined;
  return {
    signature: fixed(["string", "string"], "bool"),
    apply: rowByRow((values) => {
      const [text, pattern] = values.map(String);
      if (last?.pattern !== pattern) last = { pattern, compiled: compile(pattern, ignoresCase) };
      checkLimit(
        text.length * last.compiled.programSize(),
        "likeSteps",
        "the number of steps that a pattern may take in one value",
      );
      return Number(last.compiled.test(text) !== isNegated);
    }),
  };
}

/** A pattern of `LIKE` that has another escape character, or none, as one that has the backslash. */
function withBackslashes(pattern: string, mark: string): string {
  if ([...mark].length > 1) fail("bad_input", `ESCAPE takes one character, and not ${showValue(mark, "string")}`);
  let isEscaped = false;
  const parts = [...pattern].map((character) => {
    const isPlain = isEscaped || character === "\\";
    isEscaped = !isEscaped && character === mark;
    return isEscaped ? "" : isPlain ? `\\${character}` : character;
  });
  return parts.join("");
}

export const PATTERNS: Record<string, ScalarFunction> = {
  ESCAPE: {
    signature: fixed(["string", "string"], "string"),
    apply: rowByRow(([pattern, mark]) => withBackslashes(String(pattern), String(mark))),
  },
  "~": matching(false, false),
  "~*": matching(true, false),
  "!~": matching(false, true),
  "!~*": matching(true, true),
};
