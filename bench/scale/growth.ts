import { GEO_WIDTH, geoArray } from "../../datasets/geo.ts";
import { SKY_FIELD } from "../../datasets/sky.ts";
import { numberColumn } from "../../shared/data/columns/column.ts";
import { numbersOf, type Table } from "../../shared/data/columns/table.ts";
import { onCluster } from "../harness/cluster.ts";
import { expectAtMost, type Findings } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";
import { loadAndBuild, sendBatches } from "../workloads/arrayview.ts";
import type { Batch, Workload } from "../workloads/workload.ts";
import { type Options, workloadsNamed } from "./options.ts";

const MOST_SLOWDOWN = 1.5;
/** Each tile's keys are shifted by this much, which exceeds any key of the first tile. */
const KEYS_PER_TILE = 1e10;

/**
 * A larger array at the same density: copies of the small one, as tiles side by side. Its first tile takes the very
 * batches that the small array takes. Then come as many more, whose rows are dealt out over all the tiles.
 */
export async function growth({ workloads, rows, batches, batchRows, times }: Options): Promise<Findings> {
  const lines = [];
  for (const workload of workloadsNamed(workloads)) {
    const input = await workload.input({ rows, batches: 2 * batches, batchRows });
    const base = input.rowsAfter(0);
    const confined = input.batches.slice(0, batches);
    const spread = input.batches
      .slice(batches)
      .map((batch) => ({ ...batch, added: movedToTiles(batch.added, workload, (row) => row % times) }));
    const [smallMs] = await meansOn(1, workload, base, [confined]);
    const [confinedMs, spreadMs] = await meansOn(times, workload, base, [confined, spread]);
    expectAtMost(confinedMs / smallMs, MOST_SLOWDOWN, `the slowdown of ${workload.name} in the larger array`);
    lines.push([workload.name, smallMs, confinedMs, confinedMs / smallMs, spreadMs, spreadMs / smallMs]);
  }
  return {
    title: `The mean of ${batches} batches of ${batchRows} rows, into ${rows} and into ${times} times as many`,
    columns: ["", "small, ms", "large, same region, ms", "ratio", "large, spread over it, ms", "ratio"],
    rows: lines,
  };
}

/** The mean batch of each series, in turn, into one array of that many tiles. */
function meansOn(tiles: number, workload: Workload, base: Table, series: readonly Batch[][]): Promise<number[]> {
  function* copies(): Generator<Table> {
    for (let tile = 0; tile < tiles; tile++) yield movedToTiles(base, workload, () => tile);
  }
  const createArray = workload.array === "GEO" ? geoArray(tiles * GEO_WIDTH) : workload.createArray;
  return onCluster(async (session) => {
    await loadAndBuild(session, { ...workload, createArray }, copies());
    const means: number[] = [];
    for (const batches of series) means.push(mean((await sendBatches(session, workload, batches)).batchMs));
    return means;
  });
}

function movedToTiles(table: Table, workload: Workload, tileOf: (row: number) => number): Table {
  const width = workload.array === "GEO" ? GEO_WIDTH : SKY_FIELD.degrees;
  const columns = workload.fields.map(({ name }, i) => {
    const step = i === 0 ? width : name === "id" ? KEYS_PER_TILE : 0;
    return numberColumn(numbersOf(table, i).map((value, row) => value + step * tileOf(row)));
  });
  return { ...table, columns };
}
