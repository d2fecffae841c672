import { expect, test } from "vitest";
import { read, refusalOf } from "./support.ts";

const HEADER = "|  a |  b |\n| i  | c  |\n";

test("a table has its exact values, with any line ends", async () => {
  const file = String.raw`\RowsRetrieved = 3
\ a comment
|                  id|---ra--|name |  when    | n |
|                   l|---d---|char |  da      |int|
|                    |  deg  |     |          |   |
|                null|  -99  |none |  null    | -1|
  9223372036854775807  10.684 M 31  2024-03-01  -1

                 null     -99 none  null       007
                   -1     nan 😀 |x
`;
  for (const end of ["\n", "\r\n", "\r"]) {
    expect(await read("IPAC", file.replaceAll("\n", end), { size: 2 })).toMatchObject({
      types: { id: "int64", ra: "double", name: "string", when: "string", n: "int64" },
      columns: {
        id: [2n ** 63n - 1n, null, -1],
        ra: [10.684, null, Number.NaN],
        name: ["M 31", null, "😀 |x"],
        when: ["2024-03-01", null, null],
        n: [null, 7, null],
      },
      lines: [7, 9, 10],
      problems: [],
      notices: [],
    });
  }
});

test("without types all is text, and without rows the columns are still there", async () => {
  expect((await read("IPAC", "| a |\n  01\n")).columns).toEqual({ a: ["01"] });
  expect(await read("IPAC", HEADER)).toMatchObject({ types: { a: "int64", b: "string" }, rows: 0 });
});

test("a character under a bar goes with the one value that it touches", async () => {
  const { columns, problems } = await read("IPAC", `${HEADER}-1234  abcd\n    12 x\n  1  wxyz\n`);
  expect([columns, problems]).toEqual([{ a: [-1234, 12, 1], b: ["abcd", "x", "wxyz"] }, []]);
});

test.each([
  ["  1234567", "has text under the header's | at character 6, so it is unclear where a value ends"],
  ["  1    a    b", "has text outside the header's columns"],
  ["\t1\ta", "has a tab, so its values have no fixed place"],
  ["  x    a", 'has "x" for a, which is not a whole number of 64 bits'],
])("the row %j is bad", async (row, reason) => {
  expect((await read("IPAC", `${HEADER}${row}\n`)).problems).toEqual([[1, reason]]);
});

test("fewer rows than RowsRetrieved get a notice", async () => {
  const { notices } = await read("IPAC", `\\RowsRetrieved =   2\n${HEADER}  1    a\n`);
  expect(notices).toEqual(["f: RowsRetrieved is 2, but the number of rows is 1; is it cut short?"]);
});

test.each([
  ["f has no IPAC header", "\\a = 1\n"],
  ["line 1: an IPAC table begins with", "1|a|\n"],
  ["line 2: a line of the header must end with |", "| a | b |\n| i | c"],
  ["line 2: the header has 1 fields here, and 2 names", "| a | b |\n| i |\n"],
  ['line 2: the type "x" of the column a', "| a |\n| x |\n"],
  ["line 5: a header has at most four lines", "| i |\n".repeat(5)],
  ["line 3: the file ends within a row", `${HEADER}  12`],
])("it is refused: %s", async (message, file) => {
  expect(await refusalOf("IPAC", file)).toContain(message);
});
