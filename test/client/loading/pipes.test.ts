import { execFileSync } from "node:child_process";
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { constants, gzipSync } from "node:zlib";
import { tableFromArrays, tableToIPC } from "apache-arrow";
import { expect, onTestFinished, test } from "vitest";
import { RowCutter } from "../../../client/row-cutter.ts";
import { whenWhole } from "../../../client/spool.ts";
import { readDelimited } from "../../../formats/csv/reader.ts";
import { tableOfRows } from "../../../shared/data/columns/table.ts";
import { Link } from "../../support/link.ts";
import { cli, cluster, db, eventually, exists, folder, rows, started } from "./support.ts";

const values = async (name) => ((await exists(name)) ? (await rows(`SELECT x FROM ${name} ORDER BY x`)).flat() : []);

function namedPipe(name) {
  execFileSync("mkfifo", [join(folder, name)]);
  const writer = createWriteStream(join(folder, name)).on("error", () => undefined);
  onTestFinished(() => void writer.destroy());
  return writer;
}

const ECSV = "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: x, datatype: int64}\n# - {name: v, datatype: int64}\nx v\n";
const VOTABLE = '<VOTABLE><RESOURCE><TABLE><FIELD name="x" datatype="int"/><DATA><TABLEDATA>';

// The parts of each are written one by one, and the pipe stays open.
test.each([
  ["csv", "A title\n", "x,v\n", "1,5\n"],
  ["gzip", gzipSync("x,v\n1,5\n", { finishFlush: constants.Z_SYNC_FLUSH })],
  ["ndjson", '{"x": 1}\n'],
  ["json", "[\n", '{"x": 1}'],
  ["line", '[{"x": 1}'],
  ["arrow", tableToIPC(tableFromArrays({ x: Int32Array.of(1) })).subarray(0, -8)],
  ["ecsv", ECSV, "1 5\n"],
  ["ipac", "|  x|\n", "|int|\n", "   1\n"],
  ["votable", '<?xml version="1.0"?>\n', `${VOTABLE}<TR><TD>1</TD></TR>`],
])("the rows of a quiet pipe are committed: %s", async (name, ...parts) => {
  const { stdin, output } = started([
    "stream",
    name,
    "-",
    "--create",
    "--dims",
    "x",
    "--batch-wait",
    "50ms",
    "--url",
    cluster.url,
  ]);
  for (const part of parts) {
    stdin.write(part);
    await sleep(400);
  }
  await eventually(output).toMatch(/version \d+|error/);
  expect(await values(name), output()).toEqual([1]);
});

test("a named pipe's rows are committed by default, and a failure ends the command though the pipe stays open", async () => {
  await db.sql("CREATE ARRAY named <v:int> [x=0,*]");
  const writer = namedPipe("named");
  const streaming = cli(["stream", "named", "named"]);
  writer.write("x,v\n1,5\n");
  await eventually(() => values("named")).toEqual([1]);
  writer.write("2,5\n3,");
  await eventually(() => values("named")).toEqual([1, 2]);
  writer.write("five\n");
  expect(await streaming).toMatchObject({ status: 1, stderr: expect.stringContaining("line 4, column v: five") });
});

test("a pipe that never pauses for long does not put its batch off", async () => {
  async function* trickle() {
    for (;;) yield await sleep(5, { fields: [], table: tableOfRows(["int64"], [[1]]) });
  }
  const cutter = new RowCutter(trickle());
  await cutter.peek();
  expect((await cutter.take(Infinity, undefined, 50)).length).toBeLessThan(20);
  cutter.close();
});

test("rows with no header are refused at a pause, and not held", async () => {
  function* paused() {
    yield* [Buffer.from("1,2\n3,4\n5,6\n"), Buffer.alloc(0)];
    throw new Error("it waited for more");
  }
  await expect(readDelimited(paused(), { expected: ["x"], eager: true }).next()).rejects.toThrow("has no header");
});

test.each([
  [["--batch-wait", "soon"], "It must be a time such as"],
  [["--batch-wait", "1s", "--batch-by", "x"], "cannot be used with"],
])("%s is a wrong call", async (options, message) => {
  expect(await cli(["stream", "A", "-", ...options])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

test("a load has no request open while its producer pauses", async () => {
  await db.sql("CREATE ARRAY paused <v:int> [x=0,*]");
  const link = await Link.to(new URL(cluster.url).port);
  const { stdin, output } = started(["load", "paused", "-", "--url", `http://127.0.0.1:${link.port}`]);
  let sent = "";
  link.onRequest = (bytes) => (sent += bytes.toString("latin1", 0, 100));
  const lines = Array.from({ length: 400_000 }, (_, x) => `${x},1\n`);
  await new Promise((resolve) => stdin.write(`x,v\n${lines.join("")}`, resolve));
  await db.sql("INSERT INTO paused VALUES (999999, 1)");
  // A server or a proxy would cut a request that stayed silent.
  expect(sent).not.toContain("POST /v1/arrays/paused/batches");
  stdin.end("400000,1\n");
  await eventually(output).toMatch(/version \d+|error/);
  expect(await rows("SELECT COUNT(*) FROM paused"), output()).toEqual([[400_002]]);
  expect(sent).toContain("POST /v1/arrays/paused/batches");
});

test("a body too large to keep in memory comes again whole, in order", async () => {
  const parts = [1, 2, 3, 4].map((byte) => Buffer.alloc(byte === 4 ? 1 : 12 * 2 ** 20, byte));
  expect((await whenWhole(parts, buffer)).equals(Buffer.concat(parts))).toBe(true);
});
