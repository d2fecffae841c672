import { GEO_WIDTH } from "../../datasets/geo.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { coordinatesOf, type Table } from "../../shared/data/columns/table.ts";
import { slicesOf } from "../harness/data.ts";
import type { Findings } from "../harness/report.ts";
import { expectRows, Steps } from "../harness/steps.ts";
import { sendBatches } from "../workloads/arrayview.ts";
import { GEO_BOX } from "../workloads/generated.ts";
import type { Options } from "./options.ts";

const ROWS_PER_STREAM = 500_000;
const TOTALS = "SELECT COUNT(*), SUM(cnt), SUM(cnt * cnt), SUM(cnt * long), SUM(cnt * lat) FROM near";

/** GEO-box at the size of the paper's array, on nodes with little memory. */
export async function large({ cells, batches, batchRows, memory }: Options): Promise<Findings> {
  const input = await GEO_BOX.input({ rows: cells, batches, batchRows });
  const expected = totalsOf(input.rowsAfter(batches));
  const steps = new Steps({ nodes: 2, memory });
  function* streams(): Generator<Uint8Array> {
    for (const excerpt of slicesOf(input.rowsAfter(0), ROWS_PER_STREAM)) yield toArrowStream(GEO_BOX.fields, excerpt);
  }
  await steps.onCluster(async (session, step) => {
    await session.sql(GEO_BOX.createArray);
    await step("the load", () => session.batch(GEO_BOX.array, streams()));
    await step("the view's build", () => session.sql(GEO_BOX.createView));
    await step(`${batches} batches of ${batchRows}`, () => sendBatches(session, GEO_BOX, input.batches));
    await step("checking sums over the view", () => expectRows(session, TOTALS, [expected]));
  });
  return steps.findings(`GEO-box with ${cells} cells on nodes of ${memory}`);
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
