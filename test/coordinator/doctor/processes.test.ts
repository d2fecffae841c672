/** Faults in real processes, and the folders that they leave. */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { arrayview, scratch, up } from "../../support/processes.ts";
import { brief, csv, doctor, patient, ROGUE } from "./support.ts";

const ignore = () => undefined;
const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim().split(" ").map(Number);
const parentOf = (pid) => Number(/PPid:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).map((name) => [name, statSync(join(folder, name)).mtimeMs]);

test("a healthy cluster gets no warning, while it runs or after it was stopped, and its folder is not touched", async () => {
  const { folder, running, session, send } = await patient();
  for (let batch = 0; batch < 10; batch++) await send(csv(500), `night-${batch}`);
  await session.sql("SELECT MAX(n) FROM near");
  expect(await doctor("--dir", folder)).toEqual({ findings: [] });
  expect((await arrayview(["doctor", "--url", running.url])).stdout).toBe("no errors and no warnings\n");

  await running.stop();
  const before = filesIn(folder);
  expect((await doctor("--dir", folder)).findings).toMatchObject([{ severity: "advice", cause: "cluster_stopped" }]);
  expect((await doctor("why", "night-7", "--dir", folder)).request).toMatchObject({
    state: "done",
    rows: 500,
    client: "tester",
  });
  expect(brief((await doctor("--dir", join(folder, "n1"))).findings)).toEqual(["node_unresponsive n1"]);
  expect(filesIn(folder)).toEqual(before);
  // A cluster that is started for one command knows what the last one recorded.
  const sql = "SELECT COUNT(*) AS n FROM sys.requests WHERE batch_id LIKE 'night-%'";
  expect((await arrayview(["sql", sql, "--dir", folder, "--format", "csv"])).stdout).toBe("n\n10\n");
});

test("a frozen node is named, with the batch that waits for it, and SQL still tells of it once it is given up", async () => {
  const { session, send, soon, freeze, thaw, pidOf } = await patient({ rows: 60_000 });
  freeze(await pidOf("n2"));
  const batch = send(csv(500), "waits");
  await soon().toEqual(["node_unresponsive n2"]);
  await expect
    .poll(async () => (await session.why("waits")).answers.stuck.verdict, { timeout: 15_000 })
    .toBe("cluster");
  const { answers, diagnosis } = await session.why("waits");
  expect(answers.stuck.detail).toMatch(/needs n2/);
  expect([answers.finish.verdict, diagnosis.cause]).toEqual(["blocked", "node_unresponsive"]);
  expect((await session.sql("SELECT severity, subject FROM sys.findings ORDER BY 2")).rows).toEqual([["error", "n2"]]);
  thaw();
  expect((await batch).rows).toBe(500);
  await soon().toEqual([]);
});

test("a disk that takes no more is named, and so is the batch that failed for it", async () => {
  const { session, send, soon, pidOf } = await patient({ args: ["--nodes", "1"] });
  const pid = await pidOf("n1");
  execFileSync("prlimit", ["--pid", `${pid}`, "--fsize=4096:"]);
  await expect(send(csv(500), "night-1")).rejects.toThrow(/cannot write/);
  await soon().toEqual(["disk_full n1", "disk_full night-1"]);
  execFileSync("prlimit", ["--pid", `${pid}`, "--fsize=unlimited:"]);
  await expect
    .poll(async () => (await send(csv(500))) && brief(await session.sheet("findings")), { timeout: 15_000 })
    .toEqual(["disk_full night-1"]);
  await send(csv(500), "night-1");
  await soon().toEqual([]);
});

test("a file system that is full is named before anything is written to it", async ({ skip }) => {
  const folder = scratch(onTestFinished);
  const disk = join(folder, "n2");
  mkdirSync(disk);
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]).status !== 0)
    skip("only root can mount one");
  onTestFinished(() => execFileSync("umount", ["--lazy", disk]));
  const { soon } = await patient({ folder });
  await soon().toEqual([]);
  expect(() => writeFileSync(join(disk, "ballast"), Buffer.alloc(2 ** 24))).toThrow(/ENOSPC/);
  await soon().toEqual(["disk_full n2"]);
  rmSync(join(disk, "ballast"));
  await soon().toEqual([]);
});

