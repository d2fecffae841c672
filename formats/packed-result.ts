/**
 * A query's result as the command line takes it, to write a file from. The columns come as nodes pack them, which spares
 * both ends most of the work of Arrow. Each part follows its size, a u32: the fields as JSON, and then each table.
 */
import { fail } from "../shared/base/errors.ts";
import { decodeTable, encodeTable } from "../shared/data/columns/encoding.ts";
import type { Table } from "../shared/data/columns/table.ts";
import type { Field } from "../shared/data/types.ts";
import { ByteReader } from "./common/byte-reader.ts";

/** Its number is raised whenever `packing.ts` changes. */
export const PACKED_TYPE = "application/vnd.arrayview.tables-1";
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
  const sized = (part: Uint8Array): Uint8Array[] => [new Uint8Array(Uint32Array.of(part.length).buffer), part];
  yield* sized(Buffer.from(JSON.stringify(fields)));
  for await (const table of tables) if (table.length > 0) yield* sized(encodeTable(table));
}

export async function readPackedResult(bytes: AsyncIterable<Uint8Array>): Promise<PackedResult> {
  const reader = new ByteReader(bytes);
  const nextPart = async (): Promise<Buffer | undefined> => {
    const head = await reader.takeUpTo(4);
    if (head.length === 0) return undefined;
    const size = head.length === 4 ? head.readUInt32LE() : cutShort();
    if (size === ARROW_MARK)
      fail("bad_input", "the coordinator is of another release than this command; use the same for both");
    return (await reader.take(size)) ?? cutShort();
  };
  async function* tables(): AsyncGenerator<Table> {
    for (let part = await nextPart(); part; part = await nextPart()) yield decodeTable(part);
  }
  return { fields: JSON.parse(String((await nextPart()) ?? cutShort())), tables: tables() };
}

function cutShort(): never {
  return fail("unavailable", "the result is cut short");
}
