/**
 * The causes that take too long for a test, or need a machine that is ill. Each has a way to bring it about, and does
 * what the doctor's fix says.
 */

import { setTimeout as sleep } from "node:timers/promises";
import type { CauseName } from "../../coordinator/doctor/causes.ts";
import { must } from "../../shared/base/errors.ts";
import type { Finding } from "../../shared/wire/protocol/doctor.ts";
import type { Ailment } from "../lab/agent.ts";
import { FAULTS, pairsView } from "../lab/faults.ts";
import { type Fault, type Run, signal } from "../lab/run.ts";
import { createView } from "../lab/scenes.ts";

export interface Cure extends Fault {
  follow(run: Run, finding: Finding): unknown;
}

function fromLab(cause: CauseName, follow: Cure["follow"]): Cure {
  return {
    ...must(
      FAULTS.find((fault) => fault.cause === cause),
      cause,
    ),
    follow,
  };
}

/** A fault of a node's machine, for which the fix is to mend that. */
function ailing(cause: CauseName, ailment: Ailment): Cure {
  return { cause, inject: (run) => run.afflict(ailment), follow: (run) => run.afflict({}) };
}

/** The fix only says where to look for the reason, and the warning ends by itself. */
function wait(): void {}

/** Runs a statement, or `arrayview up` with the option that the statement has. */
function apply(run: Run, { statement }: Finding): Promise<unknown> {
  const [, option, value] = /^arrayview up --(memory|nodes) (\S+)$/.exec(statement ?? "") ?? [];
  if (option) return run.restart(option === "nodes" ? { nodes: Number(value) } : { memory: value });
  return run.session.sql(must(statement, "the doctor's statement"));
}

function sendDense(run: Run): Promise<void> {
  return run.send([run.rows(1100, { side: 0.0005 })], { id: "dense" });
}

export const CURES: readonly Cure[] = [
  fromLab("node_restarted", wait),
  { cause: "coordinator_restarted", inject: (run) => signal(run.pidOf("the coordinator"), "SIGKILL"), follow: wait },
  ailing("network_cut", { isCutOff: true }),
  ailing("slow_network", { sendDelayMs: 300 }),
  ailing("slow_disk", { syncDelayMs: 500 }),
  ailing("slow_node", { throttling: 30 }),
  ailing("disk_filling", { freeBytes: 2 ** 28 }),
  fromLab("disk_failing", async (run) => {
    await run.afflict({});
    signal(run.pid, "SIGTERM");
  }),
  fromLab("cache_thrashing", apply),
  {
    cause: "out_of_memory",
    options: () => ({ memory: "256MB" }),
    async inject(run) {
      await run.ask(`SET doctor.auto_fix = false; ${pairsView(run, 30)}`);
      await sendDense(run);
    },
    async follow(run) {
      await run.restart({ memory: "2GB" });
      await sendDense(run);
    },
  },
  {
    cause: "denser_data",
    async inject(run) {
      run.spread = { side: 0.01 };
      await run.send([run.rows(60_000)]);
    },
    // Such batches soon become the usual ones.
    lastsMs: () => 0,
    follow: ({ session, scene }) =>
      session.sql(createView(scene).replace("CREATE", "CREATE OR REPLACE").replace("arcmin", "arcsec")),
  },
  {
    cause: "fixed_placement",
    cells: () => 20,
    async prepare(run) {
      await run.session.sql("SET maintenance.strategy = 'static'; SET maintenance.placement = 'range'");
      await run.send([run.rows(100_000, (run.spread = { side: 0.1 }))]);
    },
    follow: apply,
  },
  {
    cause: "wrong_node_count",
    async inject(run) {
      while (run.isOn) await Promise.all([run.send([run.rows(20_000)]), sleep(50)]);
    },
    follow: apply,
  },
];
