import * as arrow from "apache-arrow";
import { expect, test } from "vitest";
import { readArrow } from "../../formats/arrow/reader.ts";
import { readDelimited } from "../../formats/csv/reader.ts";
import { readNdjson } from "../../formats/json/ndjson.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";
import { compressedArrow } from "../support/files.ts";
import { inParts, mutated, outcomeOf, seeds } from "./support.ts";

const NAMES = ["i", "s", "d", "t", "b"];
const WORDS = ["a", null, "é, and more than twelve bytes"];
const column = arrow.vectorFromArray;
const i = column([1n, 2n, 3n], new arrow.Int64());
const TABLES = [
  { i, s: column(WORDS, new arrow.Utf8()), d: column([0.5, null, Number.NaN], new arrow.Float64()) },
  {
    i,
    s: column(WORDS),
    b: column([true, null, false]),
    t: column([0, 1e12, null], new arrow.TimestampMillisecond("UTC")),
  },
  {
    i,
    s: column(WORDS, new arrow.Utf8View()),
    d: column([1, 2, 3], new arrow.Float16()),
    b: column([null, null, null], new arrow.Null()),
  },
  { i, s: column(WORDS, new arrow.LargeUtf8()), t: column([new Date(0), null, null], new arrow.DateDay()) },
  {
    i,
    d: column(
      [1, 2, 3].map((n) => Uint32Array.of(n, 0, 0, 0)),
      new arrow.Decimal(2, 10, 128),
    ),
  },
  {
    list: column([[1], [], [2, 3]], new arrow.List(new arrow.Field("item", new arrow.Int32()))),
    record: column([{ x: 1 }, { x: 2 }, { x: 3 }]),
    i,
  },
].map((columns) => new arrow.Table(columns));
const ARROW = TABLES.flatMap((table) => ["stream", "file"].map((form) => arrow.tableToIPC(table.concat(table), form)));
const LONG = new arrow.Table({
  i: arrow.makeVector(Int32Array.from({ length: 300 }, (_, row) => row % 7)),
  s: column(Array.from({ length: 300 }, (_, row) => WORDS[row % 3])),
});
const PACKED = ["LZ4_FRAME", "ZSTD"].flatMap((codec) =>
  ["stream", "file"].map((form) => compressedArrow(LONG, codec, form)),
);
const JSON_LINES = [
  '{"i":1,"s":"a\\"é","d":NaN,"b":true}\n{"i":9007199254740993,"t":"2024-01-01","x":[{}]}\n',
  '{"type":"Feature","id":1,"properties":{"i":2,"d":1e3},"geometry":{"type":"Point","coordinates":[1,2]}}\r\n',
];
const JSON_MARKS = [...'"\\{}[]:,\n-.e0', "null", "\\ud800", "9".repeat(400), '"arrayview:line":1,', '"__proto__":1,'];
const TEXTS = [
  'i,s,d,t,b\n1,"a ""b""\nc",0.5,2024-01-01T00:00:00Z,true\n2,é,1e3,13/02/2024 1:00 PM,no\n3,,NaN,,\n',
  "# title\r\ni; d; s\r\n1; 1.234,5; x\r\n2; 7,25; y\r\n",
  "\ufeffi\td\n1\t2\n",
  "i   d  s\r 1  2.5  x\r",
];
const MARKS = [...'",;\t|\n\r #.-e\0', '""', "9".repeat(400), "arrayview:line", "arrayview:problem", "op"];

async function target() {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <s:string, d:double, t:timestamp, b:bool> [i=*,*] DUPLICATES");
  return cluster;
}

/** The array must end with just the rows that were acknowledged, and all must be readable. */
async function sendAll(dice, count, next) {
  const cluster = await target();
  let rows = 0;
  for (let n = 0; n < count; n++) {
    const { bytes, read } = next();
    const options = { onError: dice.pick(["abort", "skip"]) };
    const sending = () => cluster.coordinator.batch("A", read(inParts(bytes, dice)), options);
    rows += (await outcomeOf(bytes.toString("base64"), sending)).value?.rows ?? 0;
  }
  expect([(await cluster.rows("SELECT * FROM A")).length, cluster.errors]).toEqual([rows, []]);
}

test("the Arrow streams and files load as they are", async () => {
  const { coordinator } = await target();
  for (const bytes of ARROW)
    expect((await coordinator.batch("A", readArrow(inParts(bytes, new Dice(1))))).rows).toBe(6);
});

