/**
 * Computes a column that `--set` defines, over a source whose columns may be untyped text.
 *
 * A text's type is taken from what it spells, row by row. For `--set y=x*2`, the rows are grouped by what x spells,
 * and the expression is typed and evaluated once for each group:
 *
 *     "3", "4"    as int64     6, 8
 *     "0.5"       as double    1
 *     "abc"       no number    a bad row
 *
 * If a group fails, it is halved until the rows at fault are found. The results are then converted to one type.
 */

import type { TypedColumn } from "../../../formats/common/exact-values.ts";
import { entryOf } from "../../../shared/base/collections.ts";
import { ArrayViewError } from "../../../shared/base/errors.ts";
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { evaluate } from "../../../shared/compute/expressions/evaluate.ts";
import type { Pace } from "../../../shared/compute/plan/pace.ts";
import {
  concatColumns,
  constantColumn,
  numberColumn,
  stringAt,
  takeColumn,
  valueAt,
} from "../../../shared/data/columns/column.ts";
import { derivedFrame, frameOf, raise } from "../../../shared/data/columns/frame.ts";
import { allRows, pickRows, rowsWith } from "../../../shared/data/columns/rows.ts";
import { type DataType, isInteger, isNumeric } from "../../../shared/data/types.ts";
import type { AngleReader } from "../../../shared/data/values/angles.ts";
import { canConvert, convertColumn } from "../../../shared/data/values/convert.ts";
import { showValue } from "../../../shared/data/values/display.ts";
import { Kind } from "../../../shared/data/values/kinds.ts";
import { hasLostDigits } from "../../../shared/data/values/numbers.ts";
import { type Spelling, spellingOf } from "../../../shared/data/values/spelling.ts";
import { kindOfText } from "../../../shared/data/values/text-kinds.ts";
import type { Assignment, Typing } from "../../sql/index.ts";
import type { Blame, Fault } from "./rejects.ts";

/** A column that an expression mentions. */
export interface Input extends TypedColumn {
  readonly name: string;
  readonly angles: AngleReader;
}

/** The types to try for a text, by what it spells. Those after the first serve to say what it should have been. */
const CHOICES: readonly (readonly DataType[])[] = [
  ["int64", "bool", "timestamp", "string"],
  ["double", "int64", "timestamp", "bool", "string"],
  ["timestamp", "double", "int64", "bool", "string"],
  ["bool", "double", "int64", "timestamp", "string"],
  ["string", "double", "int64", "timestamp", "bool"],
  // For NULL. An integer beside it stays exact.
  ["int64", "timestamp", "bool", "string"],
];
const INTEGERS = Kind.INTEGER | Kind.PADDED | Kind.WIDE | Kind.HUGE | Kind.HEX;
const TYPINGS_KEPT = 1000;

function choiceFor(kind: number): number {
  if (kind === Kind.MISSING) return 5;
  if (kind === Kind.WORD) return 4;
  if (kind === Kind.BOOL) return 3;
  if (kind === Kind.TIME) return 2;
  return kind & INTEGERS ? 0 : 1;
}

/**
 * Rows in which each mention spells the same kind of value. `picks` are places in `CHOICES`, or −1 where the type is
 * settled.
 */
interface Group {
  readonly rows: Int32Array;
  readonly picks: readonly number[];
}

interface Part extends TypedColumn {
  readonly rows: Int32Array;
}

class Unreadable {
  constructor(readonly fault: Fault) {}
}

/** Evaluates one assignment over files of given types. A row's result never depends on the rows that come with it. */
export class ColumnComputer {
  private readonly typings = new Map<string, Typing>();

  /** `target` is the type of the array's column, if there is one. */
  constructor(
    private readonly assignment: Assignment,
    private readonly usual: Typing,
    private readonly target: DataType | undefined,
    private readonly pace: Pace,
    private readonly isTargetGuessed = false,
  ) {}

  /** A row that fails is NULL in the result, and is reported to `blame`. */
  *compute(inputs: readonly Input[], length: number, spelling: Spelling, blame: Blame): Stepwise<TypedColumn> {
    const { name, text } = this.assignment;
    const table = { columns: inputs.map(({ column }) => column), length };
    const parts: Part[] = [];
    const attempt = (typing: Typing, rows: Int32Array): void => {
      // Frames are lazy, so a value is only read, and can only be at fault, in the branch that its row takes.
      const frame = derivedFrame(frameOf(table, rows), (source, i, onFailure) => {
        const column = source.column(i);
        const { name, type, angles } = inputs[i];
        if (type !== "string") return column;
        const refuse = (row: number, reason: string): void => {
          if (onFailure === raise)
            throw new Unreadable({ column: name, value: showValue(valueAt(column, row), "string"), reason });
          // Under TRY, the row is just NULL.
          onFailure(row, reason);
        };
        return convertColumn(column, "string", typing.types[i], refuse, spellingOf(spelling, name), angles);
      });
      try {
        parts.push({ rows, column: evaluate(typing.expression, frame), type: typing.expression.type });
      } catch (error) {
        if (!(error instanceof Unreadable || (error instanceof ArrayViewError && error.code === "bad_input")))
          throw error;
        if (rows.length > 1) {
          attempt(typing, rows.subarray(0, rows.length >> 1));
          attempt(typing, rows.subarray(rows.length >> 1));
        } else if (error instanceof Unreadable) {
          blame(rows[0], error.fault);
        } else {
          blame(rows[0], { column: name, reason: `fails in ${showValue(text, "string")}: ${error.message}` });
        }
      }
    };
    for (const { rows, picks } of length > 0 ? this.groupsOf(inputs, length) : []) {
      yield* this.pace.cut(frameOf(table, rows), (from, to) => attempt(this.typingFor(picks), rows.subarray(from, to)));
      yield;
    }
    return this.joined(parts, length, spelling, blame);
  }