test("a hot chunk is named, until the statement that the doctor gives has been run", async () => {
  const setUp = "CREATE ARRAY points <v:double> [x:double=0,100,20; y:double=0,100,20] DUPLICATES";
  const { session, send, soon } = await patient({ setUp });
  for (let batch = 0; batch < 3; batch++) await send(csv(10_000, 20));
  await soon().toEqual(["hot_chunk points"]);
  await session.sql((await session.sheet("findings"))[0].statement);
  await send(csv(10_000, 20));
  await soon().toEqual([]);
});

test("a rogue query is named, has an end in sight, and is cancelled by a rule", async () => {
  const { session, soon } = await patient({ rows: 60_000 });
  const rogue = session.sql(ROGUE).catch((error) => error);
  await soon().toEqual([expect.stringMatching(/^rogue_query query \d+$/)]);
  const [{ request, client, fix }] = await session.sheet("findings");
  const { answers } = await session.why(`${request}`);
  expect([client, answers.stuck.verdict]).toEqual(["tester", "no"]);
  expect(answers.finish.detail).toMatch(/^In about .* of its present join took/);
  await session.sql(/CREATE RULE .* CANCEL/.exec(fix)[0]);
  expect(await rogue).toMatchObject({ code: "limit", message: "the query was cancelled by the rule rogues" });
  expect(await session.sheet("actions")).toMatchObject([{ rule: "rogues", action: "cancel", request }]);
  await soon().toEqual([]);
});

test("a node that was killed is warned of, with how it died, and one that was stopped is not", async () => {
  const { session, soon, pidOf } = await patient();
  await expect.poll(async () => (await session.sheet("events")).length).toBeGreaterThan(3);
  process.kill(await pidOf("n2"), "SIGTERM");
  await expect
    .poll(() => session.sheet("findings"), { timeout: 15_000 })
    .toMatchObject([{ severity: "advice", cause: "node_restarted", subject: "n2" }]);
  process.kill(await pidOf("n1"), "SIGKILL");
  await soon().toEqual(["node_restarted n1"]);
  expect((await session.sheet("findings"))[0].evidence).toMatch(/SIGKILL/);
});

test("a coordinator that is frozen, and then one that was killed, are found from the folder", async () => {
  const { folder, running, send, freeze, thaw, pidOf } = await patient();
  await send("x,y\n1,101\n", "night-9").catch(ignore);
  await expect
    .poll(
      async () =>
        readdirSync(join(folder, "coordinator"))
          .map((name) => readFileSync(join(folder, "coordinator", name), "latin1"))
          .join(),
      { timeout: 15_000 },
    )
    .toMatch(/night-9/);
  const [coordinator] = childrenOf(parentOf(await pidOf("n1")));
  freeze(coordinator);
  expect(brief((await doctor("--dir", folder)).findings)).toEqual(["coordinator_down coordinator", "bad_rows night-9"]);
  thaw();
  await running.stop("SIGKILL");
  const { findings } = await doctor("--dir", folder);
  expect(brief(findings)).toEqual(["coordinator_down coordinator", "bad_rows night-9"]);
  expect(findings[0].evidence).toMatch(/ended without being stopped/);
  const { status, stdout } = await arrayview(["doctor", "--url", running.url, "--json"]);
  expect([status, brief(JSON.parse(stdout).findings)]).toEqual([1, ["coordinator_down coordinator"]]);
  const again = await up(folder);
  onTestFinished(() => again.stop());
  expect(brief((await doctor("--dir", folder)).findings)).toEqual([
    "coordinator_restarted coordinator",
    "bad_rows night-9",
  ]);
});

test("the folder of a cluster that is down shows its damage", async () => {
  const { folder, running } = await patient({ args: ["--nodes", "3"], rows: 60_000 });
  await running.stop();
  const spoil = (path) => writeFileSync(path, readFileSync(path).fill(7, 200, 210));
  spoil(join(folder, "n1", "runs-000000001"));
  rmSync(join(folder, "n3"), { recursive: true });
  expect(brief((await doctor("--dir", folder)).findings).sort()).toEqual(["damaged_file n1", "damaged_file n3"]);
  expect(brief((await doctor("--dir", join(folder, "n1"))).findings)).toEqual([
    "damaged_file n1",
    "node_unresponsive n1",
  ]);
  spoil(join(folder, "coordinator", "catalog"));
  expect(brief((await doctor("--dir", folder)).findings)).toContain("damaged_file coordinator");
  expect(await arrayview(["doctor", "--dir", join(folder, "none")])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/holds no cluster/),
  });
});
