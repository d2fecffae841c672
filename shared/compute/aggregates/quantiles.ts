/**
 * `MEDIAN`, `QUANTILE_CONT`, `QUANTILE_DISC` and `MAD`, as in DuckDB. Each is a function of a group's values in order.
 * A group keeps all its values in a `SortedBag`, or where it may forget, a few of them (`rank-window.ts`).
 */
import { entryOf, firstWhere } from "../../base/collections.ts";
import { buildColumn, valueAt } from "../../data/columns/column.ts";
import { compareNumbers } from "../../data/columns/order.ts";
import { type DataType, isInteger, isNumeric, isTime, narrow } from "../../data/types.ts";
import type { Accumulator, AggregateFunction, Partial } from "./aggregate.ts";
import { RankWindow, type Statistic } from "./rank-window.ts";
import { type Known, sorted, sortedBagAt, valueOfRank, valuesIn, withoutValues, withValues } from "./sorted-bag.ts";
import { type States, setExtra } from "./states.ts";

export const median = ofOrder(
  (input) => continuousType(input) ?? input,
  (type) => (continuousType(type) ? continuous(type, 0.5) : discrete(type, 0.5)),
);
export const quantileCont = { ...ofOrder(continuousType, continuous), takesFraction: true };
export const quantileDisc = { ...ofOrder((input) => input, discrete), takesFraction: true };
export const mad = ofOrder((input) => (isTime(input) ? "interval" : continuousType(input)), medianDeviation);

function ofOrder(
  resultOf: (input: DataType) => DataType | undefined,
  statisticOf: (result: DataType, fraction: number) => Statistic,
): AggregateFunction {
  return {
    keepsValues: true,
    countsRepeats: true,
    subtracts: true,
    resultType: ([input]) => resultOf(input),
    // A window holds doubles.
    canForget: (input) => isNumeric(input) && resultOf(input) !== "int64",
    create([input], lane, { fraction = 0.5, forgets }) {
      const statistic = statisticOf(resultOf(input) ?? input, fraction);
      return forgets ? new RankWindow(statistic, lane, forgets === "any") : keepingAll(statistic, lane);
    },
  };
}

function continuousType(input: DataType): DataType | undefined {
  if (input === "string" || input === "bool") return undefined;
  if (isTime(input)) return "timestamp";
  return isInteger(input) ? "double" : input;
}

/** The first value up to which the fraction of all values lies. */
function discrete(type: DataType, fraction: number): Statistic {
  // Rounding must not lift a tenth of 30 above 3.
  const rankIn = (count: number): number => Math.max(1, Math.ceil(count * fraction * (1 - 2 ** -50))) - 1;
  return { type, placeIn: rankIn, of: (count, at) => at(rankIn(count)) };
}

function continuous(type: DataType, fraction: number): Statistic {
  const placeIn = (count: number): number => (count - 1) * fraction;
  return { type, placeIn, of: (count, at) => between(type, placeIn(count), at) };
}

/** The value at a place that may lie between two ranks. */
function between(type: DataType, place: number, at: (rank: number) => Known): Known {
  const share = place % 1;
  const low = at(place - share);
  const high = share === 0 ? low : at(Math.ceil(place));
  if (!isNumeric(type)) return narrow(BigInt(low) + BigInt(Math.round(Number(BigInt(high) - BigInt(low)) * share)));
  const value = low === high ? Number(low) : Number(low) * (1 - share) + Number(high) * share;
  return type === "float" ? Math.fround(value) : value;
}

/** The median of the values' distances from their median. */
function medianDeviation(type: DataType): Statistic {
  return {
    type,
    of(count, at) {
      const middle = between(type, (count - 1) / 2, at);
      if (!Number.isFinite(Number(middle))) return Number.NaN;
      const offsetAt = (rank: number): number =>
        isNumeric(type) ? Number(at(rank)) - Number(middle) : Number(BigInt(at(rank)) - BigInt(middle));
      // The k + 1 nearest values lie side by side, where the two ends of so many are about equally far.
      const deviation = (k: number): number => {
        const first = firstWhere(0, count - k - 1, (i) => compareNumbers(-offsetAt(i), offsetAt(i + k + 1)) <= 0);
        return Math.max(Math.abs(offsetAt(first)), Math.abs(offsetAt(first + k)));
      };
      return between(type, (count - 1) / 2, deviation);
    },
  };
}

/** One lane: how many values the group has, with the bag as its extra. */
function keepingAll(statistic: Statistic, lane: number): Accumulator {
  const combine = (states: States, { groups, states: from, start }: Partial, sign: number): void => {
    for (let i = 0; i < groups.length; i++) {
      const source = (start + i) * from.width + lane;
      const cell = groups[i] * states.width + lane;
      if (from.cells[source] === 0) continue;
      const change = sign === 1 ? withValues : withoutValues;
      states.cells[cell] += sign * from.cells[source];
      const bag = change(sortedBagAt(states, cell), valuesIn(sortedBagAt(from, source)));
      setExtra(states, cell, states.cells[cell] === 0 ? undefined : bag);
    }
  };
  return {
    width: 1,
    add(states, { columns: [column], rows, groups, count }) {
      const byGroup = new Map<number, Known[]>();
      for (let i = 0; i < count; i++) {
        const value = valueAt(column, rows[i]);
        if (value !== null) entryOf(byGroup, groups[i], () => []).push(value === 0 ? 0 : value);
      }
      for (const [group, values] of byGroup) {
        const cell = group * states.width + lane;
        states.cells[cell] += values.length;
        setExtra(states, cell, withValues(sortedBagAt(states, cell), sorted(values)));
      }
    },
    merge: (states, partial) => combine(states, partial, 1),
    retract: (states, partial) => combine(states, partial, -1),
    results: (states, groups) =>
      buildColumn(statistic.type, groups.length, (i) => {
        const cell = groups[i] * states.width + lane;
        const bag = sortedBagAt(states, cell);
        return states.cells[cell] === 0 ? null : statistic.of(states.cells[cell], (rank) => valueOfRank(bag, rank));
      }),
  };
}
