/** `npm run bench [-- WORKLOAD… --rows N --batches N --batch-rows N]`. Exits with 1 if the answers differ or a target is missed. */
import { Argument, Command } from "commander";
import { wholeNumber } from "../cli/options.ts";
import { formatTable, note, print } from "../cli/terminal.ts";
import { inScratchFolder, MACHINE, mean, median, rounded, target } from "./harness.ts";
import { type Measurement, measure, type Size } from "./measure.ts";
import { WORKLOADS } from "./workloads.ts";

const LEAST_RATIO = 1;
const MOST_BYTES = 1e9;

const command = new Command("npm run bench --")
  .addArgument(new Argument("[workloads...]").choices(WORKLOADS.map(({ name }) => name)))
  .option("--rows <count>", "rows before the batches", wholeNumber(1), 2_000_000)
  .option("--batches <count>", "batches", wholeNumber(1), 40)
  .option("--batch-rows <count>", "rows in each", wholeNumber(1), 20_000)
  .parse();
const size = command.opts<Size>();

const results = new Map<string, Measurement>();
for (const workload of WORKLOADS.filter(({ name }) => command.args.length === 0 || command.args.includes(name))) {
  note(`running ${workload.name}`);
  results.set(workload.name, await inScratchFolder((folder) => measure(workload, size, folder)));
}

const ratioOf = ({ duckdb, arrayview }: Measurement, of: typeof mean): number =>
  of(duckdb.batchMs) / of(arrayview.batchMs);
const line = (label: string, digits: number, figure: (result: Measurement) => number): (string | number)[] => [
  label,
  ...[...results.values()].map((result) => rounded(figure(result), digits)),
];

print(`${size.rows} rows, then ${size.batches} durable batches of ${size.batchRows}; ${MACHINE}\n`);
print(
  formatTable(
    ["", ...results.keys()],
    [
      line("matches of a row", 1, (result) => result.neighbours),
      line("view rows changed by a batch", 0, (result) => result.viewRowsPerBatch),
      line("arrayview: mean batch, ms", 1, (result) => mean(result.arrayview.batchMs)),
      line("DuckDB: mean batch, ms", 1, (result) => mean(result.duckdb.batchMs)),
      line("ratio of the means", 2, (result) => ratioOf(result, mean)),
      line("arrayview: median batch, ms", 1, (result) => median(result.arrayview.batchMs)),
      line("DuckDB: median batch, ms", 1, (result) => median(result.duckdb.batchMs)),
      line("ratio of the medians", 2, (result) => ratioOf(result, median)),
      line("arrayview: build, ms", 0, (result) => result.arrayview.buildMs),
      line("DuckDB: build, ms", 0, (result) => result.duckdb.buildMs),
      line("arrayview: largest process, MB", 0, (result) => result.peakBytes / 1e6),
      line("rows that differ", 0, (result) => result.differences),
    ],
  ),
);

for (const [name, result] of results) {
  target(result.differences === 0, `on ${name} the answers differ`);
  target(
    Math.min(ratioOf(result, mean), ratioOf(result, median)) >= LEAST_RATIO,
    `on ${name} a batch is slower than DuckDB's`,
  );
  target(!(result.peakBytes > MOST_BYTES), `on ${name} a process needs more than 1 GB`);
}
