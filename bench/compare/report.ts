/** The comparison as text. */

import { formatTable } from "../../cli/terminal.ts";
import { BATCH_STEPS } from "../../shared/wire/protocol/api.ts";
import { type Line, rounded } from "../harness/report.ts";
import { geometricMean, mean, median } from "../harness/statistics.ts";
import { type Measurement, type PeerResult, speedUp } from "../peers/measure.ts";
import type { Peer } from "../peers/peer.ts";
import { HEADLINE } from "../workloads/generated.ts";
import { namesOf } from "../workloads/workload.ts";

type Figure = (result: Measurement) => number | undefined;

export function headlineOf(results: readonly Measurement[]): Measurement[] {
  return results.filter(({ workload }) => namesOf(HEADLINE).includes(workload));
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

export function tableOf(results: readonly Measurement[], peers: readonly Peer[]): string {
  const cell = (figure: number | undefined, digits: number) => (figure === undefined ? "-" : rounded(figure, digits));
  const line = (label: string, digits: number, figure: Figure, last: string | number = ""): Line => [
    label,
    ...results.map((result) => cell(figure(result), digits)),
    last,
  ];
  const heading = (title: string): Line => [title, ...results.map(() => ""), ""];
  const ratios = (label: string, ratio: Figure): Line => line(label, 2, ratio, cell(overall(results, ratio), 2));
  const peerLines = (peer: Peer): Line[] => {
    const its = (label: string, digits: number, figure: (result: PeerResult) => number | undefined): Line =>
      line(label, digits, ({ peers: { [peer.name]: result } }) => result && figure(result));
    const builds = results.some((result) => result.peers[peer.name]?.buildMs !== undefined);
    return [
      heading(peer.title),
      its("  mean batch, ms", 1, ({ batchMs }) => mean(batchMs)),
      its("  median batch, ms", 1, ({ batchMs }) => median(batchMs)),
      ratios("  mean over arrayview's", (result) => speedUp(result, peer)),
      ...(builds ? [its("  build, ms", 0, ({ buildMs }) => buildMs)] : []),
      its("  rows that differ", 0, ({ differences }) => differences),
    ];
  };
  return formatTable(
    ["", ...results.map(({ workload }) => workload), "geo. mean"],
    [
      line("rows before the batches", 0, ({ rows }) => rows),
      line("batches", 0, ({ arrayview }) => arrayview.batchMs.length),
      line("matches of a row", 1, ({ neighbours }) => neighbours),
      line("view rows changed by a batch", 0, ({ arrayview }) =>
        mean(arrayview.reports.map((each) => each.viewRowsUpdated)),
      ),
      heading("arrayview"),
      line("  median batch, ms", 1, ({ arrayview }) => median(arrayview.batchMs)),
      line("  mean batch, ms", 1, ({ arrayview }) => mean(arrayview.batchMs)),
      ...BATCH_STEPS.map((step) =>
        line(`    ${step}`, 1, ({ arrayview }) => mean(arrayview.reports.map(({ stepsMs }) => stepsMs[step]))),
      ),
      line("    commit", 1, ({ arrayview }) => mean(arrayview.commitMs)),
      line("  build, ms", 0, ({ arrayview }) => arrayview.buildMs),
      line("  largest process, MB", 0, ({ arrayview }) => arrayview.peakBytes / 1e6),
      ...peers.flatMap(peerLines),
      ratios("fastest build over arrayview's", buildSpeedUp),
    ],
  );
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
