import { once } from "node:events";
import * as arrow from "apache-arrow";
import { describe, expect, onTestFinished, test } from "vitest";
import { Destination } from "../../../client/create/destination.ts";
import { Session } from "../../../client/session.ts";
import { FileSource } from "../../../client/sources.ts";
import { ecsv, tableData, voTable } from "../../formats/astro/support.ts";
import { parquetOf } from "../../support/files.ts";
import { cli, cluster, db, exists, file, openBatch, rows } from "./support.ts";

let count = 0;

describe("--create", () => {
  test.each([
    ["v", ["1", "-2", "NA"], "int64", [1, -2, null]],
    ["v", ["1", "2.5", "1e3"], "double", [1, 2.5, 1000]],
    ["v", ["1.0", "2.0"], "double", [1, 2]],
    ["v", ["1,5", "1.234,5"], "double", [1.5, 1234.5]],
    ["v", ["0x3", "0x10"], "int64", [3, 16]],
    ["v", ["9007199254740993", "1"], "int64", ["9007199254740993", 1]],
    ["v", ["9007199254740993", "NaN"], "string", ["9007199254740993", "NaN"]],
    ["v", ["18446744073709551615", "1"], "string", ["18446744073709551615", "1"]],
    ["v", ["12", "007"], "string", ["12", "007"]],
    ["zip_de", ["01067", "10115"], "string", ["01067", "10115"]],
    ["v", ["1,5", "2.5"], "string", ["1,5", "2.5"]],
    ["time_delta", ["00:30:00"], "string", ["00:30:00"]],
    ["match_id", ["700.0", "701"], "int64", [700, 701]],
    ["objectId", ["1.10", "12E3"], "string", ["1.10", "12E3"]],
    ["centroid", ["1.10", "12E3"], "double", [1.1, 12000]],
    ["v", ["TRUE", "false"], "bool", [true, false]],
    ["v", ["NA", "NO"], "string", ["NA", "NO"]],
    ["v", ["01/02/2024", "13/02/2024"], "timestamp", ["2024-02-01T00:00:00Z", "2024-02-13T00:00:00Z"]],
    ["v", ["12:30:00", "1h30m10s"], "string", ["12:30:00", "1h30m10s"]],
    ["dec", ["-00:30:00", "05"], "double", [-0.5, 5]],
  ])("makes %s of %j a %s", async (name, texts, type, values) => {
    const array = `c${count++}`;
    const path = file(`${array}.csv`, `n;${name}\n${texts.map((text, i) => `${i};${text}\n`).join("")}`);
    const { notices } = await db.load(array, path, { create: true, dims: ["n"] });
    expect(notices).toContain(`CREATE ARRAY ${array} <${name}:${type}> [n:int64=*,*] DUPLICATES;`);
    expect((await rows(`SELECT ${name} FROM ${array} ORDER BY n`)).flat()).toEqual(values);
  });

  test("makes a position a double, though a typed file has whole degrees or floats", async () => {
    const columns = "10 AS lon_deg, 60 AS lat_deg, 1.5::FLOAT AS end_lon, 61 AS end_lat, 12 AS dec";
    const { notices } = await db.load("degrees", await parquetOf(`SELECT ${columns}`), { create: true });
    expect(notices).toContain(
      "CREATE ARRAY degrees <end_lon:double, end_lat:double, dec:int32> [lon_deg:double=*,*; lat_deg:double=*,*] DUPLICATES;",
    );
  });

  test("lets each file have its own decimal mark", async () => {
    file("de.csv", "x;size;v\n1;1.234;0,5\n0;2,5;0,5\n");
    file("en.csv", "x,size,v\n2,1.234,0.5\n");
    await cli(["load", "marks", "de.csv", "en.csv", "--create", "--dims", "x"]);
    expect(await rows("SELECT size, v FROM marks ORDER BY x")).toEqual([
      [2.5, 0.5],
      [1234, 0.5],
      [1.234, 0.5],
    ]);
  });

  test("reads all of every file, and includes what --set makes", async () => {
    const many = Array.from({ length: 100_000 }, (_, i) => `${i},${i % 360},1,17\n`).join("");
    file("a.csv", `id,i:ra,dec,mag\n${many}100000,1,1,17.5\n`);
    file("b.csv", "id,i:ra,dec,mag\n");
    file("c.csv", 'DEC,i:ra,ID,"odd "" name>",from\n2,3.5,100001,x,-1\n');
    const set = ['ra="i:ra"', "cell=FLOOR(ra * 2)", "source=_file", "code=CAST(id AS string)"].flatMap((each) => [
      "--set",
      each,
    ]);
    const { status, stdout } = await cli([
      "load",
      "my stars",
      "a.csv",
      "b.csv",
      "c.csv",
      "--create",
      "--dims",
      "ra,dec",
      "--key",
      "id",
      ...set,
    ]);
    expect([status, stdout.split("\n")[0]]).toEqual([
      0,
      'CREATE ARRAY "my stars" <id:int64, mag:double, cell:int64, source:string, code:string, "odd "" name>":string, "from":int64> [ra:double=*,*; dec:double=*,*] KEY (id);',
    ]);
    expect(await rows('SELECT * FROM "my stars" WHERE id >= 100000 ORDER BY id')).toEqual([
      [1, 1, 100000, 17.5, 2, "a.csv", "100000", null, null],
      [3.5, 2, 100001, null, 7, "c.csv", "100001", "x", -1],
    ]);
  });

  test("keeps a typed file's types, guesses its position, and skips what cannot be stored", async () => {
    const table = new arrow.Table({
      lat: arrow.vectorFromArray([1, 2], new arrow.Float32()),
      lon: arrow.vectorFromArray([3, 4], new arrow.Float64()),
      code: arrow.vectorFromArray(["1", "2"], new arrow.Utf8()),
      size: arrow.vectorFromArray([5, -99.9], new arrow.Float32()),
      list: arrow.vectorFromArray([[1], [2]]),
    });
    file("t.arrow", arrow.tableToIPC(table));
    const { stdout, stderr } = await cli(["load", "typed", "t.arrow", "--create", "--null", "-99.9"]);
    expect(stdout).toMatch(/<code:string, size:(float|double)> \[lon:double=\*,\*; lat:double=\*,\*\] DUPLICATES/);
    expect(stderr.match(/the column list is skipped/g)).toHaveLength(1);
    expect(await rows("SELECT code, size FROM typed ORDER BY lon")).toEqual([
      ["1", 5],
      ["2", null],
    ]);
    const { notices } = await db.load("typed2", table, { create: true, set: ["twice=size*2"] });
    expect(notices.join()).toMatch(/<code:string, size:\w+, twice:double>/);
  });

  const CODES = ecsv({ x: "string", code: "string" }, "x code\n1 12\n");
  const JSON_CODES = '{"x": "1", "code": "12"}\n';
  test.each([
    ["codes.ecsv", CODES, "12"],
    ["ecsv.csv", CODES, "12"],
    ["codes.vot", voTable({ x: "char[*]", code: "char[*]" }, tableData([1, 12])), "12"],
    ["codes.tbl", "|   x|code|\n|char|char|\n    1   12\n", "12"],
    ["untyped.tbl", "\\fixlen = T\n|   x|code|\n    1   12\n", 12],
    ["codes.ndjson", JSON_CODES, "12"],
    ["json.txt", `[${JSON_CODES}]`, "12"],
    ["codes.csv", "x,code\n1,12\n", 12],
  ])("lets the format of %s say whether digits are text, also on stdin", async (name, content, code) => {
    for (const source of [file(name, content), "-"]) {
      const array = `c${count++}`;
      await cli(["load", array, source, "--create", "--dims", "x"], content);
      expect(await rows(`SELECT x, code FROM ${array}`), source).toEqual([[1, code]]);
    }
  });

  test("finds JSON's times under any name, and keeps a typed file's strings on stdin", async () => {
    await db.load("times", file("times.geojsons", '{"x": 1, "t": "2024-03-01"}\n'), { create: true, dims: ["x"] });
    expect(await rows("SELECT t FROM times")).toEqual([["2024-03-01T00:00:00Z"]]);
    const input = ecsv({ x: "int64", t: "string" }, "x t\n1 2024-03-01\n");
    await cli(["load", "days", "-", "--create", "--dims", "x"], input);
    expect(await rows("SELECT t FROM days")).toEqual([["2024-03-01"]]);
  });

  test("names all the columns that are skipped in one notice, as a later load does", async () => {
    const path = file("nested.ndjson", '{"x": 1, "a": [1], "b": {}, "c": [2]}\n');
    const notice =
      "3 columns are skipped: a, c (its type, JSON array, cannot be stored), b (its type, JSON object, cannot be stored)";
    expect((await db.load("nested", path, { create: true, dims: ["x"] })).notices).toEqual([
      notice,
      "CREATE ARRAY nested <> [x:int64=*,*] DUPLICATES;",
    ]);
    expect((await db.load("nested", path)).notices).toEqual([notice]);
  });

  test("refuses projected points on stdin, though only other columns are named", async () => {
    const geometry = { type: "Point", coordinates: [500_000, 4_000_000] };
    const input = `${JSON.stringify({ type: "Feature", id: 1, geometry })}\n`;
    const { stderr } = await cli(["load", "metres", "-", "--create", "--key", "id"], input);
    expect(stderr).toContain("(500000, 4000000), which is not a longitude and a latitude");
    expect(await exists("metres")).toBe(false);
  });

  test("does not drop its array from under another load's batch", async () => {
    const session = new Session(cluster.url);
    onTestFinished(() => session.close());
    const options = { create: true, dims: ["x"] };
    const failed = await Destination.find(session, "both", options);
    await failed.make(await FileSource.all([file("both.csv", "x,s\n1,a\n")], options));
    await db.sql("SET batch.slice_rows = 1000");
    // More than the sockets hold, so that the batch has reached the coordinator.
    const other = await openBatch("both", `x,s\n${`1,${"x".repeat(100)}\n`.repeat(300_000)}`);
    await failed.dropIfUnused();
    await once(other.end(), "response");
    expect(await rows("SELECT COUNT(*) FROM both")).toEqual([[300_000]]);
  });

  test("takes the types of objects from their values, and makes a table if no position shows", async () => {
    const data = [{ id: 1, big: 2n ** 60n, ok: true, t: new Date(0), v: 0.5 }];
    expect((await db.load("plain", data, { create: true })).notices).toEqual([
      expect.stringContaining("plain is a table, as no two columns are named like a position"),
      "CREATE TABLE plain (id int64, big int64, ok bool, t timestamp, v double);",
    ]);
    const { notices } = await db.load("objects", data, { create: true, dims: ["t"] });
    expect(notices).toEqual([
      "CREATE ARRAY objects <id:int64, big:int64, ok:bool, v:double> [t:timestamp=*,*] DUPLICATES;",
    ]);
  });

  test("reads stdin once, and names a stray word", async () => {
    const input = `x,v\n${Array.from({ length: 20 }, (_, i) => `${i},${i === 5 ? "?" : i}\n`).join("")}`;
    for (const command of ["load", "stream"]) {
      const { stderr } = await cli([command, `${command}ed`, "-", "--create", "--dims", "x"], input);
      expect(stderr).toContain("v is a string column because of ? (stdin, line 7)");
      expect(await rows(`SELECT COUNT(*) FROM ${command}ed`)).toEqual([[20]]);
    }
  });

  test("leaves no array after a failure, and never drops one that was there", async () => {
    file("bad.csv", "x,y\n1,1\noops,2\n");
    for (const command of ["load", "stream"]) {
      const failed = await cli([command, "gone", "bad.csv", "--create", "--dims", "x,y"]);
      expect(failed).toMatchObject({ status: 1, stderr: expect.stringContaining("line 3, column x: oops") });
      expect(await exists("gone")).toBe(false);
    }
    await db.sql("CREATE ARRAY kept <> [x; y]");
    expect((await cli(["load", "kept", "bad.csv", "--create"])).stderr).toContain("kept exists already, so it is used");
    expect((await cli(["load", "kept", "bad.csv", "--create", "--key", "x"])).stderr).toContain("x, y and no key");
    expect(await exists("kept")).toBe(true);
    expect((await cli(["load", "kept", "bad.csv", "--dims", "x"])).status).toBe(2);
  });
});
