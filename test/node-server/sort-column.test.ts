import { expect, test } from "vitest";
import { sortColumn } from "../../node-server/tuning/indexes/sort-column.ts";
import { onWorkbench } from "../../node-server/tuning/indexes/workbench.ts";
import { atOnce } from "../../shared/base/runtime/stepwise.ts";
import { buildColumn } from "../../shared/data/columns/column.ts";
import { compare } from "../coordinator/tuning/indexes/model.ts";
import { Dice } from "../support/dice.ts";

const DRAWS = {
  "scattered numbers": (dice) => (dice.random() - 0.5) * 10 ** dice.int(-300, 300),
  "a few numbers": (dice) => dice.pick([0, 1, 1, 1, 1, 2.5, Number.NaN, Infinity, -Infinity]),
  "wide integers": (dice) => 2n ** 62n + BigInt(dice.int(0, 5000)),
  names: (dice) => `ZTF${dice.int(0, 9999)}${dice.pick(["", "😀", "\uffee"])}`,
};

test.each(Object.keys(DRAWS))("a run's %s are sorted as by comparing, however long it is", (name) => {
  const dice = new Dice(1);
  for (const length of [0, 1, 30, 50_000, 700]) {
    const values = dice.times(length, () => (dice.chance(0.05) ? null : DRAWS[name](dice)));
    const column = buildColumn(name === "names" ? "string" : "double", length, (row) => values[row]);
    const { order, isFirst } = atOnce(onWorkbench(length, (bench) => sortColumn(column, bench)));

    const expected = [...values.keys()].sort((a, b) => compare(values[a], values[b]));
    const known = expected.map((row) => values[row]).filter((value) => value !== null);
    expect([...order]).toEqual(expected);
    expect([...isFirst]).toEqual(known.map((value, i) => Number(i === 0 || compare(value, known[i - 1]) !== 0)));
  }
});
