import type { BatchStep, BatchSummary, NodeReport, Status } from "../../shared/wire/protocol/api.ts";
import { element } from "../page/dom.ts";
import { counted, duration, size } from "../page/format.ts";
import { colour, nodeColour, onThemeChange } from "../page/theme.ts";
import { Chart, type Series } from "./chart.ts";

/** A colour for every step would be too many to tell apart, so steps that belong together share one. */
const PHASE_OF: Record<BatchStep, string> = {
  decode: "read",
  route: "read",
  wait: "wait",
  split: "lookup",
  lookup: "lookup",
  plan: "plan",
  transfer: "transfer",
  join: "join",
  merge: "merge",
  sync: "commit",
};
const PHASE_BY_STEP = new Map(Object.entries(PHASE_OF));
const PHASES = [...new Set(PHASE_BY_STEP.values())];
const MOST_SHOWN = 60;

/** The recent batches in three charts, whose legends all show the batch that the user points at. */
export class Batches {
  private readonly pick = (index: number | undefined): void => {
    this.picked = index === undefined ? undefined : this.batches[index]?.version;
    this.read();
  };
  private readonly time = new Chart({ title: "Batch time", shape: "stacked bars", show: duration }, this.pick);
  private readonly cpu = new Chart({ title: "CPU by node", shape: "lines", show: duration }, this.pick);
  private readonly network = new Chart({ title: "Network by node", shape: "lines", show: size }, this.pick);
  readonly element = element("div", { class: "charts" }, this.time.element, this.cpu.element, this.network.element);
  private batches: readonly BatchSummary[] = [];
  private nodes: readonly string[] = [];
  private stamp = "";
  /** The version of the batch that is pointed at. An index would shift with every new batch. */
  private picked?: number;

  constructor() {
    onThemeChange(() => this.draw());
  }

  update({ batches, nodes }: Status): void {
    this.batches = batches.slice(-MOST_SHOWN);
    this.nodes = nodes.map(({ id }) => id);
    const stamp = JSON.stringify([this.nodes, this.batches.map(({ version }) => version)]);
    if (stamp !== this.stamp) this.draw();
    this.stamp = stamp;
  }

  private draw(): void {
    const { batches } = this;
    const versions = batches.map(({ version }) => version);
    const byNode = (figure: (report: NodeReport) => number): Series[] =>
      this.nodes.map((label, i) => ({
        label,
        colour: nodeColour(i),
        values: batches.map(({ nodes }) => nodes.filter(({ id }) => id === label).map(figure)[0] ?? null),
      }));
    const byPhase = PHASES.map((label) => ({
      label,
      colour: colour(`phase-${label}`),
      values: batches.map((batch) => msIn(batch, label)),
    }));
    const cpuMs = byNode((report) => report.cpuMs);
    const bytes = byNode((report) => report.bytesSent + report.bytesReceived);
    this.time.set(versions, byPhase);
    this.cpu.set(versions, cpuMs);
    this.network.set(versions, bytes);
    this.read();
  }

  private read(): void {
    const found = this.batches.findIndex(({ version }) => version === this.picked);
    const batch = this.batches.at(found);
    const index = found < 0 ? undefined : found;
    const captions = batch ? captionsOf(batch) : ["", "", ""];
    for (const [i, chart] of [this.time, this.cpu, this.network].entries()) chart.read(index, captions[i]);
  }
}

function captionsOf({ version, rows, array, totalMs, commitMs, chunksMoved, viewRowsUpdated }: BatchSummary): string[] {
  return [
    `v${version} · ${duration(totalMs + commitMs)} · ${counted(rows, "row")} to ${array}`,
    `${counted(viewRowsUpdated, "view row")} changed`,
    `sent + received · ${counted(chunksMoved, "chunk")} moved`,
  ];
}

function msIn({ stepsMs, commitMs }: BatchSummary, phase: string): number {
  const own = Object.entries(stepsMs).filter(([step]) => PHASE_BY_STEP.get(step) === phase);
  return own.reduce((sum, [, ms]) => sum + ms, phase === "commit" ? commitMs : 0);
}
