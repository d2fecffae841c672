import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CAUSES } from "../../../coordinator/doctor/causes.ts";
import { judge } from "../../../coordinator/doctor/diagnose.ts";
import { classify, shippedModel } from "../../../coordinator/doctor/model/classify.ts";
import { bareError } from "../../../coordinator/doctor/model/observe.ts";
import { accuracyOf, tryEachFold, tryStrangers } from "../../../dist/bench/lab/evaluate.js";
import { train } from "../../../dist/bench/lab/train.js";

const read = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");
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
  const strange = bareError("Cannot read properties of undefined (reading 'constructor')");
  expect(judge(strange, "corrupt", shippedModel())).toEqual({ cause: "damaged_file", confidence: 1 });
  expect(judge(strange, "internal", shippedModel()).cause).toBe("unknown");
  expect(classify({ error: "", lines: [], signals: {} }, shippedModel()).cause).toBe("healthy");
});

test.each([
  ["unavailable", "node edge-7 stopped answering; no other node has its data", "node_unresponsive"],
  [
    "unavailable",
    "new rows must be held by 3 nodes, but node b, c is down; start or add a node, or lower cluster.replicas",
    "too_few_nodes",
  ],
  ["unavailable", "cannot write /srv/a/catalog: EDQUOT: disk quota exceeded, write", "disk_full"],
  [
    "limit",
    "the rows that the view my pairs stores are limited to 9, and it needs about 70; aggregate them, narrow the join, or raise view.max_rows",
    "view_too_large",
  ],
  ["limit", "the number of columns is limited to 1,000", "over_limit"],
])("the error alone is enough: %s, %s", (code, message, cause) => {
  expect(judge(bareError(message), code, shippedModel()).cause).toBe(cause);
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
