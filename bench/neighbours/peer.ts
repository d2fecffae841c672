import { z } from "zod";
import type { Table } from "../../shared/data/columns/table.ts";
import { inScratchFolder } from "../harness/cluster.ts";
import { skip } from "../harness/report.ts";
import { pythonWith, runScript } from "../peers/python.ts";

/** Two formulas for one distance agree to within this. */
export const CLOSE_DEGREES = 1e-11;

/** Calls a function of `neighbours.py`. */
export async function askPeer(name: string, rows: Table, options = {}): Promise<{ ms: number; values: Float64Array }> {
  if (!pythonWith("scipy, healpy")) skip("it needs SciPy and healpy; set PYTHON to an interpreter that has them");
  const task = JSON.stringify({ name, width: rows.columns.length, ...options });
  const { printed, values } = await inScratchFolder((folder) => runScript("neighbours.py", folder, rows, task));
  return { ms: z.number().parse(printed), values };
}

/** How many of our values differ from the peer's, which start at `from`. */
export function differences(ours: Float64Array, theirs: Float64Array, from: number, tolerance = 0): number {
  return ours.filter((value, i) => !(Math.abs(value - theirs[from + i]) <= tolerance)).length;
}
