import { blaming } from "../../../../shared/base/errors.ts";
import { literal } from "../../../../shared/compute/expressions/expression.ts";
import { fitsInt64, narrow } from "../../../../shared/data/types.ts";
import { checkedText } from "../../../../shared/data/values/text-size.ts";
import { castTo, type Parameter } from "../../../sql/index.ts";
import { refuse } from "../errors.ts";
import { decoded } from "../wire/inbox.ts";
import { readBinary } from "./binary.ts";
import { listTypeOf, type PostgresType } from "./types.ts";

/** Drivers send a date with a time or with their zone. As in PostgreSQL, a parameter that is a date ignores those. */
export const DATE_AND_MORE = /^(\d{4}-\d\d-\d\d)[T ]/;

/** A text of no `type` takes its type from its place, as a quoted one does. */
export function parameterOf(
  bytes: Buffer | null,
  isBinary: boolean,
  type: PostgresType | undefined,
  name: string,
): Parameter {
  try {
    if (bytes === null) return type && type.holds !== "string" ? literal(null, type.holds) : null;
    if (!isBinary) return parameterOfText(checkedText(decoded(bytes), name), type);
    if (!type) refuse("unsupported", `${name} has a type that arrayview lacks; send it as text`);
    const value = readBinary(bytes, type);
    return typeof value === "string" ? parameterOfText(checkedText(value, name), type) : literal(value, type.holds);
  } catch (error) {
    return blaming(name)(error);
  }
}

function parameterOfText(text: string, type: PostgresType | undefined): Parameter {
  if (!type || type.holds === "string")
    return type?.item ? { ...literal(text, "string"), postgresType: listTypeOf(type.item.holds).name } : text;
  const isWide = type.name === "numeric" && /^-?\d{16,19}$/.test(text) && fitsInt64(BigInt(text));
  if (isWide) return literal(narrow(BigInt(text)), "int64");
  const own = (type.holds === "date" && DATE_AND_MORE.exec(text)?.[1]) || text;
  return { ...castTo(literal(own, "string"), type.holds), ...(type.name === "numeric" && { written: text }) };
}
