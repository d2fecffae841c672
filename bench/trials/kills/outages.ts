/** Times how a cluster with two copies gets over a node that stays away. */

import { join } from "node:path";
import { formatTable, print } from "../../../cli/terminal.ts";
import { Session } from "../../../client/session.ts";
import { Child } from "../../../launcher/child.ts";
import { must } from "../../../shared/base/errors.ts";
import type { NodeStatus } from "../../../shared/wire/protocol/api.ts";
import { inScratchFolder } from "../../harness/cluster.ts";
import { seconds, target } from "../../harness/report.ts";
import { until, untilWhole } from "../../harness/trial.ts";
import type { Row } from "../../workloads/fingerprint.ts";
import type { Quake } from "../../workloads/quake-model.ts";
import type { Revision } from "../../workloads/socal.ts";
import { duringRevisions } from "../revisions.ts";
import { NODES } from "../supervised.ts";
import { MOST_GAP_MS, type Workload } from "../workload.ts";
import { loadCatalogue } from "./catalogue.ts";

const BATCHES_BEFORE = 40;
const COLUMNS = ["signal", "node", "its rows", "gap in batches, s", "in reads, s", "views whole, s", "copies whole, s"];

export function outages(revisions: readonly Revision[], catalogue: readonly Quake[] | undefined): Promise<void> {
  return onUnsupervisedCluster(async (session, restart) => {
    const addCatalogue = catalogue && (await loadCatalogue(session, catalogue));
    const interrupt = async (workload: Workload): Promise<void> => {
      for (const signal of ["SIGKILL", "SIGSTOP"]) {
        await workload.batchesPass(BATCHES_BEFORE);
        const [fullest] = (await session.status()).nodes.toSorted((a, b) => b.rows - a.rows);
        const pid = must(fullest.pid, `the pid of node ${fullest.id}`);
        process.kill(pid, signal);
        try {
          print(formatTable(COLUMNS, [await measure(session, workload, fullest, signal)]));
        } finally {
          if (signal === "SIGSTOP") process.kill(pid, "SIGCONT");
        }
        if (signal === "SIGKILL") restart(fullest.id);
        await untilWhole(session, NODES.length);
      }
    };
    await duringRevisions(session, revisions, interrupt, addCatalogue);
  });
}

/** All times count from the signal, which has just been sent. */
async function measure(session: Session, workload: Workload, victim: NodeStatus, signal: string): Promise<Row> {
  const startMs = performance.now();
  const lastSeenMs = { views: 0, copies: 0 };
  await until(`the others have made up for node ${victim.id}`, async () => {
    const { nodes, runsToCopy, viewChunksToRecompute } = await session.status();
    // A node is shown as down a moment before its chunks are reassigned, and only then does the status count them as
    // work.
    const isCounted = nodes.some(({ id, rows }) => id === victim.id && rows > 0);
    if (isCounted || viewChunksToRecompute > 0) lastSeenMs.views = performance.now() - startMs;
    if (isCounted || runsToCopy > 0) lastSeenMs.copies = performance.now() - startMs;
    return !isCounted && runsToCopy + viewChunksToRecompute === 0;
  });
  const { batchMs, readMs } = await workload.gapsSince(startMs);
  target(batchMs <= MOST_GAP_MS, `after ${signal}, no batch was acknowledged for ${seconds(batchMs)} s`);
  return [signal, victim.id, victim.rows, ...[batchMs, readMs, lastSeenMs.views, lastSeenMs.copies].map(seconds)];
}

/** No process is started again unless `work` asks for it. */
function onUnsupervisedCluster(
  work: (session: Session, restart: (id: string) => void) => Promise<void>,
): Promise<void> {
  return inScratchFolder(async (folder) => {
    const children: Child[] = [];
    const start = (name: string, args: readonly string[]): Child => {
      const child = new Child(name, [...args, "--dir", join(folder, name)], "error");
      children.push(child);
      return child;
    };
    try {
      const flags = `--nodes ${NODES.length} --replicas 2 --port 0 --listen tcp://127.0.0.1:*`;
      const coordinator = start("coordinator", ["coordinator", ...flags.split(" ")]);
      const { address } = await coordinator.says("listening");
      const startNode = (id: string): Child => start(id, ["node", "--id", id, "--coordinator", address]);
      const failures = NODES.map((id) => startNode(id).ended.then((why) => Promise.reject(why)));
      const session = new Session((await Promise.race([coordinator.says("ready"), ...failures])).address);
      await work(session, startNode).finally(() => session.close());
    } finally {
      for (const child of children) await child.stop();
    }
  });
}
