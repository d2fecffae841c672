import { expect, test } from "vitest";
import { readPackedBlocks, writePackedBlock } from "../../formats/packed/blocks.ts";
import { sized } from "../../formats/packed/parts.ts";
import { codedColumn, numberColumn, valueAt } from "../../shared/data/columns/column.ts";
import { tableOfRows } from "../../shared/data/columns/table.ts";
import { textsOf } from "../../shared/data/columns/texts.ts";
import { DATA_TYPES } from "../../shared/data/types.ts";
import { inParts, mutated, outcomeOf, seeds } from "../fuzz/support.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";
import { asSent, only } from "../support/files.ts";

const FIELDS = DATA_TYPES.map((type) => ({ name: type, type }));
const ROWS = [
  [1, -(2 ** 31), 2n ** 63n - 1n, 4.5, 0.1, "é🌍", 7, 86_400_000_000],
  DATA_TYPES.map(() => null),
  [0, 2 ** 31 - 1, -(2n ** 63n), Number.NaN, -0, "", 2n ** 53n + 1n, 0],
];
const BLOCK = { fields: FIELDS, file: "a.csv", table: tableOfRows(DATA_TYPES, ROWS) };

const bytesOf = (block) => Buffer.concat([...writePackedBlock(block)]);
const blockOf = (type, column) => ({
  fields: [{ name: "c", type }],
  table: { columns: [column], length: column.length },
});

async function rowsIn(blocks) {
  const rows = [];
  for await (const { table } of blocks)
    for (let row = 0; row < table.length; row++) rows.push(table.columns.map((column) => valueAt(column, row)));
  return rows;
}

test("a block arrives with its values, its file and its units", async () => {
  expect(await rowsIn(asSent(BLOCK))).toEqual(ROWS);
  const fields = FIELDS.map((field) => ({ ...field, unit: "deg" }));
  expect((await asSent({ ...BLOCK, fields }).next()).value).toMatchObject({ fields, file: "a.csv" });
});

const numbers = (values, low, nulls) => numberColumn(Float64Array.from(values), nulls, low && Float64Array.from(low));

test.each([
  ["bool", numbers([2])],
  ["int32", numbers([2 ** 31])],
  ["int32", numbers([0.5])],
  ["date", numbers([7])],
  ["int64", numbers([2 ** 60, 1])],
  ["int64", numbers([2 ** 63, 1], [0, 0])],
  ["int64", numbers([2 ** 60, 1], [0, 1])],
  ["timestamp", numbers([Infinity])],
  ["float", numbers([0.1])],
  ["double", numbers([1.5], null, Uint8Array.of(1))],
  ["string", numbers([1])],
  ["string", codedColumn({ bytes: Buffer.of(0xff), offsets: Int32Array.of(0, 1) }, Int32Array.of(0))],
  ["string", codedColumn(textsOf(["a"]), Int32Array.of(0), Uint8Array.of(1))],
])("values that no %s column can hold are refused (%#)", async (type, column) => {
  await expect(rowsIn(asSent(blockOf(type, column)))).rejects.toThrow(`the column c is not of the type ${type}`);
});

test("rows that share a long text are sent in several blocks, and refused as one", async () => {
  const block = blockOf("string", codedColumn(textsOf(["x".repeat(2 ** 20)]), new Int32Array(100)));
  const lengths = [];
  for await (const { table } of asSent(block)) lengths.push(table.length);
  expect(lengths).toEqual([50, 50]);

  const [, outline, , table] = writePackedBlock(block);
  const bytes = bytesOf(block).subarray(0, 8 + outline.length + table.length);
  bytes.writeUInt32LE(1000, 8 + outline.length);
  await expect(rowsIn(readPackedBlocks(only(bytes)))).rejects.toThrow("it unpacks to too much");
});

test("a table that claims more columns than its outline has, or has bytes to spare, is refused", async () => {
  const [outlineSize, outline, , table] = writePackedBlock(blockOf("double", numbers([0.1, 0.2])));
  const read = (bytes) => rowsIn(readPackedBlocks(only(Buffer.concat([outlineSize, outline, ...sized(bytes)]))));
  const padded = Buffer.concat([table, Buffer.alloc(1024)]);
  padded.writeUInt32LE(padded.readUInt32LE(8) + 1024, 8);
  await expect(read(padded)).rejects.toThrow("the column c has bytes that no row uses");
  padded.writeUInt32LE(200, 4);
  await expect(read(padded)).rejects.toThrow("its columns are not those of its outline");
  expect(await read(table)).toEqual([[0.1], [0.2]]);
});

test("a bulk load of packed blocks stores their rows, whatever the order of their columns", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql("SET batch.slice_rows = 9000; CREATE ARRAY A <id:int64, s:string> [x] KEY (id)");
  const fields = [{ name: "s", type: "string" }, ...["x", "id"].map((name) => ({ name, type: "int64" }))];
  const rowAt = (i) => [`s${i % 7}`, i % 1000, 2n ** 60n + BigInt(i)];
  async function* blocks() {
    for (let start = 0; start < 27_000; start += 9000) {
      const rows = Array.from({ length: 9000 }, (_, i) => rowAt(start + i));
      const table = tableOfRows(["string", "int64", "int64"], rows);
      yield* asSent({ fields, table });
    }
  }
  await cluster.coordinator.batch("A", blocks());
  expect(await cluster.rows("SELECT COUNT(DISTINCT id), SUM(x), MAX(s) FROM A")).toEqual([[27_000, 13_486_500, "s6"]]);
  expect(await cluster.rows(`SELECT s, x FROM A WHERE id = ${2n ** 60n + 20_001n}`)).toEqual([["s2", 1]]);
});

test.each(seeds(1))("1,000 damaged blocks are read whole or refused (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const narrow = [1, 2, 3].map((i) => [i % 2, i, 2n ** 62n + BigInt(i), i, i, "ab", 1000 * i]);
  const sound = [BLOCK, { fields: FIELDS, table: tableOfRows(DATA_TYPES, narrow) }].map(bytesOf);
  const outlineEnd = (bytes) => 8 + bytes.readUInt32LE(0);
  let read = 0;
  for (let n = 0; n < 1000; n++) {
    const whole = dice.pick(sound);
    const from = dice.chance(0.8) ? outlineEnd(whole) : 0;
    const bytes = Buffer.concat([whole.subarray(0, from), mutated(whole.subarray(from), dice)]);
    const { value, error } = await outcomeOf(`input ${n}`, async () => {
      let count = 0;
      // Whatever passes must be sound enough to be packed and to pass again.
      for await (const block of readPackedBlocks(inParts(bytes, dice))) count += (await rowsIn(asSent(block))).length;
      return count;
    });
    expect(error?.message ?? "").not.toMatch(/memory access out of bounds|unreachable/);
    if (value > 0) read++;
  }
  expect([read > 50, read < 950]).toEqual([true, true]);
});
