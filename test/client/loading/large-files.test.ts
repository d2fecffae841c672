import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { followFolder } from "../../../client/follow-folder.ts";
import { loadFiles } from "../../../client/load-files.ts";
import { Session } from "../../../client/session.ts";
import { Input } from "../../../formats/common/input.ts";
import { duckdb } from "../../support/files.ts";
import { cli, cluster, file, folder, rows } from "./support.ts";

const ROWS = 300_000;
const FIRST_ID = 2n ** 60n + 1n;
/** More than is kept in memory, and enough to start threads. The last row makes `v` text, and `n` a double. */
const TEXT = `id,x,v,n,s\n${Array.from({ length: ROWS }, (_, i) => {
  const [v, n] = i === ROWS - 1 ? ["many", 0.5] : [`${i}.50`, i];
  return `${FIRST_ID + BigInt(i)},${i},${v},${n},${i % 1000 === 0 ? '"two\nlines"' : "s".repeat(200)}`;
}).join("\n")}\n`;

async function expectLoaded(array) {
  expect(await rows(`SELECT COUNT(*), SUM(id - x - ${FIRST_ID}), SUM(n - x) FROM ${array}`)).toEqual([
    [ROWS, 0, 0.5 - (ROWS - 1)],
  ]);
  expect(await rows(`SELECT v, s FROM ${array} WHERE x = 290000`)).toEqual([["290000.50", "two\nlines"]]);
}

async function create(array, path, options = {}) {
  const session = new Session(cluster.url);
  let statement = "";
  const passes = new Set();
  const onCreate = (shown) => {
    statement = shown;
    options.onCreate?.();
  };
  const onProgress = (pass) => passes.add(pass);
  await loadFiles(session, array, [path].flat(), { create: true, dims: ["x"], ...options, onCreate, onProgress });
  return { statement, passes: [...passes] };
}

test("a text is read once, though its last row decides the types", async () => {
  const path = file("once.csv", TEXT);
  await create("Once", path, { onCreate: () => rmSync(path) });
  await expectLoaded("Once");
});

test("so are the files that make the array of a folder that is followed", async () => {
  mkdirSync(join(folder, "followed"));
  const paths = ["x,v\n1,2\n", "x,v\n2,many\n"].map((text, i) => file(`followed/${i}.csv`, text));
  const opened = vi.spyOn(Input.prototype, "start");
  onTestFinished(() => opened.mockRestore());
  const session = new Session(cluster.url);
  let loaded = 0;
  for await (const _ of followFolder(session, "Followed", join(folder, "followed"), { create: true, dims: ["x"] }))
    if (++loaded === paths.length) break;
  expect(opened).toHaveBeenCalledTimes(paths.length);
  expect(await rows("SELECT v FROM Followed ORDER BY x")).toEqual([["2"], ["many"]]);
});

test("a text is read again if the temporary folder takes nothing", async () => {
  vi.stubEnv("TMPDIR", join(folder, "missing"));
  onTestFinished(() => void vi.unstubAllEnvs());
  await create("Again", file("again.csv", TEXT));
  await expectLoaded("Again");
});

test("threads keep the rows' lines", async () => {
  const text = TEXT.replace(",280500,", ",oops,");
  const { stderr } = await cli(["load", "Lines", file("lines.csv", text), "--create", "--dims", "x"]);
  expect(stderr).toContain(`line ${280_500 + 2 + 281}, column x: oops`);
});

async function parquet(name, columns) {
  const path = join(folder, `${name}.parquet`);
  await duckdb(`COPY (SELECT range AS x, ${columns} FROM range(70000)) TO '${path}'`);
  return path;
}

test("a schema that settles the types spares a pass over the rows", async () => {
  const { statement, passes } = await create("Settled", await parquet("settled", "range::FLOAT AS v, 'a' AS s"));
  expect([statement, passes]).toEqual([expect.stringContaining("<v:float, s:string> [x:int64"), ["rows"]]);
});

test.each([
  ["Unsigned", ["IF(range < 69999, 1, 18446744073709551615)::UBIGINT AS v"], "v:string"],
  ["Decimal", ["IF(range < 69999, 1, 1234567890123456.789)::DECIMAL(30, 3) AS v"], "v:string"],
  ["Mixed", ["IF(range < 69999, 1, 9007199254740993) AS v", "0.5::DOUBLE AS v"], "v:string"],
  ["Angles", ["'10:00:00' AS ra"], "ra:double"],
])("the values of a typed file still count where they can change a type: %s", async (array, files, column) => {
  const paths = [];
  for (const [i, columns] of files.entries()) paths.push(await parquet(array + i, columns));
  expect((await create(array, paths)).statement).toContain(`<${column}>`);
});

test("--null finds its number, however it is spelled, among plain rows", async () => {
  const spellings = ["-99", "-99.00", "-9.9e+01", "none", "-99.5", "7"];
  const lines = Array.from({ length: 300_000 }, (_, i) => `${i},${spellings[i % 6]}\n`);
  await create("Nulls", file("nulls.csv", `x,v\n${lines.join("")}`), { null: ["-99", "none"] });
  expect(await rows("SELECT COUNT(v), MIN(v) FROM Nulls")).toEqual([[100_000, -99.5]]);
});

test("a height that only the last point has makes a column", async () => {
  const path = join(folder, "heights.parquet");
  const [flat, high] = [`0101000000${"0".repeat(32)}`, `01e9030000${"0".repeat(48)}`];
  const geo = JSON.stringify({ primary_column: "g", columns: { g: { encoding: "WKB", geometry_types: [] } } });
  const points = `SELECT unhex(IF(range < 69999, '${flat}', '${high}')) AS g FROM range(70000)`;
  await duckdb(`COPY (${points}) TO '${path}' (KV_METADATA { geo: '${geo}' })`);
  expect((await create("Heights", path, { dims: undefined })).statement).toContain("<z:double>");
});

test("a new array takes no time beyond the year 9999", async () => {
  const path = await parquet("far", "IF(range = 69000, TIMESTAMP '20000-01-01', TIMESTAMP '2024-01-01') AS t");
  await expect(create("Far", path)).rejects.toThrow(/row 69001, column t: .* is outside the years 1 to 9999/);
});
