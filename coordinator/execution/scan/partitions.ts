import { call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import type { Field } from "../../../shared/data/types.ts";
import { columnsLike } from "../../sql/index.ts";

/** Picks one of several equal partitions of some rows, by their hash, so that equal rows are in the same. */
export function isInPartition(fields: readonly Field[], partition: number, partitions: number): Expression {
  const hash = call("ABS", [call("hash", columnsLike(fields), "int64")], "int64");
  return call("=", [call("%", [hash, literal(partitions, "int64")], "int64"), literal(partition, "int64")], "bool");
}
