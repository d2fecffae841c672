/**
 * A query's result as the command line takes it, to write a file from. The columns come as nodes pack them, which spares
 * both ends most of the work of Arrow. Its parts are the fields as JSON, and then each table.
 */
import { fail } from "../../shared/base/errors.ts";
import { decodeTable, encodeTable } from "../../shared/data/columns/encoding.ts";
import { PACKING_VERSION } from "../../shared/data/columns/packing.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { Field } from "../../shared/data/types.ts";
import { ByteReader } from "../common/byte-reader.ts";
import { nextPart, sized } from "./parts.ts";

export const PACKED_TYPE = `application/vnd.arrayview.tables-${PACKING_VERSION}`;
/** An Arrow stream begins with this in place of a size. */
const ARROW_MARK = 0xffffffff;

export interface PackedResult {
  readonly fields: readonly Field[];
  /** Each is fetched only when it is asked for. */
  readonly tables: AsyncIterable<Table>;
}

export async function* writePackedResult(
  fields: readonly Field[],
  tables: AsyncIterable<Table>,
): AsyncGenerator<Uint8Array> {
  yield* sized(Buffer.from(JSON.stringify(fields)));
  for await (const table of tables) if (table.length > 0) yield* sized(encodeTable(table));
}

export async function readPackedResult(bytes: AsyncIterable<Uint8Array>): Promise<PackedResult> {
  const reader = new ByteReader(bytes);
  const next = (): Promise<Buffer | undefined> => nextPart(reader, checkSize, cutShort);
  async function* tables(): AsyncGenerator<Table> {
    for (let part = await next(); part; part = await next()) yield decodeTable(part);
  }
  return { fields: JSON.parse(String((await next()) ?? cutShort())), tables: tables() };
}

function checkSize(size: number): void {
  if (size === ARROW_MARK)
    fail("bad_input", "the coordinator is of another release than this command; use the same for both");
}

function cutShort(): never {
  return fail("unavailable", "the result is cut short");
}
