/** The kernels that sweep dense windows, and those that search by a grid, decide every pair as the shape itself does, however near its border. */
import { expect, onTestFinished, test, vi } from "vitest";
import { Matcher } from "../../node-server/join/matcher.ts";
import { Run } from "../../node-server/storage/run.ts";
import { kernels } from "../../shared/base/kernels.ts";
import { Neighbourhood } from "../../shared/compute/shapes/neighbourhood.ts";
import { numberColumn } from "../../shared/data/columns/column.ts";
import { allRows, NO_ROWS } from "../../shared/data/columns/rows.ts";
import { takeRows } from "../../shared/data/columns/table.ts";
import { sortIntoStrips } from "../../shared/data/runs/sort.ts";
import { noEffort } from "../../shared/wire/protocol/effort.ts";
import { seeds } from "../fuzz/support.ts";
import { Dice } from "../support/dice.ts";

const RADIANS = Math.PI / 180;
const INPUT = { runOrder: { rank: 2, sortAxes: [1, 0] } };
const JOB = { paceFor: () => ({ isLight: true }) };
const NUDGES = [0, 0, 1e-16, -1e-16, 1e-12, -1e-12, 1e-9, -1e-9, 1e-6, -1e-6, 1e-3, -1e-3, -0.5];

/** The point at an angle from another, on a bearing. */
function onSphere([lon, lat], degrees, bearing) {
  const [angle, from] = [degrees * RADIANS, lat * RADIANS];
  const sine = Math.sin(from) * Math.cos(angle) + Math.cos(from) * Math.sin(angle) * Math.cos(bearing);
  const east = Math.atan2(
    Math.sin(bearing) * Math.sin(angle) * Math.cos(from),
    Math.cos(angle) - Math.sin(from) * sine,
  );
  return [lon + east / RADIANS, Math.asin(Math.max(-1, Math.min(1, sine))) / RADIANS];
}

const inPlane = ([x, y], radius, bearing) => [x + radius * Math.sin(bearing), y + radius * Math.cos(bearing)];

/** Each gives a shape, a centre for its rows, its size, and the point on its border at a bearing. */
const KINDS = {
  SPHERE(dice) {
    const size = dice.pick([0, 1e-7, 1.5 / 3600, 0.2, 3, 20]);
    const centre = [dice.pick([0, 100, 359.9, -180]), dice.pick([0, 35, -60, 80, 89])];
    return { values: [[size]], centre, size, border: onSphere };
  },
  L2(dice) {
    const size = dice.pick([5, 0.3, 1e-9]);
    return { values: [[size]], centre: [dice.pick([0, 1e6]), -7], size, border: inPlane };
  },
  BOX(dice) {
    const values = [
      [-0.1, 0.3],
      [dice.pick([-0.2, 0.1]), 0.2],
    ];
    const border = (from, size) => from.map((own, axis) => own + (size / 0.3) * dice.pick(values[axis]));
    return { values, centre: [dice.pick([0, 1e6]), 0.1], size: 0.3, border };
  },
};

function tableOf(points) {
  const columns = [0, 1].map((axis) => numberColumn(Float64Array.from(points, (point) => point[axis])));
  const order = allRows(points.length);
  sortIntoStrips(columns[1].values, columns[0].values, order);
  return takeRows({ columns, length: points.length }, order);
}

/** How far the rows are spread, in sizes of the shape, for each kernel to be chosen. */
const SPREADS = { scanSearches: 3, pairsInGrid: 60 };
const TRIALS = Object.keys(SPREADS).flatMap((kernel) =>
  Object.keys(KINDS).flatMap((name) => seeds(name === "SPHERE" ? 20 : 5).map((seed) => [kernel, name, seed])),
);

const factorsOf = (name, values) => [{ shape: { name, values }, dimensions: [0, 1].map(() => [0, 1]) }];

/** Rows around `centre`, and for each some that lie on or near the border of one of the shapes. */
function tablesFor(dice, seed, name, shapes, spreadInSizes) {
  const [{ centre, size }] = shapes;
  const bearing = () => dice.pick([0, Math.PI / 2, Math.asin(0.6), 2 * Math.PI * dice.random()]);
  const spread = name === "SPHERE" ? onSphere : inPlane;
  const lefts = dice.times(600, () => spread(centre, (spreadInSizes * size + 1e-8) * dice.random(), 7 * dice.random()));
  // In half the trials no pair lies so near the border that the shape must be asked about its whole block.
  const nudges = seed % 2 === 0 ? NUDGES : [dice.pick([1e-2, 1e-4, 1e-6]), -1e-2, -0.5];
  const near = (from, own) => own.border(from, own.size * (1 + dice.pick(nudges)), bearing());
  return [lefts, lefts.flatMap((from) => dice.times(2, () => near(from, dice.pick(shapes))))].map(tableOf);
}

