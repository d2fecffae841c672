/**
 * `COUNT(DISTINCT x)`. A group keeps how often it has seen each value, so its memory follows its distinct values.
 *
 * Old versions of a view share their states' extras with new ones, so a bag is never changed. A change is a new small
 * layer on top, which swallows those of its own size: a few map operations for each value, whatever the bag holds.
 */
import { entryOf } from "../../base/collections.ts";
import { valueAt } from "../../data/columns/column.ts";
import type { AggregateFunction, Partial } from "./aggregate.ts";
import { laneColumn } from "./count.ts";
import { type Bag, type Layer, type States, setExtra } from "./states.ts";

/** A Map holds 2^24 entries at most. */
const MOST_LAYER_VALUES = 2 ** 22;

export const countDistinct: AggregateFunction = {
  isCount: true,
  keepsValues: true,
  countsRepeats: false,
  subtracts: true,
  resultType: () => "int64",
  create(_, lane) {
    const combine = (states: States, { groups, states: from, start }: Partial, sign: number): void => {
      for (let i = 0; i < groups.length; i++) {
        for (const layer of bagAt(from, (start + i) * from.width + lane))
          addLayer(states, groups[i] * states.width + lane, flattened([layer], sign));
      }
    };
    return {
      width: 1,
      add(states, { columns: [column], rows, groups, count }) {
        const layers = new Map<number, Layer>();
        for (let i = 0; i < count; i++) {
          const value = valueAt(column, rows[i]);
          if (value === null) continue;
          const layer = entryOf(layers, groups[i], () => new Map());
          layer.set(value, (layer.get(value) ?? 0) + 1);
        }
        for (const [group, layer] of layers) addLayer(states, group * states.width + lane, layer);
      },
      merge: (states, partial) => combine(states, partial, 1),
      retract: (states, partial) => combine(states, partial, -1),
      results: (states, groups) => laneColumn(states, lane, groups),
    };
  },
};

function bagAt(states: States, cell: number): Bag {
  const extra = states.extras?.get(cell);
  return typeof extra === "object" && !("added" in extra) ? extra : [];
}

function addLayer(states: States, cell: number, layer: Layer): void {
  const bag = bagAt(states, cell);
  for (const [value, change] of layer) {
    let before = 0;
    for (const older of bag) before += older.get(value) ?? 0;
    states.cells[cell] += Number(before + change > 0) - Number(before > 0);
  }
  let kept = bag.length;
  for (let size = layer.size; kept > 0 && bag[kept - 1].size <= Math.min(2 * size + 8, MOST_LAYER_VALUES - size); )
    size += bag[--kept].size;
  const top = kept === bag.length ? layer : flattened([...bag.slice(kept), layer], 1);
  setExtra(states, cell, states.cells[cell] === 0 ? undefined : [...bag.slice(0, kept), top]);
}

function flattened(bag: Bag, sign: number): Layer {
  if (bag.length === 1 && sign === 1) return bag[0];
  const sum: Layer = new Map();
  for (const layer of bag) {
    for (const [value, times] of layer) {
      const total = (sum.get(value) ?? 0) + sign * times;
      if (total === 0) sum.delete(value);
      else sum.set(value, total);
    }
  }
  return sum;
}
