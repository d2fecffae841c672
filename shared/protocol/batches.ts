/** What the routes that serve `load` and `stream` say, beyond a batch's result. */
import { indexOfName } from "../schema.ts";
import type { DataType } from "../values/types.ts";

/** What a client, which has no SQL parser, needs to know of one `column=expression`. */
export interface AssignmentOutline {
  /** The column that it sets. */
  readonly name: string;
  /** The columns that the expression names. */
  readonly reads: readonly string[];
  /** Those of them that it takes as numbers or times if they are text. */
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

/** The message with which a batch fails when its sender has cancelled it. */
export const BATCH_CANCELLED = "the batch was cancelled";
