import { expectSpeedUp, target } from "../harness/report.ts";
import { expectAgreement, type Measurement, speedUp } from "../peers/measure.ts";
import type { Peer } from "../peers/peer.ts";
import { buildSpeedUp, headlineOf, overall } from "./report.ts";

/** By peer, how many times faster a batch should be: on each headline workload, in their mean, and on each mix. */
const LEAST_SPEED_UPS: Partial<Record<string, { onEach?: number; inMean?: number; onMix?: number }>> = {
  duckdb: { onEach: 4, inMean: 6, onMix: 5 },
  scipy: { onEach: 1.25, inMean: 2 },
  postgres: { inMean: 15 },
};
const MOST_BYTES = 1e9;

/** Says which targets are missed. One whose peer or workload did not run is not judged. */
export function judge(results: readonly Measurement[], peers: readonly Peer[]): void {
  for (const result of results) expectAgreement(result);
  for (const peer of peers) {
    const { onEach = 0, inMean = 0, onMix = 0 } = LEAST_SPEED_UPS[peer.name] ?? {};
    for (const result of results) {
      const least = result.isMix ? onMix : onEach;
      expectSpeedUp(speedUp(result, peer), least, `a batch of ${result.workload} against ${peer.title}`);
    }
    const ratio = overall(results, (result) => speedUp(result, peer));
    expectSpeedUp(ratio, inMean, `a batch against ${peer.title}, in the geometric mean`);
  }
  for (const result of headlineOf(results)) {
    expectSpeedUp(buildSpeedUp(result), 1, `building the view of ${result.workload} against the fastest peer`);
    target(!(result.arrayview.peakBytes > MOST_BYTES), `on ${result.workload} a process needs more than 1 GB`);
  }
}
