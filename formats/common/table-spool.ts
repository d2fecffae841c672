import type { FileHandle } from "node:fs/promises";
import { tmpdir } from "node:os";
import { deserialize, serialize } from "node:v8";
import { fail, messageOf } from "../../shared/base/errors.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { openNameless } from "./input.ts";

const SIZE_BYTES = 8;

function refuse(error: unknown): never {
  return fail(
    "bad_input",
    `cannot keep the rows in ${tmpdir()}: ${messageOf(error)}; set TMPDIR to a folder with room`,
  );
}

/** Tables in a temporary file, for a writer that must see all rows before it can write the first. */
export class TableSpool {
  private count = 0;

  private constructor(private readonly file: FileHandle) {}

  static async open(): Promise<TableSpool> {
    return new TableSpool(await openNameless().catch(refuse));
  }

  async add(table: Table): Promise<void> {
    const bytes = serialize(table);
    const size = Buffer.alloc(SIZE_BYTES);
    size.writeDoubleLE(bytes.length);
    for (const part of [size, bytes]) await this.file.appendFile(part).catch(refuse);
    this.count++;
  }

  async *tables(): AsyncGenerator<Table> {
    let position = 0;
    const take = async (length: number): Promise<Buffer> => {
      const { buffer, bytesRead } = await this.file.read(Buffer.allocUnsafe(length), 0, length, position).catch(refuse);
      position += length;
      return bytesRead === length ? buffer : refuse("the file is cut short");
    };
    for (let n = 0; n < this.count; n++) yield deserialize(await take((await take(SIZE_BYTES)).readDoubleLE()));
  }

  close(): Promise<void> {
    return this.file.close();
  }
}
