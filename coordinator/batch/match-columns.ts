import { fail } from "../../shared/errors.ts";
import { LINE_COLUMN, PROBLEM_COLUMN, type SourceBlock } from "../../shared/formats/source.ts";
import type { BatchMode } from "../../shared/protocol/api.ts";
import { type ArraySchema, fieldsOf, foldName, identityColumns, indexOfName, isNullable } from "../../shared/schema.ts";
import { canConvert } from "../../shared/values/convert.ts";

export const OP_COLUMN = "op";

/** Where each of the array's columns, and each column with a meaning of its own, lies in a source. −1 if it is not there. */
export interface ColumnMatch {
  readonly columns: readonly number[];
  readonly op: number;
  readonly line: number;
  readonly problem: number;
  readonly notices: readonly string[];
}

/** Matches a source's columns to the array's by name. */
export function matchColumns(
  { fields, file, unreadable = [] }: SourceBlock,
  schema: ArraySchema,
  mode: BatchMode,
): ColumnMatch {
  const refuse = (why: string): never => fail("bad_input", file ? `${file}: ${why}` : why);
  const find = (name: string): number => {
    if (fields.filter((field) => foldName(field.name) === foldName(name)).length > 1)
      refuse(`the column ${name} comes twice`);
    return indexOfName(fields, name);
  };
  const given = fields.map((field) => field.name).filter((name) => name !== LINE_COLUMN && name !== PROBLEM_COLUMN);
  const targets = fieldsOf(schema);
  const identity = identityColumns(schema);
  const absent: string[] = [];
  const columns = targets.map(({ name, type }, target) => {
    if (mode === "delete" && !identity.includes(target)) return -1;
    const index = find(name);
    const foreign = unreadable[indexOfName(unreadable, name)];
    if (foreign) refuse(`the column ${name} has the Arrow type ${foreign.type}, which cannot be stored`);
    if (index >= 0 && !canConvert(fields[index].type, type))
      refuse(`the column ${name} holds ${fields[index].type} values, not ${type}`);
    if (index >= 0) return index;
    // A change log of deletes alone needs no more than a delete does. Its other rows are refused one by one.
    const isNeeded = !isNullable(schema, target) && (mode !== "changes" || identity.includes(target));
    if (isNeeded) refuse(`the column ${name} is missing; the columns given are ${given.join(", ") || "none"}`);
    absent.push(name);
    return -1;
  });

  const op = mode === "changes" ? find(OP_COLUMN) : -1;
  if (mode === "changes" && fields[op]?.type !== "string")
    refuse(`the mode changes needs a text column ${OP_COLUMN}, holding insert, update or delete`);
  const extra = [...given, ...unreadable.map(({ name }) => name)].filter(
    (name) => indexOfName(targets, name) < 0 && name !== fields[op]?.name,
  );
  const notices = [
    extra.length > 0 ? `ignored, as the array has no such column: ${extra.join(", ")}` : "",
    absent.length > 0 ? `not given, so taken as NULL: ${absent.join(", ")}` : "",
  ];
  return { columns, op, line: find(LINE_COLUMN), problem: find(PROBLEM_COLUMN), notices: notices.filter(Boolean) };
}
