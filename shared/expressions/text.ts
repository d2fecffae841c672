import { checkedText } from "../values/text-size.ts";
import { always, fixed, rowByRow, type ScalarFunction } from "./function.ts";

/** A change of case can lengthen a text. That counts as total all the same, since only a limit can stop it. */
function edit(name: string, change: (text: string) => string): ScalarFunction {
  return {
    isTotal: always,
    signature: fixed(["string"], "string"),
    apply: rowByRow(([text]) => checkedText(change(String(text)), name)),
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
};
