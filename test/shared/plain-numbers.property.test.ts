import fc from "fast-check";
import { expect, test } from "vitest";
import { stringColumn, valueAt } from "../../shared/data/columns/column.ts";
import { convertColumn } from "../../shared/data/values/convert.ts";
import { toJson } from "../../shared/data/values/display.ts";
import { decimalMarkOf } from "../../shared/data/values/numbers.ts";
import { plainNumbersOf, UNUSUAL } from "../../shared/data/values/plain-numbers.ts";
import { kindOfText } from "../../shared/data/values/text-kinds.ts";

const RUNS = { numRuns: Number(process.env.RUNS ?? 5000) };

/** The point halfway between a double and the next, cut to so many digits: the hardest text to round. */
const nearHalfway = fc
  .tuple(fc.bigInt(0n, 2n ** 52n - 1n), fc.integer({ min: 1, max: 60 }), fc.integer({ min: 16, max: 24 }), fc.nat(1))
  .map(([fraction, shift, kept, up]) => {
    const digits = String((2n ** 53n + 2n * fraction + 1n) * 5n ** BigInt(shift));
    const dropped = Math.max(0, digits.length - kept);
    return `${BigInt(digits.slice(0, kept)) + BigInt(up)}e${dropped - shift}`;
  });

const texts = fc.oneof(
  fc.stringMatching(/^-?[0-9]{0,22}[.]?[0-9]{0,20}$/),
  fc.stringMatching(/^-?[019]{1,4}[.]?[05]{0,4}([eE][+-]?[0-9]{0,3})?$/),
  fc.stringMatching(/^[-+.,e 0-9x]{0,6}$/),
  fc.double().map(String),
  fc.bigInt(-(2n ** 63n) - 2n, 2n ** 63n + 2n).map(String),
  fc.bigInt(-3n, 3n).map((step) => String(2n ** 53n + step)),
  nearHalfway,
);

test("a plain number has the language's value, and the kind and the decimal mark of its text", () => {
  fc.assert(
    fc.property(texts, (text) => {
      const { values, low, kinds, showsPoint } = plainNumbersOf(stringColumn([text]));
      if (/^(?!-0+$)-?\d{1,15}(\.\d{1,20})?(e-\d\d)?$/.test(text)) expect(kinds[0]).not.toBe(UNUSUAL);
      if (kinds[0] === UNUSUAL) return;
      expect([values[0], kinds[0], showsPoint]).toEqual([Number(text), kindOfText(text), decimalMarkOf(text) === "."]);
      if (low) expect(BigInt(values[0]) + BigInt(low[0])).toBe(BigInt(text));
    }),
    RUNS,
  );
});

test("a text converts as it does with a space before it, which no plain number has", () => {
  const types = fc.constantFrom("int32", "int64", "float", "double");
  fc.assert(
    fc.property(texts, types, fc.constantFrom(undefined, ".", ","), (text, type, decimal) => {
      const reasons = [];
      const onBad = (row, reason) => (reasons[row] = reason);
      const column = convertColumn(stringColumn([text, ` ${text}`]), "string", type, onBad, { decimal });
      const [plain, general] = [0, 1].map((row) => valueAt(column, row));
      // An integer has no sign of zero.
      expect([plain, reasons[0]]).toEqual([type.startsWith("int") && general === 0 ? 0 : general, reasons[1]]);
    }),
    RUNS,
  );
});

test("a float is shown with the fewest digits that give it back", () => {
  const usual = fc.tuple(fc.integer({ min: -(2 ** 24), max: 2 ** 24 }), fc.nat(40)).map(([n, shift]) => n / 2 ** shift);
  fc.assert(
    fc.property(fc.oneof(usual, fc.float({ noNaN: true, noDefaultInfinity: true })), (value) => {
      const printed = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
      expect(toJson(value, "float")).toBe(printed.find((short) => Math.fround(short) === value));
    }),
    RUNS,
  );
});
