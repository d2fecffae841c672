/** The headline as an SVG bar chart. It has no background, and its colours read on both light and dark pages. */
import { mean } from "../harness/statistics.ts";
import type { Measurement } from "../peers/measure.ts";
import type { Peer } from "../peers/peer.ts";
import type { Size } from "../workloads/workload.ts";
import { headlineOf } from "./report.ts";

const [LABELS, PANEL, LONGEST_BAR] = [170, 230, 165];
const [TOP, ROW, BAR] = [64, 26, 16];
const [INK, OURS, THEIRS] = ["#767d86", "#2f81f7", "#9ea7b1"];
/** A bar that would be more than this many times the next longest is cut short, so that the rest can still be seen. */
const MOST_OVERHANG = 1.3;

export function chartOf(results: readonly Measurement[], peers: readonly Peer[], { rows, batchRows }: Size): string {
  const panels = headlineOf(results);
  const systems = ["arrayview", ...peers.map(({ title }) => title)];
  const title = `Milliseconds for a batch of ${figure(batchRows)} rows into ${figure(rows)}. Shorter is better.`;
  const [width, height] = [LABELS + PANEL * Math.max(2, panels.length), TOP + ROW * systems.length];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="${INK}">`,
    `<title>${title}</title>`,
    `<text x="0" y="18" font-size="15">${title}</text>`,
    ...systems.map((system, row) => label(system, 0, row)),
    ...panels.flatMap((result, i) => panelOf(result, peers, LABELS + i * PANEL)),
    "</svg>\n",
  ].join("\n");
}

function panelOf(result: Measurement, peers: readonly Peer[], left: number): string[] {
  const times = [result.arrayview, ...peers.map(({ name }) => result.peers[name])].map(
    (each) => each && mean(each.batchMs),
  );
  const [slowest, ...others] = times.flatMap((ms) => ms ?? []).sort((a, b) => b - a);
  const fullMs = others.length > 2 ? Math.min(slowest, MOST_OVERHANG * others[0]) : slowest;
  const bars = times.map((ms, row) => {
    if (ms === undefined) return label("not run", left, row);
    const length = Math.max(1, Math.round(LONGEST_BAR * Math.min(1, ms / fullMs)));
    const top = TOP + row * ROW;
    const outline =
      ms > fullMs
        ? `M${left} ${top}h${length - 18}l-6 ${BAR}H${left}zM${left + length - 13} ${top}h13v${BAR}h-19z`
        : `M${left} ${top}h${length}v${BAR}H${left}z`;
    return `<path d="${outline}" fill="${row === 0 ? OURS : THEIRS}"/>${label(figure(ms), left + length + 6, row)}`;
  });
  return [`<text x="${left}" y="${TOP - 12}" font-weight="bold">${result.workload}</text>`, ...bars];
}

/** Row 0 is arrayview's. */
function label(text: string, x: number, row: number): string {
  const emphasis = row === 0 ? ` font-weight="bold" fill="${OURS}"` : "";
  return `<text x="${x}" y="${TOP + row * ROW + BAR - 3}"${emphasis}>${text}</text>`;
}

function figure(value: number): string {
  return value.toLocaleString("en-US", { maximumFractionDigits: value < 10 ? 1 : 0 });
}
