/** What the routes that serve `load` and `stream` say, beyond a batch's result. */
import { matchNames } from "../../data/column-names.ts";
import { indexOfName } from "../../data/schema.ts";
import type { SourceBlock } from "../../data/source.ts";
import type { DataType, Field } from "../../data/types.ts";
import type { Spelling } from "../../data/values/spelling.ts";
import { learnSpelling } from "../../data/values/spelling.ts";

/** What a client, which has no SQL parser, needs to know of one `column=expression`. */
export interface AssignmentOutline {
  /** The column that it sets. */
  readonly name: string;
  /** The columns that the expression names. */
  readonly reads: readonly string[];
  /** Those of `reads` that the expression takes as numbers or times if they are text. */
  readonly parses: readonly string[];
  /** Whether the expression is just a column of the file. */
  readonly isRename: boolean;
  /** The type that it is cast to as a whole, if it is. */
  readonly cast?: DataType;
}

/** In such an expression, the name of the file, without its folders. */
export const FILE_COLUMN = "_file";

/** The names that a file's header may be expected to have, if it is to fill the columns `targets`. */
export function expectedNames(
  targets: readonly { readonly name: string }[],
  assignments: readonly AssignmentOutline[],
): string[] {
  const taken = targets.map(({ name }) => name).filter((name) => indexOfName(assignments, name) < 0);
  const read = assignments.flatMap(({ reads }) => reads).filter((name) => name !== FILE_COLUMN);
  return [...new Set([...taken, ...read])];
}

/** In the mode `changes`, the column that says what each row does. */
export const OP_COLUMN = "op";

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
  const wanted = [...taken, ...computedFrom];
  const columns = matchNames(wanted, fields).flatMap((places, i) =>
    places.map((place) => ({ ...wanted[i], column: table.columns[place] })),
  );
  return learnSpelling(known, columns);
}
