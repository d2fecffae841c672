import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { readBatchBody } from "../../coordinator/server/http/batch-body.ts";
import { readNdjson } from "../../formats/json/ndjson.ts";
import { TestCluster } from "../support/cluster.ts";
import { contentsOf, fileOf, loaded } from "../support/files.ts";

const refusal = (message) => ({ code: "bad_input", message: expect.stringMatching(message) });
const SCHEMA = "<id:int64, x:double, s:string, ok:bool, t:timestamp> [i=*,*]";
const OBJECTS = [
  '{"i": 1, "id": 9007199254740993, "x": 0.30000000000000004, "s": "9007199254740993 \\" NaN", "ok": true}',
  '{"t": "2024-03-01T12:00:00Z", "i": 2, "s": "", "extra": {"a": [1]}, "id": 7}',
  '{"i": 3, "x": 2, "id": -9223372036854775808, "ok": false, "s": null}',
];
const ROWS = [
  [1, "9007199254740993", 0.30000000000000004, '9007199254740993 " NaN', true, null],
  [2, 7, null, "", null, "2024-03-01T12:00:00Z"],
  [3, "-9223372036854775808", 2, null, false, null],
];
const spread = (text) => text.replaceAll(', "', ',\n  "');

test.each([
  ["lines", "a.ndjson", `${OBJECTS.join("\n")}\n`],
  ["lines with a byte-order mark, CRLF and gaps", "a.jsonl", `\ufeff${OBJECTS.join("\r\n\r\n")}`],
  ["lines", "a.json", OBJECTS.join("\n")],
  ["lines", "a.txt", OBJECTS.join("\n")],
  ["an array", "a.json", `[${OBJECTS}]`],
  ["an array", "a.jsonl", `[${OBJECTS}]`],
  ["an indented array", "a", `\ufeff[\r\n${spread(OBJECTS.join(",\n"))}\n]\n`],
  ["indented objects", "a.json", spread(OBJECTS.join("\n"))],
])("%s in %s load with every digit, whichever keys each has", async (_, name, text) => {
  const { rows, result } = await loaded(SCHEMA, fileOf(name, text));
  expect([rows, result.notices]).toEqual([ROWS, [expect.stringContaining("extra")]]);
});

test("NDJSON is a batch's body too", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(`CREATE ARRAY A ${SCHEMA}`);
  const share = cluster.coordinator.database.context.memory.shareFor({ isAlive: true });
  const headers = { "content-type": "application/x-ndjson; charset=utf-8" };
  const send = (text) =>
    cluster.coordinator.batch(
      "A",
      readBatchBody(Object.assign(Readable.from([Buffer.from(text)]), { headers }), { expected: ["i"] }, share),
    );
  await send(OBJECTS.join("\n"));
  expect(await cluster.rows("SELECT * FROM A ORDER BY i")).toEqual(ROWS);
  expect((await send("")).rows).toBe(0);
  await expect(send('{"i": 4}\n{"i": 5, "x": "no"}')).rejects.toThrow(/^line 2, column x/);
});

test.each(['{"i":1,"x":NaN}\n{"i":2,"x": -Infinity}', '[{"i":1,"x":NaN},{"i":2,"x": -Infinity}]'])(
  "Python's %j has doubles",
  async (text) => {
    const { rows } = await loaded("<x:double> [i=*,*]", fileOf("a.json", text));
    expect(rows.map(([, x]) => x)).toEqual(["NaN", "-Infinity"]);
  },
);

test("columns have the types of their values", async () => {
  const path = fileOf("a.ndjson", '{"n":1,"x":1,"b":true,"mix":1,"l":[]}\n{"n":2,"x":0.5,"mix":true}');
  const { types, unreadable } = await contentsOf(path);
  expect([types, unreadable]).toEqual([{ n: "int64", x: "double", b: "bool", mix: "string" }, ["l"]]);
});

test.each([
  ["a.ndjson", '{"i":1}\n\n{"i":2,}', /a\.ndjson, line 3: the row is not valid JSON/],
  ["a.ndjson", '{"i":1', /line 1: the row is not valid JSON/],
  ["a.ndjson", '{"i":1}\n[2]', /line 2: the row is an array, not an object/],
  ["a.ndjson", '{"i":1}\n{"x":2}', /line 2, column i: NULL is not allowed/],
  ["a.ndjson", '{"i":1,"s":{"a":1}}', /line 1: the row has an object as its s/],
  ["a.ndjson", '{"i":1,"s":"\\ud800"}', /not well-formed Unicode/],
  ["a.ndjson", '{"i":1,"id":9223372036854775808}', /9223372036854775808 does not fit an int64/],
  ["a.ndjson", '{"i":1,"x":1e999}', /1e999 is not a number/],
  ["a.json", '[{"i":1},\n{"i":2}\n{"i":3}]', /a\.json, line 3: this is not valid JSON/],
  ["a.json", '[{"i":1},{"i":2}', /a\.json is cut short/],
  ["a.json", '[{"i":1},{"i":"x"}]', /a\.json, row 2, column i/],
  ["a.json", '{"data":[{"i":1}]}', /a\.json is not a table/],
  ["a.json", '{"count":1,\n"data":[{"i":1}]}', /a\.json is not a table/],
  ["a.json", '{"count":1,"data":[{"i":1}]}\n', /a\.json is not a table/],
  ["a.json", '{"i":{"0":1,"1":2}}', /orient="records"/],
  ["a.json", "[".repeat(5000), /nested more than 200 levels/],
  ["a.json", '{"type":"FeatureCollection","features":[{"i":1}]}', /row 1: the row is no GeoJSON feature/],
  ["a.json", '[{"i":1},]', /line 1: this is not valid JSON: Unexpected "\]"$/],
  ["a.json", " \n", /a\.json is empty/],
])("%s with %j is refused", async (name, text, message) => {
  await expect(loaded(SCHEMA, fileOf(name, text))).rejects.toMatchObject(refusal(message));
});

