import { DATA_TYPES, type DataType } from "../../../shared/data/types.ts";
import { LACKING_TYPES } from "../lacking.ts";
import type { Tokens } from "../tokens.ts";

/** The names that the types have in PostgreSQL and DuckDB, besides their own. */
const OTHER_NAMES: Record<(typeof DATA_TYPES)[number], string> = {
  bool: "boolean",
  int32: "int4 int2 smallint tinyint",
  int64: "int integer bigint int8 long oid",
  float: "real float4",
  double: "float8",
  string: "text varchar char character bpchar name",
  timestamp: "timestamptz datetime",
  date: "date",
};

const TYPES = new Map(
  DATA_TYPES.flatMap((type) => [type, ...OTHER_NAMES[type].split(" ")].map((name) => [name, type] as const)),
);

/** A column's type. In a table's definition, `FLOAT` has 64 bits, as in PostgreSQL. */
export function parseType(tokens: Tokens, isInTable = false): DataType {
  const type = parseScalarType(tokens, isInTable);
  refuseList(tokens);
  return type;
}

export function refuseList(tokens: Tokens): void {
  if (tokens.sees("[", "]")) tokens.refuse("there are no types of lists; keep each element in a row of its own");
}

/** A length or a precision has no effect but on `FLOAT`. */
export function parseScalarType(tokens: Tokens, hasWideFloats: boolean): DataType {
  const name = tokens.peek().text.toUpperCase();
  const advice = LACKING_TYPES.get(name);
  if (advice) tokens.refuse(`there is no type ${name}; ${advice}`);
  const type = TYPES.get(name.toLowerCase()) ?? tokens.unexpected(`a type (${DATA_TYPES.join(", ")})`, DATA_TYPES);
  tokens.next();
  if (type === "double") tokens.accept("PRECISION");
  if (type === "string") tokens.accept("VARYING");
  const hasSize = tokens.sees("(") && tokens.peek(1).kind === "number";
  const size = hasSize ? tokens.inParentheses(() => Number(tokens.next().text)) : undefined;
  if (type === "timestamp" && !tokens.accept("WITH", "TIME", "ZONE")) tokens.accept("WITHOUT", "TIME", "ZONE");
  return name === "FLOAT" && (size === undefined ? hasWideFloats : size > 24) ? "double" : type;
}

export function seesType(tokens: Tokens, skipped: number): boolean {
  return TYPES.has(tokens.peek(skipped).text.toLowerCase());
}
