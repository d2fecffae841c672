import { once } from "node:events";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { tableFromArrays, tableFromIPC } from "apache-arrow";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { whileUnavailable } from "../../client/retry.ts";
import { connect, open } from "../../dist/client/index.js";
import { ArrayViewError } from "../../shared/base/errors.ts";
import { arrayview, scratch, up } from "../support/processes.ts";

const viewOn = (array) => `CREATE ARRAY ${array} <id:int> [x=0,*,4] KEY (id);
  CREATE ARRAY VIEW ${array}_near AS SELECT a.id, COUNT(*) AS n FROM ${array} a SIMILARITY JOIN ${array} b ON a.x = b.x WITH SHAPE L1(1) GROUP BY a.id`;
const rowsFrom = (from, to) => Array.from({ length: to - from }, (_, i) => ({ id: from + i, x: from + i }));
const linesOf = (rows) => rows.map(({ id, x }) => `${id},${x},${Math.floor(id / 4)}\n`).join("");

describe("a running cluster", () => {
  let removeFolder;
  const folder = scratch((remove) => (removeFolder = remove));
  let cluster;
  let db;
  const cli = (args, input) => arrayview([...args, "--dir", "data"], { input, cwd: folder });
  beforeAll(async () => {
    cluster = await up(join(folder, "data"));
    db = await connect(cluster.url);
  });
  afterAll(async () => {
    await db.close();
    expect(await cluster.stop()).toBe(0);
    removeFolder();
  });

  test("load takes several files as one batch, or none of them", async () => {
    await db.sql(viewOn("L"));
    writeFileSync(join(folder, "a.tsv.gz"), gzipSync("x\tid\n1\t1\n2\t2\n"));
    writeFileSync(join(folder, "b.csv"), "id,x\n3,3\n4,=cmd\n");
    const failed = await cli(["load", "L", "a.tsv.gz", "b.csv"]);
    expect(failed).toMatchObject({
      status: 1,
      stderr: "error (bad_input): b.csv, line 3, column x: =cmd is not a whole number\n",
    });
    expect(await cli(["load", "L", "a.tsv.gz", "missing.csv"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("missing.csv"),
    });
    expect(
      (await cli(["load", "L", "a.tsv.gz", "b.csv", "--on-error", "skip", "--rejects", "bad.csv"])).stdout,
    ).toContain("3 rows (1 rejected)");
    expect((await cli(["load", "L", "bad.csv", "--rejects", "./bad.csv"])).status).toBe(1);
    expect(readFileSync(join(folder, "bad.csv"), "utf8")).toContain("b.csv,3,x,'=cmd,");
    expect((await cli(["sql", "--format", "csv"], "SELECT id, n FROM L_near ORDER BY id")).stdout).toBe(
      "id,n\n1,2\n2,3\n3,2\n",
    );
    expect(await cli(["verify"])).toMatchObject({ status: 0, stdout: expect.stringContaining("L_near: ok, 3 rows") });
  });

  test.skipIf(process.platform !== "linux")("a query that is cancelled stops on the nodes", async () => {
    await db.sql("CREATE ARRAY Q <id:int> [x]");
    await db.load("Q", rowsFrom(0, 100_000));
    const tenBillionPairs = "SELECT SUM(b.id) FROM Q a SIMILARITY JOIN Q b ON a.x = b.x WITH SHAPE BOX(*:*)";
    await expect(db.sql(tenBillionPairs, [], { signal: AbortSignal.timeout(500) })).rejects.toMatchObject({
      name: "TimeoutError",
    });
    // Linux's own record of each process: running, or sleeping.
    const stateOf = ({ pid }) => /\) (\w)/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))[1];
    const { nodes } = await db.status();
    await expect.poll(() => nodes.map(stateOf), { timeout: 20_000 }).toEqual(["S", "S"]);
    expect((await db.sql("SELECT COUNT(*) FROM Q")).rows).toEqual([[100_000]]);
  });

  test("stream carries on where it stopped, though the file has grown and is cut differently", async () => {
    await db.sql("CREATE ARRAY S <id:int> [x] DUPLICATES");
    writeFileSync(join(folder, "s.csv"), `id,x,night\n${linesOf(rowsFrom(0, 10))}`);
    expect((await cli(["stream", "S", "s.csv", "--batch-by", "night"])).stderr).toContain("10 rows in 3 batches");
    appendFileSync(join(folder, "s.csv"), linesOf(rowsFrom(10, 17)));
    expect((await cli(["stream", "S", "s.csv", "--batch-rows", "5"])).stderr).toContain("7 rows in 2 batches");
    expect((await db.sql("SELECT COUNT(*), SUM(id) FROM S")).rows).toEqual([[17, 136]]);
    for (const _ of ["first", "again"]) {
      const unsorted = await cli(["stream", "S", "-", "--batch-by", "night"], "id,x,night\n1,1,a\n2,2,b\n3,3,a\n");
      expect(unsorted).toMatchObject({
        status: 1,
        stderr: expect.stringContaining("line 4, column night: a comes back"),
      });
    }
  });

  test("an upload that is cut off leaves no trace", async () => {
    await db.sql(`${viewOn("C")}; SET batch.slice_rows = 50000`);
    const upload = request(`${cluster.url}/v1/arrays/C/batches`, {
      method: "POST",
      headers: { "content-type": "text/csv" },
    });
    upload.on("error", () => {});
    const rows = Array.from(
      { length: 120_000 },
      (_, id) => `${id},${id % 3 === 0 ? id % 5000 : 5000 + (id % 3000)},0\n`,
    );
    await new Promise((sent) => upload.write(`id,x,night\n${rows.join("")}`, sent));
    upload.destroy();
    await db.load("C", rowsFrom(0, 2));
    expect((await db.sql("SELECT COUNT(*), SUM(n) FROM C_near")).rows).toEqual([[2, 4]]);
  });

  test("the library and the routes keep every value exact", async () => {
    await db.sql("CREATE ARRAY G <v:double, n:int64, t:timestamp> [i=1,2; j=5,6]");
    await db.load("G", [{ i: 1, j: 6, v: 0.5, n: 2n ** 62n + 1n, t: new Date(1) }]);
    await db.load("G", tableFromArrays({ i: Int32Array.of(2), j: Int32Array.of(5), v: Float64Array.of(Infinity) }));
    expect((await db.sql("SELECT n, t FROM G WHERE n = $1", [2n ** 62n + 1n])).rows).toEqual([
      ["4611686018427387905", "1970-01-01T00:00:00.001Z"],
    ]);
    expect([...(await db.ndarray("G", "v", { i: [1, 2], j: [5, 6] })).data]).toEqual([
      Number.NaN,
      0.5,
      Infinity,
      Number.NaN,
    ]);
    await db.sql("CREATE ARRAY O <constructor:string> [i]");
    await db.load("O", [{ i: 1, constructor: "a" }, { i: 2 }]);
    expect((await db.sql("SELECT constructor FROM O ORDER BY i")).rows).toEqual([["a"], [null]]);
    await expect(db.load("G", [], { mod: "delete" })).rejects.toThrow("no option mod");
    await expect(db.sql("SELECT * FROM H")).rejects.toMatchObject({ code: "not_found" });

    const post = (body, accept) =>
      fetch(`${cluster.url}/v1/sql`, { method: "POST", headers: { "content-type": "application/json", accept }, body });
    const query = JSON.stringify({ sql: "SELECT n FROM G ORDER BY i" });
    expect([
      ...tableFromIPC(await (await post(query, "application/vnd.apache.arrow.stream")).arrayBuffer()).getChild("n"),
    ]).toEqual([2n ** 62n + 1n, null]);
    expect(await (await post(query, "application/x-ndjson")).text()).toBe('{"n":"4611686018427387905"}\n{"n":null}\n');
    expect((await (await post("{", "*/*")).json()).error.code).toBe("bad_input");
  });

  test("a node that is killed is started again", async () => {
    await db.sql(viewOn("K"));
    await db.load("K", rowsFrom(0, 40));
    const [{ pid }] = (await db.status()).nodes;
    process.kill(pid, "SIGKILL");
    await expect
      .poll(async () => (await db.status()).nodes[0], { timeout: 30_000 })
      .toSatisfy((node) => node.pid !== pid && node.state === "up");
    expect((await db.sql("SELECT SUM(n) FROM K_near")).rows).toEqual([[118]]);
  });

  test("a coordinator that is killed is started again at the same addresses, and a stream waits for it", async () => {
    await db.sql(viewOn("R"));
    writeFileSync(join(folder, "r.csv"), `id,x,night\n${linesOf(rowsFrom(0, 40))}`);
    const pidsOfNodes = async () => (await db.status()).nodes.map(({ pid }) => pid);
    const before = await pidsOfNodes();
    const [, pid] = /"pid":(\d+)[^\n]*"name":"coordinator"/.exec(cluster.log());
    process.kill(Number(pid), "SIGKILL");
    const streamed = await arrayview(["stream", "R", join(folder, "r.csv"), "--url", cluster.url]);
    expect(streamed).toMatchObject({ status: 0, stderr: expect.stringContaining("40 rows in 1 batch") });
    expect(cluster.log()).toContain("the coordinator was ended by SIGKILL; starting it again");
    expect((await db.sql("SELECT SUM(n) FROM R_near")).rows).toEqual([[118]]);
    expect(await pidsOfNodes()).toEqual(before);
  });

  test("stream sends every request again if its answer is lost, and counts each batch once", async () => {
    await db.sql("CREATE ARRAY T <id:int> [x] DUPLICATES");
    writeFileSync(join(folder, "t.csv"), `id,x,night\n${linesOf(rowsFrom(0, 10))}`);
    // Each request reaches the cluster. Of every three answers one is lost, one is cut short, and one arrives.
    let answers = 0;
    const proxy = createServer((incoming, outgoing) => {
      const { method, headers } = incoming;
      const relay = (answer) => {
        const fate = answers++ % 3;
        outgoing.writeHead(answer.statusCode, answer.headers);
        if (fate === 2) return answer.pipe(outgoing);
        answer.resume();
        return fate === 0 ? outgoing.destroy() : outgoing.write("{", () => outgoing.destroy());
      };
      incoming.pipe(request(cluster.url + incoming.url, { method, headers }, relay));
    }).listen(0, "127.0.0.1");
    onTestFinished(() => proxy.close());
    await once(proxy, "listening");
    const args = ["stream", "T", "t.csv", "--batch-rows", "5", "--url", `http://127.0.0.1:${proxy.address().port}`];
    const { stdout, stderr } = await arrayview(args, { cwd: folder });
    expect(stderr).toMatch(/trying again for up to 60 s[\s\S]*streamed 10 rows in 2 batches/);
    expect(stdout).not.toContain("loaded before");
    expect((await arrayview(args, { cwd: folder })).stderr).toContain("streamed 0 rows in 0 batches");
    expect((await db.sql("SELECT COUNT(*) FROM T")).rows).toEqual([[10]]);
  });

  test("up fails at once if its first start does", async () => {
    const taken = new URL(cluster.url).port;
    expect(await arrayview(["up", "--dir", "other", "--nodes", "1", "--port", taken], { cwd: folder })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(`cannot serve HTTP on 127.0.0.1, port ${taken}`),
    });
  });

  test("generated files load as the command says", async () => {
    await arrayview(
      [
        "generate",
        "ptf",
        "--out",
        "ptf",
        "--rows",
        "500",
        "--batches",
        "2",
        "--batch-rows",
        "50",
        "--sequence",
        "drifting",
      ],
      { cwd: folder },
    );
    for (const args of [
      ["sql", "-f", "ptf/schema.sql"],
      ["load", "PTF", "ptf/base.csv"],
      ["stream", "PTF", "ptf/batches"],
    ]) {
      expect((await cli(args)).status).toBe(0);
    }
    expect((await db.sql("SELECT COUNT(*) FROM seen")).rows).toEqual([[600]]);
  });
});

