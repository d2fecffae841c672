/** The parts of the dashboard that need no browser. */
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parseStatements } from "../../coordinator/sql/parse/statements.ts";
import { SqlText } from "../../coordinator/sql/text.ts";
import { TRAVELLERS, travellers } from "../../datasets/travellers.ts";
import { csvLine } from "../../formats/result-writers.ts";
import { seededRandom } from "../../shared/base/runtime/random.ts";
import { atOnce } from "../../shared/base/runtime/stepwise.ts";
import { Refresher } from "../../web/cluster/refresher.ts";
import { statementsOf } from "../../web/cluster/sql-text.ts";
import { readFirstRows } from "../../web/console/first-rows.ts";
import { guessAxes } from "../../web/map/guess.ts";
import { plane } from "../../web/map/plane.ts";
import { sphere } from "../../web/map/sphere.ts";
import { TestCluster } from "../support/cluster.ts";

const [WIDTH, HEIGHT] = [800, 450];
const axis = (name, kind = "real") => ({ name, kind, isDimension: true, sql: `"${name}"` });
const AXES = [axis("x"), axis("y")];
const WHOLE = [
  [0, 360],
  [-90, 90],
];

describe("cells", () => {
  /** Checks that the nodes count each point in sight in the cell where the page looks for it. */
  async function expectAgreement(cluster, view, points) {
    const grid = view.grid();
    const { row, column, where } = grid.sql;
    const { rows, stats } = await cluster.sql(`SELECT ${row}, ${column}, COUNT(*) FROM A WHERE ${where} GROUP BY 1, 2`);
    const counts = new Map(rows.map(([row, column, count]) => [`${row},${column}`, count]));
    const keyOf = ([x, y]) => `${grid.rowOf(y)},${grid.columnOf(x, grid.rowOf(y))}`;
    const expected = new Map();
    for (const key of points.map(keyOf)) expected.set(key, (expected.get(key) ?? 0) + 1);
    const inSight = points.filter((point) => {
      const [left, top] = view.project(point);
      return left >= 0 && left <= WIDTH && top >= 0 && top <= HEIGHT;
    });
    expect(inSight.length).toBeGreaterThan(0);
    expect(inSight.filter((point) => counts.get(keyOf(point)) !== expected.get(keyOf(point)))).toEqual([]);
    return stats;
  }

  async function clusterOf(type, points) {
    const cluster = await TestCluster.start();
    await cluster.sql(`SET chunk.max_rows = 200; CREATE ARRAY A <> [x:${type}; y:${type}] DUPLICATES`);
    await cluster.batch("A", `x,y\n${points.join("\n")}\n`);
    return cluster;
  }

  test("on the sphere they cover what is in sight, across the seam and the poles, and a close look skips chunks", async () => {
    const random = seededRandom(1);
    const around = (count, [lon, lat], [across, up]) =>
      Array.from({ length: count }, () => [lon + across * (2 * random() - 1), lat + up * (2 * random() - 1)]);
    const points = [
      ...around(4000, [90, 0], [270, 90]),
      ...around(300, [0, -30], [0.01, 0.01]),
      ...around(300, [180, 89.9], [180, 0.1]),
      ...[0, 180, -180, 360].flatMap((lon) => [-90, 0, 90].map((lat) => [lon, lat])),
    ];
    const cluster = await clusterOf("double", points);
    const space = sphere(AXES, WHOLE, true);
    const look = (centre, zoom) =>
      expectAgreement(cluster, space.view(space.limit({ centre, zoom }), WIDTH, HEIGHT), points);
    for (const zoom of [1, 1.7, 2.5, 6])
      for (const centre of [
        [180, 0],
        [359, 40],
        [2, -75],
        [77, 90],
      ])
        await look(centre, zoom);
    expect((await look([10, 89.98], 900)).rowsScanned).toBeLessThan(points.length / 4);
    expect((await look([0, -30], 9000)).rowsScanned).toBeLessThan(points.length / 4);
  });

  test.each([
    ["double", "real", (random) => 2_460_000 + random()],
    ["int64", "integer", (random) => Math.floor(random() * 5000) - 2500],
  ])("on a plane of %s they cover what is in sight", async (type, kind, draw) => {
    const random = seededRandom(2);
    const points = Array.from({ length: 2000 }, () => [draw(random), draw(random)]);
    const cluster = await clusterOf(type, points);
    const extent = [0, 1].map((i) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[i]))));
    const space = plane([axis("x", kind), axis("y", kind)], extent);
    for (const zoom of [1, 7, 1e12])
      await expectAgreement(cluster, space.view(space.limit({ centre: points[0], zoom }), WIDTH, HEIGHT), points);
  });
});

test("longitude grows leftwards on the sky and rightwards on the Earth, and a pixel leads back to its position", () => {
  for (const isSky of [true, false]) {
    const view = sphere(AXES, WHOLE, isSky).view({ centre: [100, 50], zoom: 3 }, WIDTH, HEIGHT);
    const [left, top] = view.project([120, 60]);
    expect([left < WIDTH / 2, top < HEIGHT / 2]).toEqual([isSky, true]);
    expect(view.invert(left, top)).toEqual([expect.closeTo(120, 9), expect.closeTo(60, 9)]);
  }
});

