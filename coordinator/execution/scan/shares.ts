import { call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import type { Field } from "../../../shared/data/types.ts";
import { columnsLike } from "../../sql/stages.ts";

/** Picks one of several equal shares of some rows, by their hash, so that equal rows are in the same. */
export function isInShare(fields: readonly Field[], share: number, shares: number): Expression {
  const hash = call("ABS", [call("hash", columnsLike(fields), "int64")], "int64");
  return call("=", [call("%", [hash, literal(shares, "int64")], "int64"), literal(share, "int64")], "bool");
}
