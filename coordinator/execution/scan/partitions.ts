import { call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import type { Field } from "../../../shared/data/types.ts";
import { columnsLike } from "../../sql/index.ts";

/** The condition that picks one of several partitions by the rows' hash. Equal rows share a partition. */
export function isInPartition(fields: readonly Field[], partition: number, partitions: number): Expression {
  const hash = call("ABS", [call("hash", columnsLike(fields), "int64")], "int64");
  return call("=", [call("%", [hash, literal(partitions, "int64")], "int64"), literal(partition, "int64")], "bool");
}