const numbersOf = ({ left, right, count }, [{ length }]) =>
  Array.from({ length: count }, (_, i) => left[i] + length * right[i]);

/** The pairs that the shape itself keeps, of all that there are. */
function pairsIn(factors, tables) {
  const [{ length }] = tables;
  const all = allRows(length * tables[1].length);
  const pairs = { left: all.map((i) => i % length), right: all.map((i) => i / length), count: all.length };
  const [{ shape }] = new Neighbourhood(factors).factors;
  shape.keep(...tables.map(({ columns }) => columns.map((column) => column.values)), pairs);
  return numbersOf(pairs, tables);
}

function expectFromBothSides(join, tables, expected) {
  for (const side of [0, 1]) {
    const matcher = new Matcher({ join: { inputs: [INPUT, INPUT], ...join } }, { all: [], read: [] }, JOB, noEffort());
    const probe = matcher.probe(tables[side], side, allRows(tables[side].length));
    const found = [];
    const collector = { add: (_, __, own) => found.push(...numbersOf(own, tables)) };
    const live = { run: new Run(1, tables[1 - side], NO_ROWS), start: 0, dead: null };
    Array.from(matcher.match(probe, matcher.reaching(probe, [live]), live, collector));
    expect(Int32Array.from(found).sort()).toEqual(Int32Array.from(expected).sort());
  }
}

function spyOn(kernel) {
  const spy = vi.spyOn(kernels, kernel);
  onTestFinished(() => spy.mockRestore());
  return () => Math.max(...spy.mock.results.map(({ value }) => value));
}

test.each(TRIALS)("%s with %s (seed %i)", (kernel, name, seed) => {
  const dice = new Dice(seed);
  const own = KINDS[name](dice);
  const { values, centre, size } = own;
  const tables = tablesFor(dice, seed, name, [own], SPREADS[kernel]);
  const factors = factorsOf(name, values);
  const expected = pairsIn(factors, tables);
  expect(expected.length).toBeGreaterThan(0);
  const mostDone = spyOn(kernel);
  expectFromBothSides({ factors }, tables, expected);
  const suits = kernel === "scanSearches" ? size > 0 : size > 1e-9 && size <= 5 && centre[1] < 89;
  if (suits) expect(mostDone()).toBeGreaterThan(0);
});

/** A shape of the kind `name`, which is `scale` times as large as another. */
function scaled(name, other, scale) {
  const size = other.size * scale;
  if (name !== "BOX") return { values: [[size]], size, border: name === "SPHERE" ? onSphere : inPlane };
  const values = [
    [-size, size / 2],
    [-size / 3, size],
  ];
  const border = ([x, y], far, bearing) => [x + far * (bearing > 1 ? -1 : 0.5), y + far * (bearing > 0 ? 1 : -1 / 3)];
  return { values, size, border };
}

const RINGS = [["SPHERE", "SPHERE"], ...["L2", "BOX"].flatMap((name) => ["L2", "BOX"].map((hole) => [name, hole]))];

test.each(RINGS.flatMap((names) => seeds(names[0] === "SPHERE" ? 12 : 4).map((seed) => [...names, seed])))(
  "scanSearches with %s less %s (seed %i)",
  (name, holeName, seed) => {
    const dice = new Dice(seed);
    const own = KINDS[name](dice);
    const hole = scaled(holeName, own, dice.pick([0.3, 0.9, 0.999, 1.1]));
    const tables = tablesFor(dice, seed, name, [own, hole], dice.pick([0.5, 3]));
    const [factors, except] = [factorsOf(name, own.values), factorsOf(holeName, hole.values)];
    const inHole = new Set(pairsIn(except, tables));
    const mostDone = spyOn("scanSearches");
    const expected = pairsIn(factors, tables).filter((pair) => !inHole.has(pair));
    expectFromBothSides({ factors, except }, tables, expected);
    if (own.size > 0 && own.centre[1] < 60) expect(mostDone()).toBeGreaterThan(0);
  },
);

test.each(["L2", "BOX"].flatMap((flat) => seeds(3).map((seed) => [flat, seed])))(
  "a sphere and %s leave each other out rightly at the longitude's seam (seed %i)",
  (flat, seed) => {
    const dice = new Dice(seed);
    const seam = dice.pick([180, 360]);
    const point = () => [((seam + 2 * dice.random() - 1 + (360 - seam)) % 360) - (360 - seam), dice.random()];
    const tables = [0, 1].map(() => tableOf(dice.times(400, point)));
    const shapes = [factorsOf("SPHERE", [[0.4]]), factorsOf(flat, scaled(flat, { size: 0.4 }, 1).values)];
    for (const [factors, except] of [shapes, shapes.toReversed()]) {
      const inHole = new Set(pairsIn(except, tables));
      const expected = pairsIn(factors, tables).filter((pair) => !inHole.has(pair));
      expectFromBothSides({ factors, except }, tables, expected);
    }
  },
);
