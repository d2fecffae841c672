import type { DataType } from "../../shared/data/types.ts";
import type { JsonValue } from "../../shared/data/values/display.ts";

/** `value` is as a result in JSON has it. */
export function equals(term: string, value: JsonValue, type: DataType): string {
  if (value === null) return `${term} IS NULL`;
  if (typeof value !== "string" || type === "int64") return `${term} = ${value}`;
  return `${term} = '${value.replaceAll("'", "''")}'`;
}

/** Always a double, however whole or large. */
export function literal(value: number): string {
  return `(${value.toExponential()})`;
}

export function between(term: string, [low, high]: readonly [number, number]): string {
  return `${term} BETWEEN ${literal(low)} AND ${literal(high)}`;
}

export const MOST_ORDINARY = 1e300;

/** Leaves out NULL, NaN and the infinities, and what is so large that a difference would overflow. */
export function isOrdinary(term: string): string {
  return between(term, [-MOST_ORDINARY, MOST_ORDINARY]);
}

const COMMENT = /--[^\n]*|\/\*.*?\*\//;
const QUOTED = /\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$(?<tag>[a-zA-Z_]\w*|)\$.*?\$\k<tag>\$/;
const OPAQUE = new RegExp(`(?<comment>${COMMENT.source})|${QUOTED.source}`, "gs");

/** The statements of a script, without the comments around them. */
export function statementsOf(script: string): string[] {
  const outline = script
    .replace(OPAQUE, (found, comment) => (comment ? " " : "?").repeat(found.length))
    .replace(/\[[^[\]]*\]/g, (dimensions) => "?".repeat(dimensions.length));
  return [...outline.matchAll(/[^;\s](?:[^;]*[^;\s])?/g)].map(({ index, 0: { length } }) =>
    script.slice(index, index + length),
  );
}
