/** What the lab does to a cluster, for each cause. Most have several forms, and draw their strength at random. */

import { execFileSync } from "node:child_process";
import { open, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { CauseName } from "../../coordinator/doctor/causes.ts";
import { HEALTHY } from "../../coordinator/doctor/model/classify.ts";
import type { ClusterOptions } from "../../launcher/local-cluster.ts";
import { upTo } from "../../shared/base/collections.ts";
import { type Fault, type Run, signal } from "./run.ts";
import { joinOf, type Scene } from "./scenes.ts";

const SMALL = (): ClusterOptions => ({ memory: "256MB" });
const BRIEFLY = (): number => 1000;

export function pairsView({ scene }: Run, copies: number): string {
  const columns = upTo(copies).map((i) => `a.v + b.v * ${i} AS c${i}`);
  return `CREATE ARRAY VIEW pairs AS SELECT ${columns} ${joinOf(scene, scene.shape)} WHERE a.id > ${scene.rows} AND b.id > ${scene.rows}`;
}

/** A fault that consists in one wrong statement. */
function statement(cause: CauseName, forms: (scene: Scene) => string[]): Fault {
  return { cause, inject: (run) => run.ask(run.pick(...forms(run.scene))), lastsMs: BRIEFLY };
}

async function stutter(run: Run, stoppedMs: number): Promise<void> {
  for (const { pid } = run; run.isOn; await sleep(3)) {
    signal(pid, "SIGSTOP");
    await sleep(stoppedMs);
    signal(pid, "SIGCONT");
  }
}

async function readNotes(run: Run): Promise<void> {
  for (; run.isOn; await sleep(run.scene.pauseMs)) await run.ask(`SELECT MAX(note) FROM ${run.scene.array}`);
}

async function spoilRuns({ folder, victim }: Run): Promise<void> {
  const [name] = (await readdir(join(folder, victim))).filter((each) => /^runs-\d/.test(each));
  const file = await open(join(folder, victim, name), "r+");
  const { size } = await file.stat();
  for (let offset = 5000; offset < size; offset += 20_000) await file.write("rot", offset);
  await file.close();
}

export const FAULTS: readonly Fault[] = [
  { cause: HEALTHY },
  { cause: "tiny_chunks", cells: (run) => run.between(30, 70) },
  {
    cause: "too_few_nodes",
    options: ({ nodes }) => ({ replicas: nodes }),
    inject: (run) => signal(run.pid, "SIGSTOP"),
    lastsMs: () => 7000,
  },
  {
    cause: "view_too_large",
    async inject(run) {
      const limit = `SET view.max_rows = ${run.between(200, 900)}`;
      await run.ask(run.pick(`${pairsView(run, 2)}; ${limit}`, `${limit}; ${pairsView(run, 2)}`));
    },
  },
  statement("over_limit", (scene) => [
    `SELECT a.id ${joinOf(scene, scene.shape)} NEAREST 5000`,
    `SELECT ${"(".repeat(300)}v${")".repeat(300)} FROM ${scene.array}`,
    `CREATE ARRAY ${scene.array.repeat(40)} <v:int> [i=0,9]`,
  ]),
  {
    cause: "node_unresponsive",
    inject: (run) => signal(run.pid, "SIGSTOP"),
    lastsMs: (run) => run.pick(4000, 28_000, 12_000),
  },
  {
    cause: "node_restarted",
    inject: (run) => signal(run.pid, run.pick("SIGKILL", "SIGABRT")),
    asksAboutSlowest: true,
    lastsMs: () => 5000,
  },
  {
    cause: "node_refused",
    async inject(run) {
      signal(run.pid, "SIGSTOP");
      await rm(join(run.folder, run.victim), { recursive: true });
      signal(run.pid, "SIGKILL");
    },
    lastsMs: (run) => run.pick(5000, 28_000),
  },
  {
    cause: "network_cut",
    options: (_, variant) => ({ replicas: 1 + (variant % 2) }),
    inject: (run) => run.afflict({ isCutOff: true }),
    lastsMs: (run) => run.pick(5000, 3000, 14_000, 3500),
  },
  {
    cause: "disk_full",
    inject: (run) =>
      run.variant % 2 === 0
        ? run.afflict({ writeError: "ENOSPC: no space left on device, write", freeBytes: 0 })
        : execFileSync("prlimit", ["--pid", `${run.pid}`, "--fsize=4096"]),
  },
  {
    cause: "disk_failing",
    inject: (run) =>
      run.afflict({ writeError: run.pick("EIO: i/o error, write", "EROFS: read-only file system, write") }),
  },
  { cause: "slow_disk", inject: (run) => run.afflict({ syncDelayMs: run.between(150, 700) }), lastsMs: () => 4500 },
  {
    cause: "slow_node",
    inject: (run) =>
      run.variant % 2 === 0
        ? run.afflict({ throttling: run.between(12, 30) })
        : void stutter(run, run.between(50, 120)),
    lastsMs: () => 4500,
  },
  { cause: "slow_network", inject: (run) => run.afflict({ sendDelayMs: run.between(50, 200) }), lastsMs: () => 5000 },
  {
    cause: "cache_thrashing",
    options: SMALL,
    prepare: (run) =>
      run.send(
        upTo(8 * run.scene.nodes).map(() => run.rows(1000, { side: 1, note: "x".repeat(run.between(7000, 9000)) })),
      ),
    // A node reads only the columns that are used, and the view does not use the wide one.
    inject: (run) => void readNotes(run),
    lastsMs: () => 6000,
  },
  {
    cause: "out_of_memory",
    options: SMALL,
    async inject(run) {
      await run.ask(`SET doctor.auto_fix = false; ${pairsView(run, run.between(20, 40))}`);
      await run.send([run.rows(run.between(2500, 3500), { side: 0.0005 })]);
    },
    lastsMs: BRIEFLY,
  },
  {
    cause: "bad_rows",
    inject(run) {
      const { axes, extent } = run.scene;
      return run.sendText(
        run.pick(`${axes},id\n0,${2 * extent + 1},-1\n`, `${axes},id,v\n0,0,-1,bright\n`, `${axes},id\n0,,-1\n`),
      );
    },
    lastsMs: BRIEFLY,
  },
  {
    cause: "conflict",
    async inject(run) {
      if (run.scene.isKeyed && run.variant % 2 === 0)
        return run.sendText(`${run.scene.axes},id\n0,0,${run.between(1, 999)}\n`);
      for (const _ of upTo(2)) await run.send([run.rows(50)], { id: `night-${run.variant}` });
    },
    lastsMs: BRIEFLY,
  },
  {
    cause: "damaged_file",
    async inject(run) {
      await spoilRuns(run);
      // The node's cache would hide the damage until it restarts.
      signal(run.pid, "SIGKILL");
    },
    lastsMs: () => 6000,
  },
  {
    cause: "hot_chunk",
    cells: (run) => run.between(5, 8),
    prepare: (run) => run.send([run.rows(run.between(22_000, 30_000), (run.spread = { side: 0.02 }))]),
  },
  { cause: "denser_data", inject: (run) => (run.spread = { side: 1 / run.between(25, 60) }) },
  statement("bad_sql", ({ array }) => [
    `SELCT v FROM ${array}`,
    `SELECT brightness FROM ${array}`,
    `SELECT v FROM ${array} WHERE`,
  ]),
  statement("not_found", ({ array }) => [
    `SELECT v FROM ${array}x`,
    `INSERT INTO old_${array} VALUES (1)`,
    `DROP ARRAY VIEW ${array}_far`,
  ]),
  {
    cause: "rogue_query",
    inject(run) {
      const join = joinOf(run.scene, "BOX(*:*, *:*)");
      run.ask(run.pick(`SELECT SUM(SIN(a.v * b.v)) ${join}`, `SELECT COUNT(*) ${join} WHERE EXP(a.v) < 3 * COS(b.v)`));
    },
    lastsMs: () => 4000,
  },
  {
    cause: "slow_client",
    async inject(run) {
      await run.ask("SET batch.slice_rows = 3000");
      async function* trickle(): AsyncGenerator<Uint8Array> {
        yield run.rows(3500);
        for (; run.isOn; await sleep(run.pick(4000, 6000))) yield run.rows(5);
      }
      run.send(trickle());
    },
  },
];
