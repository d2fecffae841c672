/** What indexes cost and save, for one processor. These were measured once; plans need only their ratios. */
import type { Site } from "./site.ts";

const MS_PER_RUN = 0.03;
const NS_PER_ROW = {
  scan: 10,
  build: { number: 100, text: 600 },
  snapshot: 100,
};

/** An index's size for each row, on the nodes and the coordinator together, if no key repeats. */
export const BYTES_PER_ROW = 12;
/** A row that an index finds lies anywhere, and so costs as much as this many that a scan reads. */
export const FOUND_ROW_COST = 4;

/** A filter on a text costs no more than one on a number, as it is tested once for each entry of a dictionary. */
export function scanMsOf(rows: number): number {
  return (rows * NS_PER_ROW.scan) / 1e6;
}

export function buildMsOf({ type, kind }: Site, rows: number): number {
  const ns = NS_PER_ROW.build[type === "string" ? "text" : "number"] + (kind === "snapshots" ? NS_PER_ROW.snapshot : 0);
  return MS_PER_RUN + (rows * ns) / 1e6;
}
