/** Asks the doctor again and again while each benchmark workload runs. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../../client/session.ts";
import type { Finding } from "../../shared/wire/protocol/doctor.ts";
import { onCluster } from "../harness/cluster.ts";
import { hasItsFile } from "../harness/data.ts";
import { type Findings, type Line, target } from "../harness/report.ts";
import { loadAndBuild, readAnswer, sendBatches } from "../workloads/arrayview.ts";
import { allWorkloads } from "../workloads/registry.ts";

const SIZE = { rows: 2_000_000, batches: 40, batchRows: 20_000 };
const ASKING_MS = 200;

export async function healthy({ data }: { data: string }): Promise<Findings> {
  const rows: Line[] = [];
  for (const workload of allWorkloads(data).filter(hasItsFile)) {
    const { batches, rowsAfter } = await workload.input(SIZE);
    const reports = await onCluster((session) =>
      watched(session, async () => {
        await loadAndBuild(session, workload, [rowsAfter(0)]);
        await sendBatches(session, workload, batches);
        await readAnswer(session, workload);
      }),
    );
    const causesOf = (isAdvice: boolean): string => {
      const findings = reports.flat().filter(({ severity }) => (severity === "advice") === isAdvice);
      return [...new Set(findings.map(({ cause }) => cause))].join(", ") || "none";
    };
    rows.push([workload.name, reports.length, causesOf(false), causesOf(true)]);
    target(causesOf(false) === "none", `the doctor warns of a healthy cluster on ${workload.name}`);
  }
  const columns = ["workload", "times asked", "errors and warnings", "advice"];
  return { title: "From the load to reading the view", columns, rows };
}

/** Asks the doctor for its findings until `work` is done, and once more after that. */
async function watched(session: Session, work: () => Promise<void>): Promise<Finding[][]> {
  const reports: Finding[][] = [];
  let isOver = false;
  const ask = async (): Promise<void> => {
    for (; !isOver; await sleep(ASKING_MS)) reports.push(await session.sheet("findings"));
    reports.push(await session.sheet("findings"));
  };
  await Promise.all([work().finally(() => (isOver = true)), ask()]);
  return reports;
}
