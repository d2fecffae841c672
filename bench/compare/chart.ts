import { INK, render } from "../harness/figures.ts";
import { mean } from "../harness/statistics.ts";
import type { Measurement } from "../peers/measure.ts";
import type { Peer } from "../peers/peer.ts";
import type { Size } from "../workloads/workload.ts";
import { headlineOf } from "./report.ts";

const OURS = "#2f81f7";

/**
 * The mean batch of each system on each headline workload, as SVG. The scale is logarithmic, as the times span a
 * hundredfold.
 */
export function chartOf(results: readonly Measurement[], peers: readonly Peer[], size: Size): Promise<string> {
  const systems = [{ name: "arrayview", title: "arrayview" }, ...peers];
  const values = headlineOf(results).flatMap(({ workload, arrayview, peers: theirs }) =>
    systems.flatMap(({ name, title }) => {
      const times = (name === "arrayview" ? arrayview : theirs[name])?.batchMs;
      return times ? { workload, system: title, ms: mean(times), text: figure(mean(times)) } : [];
    }),
  );
  return render({
    title: `Milliseconds for a batch of ${figure(size.batchRows)} rows (log scale)`,
    data: { values },
    facet: { field: "workload", sort: null },
    columns: 3,
    spacing: 15,
    spec: {
      width: 185,
      height: { step: 26 },
      encoding: {
        y: { field: "system", sort: systems.map(({ title }) => title), axis: { labelFontSize: 13 } },
        x: {
          field: "ms",
          type: "quantitative",
          scale: { type: "log", nice: false, padding: 12 },
          axis: { values: [10, 30, 100, 300, 1e3, 3e3, 1e4], labelOverlap: true },
        },
        color: { condition: { test: "datum.system === 'arrayview'", value: OURS }, value: INK },
      },
      layer: [
        { mark: { type: "circle", size: 110, opacity: 1 } },
        { mark: { type: "text", dx: 10, fontSize: 13 }, encoding: { text: { field: "text" } } },
      ],
    },
  });
}

function figure(value: number): string {
  return value.toLocaleString("en-US", { maximumFractionDigits: value < 10 ? 1 : 0 });
}
