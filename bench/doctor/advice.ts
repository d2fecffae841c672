/** Runs batches on a badly configured cluster, does just what the doctor says, and runs more of them. */

import { Session } from "../../client/session.ts";
import { sumOf } from "../../shared/base/collections.ts";
import { inScratchFolder } from "../harness/cluster.ts";
import { expectSpeedUp, type Findings, type Line, target } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";
import { loadAndBuild, sendBatches } from "../workloads/arrayview.ts";
import { SKY } from "../workloads/generated.ts";
import type { Batch } from "../workloads/workload.ts";

const LEAST_GAIN = 2;
const BATCHES = 12;

interface Setup {
  readonly name: string;
  readonly rows: number;
  readonly memory?: string;
  readonly settings?: string;
  /** The length of a chunk, in degrees. */
  readonly chunk?: number;
}

const SETUPS: readonly Setup[] = [
  { name: "chunks of 0.1°", rows: 500_000, chunk: 0.1 },
  { name: "chunks of 0.5°", rows: 500_000, chunk: 0.5 },
  { name: "chunk.max_rows = 500", rows: 500_000, settings: "SET chunk.max_rows = 500" },
  { name: "batch.slice_rows = 500", rows: 500_000, settings: "SET batch.slice_rows = 500" },
  { name: "--memory 256MB", rows: 2_000_000, memory: "256MB" },
];

export async function advice(): Promise<Findings> {
  const rows: Line[] = [];
  for (const setup of SETUPS) rows.push(await inScratchFolder((folder) => follow(setup, folder)));
  const title = `SKY on two nodes: the mean of ${BATCHES} batches, in ms, before and after`;
  return { title, columns: ["set up with", "advice", "before", "after", "gain expected", "measured"], rows };
}

async function follow(setup: Setup, folder: string): Promise<Line> {
  const { batches, rowsAfter } = await SKY.input({ rows: setup.rows, batches: 2 * BATCHES + 2, batchRows: 10_000 });
  const grid = setup.chunk === undefined ? "" : `,${setup.chunk}`;
  const createArray = SKY.createArray.replace("0,360", `0,360${grid}`).replace("-90,90", `-90,90${grid}`);
  /** The first batch fills caches, and is not counted. */
  const timeOf = async (own: readonly Batch[]): Promise<number> =>
    mean((await sendBatches(session, SKY, own)).batchMs.slice(1));
  let session = await Session.onFolder(folder, { memory: setup.memory });
  try {
    if (setup.settings?.includes("chunk")) await session.sql(setup.settings);
    await loadAndBuild(session, { ...SKY, createArray }, [rowsAfter(0)]);
    if (setup.settings) await session.sql(setup.settings);
    const beforeMs = await timeOf(batches.slice(0, BATCHES + 1));
    const given = (await session.sheet("findings")).filter(
      ({ statement, gain }) => statement !== null && gain !== null,
    );
    for (const { statement } of given) {
      const [, memory] = /^arrayview up --memory (\S+)$/.exec(statement ?? "") ?? [];
      if (memory) await session.close();
      if (memory) session = await Session.onFolder(folder, { memory });
      else await session.sql(statement ?? "");
    }
    const afterMs = await timeOf(batches.slice(BATCHES + 1));
    const differences = sumOf(await session.verify(), (each) => each.differences);
    target(differences === 0, "the view is wrong after the advice");
    expectSpeedUp(beforeMs / afterMs, LEAST_GAIN, `with ${setup.name}, a batch after the advice`);
    const expected = given.reduce((product, { gain }) => product * (gain ?? 1), 1);
    const statements = given.map(({ statement }) => statement).join("; ");
    return [setup.name, statements, beforeMs, afterMs, expected, beforeMs / afterMs];
  } finally {
    await session.close();
  }
}
