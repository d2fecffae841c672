import { expect, test } from "vitest";
import { readDelimited } from "../../../formats/csv/reader.ts";
import { TestCluster } from "../../support/cluster.ts";

/** Loads `text`, whose rows get their numbers in a first column, and gives the result and the values of `v`. */
async function loaded(type, text, options = {}, name = "v") {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(`CREATE ARRAY A <"${name}":${type}> [n]`);
  const numbered = text.split("\n").map((line, i) => `${i || "n"};${line}`);
  const blocks = readDelimited([Buffer.from(numbered.join("\n"))], { expected: ["n"], file: "in/night_07.csv.gz" });
  const result = await cluster.coordinator.batch("A", blocks, options);
  return { ...result, values: (await cluster.rows(`SELECT "${name}" FROM A ORDER BY n`)).flat() };
}

test.each([
  ['"i:ra"', "double", "i:ra\n1.5\nNA", [1.5, null]],
  ["FLOOR(ra * 3600)", "int64", "ra\n10.5\n2\n12:00:00\nNULL", [37800, 7200, 648000, null]],
  ["id + 1", "int64", "id\n9007199254740992\n0x1F\n7.0", ["9007199254740993", 32, 8]],
  [
    "CASE WHEN m > 1.5 THEN id ELSE -id END",
    "int64",
    "id;m\n9007199254740993;1.6\n9007199254740995;1",
    ["9007199254740993", "-9007199254740995"],
  ],
  ["COALESCE(id, 9007199254740993)", "int64", "id;x\nNA;1\n2;1", ["9007199254740993", 2]],
  ["COALESCE(a, b)", "double", "a;b\nNA;2.5\n1;3", [2.5, 1]],
  ["COALESCE(a, b)", "string", "a;b\nNA;x\n;007", ["NA", "007"]],
  ["a * 1000000000000", "double", "a\n123457\n0.5", [1.23457e17, 5e11]],
  ["a * 2", "double", "a\n1.234,5\n0,25\n1.000", [2469, 0.5, 2000]],
  ["GREATEST(a, b)", "double", "a;b\n9;10\n2.5;-3", [10, 2.5]],
  ["a < b", "bool", "a;b\n9;10\nb;a\n13/02/2024;01/03/2024", [true, false, true]],
  ["a || '-' || b", "string", "a;b\n007;1.50", ["007-1.50"]],
  ["a = '007'", "bool", "a\n007\n7", [true, false]],
  ["a = 7", "bool", "a\n007\n7.0\n8", [true, true, false]],
  ["LENGTH(a) + a", "int64", "a\n007", [10]],
  ["CASE WHEN a = 'faint' THEN 99 ELSE a + 1 END", "double", "a\nfaint\n1.5", [99, 2.5]],
  ["a IS NULL", "bool", "a\nNA\n1\nword", [true, false, false]],
  ["EPOCH(b - a)", "double", "a;b\n13/02/2024;14/02/2024\n01/03/2024;\n;01/03/2024", [86400, null, null]],
  ["t + INTERVAL '1 day'", "timestamp", "t\n28.02.2024\nNA", ["2024-02-29T00:00:00Z", null]],
  ["t < '2024-03-01'", "bool", "t\n28.02.2024\n02.03.2024", [true, false]],
  ["d || ' ' || t", "timestamp", "d;t\n13/02/2024;12:30", ["2024-02-13T12:30:00Z"]],
  ["CAST(a AS int64)", "int64", "a\n2,5\n9007199254740993", [3, "9007199254740993"]],
  ["NULLIF(v, -99)", "double", "v\n-99.0\n1.5", [null, 1.5]],
  ["NULLIF(v, '-')", "double", "v\n-\n1.5", [null, 1.5]],
  ["id % 1000", "int64", "id\n9007199254740993", [993]],
  ["a BETWEEN 2 AND 10", "bool", "a\n9\n10.5", [true, false]],
  ["v * 2", "int64", "v\n4", [8]],
  ['"B" - "b"', "int64", "b;B\n1;10", [9]],
  ["_file", "string", "a\n1", ["night_07.csv.gz"]],
  ["SPLIT_PART(SPLIT_PART(_file, '.', 1), '_', -1)", "int64", "a\n1", [7]],
  ["SUBSTR(a, b, 2)", "string", "a;b\n012345;2", ["12"]],
  ["DMS_TO_DEGREES(a)", "double", "a\n187:30:00", [187.5]],
  ["HMS_TO_DEGREES(h || ':' || m)", "double", "h;m\n12;30", [187.5]],
  ["RAJ2000", "double", "RAJ2000\n01 00 00", [15]],
])("v=%s gives the %s values of its rows", async (expression, type, text, values) => {
  expect((await loaded(type, text, { set: [`v=${expression}`] })).values).toEqual(values);
});

test("a name is the file's column, or else one that was set earlier, and neither counts as ignored", async () => {
  const { values, notices } = await loaded("int64", "a;b\n1;2", { set: ["a=b", "c=a*10", "v=c+a"] });
  expect([values, notices]).toEqual([[11], []]);
});

test("a row whose expression fails is a bad row, with its line", async () => {
  const text = `a\n${Array.from({ length: 9000 }, (_, i) => (i === 8500 ? 0 : i === 3 ? "x" : 2)).join("\n")}`;
  const set = ["v=1/a"];
  await expect(loaded("double", text, { set })).rejects.toThrow("night_07.csv.gz, line 5, column a: x is not a number");
  const { rows, rejects } = await loaded("double", text, { set, onError: "skip" });
  expect(rows).toBe(8998);
  expect(rejects[1]).toMatchObject({
    line: 8502,
    column: "v",
    reason: "the row fails in v=1/a: division by zero in 1 / 0",
  });
});

