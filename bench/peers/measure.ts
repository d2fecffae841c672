import { inScratchFolder, onCluster, peakBytesOf } from "../harness/cluster.ts";
import { target } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";
import { differencesBetween } from "../workloads/answers.ts";
import { type Batches, loadAndBuild, readAnswer, sendBatches } from "../workloads/arrayview.ts";
import type { Size, Workload } from "../workloads/workload.ts";
import type { Peer, Timings } from "./peer.ts";

export interface OurResult extends Batches {
  readonly buildMs: number;
  /** The peak resident size of the largest process. */
  readonly peakBytes: number;
}

export interface PeerResult extends Timings {
  /** The rows that are in only one of its answer and arrayview's, after the last batch. */
  readonly differences: number;
}

export interface Measurement {
  readonly workload: string;
  /** Whether the batches also update and delete. */
  readonly isMix?: boolean;
  /** Before the batches: the array's rows, and the mean number of rows that one matches, itself included. */
  readonly rows: number;
  readonly neighbours: number;
  readonly arrayview: OurResult;
  /** By the peer's name. A peer that cannot run the workload has no entry. */
  readonly peers: Readonly<Partial<Record<string, PeerResult>>>;
}

/** Runs one workload on arrayview and then on each peer, one at a time. */
export async function measure(workload: Workload, size: Size, peers: readonly Peer[]): Promise<Measurement> {
  const { batches, rowsAfter } = await workload.input(size);
  const base = rowsAfter(0);
  const { answer, ...ours } = await onCluster(async (session, cluster) => {
    const buildMs = await loadAndBuild(session, workload, [base]);
    const [[neighbours]] = (await session.sql(`SELECT AVG(cnt) FROM ${workload.view}`)).rows;
    const sent = await sendBatches(session, workload, batches);
    const answer = await readAnswer(session, workload);
    const peakBytes = Math.max(...(await peakBytesOf(cluster)));
    return { answer, neighbours: Number(neighbours), arrayview: { buildMs, ...sent, peakBytes } };
  });

  const results: Record<string, PeerResult> = {};
  for (const peer of peers.filter((each) => each.obstacle(workload) === undefined)) {
    const first = Math.max(0, batches.length - (peer.mostBatches ?? Infinity));
    const { answer: theirs, ...timings } = await inScratchFolder((folder) =>
      peer.run({ workload, base: rowsAfter(first), batches: batches.slice(first), folder }),
    );
    results[peer.name] = { ...timings, differences: differencesBetween(answer, theirs, workload) };
  }
  return { workload: workload.name, isMix: workload.isMix, rows: base.length, ...ours, peers: results };
}

/** How many times as long the peer's mean batch takes as arrayview's, on the batches that both were timed on. */
export function speedUp({ arrayview, peers }: Measurement, { name }: Peer): number | undefined {
  const theirs = peers[name]?.batchMs;
  return theirs && mean(theirs) / mean(arrayview.batchMs.slice(-theirs.length));
}

export function expectAgreement({ workload, peers }: Measurement): void {
  for (const [name, result] of Object.entries(peers))
    target(!result?.differences, `on ${workload} the answers of arrayview and ${name} differ`);
}
