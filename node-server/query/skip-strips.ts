import { RowList } from "../../shared/columns/rows.ts";
import { mayHoldIn } from "../../shared/expressions/skipping.ts";
import type { Skipping } from "../../shared/protocol/messages.ts";
import { type LiveRun, liveRows } from "../store/chunk.ts";

/** The live rows of a run, less the strips in which none can meet the condition. Undefined if that is all of them. */
export function rowsToRead(live: LiveRun, skipping: Skipping | undefined): Int32Array | undefined {
  if (!skipping) return liveRows(live);
  const { condition, layout } = skipping;
  const { yLows, yHighs, xs, rowsEach } = live.run.stripsAlong(layout.sortAxes, layout);
  const [y, x] = layout.sortAxes;
  const [low, high] = [-Infinity, Infinity].map((end) => new Array<number>(layout.rank).fill(end));
  const wanted = yLows.flatMap((yLow, strip) => {
    const [from, to] = [strip * rowsEach, Math.min((strip + 1) * rowsEach, xs.length)];
    [low[x], high[x], low[y], high[y]] = [xs[from], xs[to - 1], yLow, yHighs[strip]];
    return mayHoldIn(condition, { low, high }) ? [{ from, to }] : [];
  });
  if (wanted.length === yLows.length) return liveRows(live);
  const rows = new RowList();
  for (const { from, to } of wanted) {
    for (let row = from; row < to; row++) if (live.dead === null || live.dead[row] === 0) rows.push(row);
  }
  return rows.rows;
}
