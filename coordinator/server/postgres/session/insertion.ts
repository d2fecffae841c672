import { fieldsOf, foldName, identityColumns, indexOfName } from "../../../../shared/data/schema.ts";
import type { BatchMode } from "../../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../../catalog/index.ts";
import {
  type Binding,
  type Insert,
  type Parsed,
  parserOf,
  type Target,
  type Term,
  targetOf,
  valueRows,
} from "../../../sql/index.ts";

/** The rows of a statement with so few characters are parsed only once. */
const SHORT_CHARACTERS = 2000;

/** What an `INSERT` does, whatever its parameters are. A driver's batch runs one for each row. */
export interface Insertion {
  readonly statement: Insert;
  readonly array: ArrayEntry;
  readonly target: Target;
  /** Absent if no batch can do what it says without reading the rows in its way. */
  readonly mode?: BatchMode;
  values(): Iterable<readonly Term[]>;
}

/** `last` is given back if it still holds. */
export function insertionOf(statement: Parsed<Insert>, binding: Binding, last?: Insertion): Insertion {
  const [{ sql, catalog }, { rows, start, end }] = [binding, statement];
  const array = catalog.writable(statement.array.text);
  if (last?.statement === statement && last.array === array) return last;
  const target = targetOf(statement, binding);
  const parse = (): Iterable<Term[]> => ("valuesAt" in rows ? valueRows(parserOf(sql, rows.valuesAt)) : []);
  const parsed = end - start <= SHORT_CHARACTERS ? [...parse()] : undefined;
  const mode = !statement.onConflict?.assignments ? target.mode : replacesAll(statement, array) ? "upsert" : undefined;
  return { statement, array, target, mode, values: () => parsed ?? parse() };
}

/** Whether its `DO UPDATE` just takes each column from `excluded`. */
function replacesAll({ onConflict }: Insert, { schema }: ArrayEntry): boolean {
  const { assignments = [], where } = onConflict ?? {};
  const fields = fieldsOf(schema);
  const copied = assignments.map(({ column, value }) => {
    const isCopy =
      value.kind === "column" &&
      foldName(`${value.table?.text}.${value.name.text}`) === foldName(`excluded.${column.text}`);
    return isCopy ? indexOfName(fields, column.text) : -1;
  });
  const covered = [...identityColumns(schema), ...copied];
  return !where && !copied.includes(-1) && fields.every(({ name }, column) => name === "" || covered.includes(column));
}