test("an acknowledged batch survives kill -9 of every process", async () => {
  const folder = scratch(onTestFinished);
  const cluster = await up(folder);
  const db = await connect(cluster.url);
  await db.sql(viewOn("A"));
  await db.load("A", rowsFrom(0, 40));
  for (const { pid } of (await db.status()).nodes) process.kill(pid, "SIGKILL");
  // The coordinator ends with its launcher, without any goodbye.
  await cluster.stop("SIGKILL");
  await db.close();

  const reopened = await open(folder);
  const { rows } = await reopened.sql("SELECT SUM(n) FROM A_near").finally(reopened.close);
  expect(rows).toEqual([[118]]);
  await expect(open(folder, { nodes: 1 })).rejects.toThrow(/holds the data of 2 nodes/);
});

test("a request is not repeated for ever, nor for a fault of its own", async () => {
  for (const [code, patienceMs] of [
    ["unavailable", 1],
    ["conflict", Infinity],
  ]) {
    const failing = () => Promise.reject(new ArrayViewError(code, "no"));
    await expect(whileUnavailable(failing, undefined, patienceMs)).rejects.toMatchObject({ code });
  }
});

test("a backup of a folder that holds no cluster fails, and makes none", async () => {
  const cwd = scratch(onTestFinished);
  expect(await arrayview(["backup", "saved", "--dir", "typo"], { cwd })).toMatchObject({
    status: 1,
    stderr: "error (not_found): typo holds no cluster\n",
  });
});

test("a wrong call exits with 2", async () => {
  for (const args of [
    ["status", "--nope"],
    ["load", "A"],
    ["up", "--memory", "lots"],
  ])
    expect((await arrayview(args)).status).toBe(2);
});

test("the demo ends with a verified view", async () => {
  const { status, stdout } = await arrayview(["demo"]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/Kowloon[\s\S]*crowding: ok, 131,998 rows/);
});
