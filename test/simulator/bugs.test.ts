import { readFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { BUGS } from "../../simulator/bugs.ts";

test.each(Object.entries(BUGS))("this bug can still be planted: %s", (_, [file, right, wrong]) => {
  const code = readFileSync(new URL(`../../dist/${file}`, import.meta.url), "utf8");
  expect(code.match(new RegExp(right, "g")) ?? [], `the matches of ${right} in ${file}`).toHaveLength(1);
  expect(() => transformSync(code.replace(right, wrong))).not.toThrow();
});