test.each(seeds(4))("200 mutated Arrow bodies are loaded or refused (seed %i)", (seed) => {
  const dice = new Dice(seed);
  return sendAll(dice, 200, () => ({ bytes: mutated(dice.pick(ARROW), dice), read: readArrow }));
});

test.each(seeds(2))("200 mutated text bodies are loaded or refused (seed %i)", (seed) => {
  const dice = new Dice(seed);
  return sendAll(dice, 200, () => {
    const text = [...dice.pick(TEXTS)];
    for (let n = dice.int(0, 4); n > 0; n--) text.splice(dice.int(0, text.length), dice.int(0, 2), dice.pick(MARKS));
    const options = {
      expected: dice.chance(0.3) ? [] : NAMES,
      delimiter: dice.chance(0.1) ? dice.pick(MARKS)[0] : undefined,
      columns: dice.chance(0.1) ? dice.some([...NAMES, "_", ""]) : undefined,
      encoding: dice.chance(0.1) ? dice.pick(["utf-16le", "latin1", "none"]) : undefined,
    };
    const bytes = dice.chance(0.3) ? mutated(text.join(""), dice) : Buffer.from(text.join(""));
    return { bytes, read: (parts) => readDelimited(parts, options) };
  });
});

test.each(seeds(2))("200 mutated compressed Arrow bodies are loaded or refused (seed %i)", (seed) => {
  const dice = new Dice(seed);
  return sendAll(dice, 200, () => ({ bytes: mutated(dice.pick(PACKED), dice), read: readArrow }));
});

test.each(seeds(2))("200 mutated NDJSON bodies are loaded or refused (seed %i)", (seed) => {
  const dice = new Dice(seed);
  return sendAll(dice, 200, () => {
    const text = [...dice.pick(JSON_LINES)];
    for (let n = dice.int(0, 3); n > 0; n--)
      text.splice(dice.int(0, text.length), dice.int(0, 2), dice.pick(JSON_MARKS));
    const bytes = dice.chance(0.2) ? mutated(text.join(""), dice) : Buffer.from(text.join(""));
    return { bytes, read: (parts) => readNdjson(parts, { expected: NAMES }) };
  });
});

test.each(['\\"', '"', "1", " ", ": ", "[", "1e"])(
  "a long run of %j in a JSON line is read in one pass",
  async (part) => {
    const { coordinator } = await target();
    const bytes = Buffer.from(`{"s":"${part.repeat(200_000)}x\n{"d":NaN,"s":${part.repeat(200_000)}x`);
    const result = await coordinator.batch("A", readNdjson([bytes], { expected: NAMES }), { onError: "skip" });
    expect([result.rows, result.rejected]).toEqual([0, 2]);
  },
);

test("a time beyond all calendars is a bad row", async () => {
  const { coordinator } = await target();
  const data = BigInt64Array.of(0n, 2n ** 62n, 0n);
  const t = arrow.makeVector(arrow.makeData({ type: new arrow.TimestampSecond(), data }));
  const blocks = readArrow(inParts(arrow.tableToIPC(new arrow.Table({ i, t })), new Dice(1)));
  await expect(coordinator.batch("A", blocks)).rejects.toThrow(/row 2, column t.* outside the years/);
});

test("a string that ends beyond its buffer is refused, and not read from other memory", async () => {
  const { coordinator } = await target();
  const bytes = Buffer.from(arrow.tableToIPC(new arrow.Table({ i, s: column(["a", "b", "c"], new arrow.Utf8()) })));
  bytes.writeInt32LE(16, bytes.lastIndexOf(Buffer.from(Int32Array.of(0, 1, 2, 3).buffer)) + 12);
  await expect(coordinator.batch("A", readArrow(inParts(bytes, new Dice(1))))).rejects.toThrow(
    "column s points outside",
  );
});

test.each(['"', '""x', '"a",', "1", " ", ",", "#\n", "\r"])(
  "a long run of %j in a text is read in one pass",
  async (part) => {
    const cluster = await target();
    const run = part.repeat(200_000);
    for (const text of [`${run}x`, `i,s\n1,${run}x\n`, `i,d\n1,${run}x\n`])
      for (const options of [{}, { columns: ["i", "d"] }, { expected: [] }])
        await outcomeOf(text, () => cluster.batch("A", text, options));
  },
);
