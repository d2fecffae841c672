import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Session } from "../../../client/session.ts";
import { arrayview } from "../../support/processes.ts";
import { cluster, db, eventually, exists, folder, rows, started } from "./support.ts";

/** The arrays whose batches the doctor lists as open. */
async function arraysWithOpenBatches() {
  const session = new Session(cluster.url);
  const requests = await session.sheet("requests").finally(() => session.close());
  return requests.filter(({ state }) => state === "running").map(({ subject }) => subject);
}

/** The status with which the coordinator answers this process's next request to cancel a batch. */
function answerToCancel() {
  return new Promise((resolve) => {
    const listener = ({ request, response }) => request.path.endsWith("/cancel") && resolve(response.statusCode);
    subscribe("http.client.response.finish", listener);
    onTestFinished(() => void unsubscribe("http.client.response.finish", listener));
  });
}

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
    await db.sql("CREATE ARRAY busy <s:string> [x]; CREATE ARRAY many <> [x]");
    await db.load(
      "many",
      Array.from({ length: 200_000 }, (_, x) => ({ x })),
    );
    // This statement would hold the array's turn for minutes.
    const [session, blocker] = [new Session(cluster.url), new AbortController()];
    onTestFinished(() => session.close());
    const allPairs = "many a SIMILARITY JOIN many b ON a.x = b.x WITH SHAPE L1(200000)";
    session
      .sql(`INSERT INTO busy SELECT COUNT(*), 's' FROM ${allPairs} WHERE a.x * b.x = 7`, [], blocker.signal)
      .catch(() => undefined);
    await eventually(arraysWithOpenBatches).toEqual(["busy"]);
    const cancel = new AbortController();
    const outcome = db.load("busy", [{ x: -1, s: "late" }], { signal: cancel.signal }).catch((error) => error);
    await eventually(arraysWithOpenBatches).toEqual(["busy", "busy"]);
    // The doctor lists the batch as cancelled only once its turn has come, so the test waits for this answer instead.
    const answered = answerToCancel();
    cancel.abort();
    expect(await answered).toBe(200);
    blocker.abort();
    expect(await outcome).toBe(cancel.signal.reason);
    expect(await rows("SELECT COUNT(*) FROM busy")).toEqual([[0]]);
  });

  test("during a stream keeps its whole batches, and drops a new array that got none", async () => {
    const stream = (name, batchRows) =>
      started([
        "stream",
        name,
        "-",
        "--create",
        "--dims",
        "x",
        "--batch-rows",
        batchRows,
        "--batch-wait",
        "1h",
        "--url",
        cluster.url,
      ]);
    const [some, none] = [stream("some", "200"), stream("none", "1000")];
    for (const running of [some, none]) running.stdin.write(`x,s\n${lines(0, 300)}`);
    await eventually(some.output).toContain("200 rows");
    await eventually(none.output).toContain("CREATE ARRAY");
    expect([await some.interrupt(), await none.interrupt()]).toEqual([130, 130]);
    expect(some.output()).toContain("stopped: streamed 200 rows in 1 batch; run it again to carry on");
    expect([await rows("SELECT COUNT(*) FROM some"), await exists("none")]).toEqual([[[200]], false]);
  });
});
