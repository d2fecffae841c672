import { expect, test } from "vitest";
import { systemClock } from "../../shared/base/runtime/clock.ts";
import { Rota } from "../../shared/base/runtime/rota.ts";
import { columnAt } from "../../shared/compute/expressions/expression.ts";
import { Pace } from "../../shared/compute/plan/pace.ts";
import { frameOf } from "../../shared/data/columns/frame.ts";
import { tableOfRows } from "../../shared/data/columns/table.ts";

/** The numbers of the rows in each step, if a row has a text of `bytes` and takes `rowMs`. */
function stepsOf({ bytes, rowMs, mostBytes = 2 ** 24 }) {
  const rows = Array.from({ length: 3000 }, (_, i) => [i, String(i).padStart(bytes)]);
  const clock = { ms: 0, now: () => clock.ms };
  const read = Array(100).fill(columnAt(1, "string"));
  const steps = [];
  const pace = new Pace({ all: read, read }, clock, mostBytes);
  const take = (part) => steps.push([...part.column(0).values]) && (clock.ms += rowMs * part.length);
  for (const _ of pace.run(frameOf(tableOfRows(["int64", "string"], rows)), take));
  expect(steps.flat()).toEqual(rows.map(([i]) => i));
  return steps.map(({ length }) => length);
}

test("a step is cut to its time and to its bytes, and quick rows soon go in long steps", () => {
  expect(stepsOf({ bytes: 10, rowMs: 0 })).toEqual([1, 8, 64, 512, 2415]);
  expect(stepsOf({ bytes: 992, rowMs: 1 }).slice(0, 3)).toEqual([1, 5, 5]);
  expect(stepsOf({ bytes: 992, rowMs: 0, mostBytes: 100_000 }).slice(0, 5)).toEqual([1, 8, 64, 100, 100]);
});

test("long pieces of work get equal shares, and other events come between any two turns", async () => {
  let ms = 0;
  const rota = new Rota({ ...systemClock, now: () => ms });
  const seen = [];
  function* work(name) {
    for (let step = 0; step < 3; step++) {
      yield (ms += 10);
      seen.push(name);
    }
  }
  const working = Promise.all(["a", "b", "c"].map((name) => rota.run(work(name))));
  for (let turn = 0; turn < 9; turn++) await systemClock.pause().then(() => seen.push("-"));
  await working;
  expect(seen.join("")).toBe("-a-b-c-a-b-c-a-b-c");
});
