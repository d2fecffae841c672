/** Sums up a soak by interval, and compares an early part of it with the last. */

import { sumOf, upTo } from "../../../shared/base/collections.ts";
import { printFindings, rounded, target } from "../../harness/report.ts";
import { median } from "../../harness/statistics.ts";
import type { Acknowledgement } from "../load.ts";
import type { Sample } from "./sample.ts";

export interface Soaked {
  readonly names: readonly string[];
  readonly samples: readonly Sample[];
  readonly acknowledgements: readonly Acknowledgement[];
  readonly liveBytes: (batches: number) => number;
}

interface Figure {
  readonly name: string;
  readonly value: number;
  /** The most that it may be at the end, if this is what it was early on. */
  readonly allowed?: number;
}

const INTERVALS = 10;
/**
 * The two periods that are compared, as shares of the soak. The first fifth is left for heaps, caches and the history
 * to fill.
 */
const EARLY = [0.2, 0.4] as const;
const LAST = [0.8, 1] as const;
const MOST_GROWTH = { memory: 1.15, cpu: 1.25, wall: 1.5 };
/** Files of runs and idle connections come and go. */
const MOST_MORE_FILES = 4;
const MOST_DISK_RATIO = 2;

export function judge(soaked: Soaked): void {
  const intervals = upTo(INTERVALS).map((i) => figuresOf(soaked, i / INTERVALS, (i + 1) / INTERVALS));
  const [early, last] = [figuresOf(soaked, ...EARLY), figuresOf(soaked, ...LAST)];
  const heads = upTo(INTERVALS).map((i) => `${(100 * (i + 1)) / INTERVALS}%`);
  const rows = early.map(({ name }, i) => [name, ...[...intervals, early, last].map((all) => all[i].value)]);
  printFindings({ title: "The soak by tenths", columns: ["up to", ...heads, "early", "last"], rows });
  for (const [i, { name, value, allowed = Infinity }] of early.entries())
    target(last[i].value <= allowed, `${name} rose from ${rounded(value, 1)} to ${rounded(last[i].value, 1)}`);
  const worst = Math.max(...soaked.samples.map((sample) => diskRatio(soaked, sample)));
  target(worst <= MOST_DISK_RATIO, `the disks held ${rounded(worst, 2)} times the live data and its history`);
}

/** The figures of one period of the soak. They are medians, unless their names say otherwise. */
function figuresOf(soaked: Soaked, from: number, to: number): Figure[] {
  const { length } = soaked.samples;
  const samples = soaked.samples.slice(Math.floor(from * length), Math.ceil(to * length));
  const [first, last] = [samples[0], samples[samples.length - 1]];
  const batches = soaked.acknowledgements.filter(({ atMs }) => atMs >= first.atMs && atMs <= last.atMs);
  const cpuMsOf = ({ processes }: Sample): number => sumOf(processes, ({ cpuMs }) => cpuMs);
  // With no batch there is no median, and NaN meets no target.
  const growing = (name: string, values: readonly number[], factor: number, more = 0): Figure => {
    const value = values.length > 0 ? median(values) : Number.NaN;
    return { name, value, allowed: value * factor + more };
  };
  const megabytes = (i: number): number[] => samples.map(({ processes }) => Math.round(processes[i].rssBytes / 1e6));
  const files = (i: number): number[] => samples.map(({ processes }) => processes[i].files);
  const wallMs = batches.map(({ tookMs }) => Math.round(tookMs));
  const cpuMs = batches.map((batch) => Math.round(batch.cpuMs));
  return [
    ...soaked.names.map((name, i) => growing(`${name}: RSS, MB`, megabytes(i), MOST_GROWTH.memory)),
    ...soaked.names.map((name, i) => growing(`${name}: open files`, files(i), 1, MOST_MORE_FILES)),
    growing("batch: wall, ms", wallMs, MOST_GROWTH.wall),
    growing("batch: nodes' CPU, ms", cpuMs, MOST_GROWTH.cpu),
    { name: "batches", value: batches.length },
    { name: "cores in use", value: (cpuMsOf(last) - cpuMsOf(first)) / (last.atMs - first.atMs) },
    { name: "disk at most, MB", value: Math.round(Math.max(...samples.map(({ diskBytes }) => diskBytes / 1e6))) },
    { name: "disk ÷ live at most", value: Math.max(...samples.map((sample) => diskRatio(soaked, sample))) },
  ];
}

function diskRatio({ acknowledgements, liveBytes }: Soaked, { diskBytes, atMs }: Sample): number {
  return diskBytes / liveBytes(acknowledgements.findLastIndex((batch) => batch.atMs <= atMs) + 1);
}
