import { entryOf } from "../../base/collections.ts";
import { isBadInput } from "../../base/errors.ts";
import { asNumbers, asStrings, numberColumn, stringAt } from "../../data/columns/column.ts";
import { Region } from "../../data/geometry/region.ts";
import { polygonsIn } from "../../data/geometry/wkt.ts";
import type { Expression } from "./expression.ts";
import { anyNull, Failures, fixed, type ScalarFunction } from "./function.ts";

/** The regions of so many characters of text are kept between vectors. */
const MOST_KEPT_CHARACTERS = 2 ** 22;

const kept = new Map<string, Region | string>();
let keptCharacters = 0;

/** `WITHIN_POLYGON(x, y, wkt)`. With a constant polygon, it skips the chunks and strips that lie outside. */
export const withinPolygon: ScalarFunction = {
  signature: fixed(["double", "double", "string"], "bool"),
  isTotal: ([, , wkt]) => wkt.kind === "literal",
  objection([, , wkt]) {
    const region = constantRegion(wkt);
    return typeof region === "string" ? region : undefined;
  },
  mayHold([x, y], [, , wkt]) {
    const region = constantRegion(wkt);
    const [[left, right], [bottom, top]] = [x, y].map((range) => range ?? [-Infinity, Infinity]);
    return !(region instanceof Region) || region.mayMeet(left, right, bottom, top);
  },
  apply(args, { onFailure }) {
    const [xs, ys] = args.slice(0, 2).map((arg) => asNumbers(arg).values);
    const texts = asStrings(args[2]);
    const nulls = anyNull(args);
    const failures = new Failures(nulls, xs.length, onFailure);
    const byCode = new Map<number, Region | string>();
    const inside = new Float64Array(xs.length);
    for (let row = 0; row < xs.length; row++) {
      if (nulls?.[row]) continue;
      const region = entryOf(byCode, texts.codes[row], () => regionOf(stringAt(texts, row)));
      if (typeof region === "string") failures.add(row, `WITHIN_POLYGON: ${region}`);
      else inside[row] = +region.has(xs[row], ys[row]);
    }
    return numberColumn(inside, failures.nulls);
  },
};

function constantRegion(wkt: Expression): Region | string | undefined {
  return wkt.kind === "literal" && typeof wkt.value === "string" ? regionOf(wkt.value) : undefined;
}

/** The region, or why the text is none. */
function regionOf(wkt: string): Region | string {
  return entryOf(kept, wkt, () => {
    if ((keptCharacters += wkt.length) > MOST_KEPT_CHARACTERS) {
      kept.clear();
      keptCharacters = wkt.length;
    }
    try {
      return new Region(polygonsIn(wkt));
    } catch (error) {
      if (isBadInput(error)) return error.message;
      throw error;
    }
  });
}
