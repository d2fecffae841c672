/**
 * The *bounds* in a join's condition say, like the axes of its shape, where a row's partners can lie. Each has a key
 * on either side, and a range for the right key less the left one:
 *
 *     a.band = b.band                             band    0 to 0
 *     b.mjd < a.mjd AND b.mjd >= a.mjd - 30       mjd     −30 to 0
 *     ABS(a.t - b.t) < INTERVAL '1 hour'          t       −1 hour to 1 hour
 *
 * A search may skip the rows that lie outside a bound. The condition still decides about all the others.
 */

import { isDeepStrictEqual } from "node:util";
import { isNumeric, isTime } from "../../data/types.ts";
import { TIMESTAMP_RANGE } from "../../data/values/timestamps.ts";
import { columnsIn, conjunctsOf, type Expression, shiftColumns } from "../expressions/expression.ts";
import { canFail } from "../expressions/registry.ts";
import type { Range } from "../shapes/shape.ts";
import { RIGHT, readsOnly } from "./join-spec.ts";

export interface Bound {
  /** Each reads the columns of its own side's array, and cannot fail. */
  readonly keys: readonly [left: Expression, right: Expression];
  readonly extent: Range;
  /** Set in a plain equality, whose keys may be of any type. */
  readonly isEquality?: boolean;
  /** With a key outside this range the condition may overflow, so none of its row's pairs may be skipped. */
  readonly safe: Range;
}

/** Covers the rounding in a chain of additions, as a share of their terms. */
export const BOUND_SLACK = 2 ** -40;

const ANY: Range = [-Infinity, Infinity];
const SAFE_DOUBLES: Range = [-1e300, 1e300];
const MOST_INTEGER = 2 ** 61;

/** Where each comparison puts its left side less its right. */
const DIFFERENCES = new Map<string, Range>([
  ["=", [0, 0]],
  ["<", [-Infinity, 0]],
  ["<=", [-Infinity, 0]],
  [">", [0, Infinity]],
  [">=", [0, Infinity]],
]);

export function boundsIn(condition: Expression | undefined): Bound[] {
  const bounds: Bound[] = [];
  for (const part of conjunctsOf(condition)) {
    const bound = boundOf(part);
    // A later bound would keep this part from meeting the pairs on which it fails.
    if (!bound && canFail(part)) break;
    if (!bound) continue;
    const at = bounds.findIndex(({ keys, isEquality }) => !isEquality && isDeepStrictEqual(keys, bound.keys));
    if (at < 0 || bound.isEquality) bounds.push(bound);
    else bounds[at] = both(bounds[at], bound);
  }
  return bounds;
}

/** Whether a search within `mirrored(bound)` finds at most twice what one within the bound does. */
export function canMirror({ keys, extent }: Bound): boolean {
  return isDeepStrictEqual(keys[0], keys[1]) && extent[0] <= 0 && extent[1] >= 0;
}

/** The bound for a search that also serves the swapped pairs. */
export function mirrored(bound: Bound): Bound {
  const reach = Math.max(-bound.extent[0], bound.extent[1]);
  return { ...bound, extent: [-reach, reach] };
}

function both(a: Bound, b: Bound): Bound {
  const overlap = ([low, high]: Range, other: Range): Range => [Math.max(low, other[0]), Math.min(high, other[1])];
  return { keys: a.keys, extent: overlap(a.extent, b.extent), safe: overlap(a.safe, b.safe) };
}

function boundOf(part: Expression): Bound | undefined {
  const difference = part.kind === "call" ? DIFFERENCES.get(part.name) : undefined;
  if (part.kind !== "call" || !difference) return undefined;
  const [left, right] = part.args;
  const [smaller, larger] = difference[1] === 0 ? [left, right] : [right, left];
  const most = constantOf(larger);
  if (smaller.kind === "call" && smaller.name === "ABS" && most !== undefined)
    return new Sum().add(smaller.args[0], 1).within([-most, most]);
  return new Sum().add(left, 1).add(right, -1).within(difference);
}

function constantOf(expression: Expression): number | undefined {
  if (expression.kind !== "literal" || !(isNumeric(expression.type) || expression.type === "interval"))
    return undefined;
  const value = Number(expression.value ?? Number.NaN);
  return Math.abs(value) < MOST_INTEGER ? value : undefined;
}

/** Some keys and constants, added and subtracted. */
class Sum {
  private readonly terms: { readonly key: Expression; readonly sign: number }[] = [];
  private constant = 0;
  /** The constants' absolute values together. */
  private size = 0;
  private hasArithmetic = false;
  private canOverflow = false;

  add(expression: Expression, sign: number): this {
    const constant = constantOf(expression);
    const { name, args } = expression.kind === "call" ? expression : { name: "", args: [] };
    const isOneKey = !args.some(({ kind }) => kind === "literal") && isKey(expression);
    if (constant !== undefined) {
      this.constant += sign * constant;
      this.size += Math.abs(constant);
    } else if ((name === "+" || name === "-") && !isOneKey) {
      this.hasArithmetic = true;
      this.canOverflow ||= expression.type !== "double" && expression.type !== "float";
      this.add(args[0], sign).add(args[1], name === "+" ? sign : -sign);
    } else if (name === "CAST" && isWidening(args[0], expression)) {
      this.hasArithmetic = true;
      this.add(args[0], sign);
    } else {
      this.terms.push({ key: expression, sign });
    }
    return this;
  }

  /** The bound that holds where the sum lies in `range`, if the sum is one side's key less the other's. */
  within(range: Range): Bound | undefined {
    const { terms, constant, size } = this;
    const [left, right] = ([0, 1] as const).map((side) => terms.find(({ key }) => isKey(key) && readsOnly(key, side)));
    if (terms.length !== 2 || !left || !right || left.sign === right.sign || size >= MOST_INTEGER) return undefined;
    const keys = [left.key, shiftColumns(right.key, -RIGHT)] as const;
    if (!this.hasArithmetic && range[0] === 0 && range[1] === 0)
      return { keys, extent: range, isEquality: true, safe: ANY };
    const [isOfTime, isOtherOfTime] = keys.map(({ type }) => isTime(type));
    if (keys[0].type === "string" || isOfTime !== isOtherOfTime) return undefined;
    const [low, high] = range.map((end) => right.sign * (end - constant)).sort((a, b) => a - b);
    const slack = size * BOUND_SLACK;
    return { keys, extent: [low - slack, high + slack], safe: this.safeRange(isOfTime) };
  }

  private safeRange(isOfTime: boolean): Range {
    if (!this.canOverflow) return SAFE_DOUBLES;
    const [least, most] = isOfTime ? TIMESTAMP_RANGE.map(Number) : [-MOST_INTEGER, MOST_INTEGER];
    const margin = isOfTime ? this.size + most * BOUND_SLACK : 0;
    return [least + margin, most - margin];
  }
}

function isKey(expression: Expression): boolean {
  const isOneSided = readsOnly(expression, 0) || readsOnly(expression, 1);
  return isOneSided && columnsIn(expression).length > 0 && !canFail(expression);
}

/** Whether a cast changes no number by more than a rounding. */
function isWidening({ type: from }: Expression, { type: to }: Expression): boolean {
  return (to === "double" && isNumeric(from)) || (to === "int64" && from === "int32");
}
