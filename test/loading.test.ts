import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  renameSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import * as arrow from "apache-arrow";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Destination } from "../client/create/destination.ts";
import { guessDimensions } from "../client/create/guess-dimensions.ts";
import { connect } from "../client/index.ts";
import { Session } from "../client/session.ts";
import { FileSource } from "../client/sources.ts";
import { ecsv, tableData, voTable } from "./astro/support.ts";
import { arrayview, MAIN, scratch, up } from "./support/processes.ts";

let cluster;
let db;
let count = 0;
afterAll(async () => {
  await db?.close();
  await cluster?.stop();
});
const folder = scratch((remove) => beforeAll(() => remove));
beforeAll(async () => {
  cluster = await up(join(folder, "data"), ["--nodes", "1"]);
  db = await connect(cluster.url);
});

const cli = (args, input) => arrayview([...args, "--url", cluster.url], { cwd: folder, input });
const rows = async (sql) => (await db.sql(sql)).rows;
const exists = async (name) => (await rows("SHOW ARRAYS")).some(([each]) => each === name);
const eventually = (probe) => expect.poll(probe, { timeout: 60_000, interval: 100 });

function file(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** A command that runs until it is interrupted, in a process group of its own, as a terminal's job is. */
function started(args) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd: folder, detached: true });
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  child.stdin.on("error", () => undefined);
  onTestFinished(() => void child.kill("SIGKILL"));
  return {
    stdin: child.stdin,
    output: () => output,
    async interrupt() {
      process.kill(-child.pid, "SIGINT");
      return (await closed)[0];
    },
  };
}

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

  test.each([
    ["id dec ra x y", "ra dec"],
    ["_RAJ2000 _DEJ2000 e_RAJ2000", "_RAJ2000 _DEJ2000"],
    ["RA_ICRS DE_ICRS", "RA_ICRS DE_ICRS"],
    ["i:dec i:ra", "i:ra i:dec"],
    ["ra_deg dec_deg ra dec", "ra dec"],
    ["Latitude Longitude", "Longitude Latitude"],
    ["decimalLatitude decimalLongitude", "decimalLongitude decimalLatitude"],
    ["lat lng", "lng lat"],
    ["y x", "x y"],
    ["ra_error dec_error lon", undefined],
  ])("among %s the position is %s", (names, position) => {
    expect(guessDimensions(names.split(" "))?.join(" ")).toBe(position);
  });

  test("lets each file have its own decimal mark", async () => {
    file("de.csv", "x;size;v\n1;1.234;0,5\n");
    file("en.csv", "x,size,v\n2,1.234,0.5\n");
    await cli(["load", "marks", "de.csv", "en.csv", "--create", "--dims", "x"]);
    expect(await rows("SELECT size, v FROM marks ORDER BY x")).toEqual([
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
    const other = started(["load", "both", "-", "--url", cluster.url]);
    // More than the pipes hold, so that the batch has the writer's turn.
    await new Promise((resolve) => other.stdin.write(`x,s\n${`1,${"x".repeat(100)}\n`.repeat(300_000)}`, resolve));
    const dropping = failed.dropIfUnused();
    await db.status();
    other.stdin.end();
    await dropping;
    expect(await rows("SELECT COUNT(*) FROM both")).toEqual([[300_000]]);
  });

  test("takes the types of objects from their values, and says what to pass if no position shows", async () => {
    const data = [{ id: 1, big: 2n ** 60n, ok: true, t: new Date(0), v: 0.5 }];
    await expect(db.load("objects", data, { create: true })).rejects.toThrow(
      "as in --dims a,b, with a longitude before its latitude; the columns are id, big",
    );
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

test("the batch route takes set and null, and finds a header by the names that they read", async () => {
  await db.sql("CREATE ARRAY cells <v:double> [x]");
  const query = new URLSearchParams([
    ["set", "x=FLOOR(a * 10)"],
    ["set", "v=b"],
    ["null", "?"],
    ["null", "-1"],
    ["id", "one"],
  ]);
  const request = {
    method: "POST",
    headers: { "content-type": "text/csv" },
    body: "x marks it\na,b\n0.15,?\n0.25,-1\n1,2\n",
  };
  const send = async () => (await fetch(`${cluster.url}/v1/arrays/cells/batches?${query}`, request)).json();
  expect([await send(), await send()]).toMatchObject([{ rows: 3, duplicate: false }, { duplicate: true }]);
  expect(await rows("SELECT * FROM cells ORDER BY x")).toEqual([
    [1, null],
    [2, null],
    [10, 2],
  ]);
});

test("stream cuts by a computed column, carries on, and loads nothing twice under other options", async () => {
  await db.sql("CREATE ARRAY nights <v:double> [id] DUPLICATES");
  file("n.csv", "n;mjd;a\n1;10,25;0,5\n2;10,75;1\n3;?;1\n4;10,875;1\n5;11,125;1,234\n");
  const args = [
    "stream",
    "nights",
    "n.csv",
    "--set",
    "id=n",
    "--set",
    "night=FLOOR(mjd)",
    "--batch-by",
    "night",
    "--set",
  ];
  expect((await cli([...args, "v=a*2"])).stderr).toContain("streamed 5 rows in 2 batches");
  appendFileSync(join(folder, "n.csv"), "6;12;1\n");
  expect((await cli([...args, "v=a*2", "--create"])).stderr).toContain("streamed 1 row in 1 batch");
  expect((await cli([...args, "v=a*2", "--null", "0,5"])).stderr).toContain("is read with other options");
  expect((await rows("SELECT v FROM nights ORDER BY id")).flat()).toEqual([1, 2, 2, 2, 2.468, 2]);
});

test("stream knows a JSON file that has grown, though its new rows have other keys and types", async () => {
  await db.sql("CREATE ARRAY grown <ok:bool, v:double> [x] DUPLICATES");
  const path = file("grown.ndjson", '{"x": 1, "ok": true}\n');
  await cli(["stream", "grown", path]);
  appendFileSync(path, '{"x": 2, "ok": "no", "v": 0.5}\n');
  await cli(["stream", "grown", path]);
  expect(await rows("SELECT * FROM grown ORDER BY x")).toEqual([
    [1, true, null],
    [2, false, 0.5],
  ]);
});

test.each([
  [
    ["-99,00", "-99,9", "-9,9E+01", "-99,5", "-99,001"],
    [null, null, null, -99.5, -99.001],
  ],
  [
    ["-99.00", "-99.90", "-9.99e1", "-9.9E+02", "-99,000"],
    [null, null, null, -990, -99000],
  ],
])("--null finds its numbers among %j", async (texts, values) => {
  const array = `c${count++}`;
  const path = file(`${array}.csv`, `x;v\n${texts.map((text, i) => `${i};${text}\n`).join("")}`);
  await db.load(array, path, { create: true, dims: ["x"], null: ["-99", "-99.9"] });
  expect((await rows(`SELECT v FROM ${array} ORDER BY x`)).flat()).toEqual(values);
});

describe("--follow", () => {
  const follow = (name, ...args) => {
    mkdirSync(join(folder, name), { recursive: true });
    return started(["stream", name, name, "--follow", "--create", "--dims", "x", "--url", cluster.url, ...args]);
  };
  const values = async (name) => ((await exists(name)) ? (await rows(`SELECT x FROM ${name} ORDER BY x`)).flat() : []);

  test("loads each whole file once, also over a restart, and goes on past a bad one", async () => {
    const first = follow("inbox");
    file("inbox/0.csv", "x\n");
    file("inbox/1.csv", "x\n1\n");
    file("inbox/.hidden.csv", "x\n90\n");
    file("inbox/2.csv.part", "x\n2\n");
    file("inbox/3.csv", "x\n3\nthree\n");
    const slow = openSync(join(folder, "inbox/4.csv"), "w");
    writeSync(slow, "x\n4\n");
    await eventually(first.output).toMatch(/3\.csv, line 3, column x: three[\s\S]*set aside/);
    await eventually(first.output).toContain("4.csv is still open");
    await eventually(() => values("inbox")).toEqual([1]);
    writeSync(slow, "5\n");
    closeSync(slow);
    renameSync(join(folder, "inbox/2.csv.part"), join(folder, "inbox/2.csv"));
    file("inbox/3.csv", "x\n3\n");
    await eventually(first.output).toMatch(/(version \d+: [\s\S]*){4}/);
    expect(await first.interrupt()).toBe(130);
    expect(first.output()).toContain("stopped: streamed 5 rows in 4 batches");

    file("inbox/6.csv", "x\n6\n");
    const second = follow("inbox");
    await eventually(() => values("inbox")).toEqual([1, 2, 3, 4, 5, 6]);
    expect(await second.interrupt()).toBe(130);
  });

  test("where order matters, later files wait for a bad one", async () => {
    const running = follow("log", "--mode", "upsert", "--key", "id");
    file("log/1.csv", "id,x\n1,oops\n1,1\n");
    file("log/2.csv", "id,x\n1,2\n");
    await eventually(running.output).toContain("later files wait");
    expect(await values("log")).toEqual([]);
    file("log/1.csv", "id,x\n1,1\n");
    await eventually(running.output).toMatch(/(version \d+: [\s\S]*){2}/);
    expect(await values("log")).toEqual([2]);
    await running.interrupt();
  });
});

describe("Ctrl-C", () => {
  const lines = (from, length) => Array.from({ length }, (_, i) => `${from + i},${"x".repeat(50)}\n`).join("");

  test("during a load applies nothing, and stops the cluster that the command started", async () => {
    const own = ["--dir", "own"];
    await arrayview(["sql", "CREATE ARRAY A <s:string> [x]; SET batch.slice_rows = 1000", ...own], { cwd: folder });
    const running = started(["load", "A", "-", ...own]);
    await new Promise((resolve) => running.stdin.write(`x,s\n${lines(0, 100_000)}`, resolve));
    expect([await running.interrupt(), running.output()]).toEqual([130, "cancelled: nothing was loaded\n"]);
    expect(existsSync(join(folder, "own", "url"))).toBe(false);
    const { stdout } = await arrayview(["sql", "SELECT COUNT(*) AS n FROM A", "--format", "csv", ...own], {
      cwd: folder,
    });
    expect(stdout).toBe("n\n0\n");
  });

  test("cancels a batch that has been sent whole, and waits for its turn", async () => {
    // This batch holds the writer's turn, so that the other has to wait.
    await db.sql("CREATE ARRAY busy <s:string> [x]; CREATE ARRAY late <> [x]; SET batch.slice_rows = 1000");
    const blocker = started(["load", "busy", "-", "--url", cluster.url]);
    await new Promise((resolve) => blocker.stdin.write(`x,s\n${lines(0, 400_000)}`, resolve));
    const cancel = new AbortController();
    const outcome = db.load("late", [{ x: 1 }], { signal: cancel.signal }).catch((error) => error);
    await db.status();
    await new Promise((resolve) => setTimeout(resolve, 500));
    cancel.abort();
    await new Promise((resolve) => setTimeout(resolve, 500));
    expect(await blocker.interrupt()).toBe(130);
    expect(await outcome).toBe(cancel.signal.reason);
    expect([await rows("SELECT COUNT(*) FROM busy"), await rows("SELECT COUNT(*) FROM late")]).toEqual([[[0]], [[0]]]);
  });

  test("during a stream keeps its whole batches, and drops a new array that got none", async () => {
    const stream = (name, batchRows) =>
      started(["stream", name, "-", "--create", "--dims", "x", "--batch-rows", batchRows, "--url", cluster.url]);
    const [some, none] = [stream("some", "200"), stream("none", "1000")];
    for (const running of [some, none]) running.stdin.write(`x,s\n${lines(0, 300)}`);
    await eventually(some.output).toContain("200 rows");
    await eventually(none.output).toContain("CREATE ARRAY");
    expect([await some.interrupt(), await none.interrupt()]).toEqual([130, 130]);
    expect(some.output()).toContain("stopped: streamed 200 rows in 1 batch; run it again to carry on");
    expect([await rows("SELECT COUNT(*) FROM some"), await exists("none")]).toEqual([[[200]], false]);
  });
});
