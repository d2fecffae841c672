/** What the queries of PostgreSQL's clients compute of lists and names. `coordinator/server/postgres/dialect/` calls these. */
import { upTo } from "../../base/collections.ts";
import { checkLimit } from "../../base/limits.ts";
import { valueAt } from "../../data/columns/column.ts";
import type { DataType, Value } from "../../data/types.ts";
import { toJson } from "../../data/values/display.ts";
import { isVector, itemsOf, listOf, spellItem } from "../../data/values/lists.ts";
import { postgresTextOf } from "../../data/values/postgres-text.ts";
import { checkedText } from "../../data/values/text-size.ts";
import { computeColumn, rowByRow, type ScalarFunction, unlisted } from "./function.ts";

const SIZE_UNITS = ["bytes", "kB", "MB", "GB", "TB"];
const KEYWORDS = new Set(
  "all and array as case distinct else end from group having in join left limit not null offset on or order select table then union user using when where with".split(
    " ",
  ),
);

function ofTexts(compute: (...texts: string[]) => Value): ScalarFunction {
  return { signature: unlisted, apply: rowByRow((values) => compute(...values.map(String))) };
}

/** For a function that sees NULLs, and its arguments' types. */
function ofValues(compute: (values: Value[], types: readonly DataType[]) => string): ScalarFunction {
  return {
    signature: unlisted,
    apply: (args, { types, onFailure }) =>
      computeColumn("string", args[0].length, onFailure, (row) =>
        checkedText(
          compute(
            args.map((arg) => valueAt(arg, row)),
            types,
          ),
          "a list",
        ),
      ),
  };
}

function firstPlaceOf(list: string): number {
  return isVector(list) ? 0 : 1;
}

export function quotedName(name: string): string {
  return /^[a-z_][a-z\d_]*$/.test(name) && !KEYWORDS.has(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

/** The parts of `public."Stars"`. Those without quotes are folded. */
export function partsOfName(name: string): string[] {
  return [...name.matchAll(/"((?:[^"]|"")+)"|[^.\s]+/g)].map(
    ([bare, quoted]) => quoted?.replaceAll('""', '"') ?? bare.toLowerCase(),
  );
}

function prettySize(bytes: number): string {
  const unit = SIZE_UNITS.findIndex((_, power) => Math.abs(bytes) < 10 * 1024 ** (power + 1) || power === 4);
  return `${Math.round(bytes / 1024 ** unit)} ${SIZE_UNITS[unit]}`;
}

export const POSTGRES: Record<string, ScalarFunction> = {
  "list items": ofValues((values, types) =>
    values.map((value, i) => spellItem(value === null ? null : postgresTextOf(value, types[i]))).join(),
  ),
  "list length": ofTexts((list) => itemsOf(list).length),
  "list length to unnest": ofTexts((list) => {
    const { length } = itemsOf(list);
    checkLimit(length, "unnestedItems", "the length of a list in UNNEST", "; use = ANY (list), or VALUES");
    return length;
  }),
  "list start": ofTexts(firstPlaceOf),
  "list item": ofTexts((list, place) => itemsOf(list)[Number(place) - firstPlaceOf(list)] ?? null),
  "list has": ofTexts((list, item) => {
    const items = itemsOf(list);
    return items.includes(item) ? 1 : items.includes(null) ? null : 0;
  }),
  "list joined": ofTexts((list, separator) =>
    checkedText(
      itemsOf(list)
        .filter((item) => item !== null)
        .join(separator),
      "ARRAY_TO_STRING",
    ),
  ),
  "list of parts": ofTexts((text, separator) =>
    listOf(text === "" ? [] : separator === "" ? [text] : text.split(separator)),
  ),
  "list of names": ofTexts((name) => listOf(partsOfName(name))),
  "quoted name": ofTexts(quotedName),
  "pretty size": ofTexts((bytes) => prettySize(Number(bytes))),
  "json object": ofValues((values, types) => {
    const json = values.map((value, i) => toJson(value, types[i]));
    return JSON.stringify(Object.fromEntries(upTo(json.length / 2).map((i) => [json[2 * i], json[2 * i + 1]])));
  }),
};
