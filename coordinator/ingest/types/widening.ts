/**
 * A column of guessed integers widens with the batch that needs it: from `int32` to `int64`, and from either to
 * `double`.
 *
 * Every number is held as a double, so no row is rewritten, and the slices that the batch has stored already stay as
 * they are. Whether a column may widen is found out by a reader, so that a refusal leaves the writer nothing to undo,
 * and the value is just a bad row.
 */

import { ArrayViewError, must } from "../../../shared/base/errors.ts";
import { call, columnAt, literal } from "../../../shared/compute/expressions/expression.ts";
import { asNumbers, valueAt } from "../../../shared/data/columns/column.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import { Op } from "../../../shared/data/net-effect.ts";
import { type ArraySchema, fieldsOf, identityColumns } from "../../../shared/data/schema.ts";
import { type DataType, isInteger, type Value } from "../../../shared/data/types.ts";
import { showValue } from "../../../shared/data/values/display.ts";
import { isLostInDouble } from "../../../shared/data/values/rounding.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { verifyView } from "../../query/index.ts";
import { type Reader, sizedRefOf, type Transaction } from "../../storage/index.ts";
import { chunksOfHistory, readChunks } from "../../views/index.ts";
import { adviceToAlter } from "../convert/guessed.ts";
import type { Ingest } from "../convert/ingest.ts";
import { Need, type Slice } from "../convert/slice.ts";
import { followersOf, Retyping } from "./retyping.ts";
import { retyped } from "./schemas.ts";

/** Widens an array's columns during one attempt at one batch. */
export class Widening {
  private retyping?: Retyping;
  /** By column: why it cannot become a double. */
  private readonly obstacles = new Map<number, string>();

  /** The array, with the types that the batch has given it so far. */
  array: ArrayEntry;
  private current?: Transaction;

  constructor(private readonly batch: { readonly array: ArrayEntry; readonly ingest: Ingest; openReader(): Reader }) {
    this.array = batch.array;
  }

  /** Goes on in another transaction. Only a writer's can take a slice that has `outgrown` a column. */
  turnTo(transaction: Transaction, array: ArrayEntry): void {
    [this.current, this.array] = [transaction, array];
  }

  /** False if another batch has changed a type, for which the integers that were admitted may be too wide. */
  holdsFor({ typeChanges }: ArraySchema): boolean {
    return this.obstacles.size === 0 || typeChanges?.length === this.array.schema.typeChanges?.length;
  }

  /**
   * Widens the columns as the slice's rows need, in the order of the rows, and rejects the rows for which it cannot.
   */
  async admit(slice: Slice): Promise<void> {
    const { schema } = this.batch.ingest;
    for (const column of schema.guessed ?? []) {
      // Once a column is known to stay an integer, its wide values need no further look.
      const hasWideIntegers = slice.table.columns[column].low && isInteger(fieldsOf(schema)[column].type);
      if ((hasWideIntegers && !this.obstacles.has(column)) || slice.outgrown?.some((part) => part.column === column))
        await this.admitColumn(slice, column);
    }
  }

  /** Gives the changes of type the batch's own version, by which it is known if it is sent again. */
  recordVersion(version: number): void {
    if (!this.retyping) return;
    const { id, schema } = this.array;
    const earlier = this.transaction.context.catalog.array(id).schema.typeChanges?.length ?? 0;
    const typeChanges = schema.typeChanges?.map((change, i) => (i < earlier ? change : { ...change, version }));
    this.transaction.writes.record({ kind: "schema", array: id, schema: { ...schema, typeChanges } });
  }

  private get transaction(): Transaction {
    return must(this.current, "a batch's transaction");
  }

