import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CAUSES } from "../../coordinator/doctor/causes.ts";
import { judge } from "../../coordinator/doctor/diagnose.ts";
import { classify, shippedModel } from "../../coordinator/doctor/model/classify.ts";
import { accuracyOf, tryEachFold, tryStrangers } from "../../dist/bench/lab/evaluate.js";
import { train } from "../../dist/bench/lab/train.js";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const cases = JSON.parse(read("bench/lab/cases.json"));

test("the shipped model is the one that the lab's cases give, and knows only causes of the taxonomy", () => {
  expect(JSON.stringify(shippedModel())).toBe(JSON.stringify(train(cases)));
  expect(shippedModel().causes.filter((cause) => !(cause in CAUSES))).toEqual(["healthy"]);
});

test("it names the cause in workloads that it was not trained on, with and without error codes", () => {
  const guesses = tryEachFold(cases);
  expect(guesses).toHaveLength(cases.length);
  for (const way of ["withCode", "withoutCode"]) expect(accuracyOf(guesses, way)).toBeGreaterThan(0.9);
});

test("a cause that it was not trained on is mostly unknown", () => {
  const guesses = tryStrangers(cases);
  expect(guesses.filter(({ withoutCode }) => withoutCode === "unknown").length).toBeGreaterThan(guesses.length / 2);
});

test("a code that names a cause is believed, and a strange failure is unknown", () => {
  const strange = { text: "Cannot read properties of undefined (reading 'constructor')", signals: { failure: 1 } };
  expect(judge(strange, "corrupt", shippedModel())).toEqual({ cause: "damaged_file", confidence: 1 });
  expect(judge(strange, "internal", shippedModel()).cause).toBe("unknown");
  expect(classify({ text: "", signals: {} }, shippedModel()).cause).toBe("healthy");
});

test("the manual lists every cause under its category", () => {
  const listed = [...read("docs/doctor.md").matchAll(/^\| (\w+) +\| ((?:`\w+`,? *)+)\|$/gm)].flatMap(
    ([, category, names]) => names.match(/\w+/g).map((name) => `${category} ${name}`),
  );
  expect(listed.sort()).toEqual(
    Object.entries(CAUSES)
      .map(([name, { category }]) => `${category} ${name}`)
      .sort(),
  );
});
