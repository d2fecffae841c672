/** Small FITS, VOTable, ECSV and IPAC files of two rows, with damage that knows their structure. */
import { ecsv, fits, hex, stream, tableData, tableUnit, voTable } from "../formats/astro/support.ts";
import { mutated } from "./support.ts";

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
const KEYWORDS =
  "NAXIS NAXIS1 NAXIS2 BITPIX PCOUNT GCOUNT TFIELDS TZERO1 TSCAL1 TNULL1 TNULL3 TZERO2 TBCOL1 TDIM2".split(" ");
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
const FIELDS = { i: "long=-1", s: "char[*]=none", d: "float", v: "short[*]", b: "boolean", u: "unicodeChar[*]" };
const ROW = "0000000000000001 00000002 6162 3fc00000 00000001 0007 54 00000001 03b1";

/** Each makes a sound file, or with `dice` one in which something within has changed. */
export const ASTRO_MAKERS = {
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

export function edited(text, dice, marks = MARKS) {
  const letters = [...text];
  for (let n = dice?.int(0, 2) ?? 0; n > 0; n--)
    letters.splice(dice.int(0, letters.length), dice.int(0, 3), dice.pick(marks));
  return Buffer.from(letters.join(""));
}
