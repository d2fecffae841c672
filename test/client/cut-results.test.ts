import { execFile } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { tableFromIPC } from "apache-arrow";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connect } from "../../client/index.ts";
import { ARROW_TYPE, NDJSON_TYPE } from "../../shared/data/source.ts";
import { FRAMES_TYPE, readFrames } from "../../shared/wire/protocol/frames.ts";
import { Link } from "../support/link.ts";
import { oldProxy } from "../support/old-proxy.ts";
import { arrayview, scratch, shell } from "../support/processes.ts";
import { hasPandas, PYTHON } from "../support/python.ts";
import { cluster, db, folder, started } from "./loading/support.ts";

const ROWS = 200_000;
const WHOLE = "SELECT i AS lon, 0 AS lat FROM A WHERE i < 90";
/** Fails at the last row, long after the reply has begun. */
const LATE = `SELECT 1 / (${ROWS - 1} - i) AS lon, 0 AS lat FROM A`;

beforeAll(async () => {
  await db.sql("CREATE ARRAY A <v:int> [i=0,*,5000]");
  await db.load(
    "A",
    Array.from({ length: ROWS }, (_, i) => ({ i, v: i })),
  );
  await db.sql("CREATE ARRAY VIEW V AS SELECT i, v FROM A WHERE i < 90");
});

const post = (url, sql, accept) =>
  fetch(`${url}/v1/sql`, {
    method: "POST",
    headers: { "content-type": "application/json", accept },
    body: JSON.stringify({ sql }),
  });

describe("behind a proxy that cannot tell a broken reply from a whole one", () => {
  test.each(["csv", "ndjson", "arrows", "parquet", "geojson"])(
    "a late failure is named, and leaves no .%s file",
    async (extension) => {
      const [{ url }, out] = [await oldProxy(cluster.url), scratch(onTestFinished)];
      const { status, stderr } = await arrayview(["sql", LATE, "-o", join(out, `x.${extension}`), "--url", url]);
      expect([status, readdirSync(out)]).toEqual([1, []]);
      expect(stderr).toMatch(/error \(bad_input\).*division by zero/);
    },
  );

  test.each([
    ["sql", WHOLE, "--format", "csv"],
    ["sql", WHOLE, "--format", "arrow"],
    ["sql", WHOLE, "--format", "json"],
    ["watch", "V", "--since=0", "--no-follow"],
  ])("%s %s %s %s passes whole, and fails if it is cut", async (...command) => {
    const proxy = await oldProxy(cluster.url);
    const run = () => arrayview([...command, "--url", proxy.url]);
    expect(await run()).toMatchObject({ status: 0 });
    proxy.mostBytes = 100;
    expect(await run()).toMatchObject({ status: 1, stderr: expect.stringMatching(/unavailable.*broke off/) });
  });

  test("a backup that is cut leaves no file", async () => {
    const [proxy, out] = [await oldProxy(cluster.url), scratch(onTestFinished)];
    proxy.mostBytes = 100_000;
    expect(await arrayview(["backup", out, "--url", proxy.url])).toMatchObject({ status: 1 });
    expect(readdirSync(out)).toEqual([]);
  });

  test("the library fails wherever a reply is cut", async () => {
    const proxy = await oldProxy(cluster.url);
    const far = await connect(proxy.url);
    onTestFinished(() => far.close());
    expect((await far.ndarray("A", "v", { i: [0, 9] })).get(9)).toBe(9);
    proxy.mostBytes = 30;
    await expect(far.sql(WHOLE)).rejects.toMatchObject({ code: "unavailable" });
    const framed = await buffer((await post(cluster.url, WHOLE, `text/csv, ${FRAMES_TYPE}`)).body);
    const bytewise = (bytes) => [...bytes].map((byte) => Uint8Array.of(byte));
    expect(String(await buffer(readFrames(bytewise(framed), "it")))).toBe(
      await (await post(cluster.url, WHOLE, "text/csv")).text(),
    );
    for (let length = 0; length < framed.length; length++)
      await expect(buffer(readFrames([framed.subarray(0, length)], "it"))).rejects.toThrow("it broke off");
  });

  test("a plain reader finds the cause at the end of a result that does not parse", async () => {
    const { url } = await oldProxy(cluster.url);
    const [csv, ndjson, arrow] = await Promise.all(
      ["text/csv", NDJSON_TYPE, ARROW_TYPE].map(async (type) => buffer((await post(url, LATE, type)).body)),
    );
    for (const bytes of [csv, ndjson, arrow]) expect(String(bytes.subarray(-300))).toContain("division by zero");
    expect(() =>
      String(ndjson)
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ).toThrow(SyntaxError);
    expect(() => tableFromIPC(arrow)).toThrow(/Expected to read/);
    writeFileSync(join(folder, "cut.csv"), csv);
    await expect(db.load("cut", join(folder, "cut.csv"), { create: true })).rejects.toThrow(/quote/);
  });

  test.skipIf(!hasPandas)("pandas, pyarrow and the Python package fail on a late failure", async () => {
    const { url } = await oldProxy(cluster.url);
    const script = `
import io, sys, arrayview, pandas, pyarrow, pyarrow.csv, urllib3
url, sql = sys.argv[1:]
plain = lambda kind: io.BytesIO(urllib3.request("POST", url + "/v1/sql", json={"sql": sql}, headers={"Accept": kind}).data)
for read in [
    lambda: pandas.read_csv(plain("text/csv")),
    lambda: pyarrow.csv.read_csv(plain("text/csv")),
    lambda: pandas.read_json(plain("application/x-ndjson"), lines=True),
    lambda: pyarrow.ipc.open_stream(plain("application/vnd.apache.arrow.stream")).read_all(),
    lambda: arrayview.connect(url).sql(sql).to_arrow(),
]:
    try:
        print(len(read()))
    except (ValueError, OSError, arrayview.ArrayViewError) as error:
        print("failed", repr(str(error)))`;
    const cwd = fileURLToPath(new URL("../../python", import.meta.url));
    const run = async (sql) =>
      (await promisify(execFile)(PYTHON, ["-B", "-c", script, url, sql], { cwd })).stdout.trim().split("\n");
    expect(await run(WHOLE)).toEqual(Array(5).fill("90"));
    const failures = await run(LATE);
    expect(failures).toEqual(Array(5).fill(expect.stringMatching(/^failed/)));
    expect(failures.at(-1)).toContain("division by zero");
  });
});

