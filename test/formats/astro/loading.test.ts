import { expect, test } from "vitest";
import { readArrow, writeArrow } from "../../../formats/arrow/reader.ts";
import { TestCluster } from "../../support/cluster.ts";
import {
  ASTRO_FORMATS,
  ecsv,
  fits,
  formatNamed,
  hex,
  partsOf,
  stream,
  tableData,
  tableUnit,
  voTable,
} from "./support.ts";

const ROWS = ["0020000000000001 3fc00000 3037", "0000000000000002 7fc00000 2020"].map(hex);
const FIELDS = { ID: "long", mag: "float", s: "char[2]" };
/** All hold the same two rows. */
const FILES = [
  ["FITS", "a.FITS", fits(tableUnit({ ID: "K", mag: "E", s: "2A" }, ROWS))],
  ["VOTable", "a.vot", voTable(FIELDS, tableData(["9007199254740993", 1.5, "07"], [2, "", ""]))],
  ["VOTable", "a.xml", voTable(FIELDS, stream("BINARY", Buffer.concat(ROWS)))],
  [
    "ECSV",
    "a.ecsv",
    ecsv({ ID: "int64", mag: "float32", s: "string" }, 'ID mag s\n9007199254740993 1.5 07\n2 "" ""\n'),
  ],
  [
    "IPAC",
    "a.tbl",
    "|              ID| mag| s|\n|            long|real| c|\n 9007199254740993  1.5 07\n                2 null\n",
  ],
].map(([format, name, content]) => [name, format, Buffer.from(content)]);

const blocksOf = (format, content) => formatNamed(format).read(partsOf(content), { file: "f", expected: [] });
const claiming = (fits) => ASTRO_FORMATS.filter(fits).map(({ name }) => name);

test.each(FILES)("%s is known by its name and by its looks", (name, format, bytes) => {
  expect(claiming(({ extensions }) => extensions.test(name))).toEqual([format]);
  expect(claiming(({ looksLike }) => looksLike(bytes.subarray(0, 1024)))).toEqual([format]);
});

test("IPAC is known by keywords alone, and other text is left to others", () => {
  expect(claiming(({ looksLike }) => looksLike(Buffer.from("\\fixlen = T\n\\ a comm")))).toEqual(["IPAC"]);
  for (const text of ["", "ra,dec\n1,2\n", "|ra|dec|\n|1|2|\n", "|a|b|\n|--|--|\n", "\\N\t1\n", "<kml>", "SIMPLE,b\n"])
    expect(claiming(({ looksLike }) => looksLike(Buffer.from(text)))).toEqual([]);
});

async function target() {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <id:int64, s:string> [mag:double=*,*] DUPLICATES");
  return cluster;
}

test.each(FILES)("%s loads, both as it is and through Arrow", async (_, format, bytes) => {
  const cluster = await target();
  async function* asArrow() {
    for await (const block of blocksOf(format, bytes)) yield writeArrow(block);
  }
  for (const blocks of [blocksOf(format, bytes), readArrow(asArrow())]) {
    const { rejects } = await cluster.coordinator.batch("A", blocks, { onError: "skip" });
    expect(rejects).toMatchObject([{ column: "mag", reason: expect.stringContaining("must have a value") }]);
  }
  const row = [1.5, "9007199254740993", "07"];
  expect(await cluster.rows("SELECT * FROM A")).toEqual([row, row]);
});

test("a bad row is named by its line, and a file that fails late loads nothing", async () => {
  const cluster = await target();
  const load = (content) => cluster.coordinator.batch("A", blocksOf("VOTable", content));
  await expect(load(voTable(FIELDS, tableData([1, 1, "a"], [2, "x", "b"])))).rejects.toThrow(
    'f, line 4: the row has "x" for mag, which is not a number',
  );
  const rows = Array.from({ length: 5000 }, (_, i) => [i, i, "a"]);
  const failed = voTable(FIELDS, tableData(...rows), '<INFO name="QUERY_STATUS" value="ERROR"/>');
  await expect(load(failed)).rejects.toThrow("the query that made this file failed");
  expect(await cluster.rows("SELECT * FROM A")).toEqual([]);
});

test("an unsigned 64-bit column fits an int64 while its values do", async () => {
  const cluster = await target();
  const rows = ["ffffffffffffffff 01", "0000000000000000 02"].map(hex);
  const file = fits(tableUnit({ id: { TFORM: "K", TZERO: 2n ** 63n }, mag: "B" }, rows));
  const { rejects } = await cluster.coordinator.batch("A", blocksOf("FITS", file), { onError: "skip" });
  expect(rejects).toMatchObject([{ line: 2, column: "id", reason: expect.stringContaining("does not fit an int64") }]);
  expect(await cluster.rows("SELECT id FROM A")).toEqual([["9223372036854775807"]]);
});
