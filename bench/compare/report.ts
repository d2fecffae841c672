/** The comparison as text. */

import { BATCH_STEPS, type BatchReport } from "../../shared/wire/protocol/api.ts";
import type { Findings, Line } from "../harness/report.ts";
import { geometricMean, mean, median } from "../harness/statistics.ts";
import { type Measurement, type PeerResult, speedUp } from "../peers/measure.ts";
import type { Peer } from "../peers/peer.ts";

type Figure = (result: Measurement) => number | undefined;

/** The workloads of inserts alone, which every peer can run. */
export function headlineOf(results: readonly Measurement[]): Measurement[] {
  return results.filter(({ isMix }) => !isMix);
}

/** The geometric mean of a ratio, over the headline workloads for which it was measured. */
export function overall(results: readonly Measurement[], ratio: Figure): number | undefined {
  const ratios = headlineOf(results).flatMap((result) => ratio(result) ?? []);
  return ratios.length > 0 ? geometricMean(ratios) : undefined;
}

/** How many times as long the fastest peer takes to build the view as arrayview does. */
export function buildSpeedUp({ arrayview, peers }: Measurement): number | undefined {
  const times = Object.values(peers).flatMap((peer) => peer?.buildMs ?? []);
  return times.length > 0 ? Math.min(...times) / arrayview.buildMs : undefined;
}

export function tableOf(results: readonly Measurement[], peers: readonly Peer[]): Omit<Findings, "title"> {
  const line = (label: string, figure: Figure, last: string | number = ""): Line => [
    label,
    ...results.map((result) => figure(result) ?? "-"),
    last,
  ];
  const heading = (title: string): Line => [title, ...results.map(() => ""), ""];
  const ratios = (label: string, ratio: Figure): Line => line(label, ratio, overall(results, ratio) ?? "-");
  const meanReport = (label: string, figure: (report: BatchReport) => number): Line =>
    line(label, ({ arrayview }) => mean(arrayview.reports.map(figure)));
  const peerLines = (peer: Peer): Line[] => {
    const its = (label: string, figure: (result: PeerResult) => number | undefined): Line =>
      line(label, ({ peers: { [peer.name]: result } }) => result && figure(result));
    const builds = results.some((result) => result.peers[peer.name]?.buildMs !== undefined);
    return [
      heading(peer.title),
      its("  mean batch, ms", ({ batchMs }) => mean(batchMs)),
      its("  median batch, ms", ({ batchMs }) => median(batchMs)),
      ratios("  mean over arrayview's", (result) => speedUp(result, peer)),
      ...(builds ? [its("  build, ms", ({ buildMs }) => buildMs)] : []),
      its("  rows that differ", ({ differences }) => differences),
    ];
  };
  const rows = [
    line("rows before the batches", ({ rows }) => rows),
    line("batches", ({ arrayview }) => arrayview.batchMs.length),
    line("matches of a row", ({ neighbours }) => neighbours),
    meanReport("view rows changed by a batch", ({ viewRowsUpdated }) => viewRowsUpdated),
    heading("arrayview"),
    line("  median batch, ms", ({ arrayview }) => median(arrayview.batchMs)),
    line("  mean batch, ms", ({ arrayview }) => mean(arrayview.batchMs)),
    ...BATCH_STEPS.map((step) => meanReport(`    ${step}`, ({ stepsMs }) => stepsMs[step])),
    line("    commit", ({ arrayview }) => mean(arrayview.commitMs)),
    line("  build, ms", ({ arrayview }) => arrayview.buildMs),
    line("  largest process, MB", ({ arrayview }) => arrayview.peakBytes / 1e6),
    ...peers.flatMap(peerLines),
    ratios("fastest build over arrayview's", buildSpeedUp),
  ];
  return { columns: ["", ...results.map(({ workload }) => workload), "geo. mean"], rows };
}

/** How each figure came about. */
export function methodsOf(results: readonly Measurement[], peers: readonly Peer[]): string {
  const describe = ({ name, title, method, mostBatches = Infinity }: Peer): string => {
    const [software] = results.flatMap((result) => result.peers[name]?.software ?? []);
    const isCutShort = results.some(({ arrayview }) => arrayview.batchMs.length > mostBatches);
    const caveat = isCutShort ? ` Timed on the last ${mostBatches} batches only, and set against the same ones.` : "";
    return `${title} (${software}): ${method}${caveat}`;
  };
  const headline = headlineOf(results).map(({ workload }) => workload);
  return [
    "arrayview: Durable, two node processes. Timed by the client, from sending Arrow to the acknowledgement.",
    ...peers.map(describe),
    "The peers' batches are staged in memory off the clock. Every row of each answer is compared after the last batch.",
    ...(headline.length > 0 ? [`The geometric means are over ${headline.join(", ")}.`] : []),
  ].join("\n");
}
