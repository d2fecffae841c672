/** The readers that only the client has. `SEEDS=100-200 npx vitest run test/formats/file-fuzz` runs more, and `SEEDS=17` replays one. */
import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readFile } from "../../client/files.ts";
import { parseJsonLine } from "../../formats/common/json-numbers.ts";
import { unpackLz4Frame } from "../../formats/common/lz4.ts";
import { readJson } from "../../formats/json/reader.ts";
import { stringsOf, valueAt } from "../../shared/data/columns/column.ts";
import { inParts, mutated, outcomeOf, seeds } from "../fuzz/support.ts";
import { Dice } from "../support/dice.ts";
import { asSent, fileOf, packLz4, parquetOf } from "../support/files.ts";

/** The number of rows, all of which must be whole and fit to be sent. */
async function rowsIn(blocks) {
  let rows = 0;
  for await (const block of blocks) {
    for (const column of block.table.columns) {
      const isWhole = (column.kind === "string" ? stringsOf(column) : column.values).length === block.table.length;
      if (!isWhole) throw new Error("a column lacks values");
    }
    for await (const { table } of asSent(block)) rows += table.length;
  }
  return rows;
}

const SELECT = `SELECT i, CASE WHEN i % 5 > 0 THEN 'k' || i % 3 END AS s, i / 7 AS x, i % 2 = 0 AS b, 'é' || i AS u,
  (i / 8)::DECIMAL(25,3) AS d, TIMESTAMP_NS '2024-01-01' AS t, [i] AS l,
  unhex('0101000000000000000000f03f0000000000000040') AS g FROM range(100) t(i)`;
const GEO = `KV_METADATA {geo: '{"primary_column":"g","columns":{"g":{"encoding":"WKB"}}}'}`;

test.each(seeds(4))("150 damaged Parquet files give all their rows or are refused (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const codec = ["uncompressed", "snappy", "lz4_raw", "zstd"][seed % 4];
  const original = readFileSync(
    await parquetOf(SELECT, `COMPRESSION ${codec}, PARQUET_VERSION ${dice.pick(["v1", "v2"])}, ${GEO}`),
  );
  const path = fileOf("damaged.parquet");
  for (let n = 0; n < 150; n++) {
    const bytes = mutated(original, dice);
    writeFileSync(path, bytes);
    const { value, error } = await outcomeOf(`case ${n}`, () => rowsIn(readFile(path, { expected: [] })));
    expect(error ? error.message.includes(path) : value).toBe(error ? true : 100);
  }
});

test.each(seeds(2))("wide integers keep their digits, whatever strings stand around them (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const pieces = ['"', "\\", ":", " ", "NaN", "12345678901234567890", "1e999", "é", "\n"];
  for (let n = 0; n < 300; n++) {
    const s = dice.times(dice.int(0, 6), () => dice.pick(pieces)).join("");
    const id = String(dice.pick([1n, -1n]) * (2n ** 53n + BigInt(dice.int(0, 1e9))));
    const line = `{"s":${JSON.stringify(s)},"id":${id},"x":0.12345678901234567}`;
    expect(parseJsonLine(line)).toEqual({ s, id, x: 0.12345678901234566 });
    const { table } = (await readJson(inParts(Buffer.from(`[${line}]`), dice), { expected: [] }).next()).value;
    expect(table.columns.map((column) => valueAt(column, 0))).toEqual([s, id, 0.12345678901234566]);
  }
});

test.each(seeds(2))(
  "LZ4 frames come back whole, and damaged ones at their size or not at all (seed %i)",
  async (seed) => {
    const dice = new Dice(seed);
    for (let n = 0; n < 100; n++) {
      const words = dice.times(4, () => Buffer.from(dice.times(dice.pick([1, 3, 20, 300]), () => dice.int(0, 255))));
      const bytes = Buffer.concat(dice.times(dice.int(0, 60), () => dice.pick(words)));
      const frame = packLz4(bytes, dice.pick([50, 1000, 65_536]));
      expect(bytes.equals(unpackLz4Frame(frame, bytes.length))).toBe(true);
      const { value = bytes } = await outcomeOf(`case ${n}`, () => unpackLz4Frame(mutated(frame, dice), bytes.length));
      expect(value.length).toBe(bytes.length);
    }
  },
);
