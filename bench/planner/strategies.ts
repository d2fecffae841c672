/** `npm run bench:strategies`: each strategy on each sequence of batches, on eight node processes. */
import { Argument, Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { formatTable, note, print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import type { Dataset } from "../../datasets/dataset.ts";
import { geo, geoView } from "../../datasets/geo.ts";
import { ptf } from "../../datasets/ptf.ts";
import { SEQUENCES } from "../../datasets/sequences.ts";
import { sumOf } from "../../shared/collections.ts";
import { toArrowStream } from "../../shared/columns/to-arrow.ts";
import type { BatchReport } from "../../shared/protocol/api.ts";
import { loadDataset, MACHINE, mean, median, onCluster, rounded, SEED } from "../harness.ts";

const NODES = 8;
/** The first batches fill the window, and are not counted. */
const WARM_UP = 5;

const DATASETS: Record<string, () => Dataset> = {
  GEO: () => ({ ...geo(SEED), createView: geoView("L2(30)") }),
  PTF: () => ptf(SEED),
};

const STRATEGIES = {
  hash: "SET maintenance.strategy = 'static'; SET maintenance.placement = 'hash'",
  range: "SET maintenance.strategy = 'static'; SET maintenance.placement = 'range'",
  differential: "SET maintenance.strategy = 'differential'; SET maintenance.placement = 'hash'",
  reassign: "SET maintenance.strategy = 'reassign'",
};

const workloads = Object.keys(DATASETS).flatMap((dataset) =>
  Object.entries(SEQUENCES).map(([sequence, patchOf]) => ({ name: `${dataset}-${sequence}`, dataset, patchOf })),
);
const command = new Command("npm run bench:strategies --")
  .addArgument(new Argument("[workloads...]").choices(workloads.map(({ name }) => name)))
  .option("--rows <count>", "rows before the batches", wholeNumber(1), 500_000)
  .option("--batches <count>", `batches after the ${WARM_UP} that fill the window`, wholeNumber(1), 12)
  .option("--batch-rows <count>", "rows in each", wholeNumber(1), 10_000)
  .parse();
const { rows, batches, batchRows } = command.opts<{ rows: number; batches: number; batchRows: number }>();

async function run(
  session: Session,
  workload: (typeof workloads)[number],
  settings: string,
): Promise<{ reports: BatchReport[]; share: number }> {
  const dataset = DATASETS[workload.dataset]();
  await session.sql(`${settings}; SET chunk.max_rows = 16384`);
  await loadDataset(session, dataset, rows);
  await session.sql(dataset.createView);
  const reports: BatchReport[] = [];
  for (let batch = 0; batch < WARM_UP + batches; batch++) {
    const bytes = toArrowStream(dataset.fields, dataset.next(batchRows, workload.patchOf(batch)));
    reports.push((await session.batch(dataset.array, [bytes])).report);
  }
  const held = (await session.status()).nodes.map((node) => node.rows);
  await session.sql(`DROP ARRAY ${dataset.array} CASCADE`);
  return { reports: reports.slice(WARM_UP), share: Math.max(...held) / mean(held) };
}

const lines: (string | number)[][] = [];
await onCluster(async (session) => {
  // Lets the nodes compile their kernels, which the first strategy would otherwise pay for.
  await run(session, workloads[0], STRATEGIES.reassign);
  for (const workload of workloads.filter(({ name }) => command.args.length === 0 || command.args.includes(name))) {
    for (const [strategy, settings] of Object.entries(STRATEGIES)) {
      note(`running ${workload.name} with ${strategy}`);
      const { reports, share } = await run(session, workload, settings);
      const meanOf = (figure: (report: BatchReport) => number): number => rounded(mean(reports.map(figure)), 1);
      const errors = reports.map(({ predictedLoadMs, measuredLoadMs }) =>
        Math.abs(predictedLoadMs / measuredLoadMs - 1),
      );
      lines.push([
        workload.name,
        strategy,
        meanOf((report) => report.measuredLoadMs),
        meanOf((report) => report.totalMs),
        meanOf((report) => report.planMs),
        meanOf((report) => sumOf(report.nodes, (node) => node.bytesSent) / 1e6),
        meanOf((report) => report.chunksMoved),
        rounded(100 * median(errors), 0),
        rounded(share, 2),
      ]);
    }
  }
}, NODES);

print(`${rows} rows, then batches of ${batchRows}, on ${NODES} nodes; means of ${batches} batches; ${MACHINE}\n`);
print(
  formatTable(
    [
      "workload",
      "strategy",
      "makespan, ms",
      "wall, ms",
      "plan, ms",
      "sent, MB",
      "moves",
      "median error, %",
      "largest share",
    ],
    lines,
  ),
);
