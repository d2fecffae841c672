import type { Column } from "../columns/column.ts";
import type { SourceBlock } from "../formats/source.ts";
import type { AssignmentOutline } from "../protocol/batches.ts";
import { indexOfName } from "../schema.ts";
import { type DecimalMark, decimalMarkOf } from "./numbers.ts";
import { type DateOrder, dateOrderOf } from "./timestamps.ts";
import { type DataType, type Field, isNumeric } from "./types.ts";

/** How one source spells numbers and dates. While a part is unknown, a value that it would decide is refused. */
export interface Spelling {
  readonly decimal?: DecimalMark;
  readonly dates?: DateOrder;
}

/** `known`, completed from those values that leave no doubt. Each column comes with the type that it is meant to have. */
export function learnSpelling(known: Spelling, columns: readonly { column: Column; type: DataType }[]): Spelling {
  const textsOf = (wanted: (type: DataType) => boolean): string[][] =>
    columns.flatMap(({ column, type }) => (column.kind === "string" && wanted(type) ? [column.values] : []));
  return {
    decimal: known.decimal ?? decimalMarkIn(textsOf(isNumeric)),
    dates: known.dates ?? dateOrderIn(textsOf((type) => type === "timestamp")),
  };
}

/** `known`, completed from those columns of a block that the array's columns, `targets`, are taken or computed from. */
export function learnFromBlock(
  known: Spelling,
  { fields, table }: SourceBlock,
  targets: readonly Field[],
  assignments: readonly AssignmentOutline[],
): Spelling {
  const taken = targets.flatMap(({ name, type }) => {
    const assignment = assignments[indexOfName(assignments, name)];
    return !assignment ? [{ name, type }] : assignment.isRename ? [{ name: assignment.reads[0], type }] : [];
  });
  const computedFrom = assignments.flatMap(({ parses }) =>
    parses.flatMap((name) => (["double", "timestamp"] as const).map((type) => ({ name, type }))),
  );
  const columns = [...taken, ...computedFrom].flatMap(({ name, type }) => {
    const column = table.columns[indexOfName(fields, name)];
    return column ? [{ column, type }] : [];
  });
  return learnSpelling(known, columns);
}

/** A point wins, so that one mistyped `1,5` cannot turn every `34.130` into thousands. */
function decimalMarkIn(columns: readonly string[][]): DecimalMark | undefined {
  let found: DecimalMark | undefined;
  for (const texts of columns) {
    for (const text of texts) {
      if (text.includes(".") || (found === undefined && text.includes(",")))
        found = decimalMarkOf(text.trim()) ?? found;
      if (found === ".") return found;
    }
  }
  return found;
}

function dateOrderIn(columns: readonly string[][]): DateOrder | undefined {
  for (const texts of columns) {
    for (const text of texts) {
      const order = dateOrderOf(text.trim());
      if (order) return order;
    }
  }
  return undefined;
}
