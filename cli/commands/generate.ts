import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { type Dataset, EVERYWHERE, type Patch } from "../../datasets/dataset.ts";
import { DATASETS } from "../../datasets/registry.ts";
import { SEQUENCES, type SequenceName } from "../../datasets/sequences.ts";
import { writeCsv } from "../../formats/result-writers.ts";
import { fail } from "../../shared/base/errors.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { withOutputFile } from "../sql/output.ts";
import { counted, note } from "../terminal.ts";

interface Options {
  readonly out: string;
  readonly rows: number;
  readonly batches: number;
  readonly batchRows: number;
  readonly sequence: SequenceName;
  readonly seed: number;
}

const ROWS_PER_WRITE = 100_000;

export async function generate(
  name: keyof typeof DATASETS,
  { out, rows, batches, batchRows, sequence, seed }: Options,
): Promise<void> {
  await mkdir(out, { recursive: true });
  if ((await readdir(out)).length > 0) fail("conflict", `${out} is not empty`);
  const dataset = DATASETS[name](seed);
  const [schemaFile, baseFile, batchFolder] = ["schema.sql", "base.csv", "batches"].map((file) => join(out, file));
  await mkdir(batchFolder);
  await withOutputFile(schemaFile, (output) => output([`${dataset.createArray};\n\n${dataset.createView};\n`]));
  await writeRows(baseFile, dataset, rows, EVERYWHERE);
  for (let batch = 0; batch < batches; batch++) {
    const file = join(batchFolder, `${String(batch + 1).padStart(5, "0")}.csv`);
    await writeRows(file, dataset, batchRows, SEQUENCES[sequence](batch));
  }
  note(`wrote ${counted(rows, "row")} and ${counted(batches, "batch")}. To use them:
  arrayview sql -f ${schemaFile}
  arrayview load ${dataset.array} ${baseFile}
  arrayview stream ${dataset.array} ${batchFolder} --batch-rows ${batchRows}`);
}

function writeRows(file: string, dataset: Dataset, rows: number, patch: Patch): Promise<void> {
  async function* tables(): AsyncGenerator<Table> {
    for (let left = rows; left > 0; left -= ROWS_PER_WRITE) yield dataset.next(Math.min(left, ROWS_PER_WRITE), patch);
  }
  return withOutputFile(file, (output) => output(writeCsv(dataset.fields, tables())));
}
