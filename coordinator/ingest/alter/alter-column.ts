import { must } from "../../../shared/base/errors.ts";
import { type ArraySchema, fieldsOf, indexOfName, isDimensionType, isGuessed } from "../../../shared/data/schema.ts";
import type { DataType } from "../../../shared/data/types.ts";
import { canConvert } from "../../../shared/data/values/convert.ts";
import { suggestion } from "../../catalog/index.ts";
import { type AlterColumn, alteredArray, type Binding } from "../../sql/index.ts";
import { type Reader, seal, type Transaction } from "../../storage/index.ts";
import { checkAllRows } from "../../views/index.ts";
import { followersOf, Retyping } from "../types/retyping.ts";
import { retyped } from "../types/schemas.ts";
import { loadSuccessor, replaceArray } from "./rewrite-array.ts";

/**
 * Gives a column another type in one transaction. `reader` sees the version before it. Returns what it did, in words.
 */
export async function alterColumn(
  statement: AlterColumn,
  binding: Binding,
  transaction: Transaction,
  reader: Reader,
): Promise<string> {
  const { type } = statement;
  const array = alteredArray(statement.name, binding, "cast its column with CREATE OR REPLACE ARRAY VIEW");
  const column = bindColumn(statement, array.schema, binding);
  const { name, type: from } = fieldsOf(array.schema)[column];
  if (from === type && !isGuessed(array.schema, column)) return `${name} is of type ${type} already`;

  const { job, writes } = transaction;
  const schemaFrom = (version: number): ArraySchema =>
    retyped(array.schema, { column, type, isGuessed: false }, version);
  // Asking for the version now would hold up all other commits, so it is put right at the end.
  const schema = schemaFrom(binding.catalog.version + 1);
  const followers = followersOf(array, schema, binding.catalog, job.nextId);
  const retyping = new Retyping(transaction);
  const rewrite = isHeldAlike(from, type)
    ? undefined
    : { array, column, schema, reader, transaction, notices: binding.notices };
  const next = rewrite ? await loadSuccessor(rewrite) : retyping.setSchema(array, schema);
  retyping.draft.arrays.set(next.id, next);
  for (const { view, isAffected } of followers) {
    const reads = view.reads.map((read) => (read.id === array.id ? { ...read, id: next.id } : read));
    await (isAffected || rewrite ? retyping.rebuild({ ...view, reads }) : retyping.keep(view));
  }
  const built = transaction.snapshot.stages.filter(({ id }) => id > job.id);
  await checkAllRows(transaction, built);
  if (rewrite) await replaceArray(rewrite, next);
  await seal(transaction);

  const version = writes.makeVersion();
  writes.record({ kind: "schema", array: next.id, schema: schemaFrom(version) });
  // An affected view may have other rows than before, so its watchers must start again.
  for (const { view } of followers.filter(({ isAffected }) => isAffected))
    retyping.keep({ ...must(retyping.draft.views.get(view.id), "a view that was built again"), since: version });
  return `${name} of ${array.name} is now of type ${type}`;
}

/** Whether every value of the one type is held in just the same way by the other, so that no row need be rewritten. */
function isHeldAlike(from: DataType, to: DataType): boolean {
  return from === to || (from === "int32" && to === "int64") || (from === "float" && to === "double");
}

function bindColumn(
  { name: array, column: written, type }: AlterColumn,
  schema: ArraySchema,
  { sql }: Binding,
): number {
  const refuse = (why: string): never => sql.refuse(written, why);
  const fields = fieldsOf(schema);
  const names = fields.map(({ name }) => name);
  const column = indexOfName(fields, written.text);
  if (column < 0) refuse(`${array.text} has no column ${written.text}${suggestion(written.text, names)}`);
  const { name, type: from } = fields[column];
  if (!canConvert(from, type)) refuse(`${name} holds ${from} values, which cannot become ${type}`);
  const dimension = schema.dimensions.at(column);
  if (!dimension) return column;
  if (!isDimensionType(type)) refuse(`a dimension is int64, double or timestamp, not ${type}`);
  const isWhole = (number: number | null): boolean => number === null || Number.isInteger(number);
  if (type === "int64" && !isWhole(dimension.chunkLength))
    refuse(`the chunk length of ${name}, ${dimension.chunkLength}, is not a whole number; RECHUNK the array first`);
  for (const bound of type === "int64" ? [dimension.low, dimension.high] : [])
    if (!isWhole(bound) || Math.abs(bound ?? 0) > 2 ** 53)
      refuse(`${name} has the bound ${bound}, which is not a whole number within ±2^53`);
  return column;
}