test("a delete does not mind that a column which it does not need fails", async () => {
  const { values } = await loaded("double", "op;a\ninsert;2\ndelete;0", { mode: "changes", set: ["v=1/a"] });
  expect(values).toEqual([0.5]);
});

test.each([
  ["v=a*2", "a\n1,234", /line 2, column a: 1,234 could have a decimal comma/],
  ["v=EPOCH(a)", "a\n01/02/2024", /could have its day or its month first/],
  ["v=a<b", "a;b\nword;5", /column a: word is not a number/],
  ["v=a+1", "a\n99999999999999999999", /does not fit an int64/],
  ["v=a/2", "a\n3", /column v: 1.5 is not a whole number/],
  ["v=mga", "mag\n1", /--set: there is no column mga; did you mean mag/],
  ["w=a", "a\n1", /--set: the array has no column w/],
  ["v=i:ra", "a\n1", /needs double quotes/],
  ["v=1; DROP ARRAY A", "a\n1", /--set: expected the end/],
  ["v=FLOR(a)", "a\n1", /did you mean FLOOR/],
  ["v=EPOCH(NOW())", "a\n1", /sent again would differ/],
])("%s is refused, with the cause", async (set, text, message) => {
  await expect(loaded("int64", text, { set: [set] })).rejects.toThrow(message);
});

test("the texts given as NULL are NULL in any column, and before any expression", async () => {
  const options = { null: ["-99", "--"] };
  expect((await loaded("double", "v\n-99.00\n -- \n-990\n-9.9", options)).values).toEqual([null, null, -990, -9.9]);
  expect((await loaded("string", "v\n--\nNA", options)).values).toEqual([null, "NA"]);
  expect((await loaded("double", "a\n-99\n1", { ...options, set: ["v=a+1"] })).values).toEqual([null, 2]);
});

test.each([
  ["dec", "-00:30:00", -0.5, "degrees"],
  ["DEJ2000", "\u221200 30 00", -0.5, "degrees"],
  ["ra", "12:30:45.6", 187.69, "hours"],
  ["i:ra", "12 30 45,6", 187.69, "hours"],
  ["RA_ICRS", "12 30.5", 187.625, "hours"],
  ["v", "12h30m45s", 187.6875, "hours"],
  ["ra", "187d30m00s", 187.5, "degrees"],
  ["v", "+41d16m12s", 41.27, "degrees"],
  ["v", "41°16′12″", 41.27, "degrees"],
  ["lon", "0° 30' W", -0.5, "degrees"],
])("in the column %s, %s is %d degrees", async (name, text, degrees, unit) => {
  const { values, notices } = await loaded("double", `${name}\n${text}`, {}, name);
  expect(values[0]).toBeCloseTo(degrees, 11);
  expect(notices).toEqual([expect.stringContaining(`${name} is sexagesimal: its ${unit}`)]);
});

test.each([
  ["v", "12:30:45", /could be an angle in hours or in degrees/],
  ["ra_deg", "12:30:45", /could be an angle in hours or in degrees/],
  ["extra", "12:30:45", /could be an angle in hours or in degrees/],
  ["v", "1h30m", /is not a number/],
  ["dec", "10:60:00", /must be below 60/],
  ["dec", "10:00:60", /must be below 60/],
  ["dec", "10:30.5:10", /only its last part/],
  ["ra", "187:30:00", /hours must be below 24/],
  ["lat", "-10°30′S", /no sign/],
])("in the column %s, %s is a bad row", async (name, text, message) => {
  await expect(loaded("double", `${name}\n${text}`, {}, name)).rejects.toThrow(message);
});

test("hexadecimal is an integer of up to 63 bits", async () => {
  expect((await loaded("int64", "v\n0x3\n0X7fffffffffffffff")).values).toEqual([3, "9223372036854775807"]);
  await expect(loaded("int64", "v\n0x8000000000000000")).rejects.toThrow("does not fit an int64");
});

test("the text functions count characters from 1, as PostgreSQL's do", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  const calls = `SUBSTR('a😀cd', 2, 2), SUBSTRING('abcd', 0, 2), SUBSTR('abcd', 3), LEFT('abcd', -1), RIGHT('abcd', 1), RIGHT('abcd', 0),
    RIGHT('abcd', -1), STRPOS('😀b', 'b'), STRPOS('a', 'b'), SPLIT_PART('a.b', '.', 3), REPLACE('a.b.', '.', '$&')`;
  expect(await cluster.rows(`SELECT ${calls}`)).toEqual([
    ["😀c", "a", "cd", "abc", "d", "", "bcd", 2, 0, "", "a$&b$&"],
  ]);
  await expect(cluster.sql("SELECT SUBSTR('a', 1, -1)")).rejects.toThrow("cannot take -1");
});

test("a batch that is cancelled at any moment is applied whole or not at all", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`CREATE ARRAY A <> [x=0,*,20]; SET batch.slice_rows = 40;
    CREATE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(2) GROUP BY a.x`);
  const outcomes = [];
  for (let turns = 0; !outcomes.includes("applied"); turns += 1 + (turns >> 2)) {
    const cancel = new AbortController();
    const text = `x\n${Array.from({ length: 100 }, (_, i) => i).join("\n")}`;
    const outcome = cluster.batch("A", text, { signal: cancel.signal }).then(
      () => "applied",
      (error) => error.message,
    );
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
    cancel.abort(new Error("cancelled"));
    outcomes.push(await outcome);
    expect(await cluster.rows("SELECT COUNT(*) FROM V")).toEqual([[outcomes.includes("applied") ? 100 : 0]]);
  }
  expect(new Set(outcomes)).toEqual(new Set(["cancelled", "applied"]));
  expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
});
