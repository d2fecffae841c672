import { expect, test } from "vitest";
import { ByteWriter } from "../../formats/common/byte-writer.ts";
import { numberColumn } from "../../shared/data/columns/column.ts";
import { toJson } from "../../shared/data/values/display.ts";
import { seeds } from "../fuzz/support.ts";
import { Dice } from "../support/dice.ts";

test.each(seeds(1))(
  "numbers that are written as bytes have the digits that JavaScript gives them (seed %i)",
  (seed) => {
    const dice = new Dice(seed);
    const bits = new DataView(new ArrayBuffer(8));
    const beside = (value) => {
      bits.setFloat64(0, value);
      bits.setBigInt64(0, bits.getBigInt64(0) + BigInt(dice.int(-2, 2)));
      return bits.getFloat64(0);
    };
    const any = () => (dice.random() + dice.random() / 2 ** 30 - 0.5) * 10 ** dice.int(-7, 17);
    const kinds = [
      any,
      () => beside(Number(any().toPrecision(dice.int(1, 17)))),
      () => beside(2 ** dice.int(-20, 55)),
      () => beside(Number(`1e${dice.int(-7, 17)}`)),
      () => dice.int(1, 2 ** 30) / 2 ** dice.int(0, 40),
      () => dice.pick([0, -0, Number.NaN, Infinity, 5e-324]),
    ];
    const writer = new ByteWriter();
    let written = 0;
    for (let i = 0; i < 200_000; i++) {
      const type = i % 4 === 0 ? "float" : "double";
      const value = (type === "float" ? Math.fround : Number)(dice.pick(kinds)());
      writer.size = 0;
      const isWritten = writer.addNumber(numberColumn(Float64Array.of(value)), 0, type);
      const [text, expected] = [
        writer.bytes.toString("latin1", 0, writer.size),
        isWritten ? String(toJson(value, type)) : "",
      ];
      if (text !== expected) expect(text).toBe(expected);
      written += isWritten;
    }
    expect(written).toBeGreaterThan(120_000);
  },
);
