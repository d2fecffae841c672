import { isDeepStrictEqual } from "node:util";
import { bytesIn } from "../../cli/options.ts";
import { note } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { GEO_WIDTH } from "../../datasets/geo.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import type { LocalCluster } from "../../launcher/local-cluster.ts";
import { upTo } from "../../shared/base/collections.ts";
import { coordinatesOf, sliceRows, type Table } from "../../shared/data/columns/table.ts";
import { onCluster, peakBytesOf } from "../harness/cluster.ts";
import { type Findings, type Line, rounded, seconds, target } from "../harness/report.ts";
import { timed } from "../harness/timing.ts";
import { sendBatches } from "../workloads/arrayview.ts";
import { GEO_BOX } from "../workloads/generated.ts";
import type { Options } from "./options.ts";

const NODES = 2;
const ROWS_PER_PART = 500_000;
const TOTALS = "SELECT COUNT(*), SUM(cnt), SUM(cnt * cnt), SUM(cnt * long), SUM(cnt * lat) FROM near";

/** GEO-box at the size of the paper's array, on nodes with little memory. */
export async function large({ cells, batches, batchRows, memory }: Options): Promise<Findings> {
  const input = await GEO_BOX.input({ rows: cells, batches, batchRows });
  const expected = totalsOf(input.rowsAfter(batches));
  const lines: Line[] = [];
  const run = async (session: Session, cluster: LocalCluster): Promise<void> => {
    const step = async (name: string, work: () => Promise<unknown>): Promise<void> => {
      const ms = await timed(work);
      const peaks = await peakBytesOf(cluster);
      lines.push([name, seconds(ms), ...peaks.map((bytes) => rounded(bytes / 2 ** 20, 0))]);
      note(`  done: ${name}`);
      target(!(Math.max(...peaks.slice(1)) > bytesIn(memory)), `after ${name} a node has taken more than ${memory}`);
    };
    await session.sql(GEO_BOX.createArray);
    await step("the load", () => session.batch(GEO_BOX.array, partsOf(input.rowsAfter(0))));
    await step("the view's build", () => session.sql(GEO_BOX.createView));
    await step(`${batches} batches of ${batchRows}`, () => sendBatches(session, GEO_BOX, input.batches));
    await step("checking sums over the view", async () => {
      const found = (await session.sql(TOTALS)).rows[0].map(Number);
      target(isDeepStrictEqual(found, expected), `${TOTALS} gives ${found}, not ${expected}`);
    });
  };
  await onCluster(run, { nodes: NODES, memory, onRestart: (why) => target(false, why) });
  return {
    title: `GEO-box with ${cells} cells on nodes of ${memory}, and each process's peak so far`,
    columns: ["", "seconds", "coordinator, MB", ...upTo(NODES).map((node) => `node ${node + 1}, MB`)],
    rows: lines,
  };
}

function* partsOf(table: Table): Generator<Uint8Array> {
  for (let from = 0; from < table.length; from += ROWS_PER_PART)
    yield toArrowStream(GEO_BOX.fields, sliceRows(table, from, from + ROWS_PER_PART));
}

/** The answer to `TOTALS`, from a sweep over the sorted cells with a window on each line of the box. */
function totalsOf(table: Table): number[] {
  const { radius } = GEO_BOX.shape;
  const stride = GEO_WIDTH + 2 * radius;
  const [longs, lats] = coordinatesOf(table, 2);
  const cells = longs.map((long, row) => lats[row] * stride + long).sort();
  const windows = upTo(2 * radius + 1).map((line) => ({ offset: (line - radius) * stride, from: 0, to: 0 }));
  let [sum, squares, byLong, byLat] = [0, 0, 0, 0];
  for (const cell of cells) {
    let count = 0;
    for (const window of windows) {
      while (window.from < cells.length && cells[window.from] < cell + window.offset - radius) window.from++;
      while (window.to < cells.length && cells[window.to] <= cell + window.offset + radius) window.to++;
      count += window.to - window.from;
    }
    sum += count;
    squares += count * count;
    byLong += count * (cell % stride);
    byLat += count * Math.floor(cell / stride);
  }
  return [cells.length, sum, squares, byLong, byLat];
}
