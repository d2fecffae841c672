import { always, fixed, rowByRow, type ScalarFunction } from "./function.ts";

function edit(change: (text: string) => string): ScalarFunction {
  return { isTotal: always, signature: fixed(["string"], "string"), apply: rowByRow(([text]) => change(String(text))) };
}

export const TEXT: Record<string, ScalarFunction> = {
  "||": {
    signature: (args) => (args.includes("string") ? { args: ["string", "string"], result: "string" } : undefined),
    apply: rowByRow(([a, b]) => `${a}${b}`),
  },
  LOWER: edit((text) => text.toLowerCase()),
  UPPER: edit((text) => text.toUpperCase()),
  TRIM: edit((text) => text.trim()),
  LENGTH: {
    isTotal: always,
    signature: fixed(["string"], "int64"),
    apply: rowByRow(([text]) => [...String(text)].length),
  },
};