  private groupsOf(inputs: readonly Input[], length: number): Group[] {
    const becomesInteger = this.assignment.integerMentions(this.target);
    let groups: Group[] = [{ rows: allRows(length), picks: [] }];
    for (const [i, { column, angles }] of inputs.entries()) {
      groups = groups.flatMap(({ rows, picks }) => {
        if (column.kind !== "string" || this.usual.types[i] === "string") return [{ rows, picks: [...picks, -1] }];
        const found = new Uint8Array(rows.length);
        for (let at = 0; at < rows.length; at++) {
          const text = stringAt(column, rows[at]);
          // A number that has lost digits would pass for a whole one as a double. Read as an integer, it is refused.
          const isRounded = becomesInteger[i] && hasLostDigits(text.trim().replace(",", "."));
          found[at] = choiceFor(isRounded ? Kind.INTEGER : kindOfText(text, angles.usual));
        }
        return [...CHOICES.keys()]
          .filter((pick) => found.includes(pick))
          .map((pick) => ({ rows: pickRows(rows, rowsWith(found, pick)), picks: [...picks, pick] }));
      });
    }
    return groups;
  }

  private typingFor(picks: readonly number[]): Typing {
    if (this.typings.size > TYPINGS_KEPT) this.typings.clear();
    return entryOf(this.typings, picks.join(), () => {
      const choices = picks.map((pick, i) => CHOICES[pick] ?? [this.usual.types[i]]);
      // A word or a NULL gives way to its neighbour, so that a number is never compared as text.
      const order = [...picks.keys()].sort((a, b) => picks[a] - picks[b]);
      return this.assignment.search(choices, order) ?? this.usual;
    });
  }

  /** The parts in one type, and in the order of the rows. */
  private joined(all: readonly Part[], length: number, spelling: Spelling, blame: Blame): TypedColumn {
    const parts = all.filter(({ column }) => !column.nulls || column.nulls.includes(0));
    const { name } = this.assignment;
    const type = this.typeFor(parts);
    // The first place is the NULL of the rows that have no part.
    const places = new Int32Array(length);
    let filled = 1;
    const columns = parts.map((part) => {
      const { rows } = part;
      for (let at = 0; at < rows.length; at++) places[rows[at]] = filled++;
      const refuse = (at: number, reason: string): void =>
        blame(rows[at], { column: name, value: showValue(valueAt(part.column, at), part.type), reason });
      if (!canConvert(part.type, type)) {
        for (let at = 0; at < rows.length; at++)
          if (valueAt(part.column, at) !== null) refuse(at, `is of type ${part.type}, not ${type}`);
        return constantColumn(type, rows.length, null);
      }
      // That a product of whole numbers was exact is no reason to refuse it a place among doubles.
      if (part.column.kind === "number" && isInteger(part.type) && isNumeric(type) && !isInteger(type))
        return convertColumn(numberColumn(part.column.values, part.column.nulls), "double", type, refuse);
      return convertColumn(part.column, part.type, type, refuse, spelling);
    });
    return { column: takeColumn(concatColumns([constantColumn(type, 1, null), ...columns]), places), type };
  }

  private typeFor(parts: readonly Part[]): DataType {
    const found = parts.map((part) => part.type);
    // Text is left to be read as the file's own is.
    if (found.length > 0 && found.every((type) => type === "string")) return "string";
    // A guessed type must see the numbers as they are, to widen or to refuse them.
    if (this.target && this.isTargetGuessed && isNumeric(this.target) && found.every(isNumeric)) {
      const mustBeExact = isInteger(this.target) && parts.some(({ column }) => column.low);
      return mustBeExact || found.every(isInteger) ? "int64" : "double";
    }
    if (this.target) return this.target;
    const types = found.length > 0 ? found : [this.usual.expression.type];
    if (this.assignment.isRounding && types.every(isNumeric)) return "int64";
    if (types.every((type) => type === types[0])) return types[0] === "interval" ? "string" : types[0];
    return types.every(isNumeric) ? "double" : "string";
  }
}
