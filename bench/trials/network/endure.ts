import { once } from "node:events";
import { connect } from "node:net";
import { NODE_PORT } from "../../harness/hosted-cluster.ts";
import type { Host } from "../../harness/hosts.ts";
import { seconds, target } from "../../harness/report.ts";
import { median } from "../../harness/statistics.ts";
import { timed } from "../../harness/timing.ts";
import { PATIENCE_MS, pause, untilWhole } from "../../harness/trial.ts";
import type { Row } from "../../workloads/fingerprint.ts";
import { MOST_GAP_MS, type Workload } from "../workload.ts";
import type { Fault, InLab } from "./faults.ts";

export const COLUMNS = [
  "fault",
  "its effect",
  "down",
  "batches meanwhile",
  "gap in batches, s",
  "in reads, s",
  "whole after healing, s",
];
const BATCHES_BEFORE = 30;

/** Inflicts a fault, holds it, heals it, and waits for the cluster to be whole. Returns a row of `COLUMNS`. */
export async function endure(on: InLab, workload: Workload, fault: Fault, holdMs: number): Promise<Row> {
  const { session, lab, nodes } = on;
  await workload.batchesPass(BATCHES_BEFORE);
  await fault.inflict(on);
  const [startMs, before] = [performance.now(), workload.acknowledgements.length];
  await pause(holdMs);
  const batches = workload.acknowledgements.length - before;
  const down = (await session.status()).nodes.flatMap(({ id, state }) => (state === "down" ? id : []));
  const effect = await effectOf(fault, on);
  await lab.heal();
  const heldMs = performance.now() - startMs;
  const wholeMs = await timed(() => untilWhole(session, nodes.length));
  const { batchMs, readMs } = await workload.gapsSince(startMs);
  const allowedMs = MOST_GAP_MS + (fault.isTotal ? heldMs : 0);
  target(batchMs <= allowedMs, `${fault.name}: no batch was acknowledged for ${seconds(batchMs)} s`);
  return [fault.name, effect, down.join(",") || "none", batches, ...[batchMs, readMs, wholeMs].map(seconds)];
}

/** Checks that the fault really dropped or delayed packets, since one that did nothing would pass. */
async function effectOf({ name, leastRoundTripMs }: Fault, { lab, nodes }: InLab): Promise<string> {
  if (leastRoundTripMs === undefined) {
    const { droppedPackets } = lab;
    target(droppedPackets > 0, `${name}: no packet was dropped`);
    return `${droppedPackets} packets dropped`;
  }
  const ms = median(await Promise.all(nodes.map(roundTripMs)));
  target(ms >= leastRoundTripMs, `${name}: packets were not delayed`);
  return `round trip ${Math.round(ms)} ms`;
}

function roundTripMs({ address }: Host): Promise<number> {
  const socket = connect({ host: address, port: NODE_PORT, signal: AbortSignal.timeout(PATIENCE_MS) });
  return timed(() => once(socket, "connect")).finally(() => socket.destroy());
}
