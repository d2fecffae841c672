import { createHash } from "node:crypto";
import { fail } from "../../base/errors.ts";
import { checkLimit } from "../../base/limits.ts";
import { valueAt } from "../../data/columns/column.ts";
import { type AngleUnit, parseAngle } from "../../data/values/angles.ts";
import { showValue } from "../../data/values/display.ts";
import { checkedText } from "../../data/values/text-size.ts";
import { always, computeColumn, fixed, oneOf, rowByRow, type ScalarFunction } from "./function.ts";

/** A change of case can lengthen a text. That counts as total all the same, since only a limit can stop it. */
function edit(name: string, change: (text: string) => string): ScalarFunction {
  return {
    isTotal: always,
    signature: fixed(["string"], "string"),
    apply: rowByRow(([text]) => checkedText(change(String(text)), name)),
  };
}

/** As in PostgreSQL, characters count from 1, and those before the first take up some of `count`. */
const substring: ScalarFunction = {
  signature: oneOf(
    [
      ["string", "int64"],
      ["string", "int64", "int64"],
    ],
    "string",
  ),
  apply: rowByRow(([text, start, count = Infinity]) => {
    if (Number(count) < 0) fail("bad_input", `SUBSTR cannot take ${count} characters`);
    const from = Number(start) - 1;
    return [...String(text)].slice(Math.max(0, from), Math.max(0, from + Number(count))).join("");
  }),
};

/** The characters at one end. A negative count is how many to leave out at the other. */
function end(take: (characters: string[], count: number) => string[]): ScalarFunction {
  return {
    isTotal: always,
    signature: fixed(["string", "int64"], "string"),
    apply: rowByRow(([text, count]) => take([...String(text)], Number(count)).join("")),
  };
}

/** Takes white space, or else any of some characters, off one end or both. */
function trim(ends: { start?: boolean; end?: boolean }): ScalarFunction {
  return {
    isTotal: always,
    signature: oneOf([["string"], ["string", "string"]], "string"),
    apply: rowByRow(([text, given]) => {
      const [characters, listed] = [[...String(text)], given === undefined ? undefined : new Set(String(given))];
      const stays = (character: string): boolean => (listed ? !listed.has(character) : character.trim() !== "");
      const [first, last] = [characters.findIndex(stays), characters.findLastIndex(stays)];
      return first < 0 ? "" : characters.slice(ends.start ? first : 0, ends.end ? last + 1 : undefined).join("");
    }),
  };
}

/** Fills a text up to a length, or cuts it to that. */
function pad(name: string, join: (text: string, filling: string) => string): ScalarFunction {
  return {
    signature: oneOf(
      [
        ["string", "int64"],
        ["string", "int64", "string"],
      ],
      "string",
    ),
    apply: rowByRow(([text, given, fill = " "]) => {
      const length = Math.max(0, Number(given));
      checkLimit(length, "valueCharacters", `${name}: the length of a value`);
      const [kept, filler] = [[...String(text)].slice(0, length), [...String(fill)]];
      const filling = Array.from({ length: length - kept.length }, (_, i) => filler[i % filler.length]);
      return join(kept.join(""), filling.join(""));
    }),
  };
}

function search(holds: (text: string, part: string) => boolean): ScalarFunction {
  return {
    isTotal: always,
    signature: fixed(["string", "string"], "bool"),
    apply: rowByRow(([text, part]) => Number(holds(String(text), String(part)))),
  };
}

function measure(of: (text: string) => number): ScalarFunction {
  return { isTotal: always, signature: fixed(["string"], "int64"), apply: rowByRow(([text]) => of(String(text))) };
}

/** Joins the arguments after the first with that, and passes over NULLs. */
const joinTexts: ScalarFunction = {
  signature: (args) => ({ args: args.map(() => "string"), result: "string" }),
  apply: ([separators, ...parts], { onFailure }) =>
    computeColumn("string", separators.length, onFailure, (row) => {
      const separator = valueAt(separators, row);
      if (separator === null) return null;
      const texts = parts.flatMap((part) => valueAt(part, row) ?? []).map(String);
      const length = texts.reduce((sum, text) => sum + text.length + String(separator).length, 0);
      checkLimit(length, "valueCharacters", "CONCAT: the length of a value");
      return texts.join(String(separator));
    }),
};

function split(text: string, separator: string): string[] {
  return separator === "" ? [text] : text.split(separator);
}

