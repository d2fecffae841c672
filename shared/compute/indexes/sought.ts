/**
 * Works out from a condition which values of one column an index must look for. For the column `x`:
 *
 *     x IN (1, 2) OR x > 9     the keys 1 and 2, and the range above 9
 *     x >= 3 AND x < 7         the range from 3 up to but not including 7
 *     x = 1 OR y = 2           no limit
 */

import { compareValues } from "../../data/columns/order.ts";
import type { Value } from "../../data/types.ts";
import type { Expression } from "../expressions/expression.ts";
import { MIRRORED } from "../expressions/skipping.ts";

export type Key = Exclude<Value, null>;

export interface Bound {
  readonly key: Key;
  /** Whether the key itself lies outside. */
  readonly isOpen: boolean;
}

export interface KeyRange {
  readonly low?: Bound;
  readonly high?: Bound;
}

/** Some values of one column: all that are among the keys or in a range, and perhaps NULL. */
export interface Sought {
  readonly keys: readonly Key[];
  readonly ranges: readonly KeyRange[];
  readonly nulls: boolean;
}

/**
 * A `Sought` as it is sent to a node, which finds keys by their `hashRows` alone. The few other rows with the same hash
 * then fail the scan's condition.
 */
export interface HashedSought extends Omit<Sought, "keys"> {
  readonly hashes: Int32Array;
}

const NOTHING: Sought = { keys: [], ranges: [], nulls: false };
export const EVERYTHING: Sought = { keys: [], ranges: [{}], nulls: true };

const LAST_CODE_POINT = 0x10ffff;

export function isNothing({ hashes, ranges, nulls }: HashedSought): boolean {
  return hashes.length + ranges.length === 0 && !nulls;
}

/**
 * The values that `column` can have in a row that meets `condition`, and perhaps more. Undefined if it sets no limit.
 */
export function soughtBy(condition: Expression, column: number): Sought | undefined {
  const isIt = (operand: Expression): boolean => operand.kind === "column" && operand.index === column;
  if (isIt(condition)) return among([1]);
  if (condition.kind === "in") return isIt(condition.args[0]) ? among(condition.values) : undefined;
  if (condition.kind === "and" || condition.kind === "or") {
    const parts = condition.args.flatMap((arg) => soughtBy(arg, column) ?? []);
    if (condition.kind === "and") return parts.length > 0 ? parts.reduce(both) : undefined;
    return parts.length === condition.args.length ? anyOf(parts) : undefined;
  }
  if (condition.kind !== "call") return undefined;

  const { name, args } = condition;
  const [a, b] = args;
  if (name === "IS NULL") return isIt(a) ? { ...NOTHING, nulls: true } : undefined;
  if (name === "NOT" && isIt(a)) return among([0]);
  if (name === "NOT") return a.kind === "call" && a.name === "IS NULL" && isIt(a.args[0]) ? within({}) : undefined;
  if (name === "LIKE") return isIt(a) && b.kind === "literal" ? beginningLike(b.value) : undefined;
  if (!Object.hasOwn(MIRRORED, name)) return undefined;
  if (isIt(a) && b.kind === "literal") return compared(name, b.value);
  return isIt(b) && a.kind === "literal" ? compared(MIRRORED[name], a.value) : undefined;
}

function among(values: readonly Value[]): Sought {
  return { ...NOTHING, keys: values.filter((value) => value !== null) };
}

function within(range: KeyRange): Sought {
  return { ...NOTHING, ranges: [range] };
}

function compared(operator: string, key: Value): Sought {
  if (key === null || operator === "=") return among([key]);
  const bound = { key, isOpen: !operator.endsWith("=") };
  return within(operator.startsWith("<") ? { high: bound } : { low: bound });
}

/** The range of texts that begin as a `LIKE` pattern does: 'ab%' gives from "ab" up to but not including "ac". */
function beginningLike(pattern: Value): Sought | undefined {
  if (typeof pattern !== "string") return NOTHING;
  const [prefix] = pattern.split(/[%_\\]/, 1);
  const [last] = [...prefix.slice(-2)].slice(-1);
  const point = last?.codePointAt(0);
  if (point === undefined) return undefined;
  const low = { key: prefix, isOpen: false };
  if (point === LAST_CODE_POINT) return within({ low });
  // The code points from 0xd800 to 0xdfff are surrogates, and no characters.
  const next = String.fromCodePoint(point === 0xd7ff ? 0xe000 : point + 1);
  return within({ low, high: { key: prefix.slice(0, -last.length) + next, isOpen: true } });
}

function anyOf(parts: readonly Sought[]): Sought {
  return {
    keys: parts.flatMap(({ keys }) => keys),
    ranges: parts.flatMap(({ ranges }) => ranges),
    nulls: parts.some(({ nulls }) => nulls),
  };
}

/**
 * The values for an AND of two conditions. Two single ranges give their overlap. Otherwise the set that looks smaller
 * is used alone, which may find too much but never too little.
 */
function both(a: Sought, b: Sought): Sought {
  if ([a, b].some(({ keys, ranges }) => keys.length > 0 || ranges.length !== 1))
    return (Math.sign(a.ranges.length) - Math.sign(b.ranges.length) || a.keys.length - b.keys.length) <= 0 ? a : b;
  const [first, second] = [a.ranges[0], b.ranges[0]];
  const range = { low: tighter(first.low, second.low, 1), high: tighter(first.high, second.high, -1) };
  return { ...within(range), nulls: a.nulls && b.nulls };
}

function tighter(a: Bound | undefined, b: Bound | undefined, inwards: number): Bound | undefined {
  if (!a || !b) return a ?? b;
  return (inwards * compareValues(a.key, b.key) || +a.isOpen - +b.isOpen) >= 0 ? a : b;
}
