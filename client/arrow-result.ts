import * as arrow from "apache-arrow";
import { fromArrowData, typeOfArrow } from "../formats/arrow/from-arrow.ts";
import { fail } from "../shared/base/errors.ts";
import type { Table } from "../shared/data/columns/table.ts";
import type { DataType, Field } from "../shared/data/types.ts";

const { DataType: Is } = arrow;

export interface ArrowResult {
  readonly fields: readonly Field[];
  /** Each is fetched only when it is asked for. */
  readonly tables: AsyncIterable<Table>;
}

/** A query's result from the coordinator's Arrow stream, with just the types that the query gave it. */
export async function readArrowResult(bytes: AsyncIterable<Uint8Array>): Promise<ArrowResult> {
  const reader = await (await arrow.RecordBatchReader.from(bytes)).open();
  const fields = reader.schema.fields.map(({ name, type }) => ({ name, type: exactTypeOf(type) }));
  async function* tables(): AsyncGenerator<Table> {
    for await (const { data, numRows } of reader) {
      if (numRows === 0) continue;
      // `fromArrowData` would turn a duration into seconds. Read as an integer, it keeps its microseconds.
      const children = data.children.map((child) =>
        Is.isDuration(child.type) ? child.clone(new arrow.Int64()) : child,
      );
      yield { columns: children.map((child) => fromArrowData(child)), length: numRows };
    }
  }
  return { fields, tables: tables() };
}

function exactTypeOf(type: arrow.DataType): DataType {
  if (Is.isDuration(type)) return "interval";
  return typeOfArrow(type) ?? fail("internal", `a result has a column of Arrow's type ${type}`);
}
