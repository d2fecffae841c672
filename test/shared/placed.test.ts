import { expect, test } from "vitest";
import { placed, placeOf, withoutPlace, withoutQuotedLine } from "../../shared/base/placed.ts";

test.each(["SELECT 1;\n ^", `\tSELECT\r\n${"x + ".repeat(40)}\n\n`, ""])("every place in %j is found again", (text) => {
  for (let at = 0; at <= text.length; at++) {
    const message = placed(text, at, "bad\nhint");
    expect(placeOf(message, text)).toEqual({ reason: "bad\nhint", rest: "", at });
    expect(placeOf(`${message}\nStatement 2 failed`, text)).toMatchObject({ rest: "\nStatement 2 failed", at });
    expect(withoutPlace(withoutQuotedLine(message))).toBe("bad\nhint");
  }
});

test("a place in another text is not taken for one in this", () => {
  expect(placeOf(placed("SELECT nothing", 7, "bad"), "SELECT * FROM v").at).toBeUndefined();
});
