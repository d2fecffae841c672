/**
 * A query's result as the command line takes it, to write a file from. The columns come as nodes pack them, which spares
 * both ends most of the work of Arrow. Each part follows its size, a u32: the fields as JSON, and then each table.
 */
import { fail } from "../shared/base/errors.ts";
import { decodeTable, encodeTable } from "../shared/data/columns/encoding.ts";
import type { Table } from "../shared/data/columns/table.ts";
import type { Field } from "../shared/data/types.ts";
import { ByteReader } from "./common/byte-reader.ts";

export const PACKED_TYPE = "application/vnd.arrayview.tables";

export interface PackedResult {
  readonly fields: readonly Field[];
  /** Each is fetched only when it is asked for. */
  readonly tables: AsyncIterable<Table>;
}

export async function* writePackedResult(
  fields: readonly Field[],
  tables: AsyncIterable<Table>,
): AsyncGenerator<Uint8Array> {
  const sized = (part: Uint8Array): Uint8Array[] => [new Uint8Array(Uint32Array.of(part.length).buffer), part];
  yield* sized(Buffer.from(JSON.stringify(fields)));
  for await (const table of tables) if (table.length > 0) yield* sized(encodeTable(table));
}

export async function readPackedResult(bytes: AsyncIterable<Uint8Array>): Promise<PackedResult> {
  const reader = new ByteReader(bytes);
  const nextPart = async (): Promise<Buffer | undefined> => {
    const size = await reader.take(4);
    return size && ((await reader.take(size.readUInt32LE())) ?? fail("unavailable", "the result is cut short"));
  };
  async function* tables(): AsyncGenerator<Table> {
    for (let part = await nextPart(); part; part = await nextPart()) yield decodeTable(part);
  }
  return { fields: JSON.parse(String(await nextPart())), tables: tables() };
}
