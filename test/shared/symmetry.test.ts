import { expect, test } from "vitest";
import { call, columnAt, literal } from "../../shared/compute/expressions/expression.ts";
import { RIGHT } from "../../shared/compute/plan/join-spec.ts";
import { isSymmetric } from "../../shared/compute/plan/symmetry.ts";

const [ax, ay, bx, by] = [0, 1, RIGHT, RIGHT + 1].map((index) => columnAt(index, "double"));
const one = literal(1, "double");
const of = (name, ...args) => call(name, args, "double");

test.each([
  ["a.x <> b.x", of("<>", ax, bx), true],
  ["b.x + 1 = a.x + 1", of("=", of("+", bx, one), of("+", ax, one)), true],
  ["DISTANCE(a, b) < 1", of("<", of("distance L2", ax, ay, bx, by, one), one), true],
  ["a.x < b.x", of("<", ax, bx), false],
  ["a.x = b.y", of("=", ax, by), false],
  ["a.x = a.x", of("=", ax, ax), false],
  ["a.x = 1", of("=", ax, one), false],
  ["a distance between crossed axes", of("distance L2", ax, ay, by, bx, one), false],
  ["DISTANCE(a, b) < a.x", of("<", of("distance L2", ax, ay, bx, by, one), ax), false],
])("whether %s is symmetric", (_, expression, expected) => {
  expect(isSymmetric(expression)).toBe(expected);
});