function sexagesimal(name: string, unit: AngleUnit): ScalarFunction {
  return {
    signature: fixed(["string"], "double"),
    apply: rowByRow(([text]) => {
      const angle = parseAngle(String(text).trim(), unit) ?? "is not an angle like 12:30:45.6";
      if (typeof angle === "object") return angle.degrees;
      return fail("bad_input", `${name}: ${showValue(text, "string")} ${angle}`);
    }),
  };
}

export const TEXT: Record<string, ScalarFunction> = {
  "||": {
    signature: (args) => (args.includes("string") ? { args: ["string", "string"], result: "string" } : undefined),
    apply: rowByRow(([a, b]) => checkedText(`${a}${b}`, "||")),
  },
  LOWER: edit("LOWER", (text) => text.toLowerCase()),
  UPPER: edit("UPPER", (text) => text.toUpperCase()),
  INITCAP: edit("INITCAP", (text) =>
    text.toLowerCase().replace(/(?<![\p{L}\p{M}\p{N}])\p{L}/gu, (letter) => letter.toUpperCase()),
  ),
  REVERSE: edit("REVERSE", (text) => [...text].reverse().join("")),
  MD5: edit("MD5", (text) => createHash("md5").update(text).digest("hex")),
  TRIM: trim({ start: true, end: true }),
  LTRIM: trim({ start: true }),
  RTRIM: trim({ end: true }),
  LPAD: pad("LPAD", (text, filling) => filling + text),
  RPAD: pad("RPAD", (text, filling) => text + filling),
  CONCAT_WS: joinTexts,
  STARTS_WITH: search((text, part) => text.startsWith(part)),
  ENDS_WITH: search((text, part) => text.endsWith(part)),
  CONTAINS: search((text, part) => text.includes(part)),
  LENGTH: measure((text) => [...text].length),
  OCTET_LENGTH: measure((text) => Buffer.byteLength(text)),
  ASCII: measure((text) => text.codePointAt(0) ?? 0),
  CHR: {
    signature: fixed(["int64"], "string"),
    apply: rowByRow(([given]) => {
      const code = Number(given);
      const isCharacter = code > 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
      return isCharacter ? String.fromCodePoint(code) : fail("bad_input", `CHR(${given}) is no character`);
    }),
  },
  REPEAT: {
    signature: fixed(["string", "int64"], "string"),
    apply: rowByRow(([text, given]) => {
      const times = text === "" ? 0 : Math.max(0, Number(given));
      checkLimit(String(text).length * times, "valueCharacters", "REPEAT: the length of a value");
      return String(text).repeat(times);
    }),
  },
  TRANSLATE: {
    isTotal: always,
    signature: fixed(["string", "string", "string"], "string"),
    apply: rowByRow((values) => {
      const [text, from, to] = values.map((value) => [...String(value)]);
      const replacements = new Map(from.map((character, i) => [character, to[i] ?? ""] as const).reverse());
      return text.map((character) => replacements.get(character) ?? character).join("");
    }),
  },
  SUBSTR: substring,
  SUBSTRING: substring,
  LEFT: end((characters, count) => characters.slice(0, count)),
  RIGHT: end((characters, count) => (count === 0 ? [] : characters.slice(-count))),
  STRPOS: {
    isTotal: always,
    signature: fixed(["string", "string"], "int64"),
    apply: rowByRow(([text, part]) => {
      const at = String(text).indexOf(String(part));
      return at < 0 ? 0 : [...String(text).slice(0, at)].length + 1;
    }),
  },
  SPLIT_PART: {
    signature: fixed(["string", "string", "int64"], "string"),
    apply: rowByRow(([text, separator, place]) => {
      const index = Number(place) || fail("bad_input", "SPLIT_PART counts from 1, or from -1 at the end");
      return split(String(text), String(separator)).at(index > 0 ? index - 1 : index) ?? "";
    }),
  },
  REPLACE: {
    signature: fixed(["string", "string", "string"], "string"),
    apply: rowByRow((values) => {
      const [text, from, to] = values.map(String);
      const parts = split(text, from);
      const length = text.length + (parts.length - 1) * (to.length - from.length);
      checkLimit(length, "valueCharacters", "REPLACE: the length of a value");
      return parts.join(to);
    }),
  },
  HMS_TO_DEGREES: sexagesimal("HMS_TO_DEGREES", "hours"),
  DMS_TO_DEGREES: sexagesimal("DMS_TO_DEGREES", "degrees"),
};
