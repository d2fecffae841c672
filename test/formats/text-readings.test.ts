/** Text that can be read in two ways is read in the one that the file bears out, or refused with the option that settles it. */
import { expect, test } from "vitest";
import { readDelimited } from "../../formats/csv/reader.ts";
import { TestCluster } from "../support/cluster.ts";
import { contentsOf, fileOf, parquetOf } from "../support/files.ts";

const HEADER = "id\tplace\tnote\n";
/** More than the first block holds. */
const FILLER = "0\tsome place without quotes\tx\n".repeat(45_000);

async function placesIn(rows, options) {
  const { columns } = await contentsOf(fileOf("places.tsv", HEADER + rows), { expected: ["id"], ...options });
  return columns.place.filter((_, row) => columns.id[row] !== "0");
}

test.each([
  ["a quote that never closes", '1\t"north bank\tx\n2\tquarry\tx\n', ['"north bank', "quarry"]],
  ["text after a closing quote, in any row", '1\t"a"\tx\n2\t"b" c\tx\n', ['"a"', '"b" c']],
  ["quotes that would join two fields", '1\t"north\t12"\n', ['"north']],
  ["a late stray quote", `${FILLER}1\t"b" c\tx\n${FILLER}2\t"a"\tx\n`, ['"b" c', '"a"']],
  ["an open quote before a long file", `1\t"north\tx\n${FILLER.repeat(14)}2\t12"\tx\n`, ['"north', '12"']],
  ["real quotes, with CRLF", '1\t"a\tb"\t"x"\r\n2\t"c\r\nd"\tx\r\n', ["a\tb", "c\r\nd"]],
  ["real quotes, of which one field shows it for all", '1\t"a\nb"\tx\n2\t"c\td\n3\te"\tx\n', ["a\nb", "c\td\n3\te"]],
])("between tabs, %s", async (_, rows, places) => {
  expect(await placesIn(rows)).toEqual(places);
});

test.each([
  ['1\t"north\tx\n2\tshort\n3\t12"\tx\n', /line 2: these 3 lines are either 3 rows.*--quote none/],
  [`1\t"a"\tx\n${FILLER}2\t"b" c\tx\n`, /line 45003: this quote is text.*--quote none/],
])("between tabs, quotes that leave it open are refused", async (rows, message) => {
  await expect(placesIn(rows)).rejects.toThrow(message);
});

test("--quote settles it, with any separator", async () => {
  const rows = '1\t"north\tx\n2\t12"\tx\n';
  expect(await placesIn(rows, { quote: "none" })).toEqual(['"north', '12"']);
  expect(await placesIn(rows, { quote: '"' })).toEqual(["north\tx\n2\t12"]);
  const { columns } = await contentsOf(fileOf("a.csv", `id,place\n1,'it''s, "here"'\n`), { quote: "'" });
  expect(columns.place).toEqual([`it's, "here"`]);
  await expect(placesIn(rows, { quote: "no" })).rejects.toThrow("--quote must be none");
});

test("a first row with a stray quote is not taken for a title", async () => {
  const { columns } = await contentsOf(fileOf("a.tsv", '1\t"north\t12"\n2\tb\tx\n'), {
    columns: ["id", "place", "note"],
  });
  expect(columns.place).toEqual(['"north', "b"]);
});

test("a late decimal comma does not make thousands of values like those that were read as decimals", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <v:double> [x:double] DUPLICATES");
  const parts = [`x;v\n${"1;10.125\n".repeat(120_000)}`, "1;1,5\n1;10.125\n"].map((text) => Buffer.from(text));
  const loading = cluster.coordinator.batch("A", readDelimited(parts, { expected: ["x", "v"] }), {});
  await expect(loading).rejects.toThrow(/line 120002, column v: 1,5 .*--decimal/);
});

test("an interval in Parquet is seconds, unless it has months", async () => {
  const { columns } = await contentsOf(
    await parquetOf("SELECT INTERVAL '1 day 1.5 seconds' AS a, INTERVAL 2 MONTH AS b"),
  );
  expect(columns).toEqual({ a: [86_401.5], b: ["2 months 0 days 0 seconds"] });
});