  private async admitColumn({ table, ops, originOf, outgrown = [] }: Slice, column: number): Promise<void> {
    const { schema, name: arrayName = "" } = this.array;
    const { name, type: before } = fieldsOf(schema)[column];
    const numbers = asNumbers(table.columns[column]);
    const identifies = identityColumns(schema).includes(column);
    const parts = outgrown.filter((part) => part.column === column);
    const needs = new Uint8Array(table.length);
    for (const part of parts) needs.set(part.needs, part.start);
    const reject = (row: number, reason: string, advised: DataType): void => {
      const part = parts.findLast(({ start }) => start <= row);
      const value = part && needs[row] ? part.show(row - part.start) : showValue(valueAt(numbers, row), "int64");
      const advice = adviceToAlter(arrayName, name, advised);
      this.batch.ingest.rejects.add(originOf(row), { column: name, value, reason: `${reason}; ${advice}` });
      ops[row] = Op.SKIP;
    };

    let type = before;
    for (let row = 0; row < ops.length; row++) {
      const isWide = !this.obstacles.has(column) && needs[row] !== Need.DOUBLE && isLostInDouble(valueAt(numbers, row));
      const fits = needs[row] === Need.NOTHING || type === "double" || (needs[row] === Need.INT64 && type === "int64");
      if ((fits && !isWide) || ops[row] === Op.SKIP || (ops[row] === Op.DELETE && !identifies)) continue;
      if (!fits) {
        const wider = needs[row] === Need.INT64 ? "int64" : "double";
        const obstacle = ops[row] === Op.DELETE ? "a delete widens no column" : await this.widen(column, wider);
        if (obstacle) reject(row, `is no ${type}, and ${name} cannot widen to ${wider}: ${obstacle}`, wider);
        if (obstacle) continue;
        type = wider;
      }
      if (isWide && type === "double") reject(row, `would become ${numbers.values[row]} in a double`, "string");
      else if (isWide && ops[row] !== Op.DELETE) this.obstacles.set(column, tooWide(valueAt(numbers, row)));
    }
  }

  /** Widens the column, or else returns the reason why it cannot widen. */
  private async widen(column: number, type: "int64" | "double"): Promise<string | undefined> {
    const { transaction, array } = this;
    // Asking for the batch's version now would hold up all other commits, so `recordVersion` corrects this one.
    const schema = retyped(array.schema, { column, type, isGuessed: true }, transaction.context.catalog.version + 1);
    const obstacle = type === "double" && (this.obstacles.get(column) ?? (await this.findObstacle(column, schema)));
    if (obstacle) {
      this.obstacles.set(column, obstacle);
      return obstacle;
    }
    const retyping = (this.retyping ??= new Retyping(transaction));
    const followers = followersOf(array, schema, retyping.draft, transaction.job.nextId);
    this.array = retyping.setSchema(array, schema);
    for (const { view, isAffected } of followers) await (isAffected ? retyping.rebuild(view) : retyping.keep(view));
    const { name, type: from } = fieldsOf(array.schema)[column];
    this.batch.ingest.notices.add(`${name} was widened from ${from} to ${type}`);
    return undefined;
  }

  /** What keeps a column from becoming a double, as the array and its views were before the batch. */
  private async findObstacle(column: number, schema: ArraySchema): Promise<string | undefined> {
    if (schema.identity.kind !== "duplicates" && identityColumns(schema).includes(column))
      return "it identifies the rows";
    const reader = this.batch.openReader();
    try {
      const search = obstacleFoundBy(reader, reader.catalog.array(this.array.id), column, schema);
      return await this.transaction.job.whileAlive(search);
    } finally {
      reader.close();
    }
  }
}

async function obstacleFoundBy(
  reader: Reader,
  array: ArrayEntry,
  column: number,
  schema: ArraySchema,
): Promise<string | undefined> {
  for await (const { columns, length } of rowsWithWideIntegers(reader, array, column))
    for (let row = 0; row < length; row++)
      if (isLostInDouble(valueAt(columns[column], row))) return tooWide(valueAt(columns[column], row));
  try {
    for (const { view, next, isAffected } of followersOf(array, schema, reader.catalog, reader.transaction.job.nextId))
      if (isAffected && (await verifyView(view, reader, next.plan)).differences > 0)
        return `that would change the view ${view.name}`;
    return undefined;
  } catch (error) {
    if (!(error instanceof ArrayViewError && (error.code === "conflict" || error.code === "bad_input"))) throw error;
    // Any further lines quote the view's SQL.
    const [message] = error.message.split("\n");
    return error.code === "conflict" ? message : `a view would fail: ${message}`;
  }
}

/** The rows whose `column` lies beyond ±2^53, in the array or in any earlier version that can still be read. */
function rowsWithWideIntegers({ transaction }: Reader, array: ArrayEntry, column: number): AsyncIterable<Table> {
  const beyond = (operator: string, bound: number) =>
    call(operator, [columnAt(column, "int64"), literal(bound, "int64")], "bool");
  const args = [beyond("<", Number.MIN_SAFE_INTEGER), beyond(">", Number.MAX_SAFE_INTEGER)];
  const chunks = [...[...array.chunks.values()].map(sizedRefOf), ...chunksOfHistory(array.history, -1, array.schema)];
  return readChunks(transaction.job, chunks, column + 1, [
    { kind: "filter", condition: { kind: "or", args, type: "bool" } },
  ]);
}

function tooWide(value: Value): string {
  return `it has held ${value}, which would become ${Number(value)}`;
}
