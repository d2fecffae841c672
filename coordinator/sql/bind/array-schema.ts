import { checkLimit } from "../../../shared/base/limits.ts";
import { offsetAlong } from "../../../shared/compute/shapes/quantity.ts";
import type { Quantity } from "../../../shared/compute/shapes/shape.ts";
import {
  type ArraySchema,
  type Dimension,
  fieldsOf,
  foldName,
  type Identity,
  indexOfName,
  isDimensionType,
} from "../../../shared/data/schema.ts";
import { RESERVED_PREFIX } from "../../../shared/data/source.ts";
import { tableSchema } from "../../../shared/data/tables.ts";
import type { Field } from "../../../shared/data/types.ts";
import { parseDouble, parseInteger } from "../../../shared/data/values/numbers.ts";
import { parseTimestamp } from "../../../shared/data/values/timestamps.ts";
import { type ArrayEntry, suggestion } from "../../catalog/index.ts";
import type { CreateArray, DimensionTerm } from "../syntax.ts";
import type { SqlText } from "../text.ts";
import type { Name } from "../tokens.ts";
import type { Binding } from "./binding.ts";

export function bindArraySchema(statement: CreateArray, sql: SqlText): ArraySchema {
  const names = [...statement.dimensions, ...statement.attributes].map(({ name }) => name);
  checkLimit(names.length, "columns", "the number of columns");
  const columns = names.map(({ text }) => ({ name: text }));
  for (const name of names) refuseReserved(name, sql);
  refuseRepeats(names, sql);
  refuseRepeats(statement.key ?? [], sql);
  refuseRepeats(statement.guessed ?? [], sql);
  const columnOf = (name: Name): number => {
    const index = indexOfName(columns, name.text);
    if (index >= 0) return index;
    const known = names.map(({ text }) => text);
    return sql.refuse(name, `there is no column ${name.text}${suggestion(name.text, known)}`);
  };
  // A table's first column is its slot.
  const isTable = statement.dimensions.length === 0;
  const placeOf = (name: Name): number => columnOf(name) + Number(isTable);
  const identity: Identity = statement.key
    ? { kind: "key", columns: statement.key.map(placeOf) }
    : { kind: statement.duplicates ? "duplicates" : "position" };
  const attributes = statement.attributes.map(({ name, type, nullable }) => ({ name: name.text, type, nullable }));
  return {
    ...(isTable
      ? tableSchema(attributes, identity)
      : { dimensions: bindDimensions(statement.dimensions, sql), attributes, identity }),
    ...(statement.guessed && { guessed: statement.guessed.map(placeOf) }),
  };
}

export function bindDimensions(terms: readonly DimensionTerm[], sql: SqlText): Dimension[] {
  checkLimit(terms.length, "dimensions", "the number of dimensions");
  const names = terms.map(({ name }) => name);
  refuseRepeats(names, sql);
  return terms.map((term) => bindDimension(term, sql));
}

export function refuseRepeats(names: readonly Name[], sql: SqlText): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(foldName(name.text))) sql.refuse(name, `the column ${name.text} is named twice`);
    seen.add(foldName(name.text));
  }
}

export function refuseReserved(column: Name, sql: SqlText): void {
  if (foldName(column.text).startsWith(RESERVED_PREFIX))
    sql.refuse(column, `names that begin with ${RESERVED_PREFIX} are reserved, so give the column another`);
}

const BOUND_READERS = { int64: parseInteger, double: parseDouble, timestamp: parseTimestamp };

function bindDimension(term: DimensionTerm, sql: SqlText): Dimension {
  const { type, name } = term;
  const refuse = (why: string): never => sql.refuse(name, why);
  if (!isDimensionType(type)) return refuse(`a dimension is int64, double or timestamp, not ${type}`);
  const [low, high] = [term.low, term.high].map((bound) => {
    if (!bound) return null;
    const value = BOUND_READERS[type](bound.text);
    const most = type === "double" ? Number.MAX_VALUE : 2 ** 53;
    if (value !== undefined && value >= -most && value <= most) return Number(value);
    const hint =
      type === "int64"
        ? `a whole number within ±2^53; for fractions write ${name.text}:double`
        : `a ${type} that a dimension can hold`;
    return sql.refuse(bound, `the bound ${bound.text} is not ${hint}`);
  });
  if (low !== null && high !== null && low > high) refuse(`the bounds of ${name.text} end before they start`);
  const chunkLength = bindChunkLength({ name: name.text, type }, term.chunkLength, refuse);
  return { name: name.text, type, low, high, chunkLength };
}

export function bindChunkLength(
  { name, type }: Field,
  written: Quantity | undefined,
  refuse: (why: string) => never,
): number | null {
  if (!written) return null;
  const length = offsetAlong({ name, isTime: type === "timestamp" }, written, refuse);
  if (!(length > 0 && length < Infinity && (type === "double" || Number.isInteger(length))))
    refuse(`the chunk length of ${name} must be ${type === "double" ? "" : "a whole number "}above 0`);
  return length;
}

/** The place of the column that an `ALTER ARRAY` names. */
export function alteredColumn({ name, schema }: ArrayEntry, written: Name, sql: SqlText): number {
  const fields = fieldsOf(schema);
  const [column, names] = [indexOfName(fields, written.text), fields.map((field) => field.name)];
  return column >= 0
    ? column
    : sql.refuse(written, `${name} has no column ${written.text}${suggestion(written.text, names)}`);
}

/** The array that an `ALTER ARRAY` names. `whyNoView` follows "V is a view;". */
export function alteredArray(name: Name, { sql, catalog }: Binding, whyNoView: string): ArrayEntry {
  const relation = catalog.get(name.text);
  return relation.kind === "array" ? relation.array : sql.refuse(name, `${name.text} is a view; ${whyNoView}`);
}