test("axes are guessed from names, and else are the first dimensions", () => {
  const guess = (...names) => guessAxes(names.map((name) => axis(name)))?.map(({ name }) => name);
  expect(guess("jd", "dec", "ra")).toEqual(["ra", "dec"]);
  expect(guess("DEJ2000", "RAJ2000")).toEqual(["RAJ2000", "DEJ2000"]);
  expect(guess("depth", "latitude", "longitude")).toEqual(["longitude", "latitude"]);
  expect(guess("i", "j", "k")).toEqual(["i", "j"]);
  expect(guess("i")).toBeUndefined();
});

test("a chunk's bounds are listed by dimension, and a view's chunk has those of its anchor", async () => {
  const cluster = await TestCluster.start();
  await cluster.sql(`CREATE ARRAY A <v:int> [t:timestamp; x:double];
    INSERT INTO A VALUES ('2024-01-01', 0.5, 1), ('2024-01-02', -2, 1);
    CREATE ARRAY VIEW near AS SELECT COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1) GROUP BY a.t, a.x;
    CREATE ARRAY VIEW hashed AS SELECT COUNT(*) AS n FROM A GROUP BY v`);
  const rows = await cluster.rows("SELECT DISTINCT name, bounds FROM sys.chunks ORDER BY name");
  const bounds = {
    t: [expect.stringMatching(/^2024-01-01T.*Z$/), expect.stringMatching(/^2024-01-02T/)],
    x: [-2, 0.5],
  };
  expect(rows.map(([name, text]) => [name, JSON.parse(text)])).toEqual([
    ["A", bounds],
    ["hashed", null],
    ["near", bounds],
  ]);
});

test("a new question cancels the one in flight, new data waits for it, and two never overlap", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const runs = [];
  const refresher = new Refresher((signal) => new Promise((end) => runs.push({ signal, end })));
  const aborted = async () => {
    await vi.advanceTimersByTimeAsync(10_000);
    return runs.map(({ signal }) => signal.aborted);
  };
  for (let i = 0; i < 3; i++) refresher.renew();
  expect(await aborted()).toEqual([false]);
  runs[0].end(true);
  expect(await aborted()).toEqual([false]);
  await aborted();
  expect(await aborted()).toEqual([false, false]);
  for (let i = 0; i < 3; i++) refresher.restart();
  expect(await aborted()).toEqual([false, true]);
  runs[1].end(false);
  expect(await aborted()).toEqual([false, true, false]);
  runs[2].end(true);
  await aborted();
  await aborted();
  expect(await aborted()).toEqual([false, true, false]);
});

describe("the console", () => {
  test("reads back what the coordinator writes, however it is cut up", async () => {
    const rows = [
      ["a,b", null],
      ["", 'say "é"\nagain'],
      [" x", "😀"],
    ];
    const bytes = Buffer.from([["1", "1"], ...rows].map(csvLine).join(""));
    const stream = ReadableStream.from([...bytes].map((byte) => Uint8Array.of(byte)));
    expect(await readFirstRows(stream)).toEqual({ names: ["1", "1"], rows, hasMore: false });
  });

  test.each([
    ["rows", "1\n".repeat(700), 1000],
    ["value", "x".repeat(100_000), 0],
  ])("hangs up on endless %s", async (_, text, count) => {
    const cancel = vi.fn();
    const stream = new ReadableStream({
      start: (out) => out.enqueue(Buffer.from("n\n")),
      pull: (out) => out.enqueue(Buffer.from(text)),
      cancel,
    });
    const { rows, hasMore } = await readFirstRows(stream);
    expect([rows.length, hasMore, cancel.mock.calls.length]).toEqual([count, true, 1]);
  });

  test("tells statements apart as the parser does", () => {
    const parts = [
      "';'",
      `"a;""b"`,
      "E'\\';'",
      "$$;'$$",
      "$x$ $$; $x$",
      "'--'",
      "/* ; ' */ 1",
      "-- ; '\n 1",
      "e",
      "'\\'",
    ];
    const statements = [...parts.map((part) => `SELECT ${part}`), "CREATE ARRAY A <> [x=0,9; y=0,9]"];
    for (const script of statements.flatMap((first) => statements.map((second) => `/**/ ${first};; ${second} -- ;`))) {
      const sql = new SqlText(script);
      expect(statementsOf(script)).toEqual(atOnce(parseStatements(sql)).map((statement) => sql.of(statement)));
    }
  });
});

test("the demo's travellers move from region to region under a bounded set of ids", () => {
  const stream = travellers([{ id: 1, name: "Edge", country: "", lon: 180, lat: 90 }]);
  const batches = Array.from({ length: 130 }, () => stream.next().value);
  const rows = batches.flatMap((batch) => batch.rows);
  expect(new Set([1, ...rows.map(({ id }) => id)]).size).toBe(1 + TRAVELLERS);
  expect(new Set(batches.map(({ near }) => near)).size).toBeGreaterThan(5);
  expect(rows.filter(({ lon, lat }) => lon > 180 || lat > 90)).toEqual([]);
});
