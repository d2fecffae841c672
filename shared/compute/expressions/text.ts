import { fail } from "../../base/errors.ts";
import { checkLimit } from "../../base/limits.ts";
import { type AngleUnit, parseAngle } from "../../data/values/angles.ts";
import { showValue } from "../../data/values/display.ts";
import { checkedText } from "../../data/values/text-size.ts";
import { always, fixed, rowByRow, type ScalarFunction } from "./function.ts";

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
  signature: (args) =>
    fixed(["string", "int64"], "string")(args) ?? fixed(["string", "int64", "int64"], "string")(args),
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
  TRIM: edit("TRIM", (text) => text.trim()),
  LENGTH: {
    isTotal: always,
    signature: fixed(["string"], "int64"),
    apply: rowByRow(([text]) => [...String(text)].length),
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