test("bad lines can be skipped", async () => {
  const { rows, result } = await loaded("<> [i=*,*]", fileOf("a.ndjson", 'oops\n{"i":1}\n{"i'), { onError: "skip" });
  expect([rows, result.rejects.map(({ line }) => line)]).toEqual([[[1]], [1, 3]]);
});

test.each(["a.ndjson", "a.json"])("%s is read in blocks, and a key may first come late", async (name) => {
  const objects = Array.from({ length: 3000 }, (_, i) =>
    JSON.stringify({ i, s: "é".repeat(500), late: i === 2999 || undefined }),
  );
  const { columns, blocks } = await contentsOf(fileOf(name, name === "a.json" ? `[${objects}]` : objects.join("\n")));
  expect([blocks, columns.i, columns.late.indexOf(1)]).toEqual([2, objects.map((_, i) => i), 2999]);
});

test("from a source that may pause, a line is handed on before the next has come", async () => {
  async function* paused() {
    yield Buffer.from('{"i":1}\n{"i"');
    throw new Error("read too far");
  }
  expect((await readNdjson(paused(), { expected: ["i"], eager: true }).next()).value.table.length).toBe(1);
});

describe("GeoJSON", () => {
  const PLACES = "<lon:double, lat:double> [id=*,*]";
  const feature = (id, coordinates, properties = null, type = "Point") => ({
    type: "Feature",
    id,
    properties,
    geometry: coordinates && { type, coordinates },
  });
  const collection = (features, more) => JSON.stringify({ features, type: "FeatureCollection", ...more });
  const named = (name) => ({ crs: { type: "name", properties: { name } } });
  const FEATURES = [feature(1, ["10.5", -20, 3], { name: "a" }), feature(2, null, { n: 5, lon: 9 }), feature(3, [])];

  test.each([
    ["a.geojson", collection(FEATURES, named("urn:ogc:def:crs:OGC:1.3:CRS84"))],
    ["a.json", JSON.stringify({ type: "FeatureCollection", features: FEATURES }, null, 2)],
    ["a.json", JSON.stringify(FEATURES)],
    ["a.geojsons", FEATURES.map((each) => `\x1e${JSON.stringify(each)}\n`).join("")],
  ])("features in %s give their id, properties and point", async (name, text) => {
    expect((await contentsOf(fileOf(name, text))).columns).toEqual({
      id: [1, 2, 3],
      name: ["a", null, null],
      n: [null, 5, null],
      lon_2: [null, 9, null],
      lon: [10.5, null, null],
      lat: [-20, null, null],
      z: [3, null, null],
    });
  });

  test("a property named id comes before the feature's, and keeps its digits", async () => {
    const text = collection([feature("0", [1, 2], { id: "BIG" })]).replace('"BIG"', "1222495673115015009");
    expect((await contentsOf(fileOf("a.geojson", text))).columns).toMatchObject({
      id: ["1222495673115015009"],
      feature_id: ["0"],
    });
  });

  test("an empty collection loads no rows", async () => {
    expect((await loaded(PLACES, fileOf("a.geojson", collection([])))).result.rows).toBe(0);
  });

  test.each([
    [collection([feature(1, [1, 2]), feature(2, [[[0, 0]]], {}, "Polygon")]), /row 2: the row has a Polygon geometry/],
    [
      collection([feature(1, [1, 2])], named("urn:ogc:def:crs:EPSG::3857")),
      /in urn:ogc:def:crs:EPSG::3857, not longitude/,
    ],
    [collection([feature(1, [34, -118])]), /\(34, -118\), which is not a longitude and a latitude/],
    [collection([feature(1, ["east", 2])]), /coordinates are not two numbers/],
  ])("%s is refused, except by an array without lon and lat", async (text, message) => {
    const path = fileOf("a.geojson", text);
    await expect(loaded(PLACES, path)).rejects.toMatchObject(refusal(message));
    expect((await loaded("<> [id=*,*]", path)).rows[0]).toEqual([1]);
  });
});
