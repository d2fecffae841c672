/** Whatever it is given, a reader answers or refuses. `SEEDS=1-100 npx vitest run test/formats/astro/fuzz` runs more. */
import { describe, expect, test } from "vitest";
import { mutated, outcomeOf, seeds } from "../../fuzz/support.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";
import { ecsv, fits, formatNamed, hex, partsOf, read, stream, tableData, tableUnit, voTable } from "./support.ts";

const NUMBERS = [
  "0",
  "-1",
  "1",
  "2",
  "999",
  "1.5",
  "1e999",
  "2147483648",
  "9223372036854775808",
  "9".repeat(18),
  "NaN",
];
const FORMS = ["0A", "999999999999J", "1X", "L", "PJ()", "K", "D", "8A2", "I99", "F4.9999", "A0", "E4.1", ""];
const KEYWORDS = "NAXIS NAXIS1 NAXIS2 BITPIX PCOUNT GCOUNT TFIELDS TZERO1 TSCAL1 TNULL1 TZERO2 TBCOL1 TDIM2".split(" ");
const MARKS = [
  ..."\"'<>&|\\#,:-*x{[ \t\n\r\0=",
  '""',
  "😀",
  "<TR>",
  "</TD>",
  "<TD/>",
  "<TABLE>",
  "<DATA>",
  "*a",
  "!!omap",
  "arrayview:line",
  ...NUMBERS,
];
const FIELDS = { i: "long=-1", s: "char[*]", d: "float", v: "short[*]", b: "boolean", u: "unicodeChar[*]" };
const ROW = "0000000000000001 00000002 6162 3fc00000 00000001 0007 54 00000001 03b1";

/** Each makes a sound file, or with `dice` one in which something within has changed. */
const MAKERS = {
  FITS: [
    (dice) => {
      const columns = { i: { TFORM: "K", TNULL: -1 }, s: "2A", d: { TFORM: "I", TZERO: 32_768 }, b: "L", v: "2B" };
      return fits(
        tableUnit(
          columns,
          [1, 2].map((n) => hex(`000000000000000${n} 6162 8001 54 0102`)),
          keywordsOf(dice),
        ),
      );
    },
    (dice) => {
      const columns = { i: { TFORM: "I3", TBCOL: 1 }, d: { TFORM: "D7.2", TBCOL: 4 }, s: { TFORM: "A2", TBCOL: 11 } };
      return fits(tableUnit(columns, ["  1 1.5D+1ab", "  2    125  "], { XTENSION: "TABLE", ...keywordsOf(dice) }));
    },
  ],
  VOTable: [
    (dice) =>
      edited(voTable(FIELDS, tableData([1, "a&amp;", 1.5, "1 2", "T", "α"], ["0x2", "", "", "", "", ""])), dice),
    (dice) => edited(voTable(FIELDS, stream("BINARY", damaged(hex(ROW + ROW), dice))), dice),
    (dice) => edited(voTable(FIELDS, stream("BINARY2", damaged(hex(`00${ROW}60${ROW}`), dice))), dice),
  ],
  ECSV: [
    (dice) => edited(ecsv({ i: "int64", s: "string", d: "float64" }, 'i s d\n1 "a\n""b" 1.5\n2 "" nan\n'), dice),
    (dice) =>
      edited(
        ecsv({ i: "int8", "i.mask": "bool" }, "i,i.mask\n1,False\n2,False\n", [
          "delimiter: ','",
          "__serialized_columns__: &a 1",
        ]),
        dice,
      ),
  ],
  IPAC: [
    (dice) =>
      edited(
        "\\a = 1\n| i |  d |  s |\n|int|real|char|\n|   | deg|    |\n| -1|null|null|\n   1  1.5 a b \n   2 null null\n",
        dice,
      ),
  ],
};

function keywordsOf(dice) {
  if (!dice) return {};
  const change = () =>
    dice.chance(0.3) ? [`TFORM${dice.int(1, 3)}`, dice.pick(FORMS)] : [dice.pick(KEYWORDS), [dice.pick(NUMBERS)]];
  return Object.fromEntries(dice.times(dice.int(0, 2), change));
}

function damaged(bytes, dice) {
  return dice?.chance(0.5) ? mutated(bytes, dice) : bytes;
}

function edited(text, dice) {
  const letters = [...text];
  for (let n = dice?.int(0, 2) ?? 0; n > 0; n--)
    letters.splice(dice.int(0, letters.length), dice.int(0, 3), dice.pick(MARKS));
  return Buffer.from(letters.join(""));
}

describe.each(Object.entries(MAKERS))("%s", (format, makers) => {
  test("the sound files are read", async () => {
    for (const make of makers) expect(await read(format, make())).toMatchObject({ rows: 2, problems: [], notices: [] });
  });

  test.each(seeds(2))(
    "300 mutated files are loaded or refused, however they are cut into parts (seed %i)",
    async (seed) => {
      const dice = new Dice(seed);
      const cluster = await TestCluster.start({ nodes: 1 });
      await cluster.sql("CREATE ARRAY A <s:string, d:double, b:bool> [i=*,*] DUPLICATES");
      let rows = 0;
      for (let n = 0; n < 300; n++) {
        const made = dice.pick(makers)(dice);
        const bytes = dice.chance(0.3) ? mutated(made, dice) : made;
        const input = bytes.toString("latin1").replace(/ {9,}|\0{9,}/g, "…");
        const outcomeIn = async (size) => {
          const { value, error } = await outcomeOf(input, () => read(format, bytes, { size }));
          if (error) expect(error.message, input).toMatch(/^f[ ,:]/);
          return value && { ...value, blocks: 0 };
        };
        const whole = await outcomeIn(65_536);
        expect(await outcomeIn(dice.pick([7, 61, 1000])), input).toEqual(whole);
        if (!whole || dice.chance(0.7)) continue;
        const blocks = formatNamed(format).read(partsOf(bytes), { expected: [], onNotice: () => undefined });
        const { value } = await outcomeOf(input, () => cluster.coordinator.batch("A", blocks, { onError: "skip" }));
        if (value) expect(value.rows + value.rejected, input).toBe(whole.rows);
        rows += value?.rows ?? 0;
      }
      expect([(await cluster.rows("SELECT * FROM A")).length, cluster.errors]).toEqual([rows, []]);
    },
  );
});

test.each(['"', '"" ', " ", "-", "- ", "1", "|", "#", "\n", "=", "<TD/>"])(
  "a long run of %j is read in one pass",
  async (part) => {
    const run = part.repeat(200_000);
    const files = [
      ["ECSV", ecsv({ d: "float64" }, `d\n1${run}x\n`)],
      ["ECSV", `${run}x\n`],
      ["IPAC", `|${run}x|\n|${run}|\n ${run}x\n`],
      ["VOTable", voTable({ d: "double" }, tableData([`${run}x`]))],
      ["VOTable", voTable({ d: "double" }, `<BINARY><STREAM encoding="base64">${run}x</STREAM></BINARY>`)],
    ];
    for (const [format, file] of files) {
      const { value, error } = await outcomeOf(file, () => read(format, file));
      expect(error ?? value.problems[0], format).toBeDefined();
    }
  },
);
