import { expect, test } from "vitest";
import { Pace } from "../../node-server/query/pace.ts";
import { columnAt } from "../../shared/compute/expressions/expression.ts";
import { frameOf } from "../../shared/data/columns/frame.ts";
import { tableOfRows } from "../../shared/data/columns/table.ts";

/** The numbers of the rows in each step, if a row has a text of `bytes` and takes `rowMs`. */
function stepsOf({ bytes, rowMs, mostBytes = 2 ** 24 }) {
  const rows = Array.from({ length: 3000 }, (_, i) => [i, String(i).padStart(bytes)]);
  const clock = { ms: 0, now: () => clock.ms };
  const read = Array(100).fill(columnAt(1, "string"));
  const steps = [];
  const take = (part) => steps.push([...part.column(0).values]) && (clock.ms += rowMs * part.length);
  for (const _ of new Pace(read, read, mostBytes, clock).run(frameOf(tableOfRows(["int64", "string"], rows)), take));
  expect(steps.flat()).toEqual(rows.map(([i]) => i));
  return steps.map(({ length }) => length);
}

test("a step is cut to its time and to its bytes, and quick rows are not cut at all", () => {
  expect(stepsOf({ bytes: 10, rowMs: 0.001 })).toEqual([3000]);
  expect(stepsOf({ bytes: 992, rowMs: 1 }).slice(0, 3)).toEqual([84, 20, 20]);
  expect(stepsOf({ bytes: 992, rowMs: 0, mostBytes: 500_000 }).slice(0, 3)).toEqual([84, 336, 500]);
});
