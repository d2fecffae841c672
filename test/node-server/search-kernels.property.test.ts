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
  Object.keys(KINDS).flatMap((name) => seeds(name === "SPHERE" ? 30 : 8).map((seed) => [kernel, name, seed])),
);

test.each(TRIALS)("%s with %s (seed %i)", (kernel, name, seed) => {
  const dice = new Dice(seed);
  const { values, centre, size, border } = KINDS[name](dice);
  const bearing = () => dice.pick([0, Math.PI / 2, Math.asin(0.6), 2 * Math.PI * dice.random()]);
  const spread = name === "SPHERE" ? onSphere : inPlane;
  const lefts = dice.times(600, () =>
    spread(centre, (SPREADS[kernel] * size + 1e-8) * dice.random(), 7 * dice.random()),
  );
  // In half the trials no pair lies so near the border that the shape must be asked about its whole block.
  const nudges = seed % 2 === 0 ? NUDGES : [dice.pick([1e-2, 1e-4, 1e-6]), -1e-2, -0.5];
  const rights = lefts.flatMap((from) => dice.times(2, () => border(from, size * (1 + dice.pick(nudges)), bearing())));
  const tables = [lefts, rights].map(tableOf);
  const factors = [{ shape: { name, values }, dimensions: [0, 1].map(() => [0, 1]) }];

  const all = allRows(lefts.length * rights.length);
  const pairs = {
    left: all.map((i) => i % lefts.length),
    right: all.map((i) => i / lefts.length),
    count: all.length,
  };
  const [{ shape }] = new Neighbourhood(factors).factors;
  shape.keep(...tables.map(({ columns }) => columns.map((column) => column.values)), pairs);
  const numbersOf = ({ left, right, count }) =>
    Array.from({ length: count }, (_, i) => left[i] + lefts.length * right[i]);
  expect(pairs.count).toBeGreaterThan(0);
  const scans = vi.spyOn(kernels, kernel);
  onTestFinished(() => scans.mockRestore());

  for (const side of [0, 1]) {
    const matcher = new Matcher({ join: { inputs: [INPUT, INPUT], factors } }, { all: [], read: [] }, JOB, noEffort());
    const probe = matcher.probe(tables[side], side, allRows(tables[side].length));
    const found = [];
    const collector = { add: (_, __, own) => found.push(...numbersOf(own)) };
    const live = { run: new Run(1, tables[1 - side], NO_ROWS), start: 0, dead: null };
    Array.from(matcher.match(probe, matcher.reaching(probe, [live]), live, collector));
    expect(Int32Array.from(found).sort()).toEqual(Int32Array.from(numbersOf(pairs)).sort());
  }
  const suits = kernel === "scanSearches" ? size > 0 : size > 1e-9 && size <= 5 && centre[1] < 89;
  if (suits) expect(Math.max(...scans.mock.results.map(({ value }) => value))).toBeGreaterThan(0);
});
