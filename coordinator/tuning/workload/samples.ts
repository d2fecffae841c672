import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import { rowsWhere } from "../../../shared/compute/expressions/evaluate.ts";
import { allOf, columnsIn, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { isTotal } from "../../../shared/compute/expressions/registry.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { frameOf } from "../../../shared/data/columns/frame.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import { concatTables, type Table, tableOfRows, takeRows } from "../../../shared/data/columns/table.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import { type ArrayEntry, bytesOfChunk, type Chunk, liveRowsOf } from "../../catalog/index.ts";
import { Interruption } from "../../cluster/index.ts";
import { inPasses, scanPasses } from "../../execution/index.ts";
import { type Context, sizedRefOf, type Transaction } from "../../storage/index.ts";
import type { IdleTask, IdleTaskSource } from "../idle/idler.ts";

const SHARE = 0.01;
const LEAST_ROWS = 2048;
const MOST_BYTES = 4 * 2 ** 20;
/** Of a larger array only some of the chunks are read, as they may all have to come from the disk. */
const MOST_BYTES_READ = 2 ** 30;
/** A sample is taken anew when its array has grown or shrunk by this share, or has changed and it is this old. */
const STALE_SHARE = 0.25;
const STALE_MS = 600_000;
/** Taking a sample comes before all other idle tasks, as no index or layout can be chosen without one. */
const GAIN = 1e6;
/** Of a longer `IN` list, only so many values are tested, and the result is scaled up. */
const MOST_VALUES = 8192;
/** An array that could not be read is left alone for this long. */
const REST_MS = 60_000;
const MS_PER_CHUNK = 0.05;
const MS_PER_VALUE = 2e-5;

export interface Sample {
  /** The sampled rows, in the order in which they are stored. */
  readonly table: Table;
  /** A subset of `table` that is just large enough to tell whether a condition is selective. */
  readonly few: Table;
  /** What the array was like when it was taken. */
  readonly arrayRows: number;
  readonly version: number;
  readonly atMs: number;
}

/** About 1% of the rows of each array that someone has asked about, taken in idle time. */
export class Samples implements IdleTaskSource {
  private readonly samples = new Map<number, Sample>();
  private readonly wanted = new Set<number>();
  private readonly restingUntilMs = new Map<number, number>();

  constructor(
    private readonly context: Context,
    private readonly onWanted: () => void,
  ) {}

  /** The array's sample, if there is one. Unlike `of`, this never asks for a new one. */
  find(id: number): Sample | undefined {
    const sample = this.samples.get(id);
    const array = this.context.catalog.arrays.get(id);
    return array && sample?.table.columns.length === fieldsOf(array.schema).length ? sample : undefined;
  }

  /** The array's sample, or undefined until idle time has taken one. A stale sample serves until it is replaced. */
  of(id: number): Sample | undefined {
    const sample = this.find(id);
    const array = this.context.catalog.arrays.get(id);
    const isResting = this.context.clock.now() < (this.restingUntilMs.get(id) ?? -Infinity);
    if (array && !isResting && !this.wanted.has(id) && (!sample || this.isStale(sample, array))) {
      this.wanted.add(id);
      this.onWanted();
    }
    return sample;
  }

  tasks(): IdleTask[] {
    const { arrays } = this.context.catalog;
    for (const id of [...this.samples.keys(), ...this.wanted]) {
      if (arrays.has(id)) continue;
      this.samples.delete(id);
      this.wanted.delete(id);
    }
    return [...this.wanted].map((id) => {
      const array = this.context.catalog.array(id);
      const { chunks, stride } = planOf(array);
      const ms =
        chunks.length * MS_PER_CHUNK + (rowsOf(chunks) / stride) * fieldsOf(array.schema).length * MS_PER_VALUE;
      return { node: 0, ms, gain: GAIN, part: id, work: (transaction) => this.take(transaction, id) };
    });
  }

  private isStale({ arrayRows, version, atMs }: Sample, array: ArrayEntry): boolean {
    if (version === this.context.catalog.version) return false;
    const growth = Math.abs(rowsOf([...array.chunks.values()]) - arrayRows);
    return growth > STALE_SHARE * arrayRows || this.context.clock.now() - atMs > STALE_MS;
  }

  private async take(transaction: Transaction, id: number): Promise<void> {
    const { catalog, clock } = transaction.context;
    try {
      if (catalog.arrays.has(id)) this.samples.set(id, await takeSample(transaction, id));
    } catch (error) {
      if (!(error instanceof Interruption)) this.restingUntilMs.set(id, clock.now() + REST_MS);
      throw error;
    } finally {
      this.wanted.delete(id);
    }
  }
}

export async function takeSample({ context: { catalog, clock }, job }: Transaction, id: number): Promise<Sample> {
  const array = catalog.array(id);
  const types = fieldsOf(array.schema).map(({ type }) => type);
  const { chunks, stride } = planOf(array);
  const passes = inPasses(
    groupBy(chunks, ({ home }) => home),
    (chunk) => liveRowsOf(chunk) / stride,
    (group) => ({ kind: "array", chunks: group.map(sizedRefOf), stride }),
  );
  const tables = [tableOfRows(types, [])];
  const end = { kind: "rows", width: types.length, order: [], limit: Infinity } as const;
  for await (const { rows } of scanPasses(job, passes, [], end)) if (rows) tables.push(decodeTable(rows));
  const table = concatTables(tables);
  const count = Math.min(LEAST_ROWS, table.length);
  const evenlySpread = allRows(count).map((row) => (row * table.length) / count);
  const few = takeRows(table, evenlySpread);
  return { table, few, arrayRows: rowsOf([...array.chunks.values()]), version: catalog.version, atMs: clock.now() };
}

/** The share of an array's rows that meet all those of the conditions which cannot fail. */
export function shareMeeting({ few }: Sample, conditions: readonly Expression[]): number {
  const isSafe = (part: Expression): boolean =>
    isTotal(part) && columnsIn(part).every((column) => column < few.columns.length);
  let scale = 1;
  const shortened = conditions.filter(isSafe).map((part): Expression => {
    if (part.kind !== "in" || part.values.length <= MOST_VALUES) return part;
    scale *= part.values.length / MOST_VALUES;
    return { ...part, values: part.values.slice(0, MOST_VALUES) };
  });
  const condition = allOf(shortened);
  return condition ? Math.min(1, (scale * rowsWhere(condition, frameOf(few)).length) / Math.max(1, few.length)) : 1;
}

function rowsOf(chunks: readonly Chunk[]): number {
  return sumOf(chunks, liveRowsOf);
}

function planOf(array: ArrayEntry): { chunks: Chunk[]; stride: number } {
  const all = [...array.chunks.values()];
  const [rows, bytes] = [rowsOf(all), sumOf(all, bytesOfChunk)];
  const chunks = all.filter((_, i) => i % Math.ceil(bytes / MOST_BYTES_READ) === 0);
  const wanted = Math.min(Math.max(LEAST_ROWS, SHARE * rows), (MOST_BYTES * rows) / bytes);
  return { chunks, stride: Math.max(1, rowsOf(chunks) / wanted || 1) };
}