test("without a proxy, a plain reader's connection breaks too", async () => {
  const response = await post(cluster.url, LATE, "text/csv");
  expect(response.status).toBe(200);
  await expect(response.text()).rejects.toThrow();
});

test("a watch that was to end by itself does not exit with 0 if it is interrupted", async () => {
  const link = await Link.to(new URL(cluster.url).port);
  link.freeze(["replies"]);
  const asked = new Promise((resolve) => (link.onRequest = resolve));
  const watching = started(["watch", "V", "--since=0", "--no-follow", "--url", `http://127.0.0.1:${link.port}`]);
  await asked;
  expect(await watching.interrupt()).toBe(130);
});

describe("a file that takes only a part", () => {
  const limited = (line) => shell(`ulimit -f 1; ${line}`, { cwd: folder, env: { ARRAYVIEW_URL: cluster.url } });
  const QUERY = '"SELECT * FROM A WHERE i < 300"';

  test.each([
    `sql ${QUERY} --format csv`,
    `sql ${QUERY} --format ndjson`,
    "watch V --since 0 --no-follow",
    "status --json",
    "load --help",
  ])("fails %s", async (command) => {
    const { status, stderr } = await limited(`arrayview ${command} > out`);
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/^error \(unavailable\): cannot write to stdout: EFBIG/),
    ]);
  });

  test.each([
    [`sql ${QUERY} -o whole.csv`, "whole.csv"],
    ["generate geo --rows 100 -o made", "made/base.csv"],
    ["backup saved", "saved/arrayview.backup"],
  ])("fails %s, and does not get its name", async (command, path) => {
    expect(await limited(`arrayview ${command}`)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/cannot write.*EFBIG/),
    });
    expect(existsSync(join(folder, path))).toBe(false);
  });

  test("fails a load's rejects, and says that the batch stands", async () => {
    writeFileSync(join(folder, "bad.csv"), `i,v\n${"x,1\n".repeat(100)}`);
    const { status, stderr } = await limited("arrayview load A bad.csv --on-error skip --rejects rejects.csv");
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/cannot write rejects.csv: EFBIG.*batch itself is committed/),
    ]);
  });

  test("is not what a reader that has had enough is", async () => {
    const { stdout, stderr } = await limited(
      'arrayview sql "SELECT * FROM A" --format csv | head -1; echo $PIPESTATUS',
    );
    expect([stdout, stderr]).toEqual(["i,v\n0\n", ""]);
  });
});
