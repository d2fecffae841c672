import { fail } from "../../../shared/base/errors.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { matchNames } from "../../../shared/data/column-names.ts";
import { type ArraySchema, fieldsOf, identityColumns, isNullable } from "../../../shared/data/schema.ts";
import { LINE_COLUMN, PROBLEM_COLUMN, type SourceBlock } from "../../../shared/data/source.ts";
import { canConvert } from "../../../shared/data/values/convert.ts";
import { listed } from "../../../shared/data/values/display.ts";
import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import { OP_COLUMN } from "../../../shared/wire/protocol/batches.ts";

/**
 * Where each of the array's columns, and each column with a meaning of its own, lies in a source. −1 if it is not
 * there.
 */
export interface ColumnMatch {
  readonly columns: readonly number[];
  readonly op: number;
  readonly line: number;
  readonly problem: number;
  readonly notices: readonly string[];
}

const NAMES_LISTED = 100;

/** A notice is stored with its batch's id, so it must not grow with the source. */
function listedNames(names: readonly string[]): string {
  return listed(
    names.map((name) => name.slice(0, LIMITS.nameLength)),
    NAMES_LISTED,
  );
}

/** Matches a source's columns to the array's by name. */
export function matchColumns(
  { fields, file, unreadable = [] }: SourceBlock,
  schema: ArraySchema,
  mode: BatchMode,
): ColumnMatch {
  const refuse = (why: string): never => fail("bad_input", file ? `${file}: ${why}` : why);
  const all = [...fields, ...unreadable];
  const only = (name: string, [first = -1, second]: readonly number[]): number => {
    if (second === undefined) return first;
    const spelled =
      all[first].name === all[second].name
        ? ""
        : `, as ${all[first].name} and ${all[second].name}; choose one with --set`;
    return refuse(`the column ${name} comes twice${spelled}`);
  };
  const find = (name: string): number => only(name, matchNames([{ name }], fields)[0]);
  const given = fields.map((field) => field.name).filter((name) => name !== LINE_COLUMN && name !== PROBLEM_COLUMN);
  const targets = fieldsOf(schema);
  const identity = identityColumns(schema);
  const matches = matchNames(targets, all).map((places, target) => (targets[target].name === "" ? [] : places));
  const absent: string[] = [];
  const columns = targets.map(({ name, type }, target) => {
    if (name === "" || (mode === "delete" && !identity.includes(target))) return -1;
    const index = only(name, matches[target]);
    const foreign = unreadable[index - fields.length];
    if (foreign) refuse(`the column ${name} has the type ${foreign.type}, which cannot be stored`);
    if (index >= 0 && !canConvert(fields[index].type, type))
      refuse(`the column ${name} holds ${fields[index].type} values, not ${type}`);
    if (index >= 0) return index;
    // A change log of deletes alone needs no more than a delete does. Its other rows are refused one by one.
    const isNeeded = !isNullable(schema, target) && (mode !== "changes" || identity.includes(target));
    if (isNeeded) refuse(`the column ${name} is missing; the columns given are ${listedNames(given) || "none"}`);
    absent.push(name);
    return -1;
  });

  const op = mode === "changes" ? find(OP_COLUMN) : -1;
  if (mode === "changes" && fields[op]?.type !== "string")
    refuse(`the mode changes needs a text column ${OP_COLUMN}, holding insert, update or delete`);
  const [line, problem] = [find(LINE_COLUMN), find(PROBLEM_COLUMN)];
  const used = new Set([...matches.flat(), op, line, problem]);
  const extra = all.filter((_, place) => !used.has(place)).map(({ name }) => name);
  const notices = [
    extra.length > 0 ? `ignored, as the array has no such column: ${listedNames(extra)}` : "",
    absent.length > 0 ? `not given, so taken as NULL: ${absent.join(", ")}` : "",
  ];
  return { columns, op, line, problem, notices: notices.filter(Boolean) };
}
