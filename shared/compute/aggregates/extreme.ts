/**
 * `MIN` and `MAX`. A state is the extreme and the number of inputs that tie for it, so retracting one of two
 * equal maxima costs nothing. Only when the last goes is the group stale, to be recomputed from its rows. A runner-up
 * would put that off, but its lanes cost every build and insert about as much as it saves the deletes.
 *
 * Lanes: the ties, the value, and for wide integers the value's low part. A string is the value cell's extra.
 */

import { kernels } from "../../base/kernels.ts";
import { buildColumn, type Column, isNull, type NumberColumn, numberColumn } from "../../data/columns/column.ts";
import { endsOf } from "../../data/columns/ends.ts";
import { gather } from "../../data/columns/fetch.ts";
import { compareNumbers, compareStrings } from "../../data/columns/order.ts";
import { slabInts } from "../../data/columns/slabs.ts";
import { textAt } from "../../data/columns/texts.ts";
import { type DataType, isWide, type Value } from "../../data/types.ts";
import type { Accumulator, AggregateFunction, Input, Partial } from "./aggregate.ts";
import { laneColumn } from "./count.ts";
import { type States, setExtra } from "./states.ts";

export const min = extreme(-1);
export const max = extreme(1);

function extreme(direction: number): AggregateFunction {
  return {
    countsRepeats: false,
    subtracts: false,
    resultType: ([input]) => input,
    create: ([type], lane) => new Extreme(type, lane, direction),
  };
}

/**
 * Inputs are copied here before they are compared. With a branch after each load, the processor would fetch them one at
 * a time.
 */
let gathered = new Float64Array(0);
let kept = new Int32Array(0);

function fetched(values: Float64Array, { rows, count }: Input): Float64Array {
  if (gathered.length < count) [gathered, kept] = [new Float64Array(2 * count), new Int32Array(2 * count)];
  gather(values, 1, rows, count, gathered);
  return gathered;
}

class Extreme implements Accumulator {
  readonly width: number;
  private readonly wide: boolean;
  private readonly text: boolean;

  constructor(
    private readonly type: DataType,
    private readonly lane: number,
    private readonly direction: number,
  ) {
    this.wide = isWide(type);
    this.text = type === "string";
    this.width = this.wide ? 3 : 2;
  }

  add(states: States, input: Input): void {
    const { rows, groups, count } = input;
    const [column] = input.columns;
    if (column.kind === "number") {
      this.addNumbers(states, column, input);
      return;
    }
    for (let i = 0; i < count; i++) {
      if (!isNull(column, rows[i]))
        this.offerString(states, groups[i] * states.width + this.lane, 1, textAt(column.texts, column.codes[rows[i]]));
    }
  }

  narrow({ cells, width }: States, input: Input): Input {
    const { columns, rows, groups, count } = input;
    if (columns[0].kind !== "number") return input;
    const { lane, direction } = this;
    const inputs = fetched(columns[0].values, input);
    const places = kept;
    let found = 0;
    for (let i = 0; i < count; i++) {
      const cell = groups[i] * width + lane;
      if (!(direction * (inputs[i] - cells[cell + 1]) < 0) || cells[cell] === 0) places[found++] = i;
    }
    const narrowed = { columns, rows: slabInts(found), groups: slabInts(found), count: found };
    for (let i = 0; i < found; i++) {
      narrowed.rows[i] = rows[places[i]];
      narrowed.groups[i] = groups[places[i]];
    }
    return narrowed;
  }

  merge(states: States, { groups, states: from, start }: Partial): void {
    const { width, cells } = states;
    const offered = from.cells;
    for (let i = 0, source = start * width + this.lane; i < groups.length; i++, source += width) {
      if (offered[source] === 0) continue;
      const cell = groups[i] * width + this.lane;
      if (this.text) this.offerString(states, cell, offered[source], stringAt(from, source));
      else this.offer(cells, cell, offered[source], offered[source + 1], this.wide ? offered[source + 2] : 0);
    }
  }

  retract(states: States, { groups, states: from, start }: Partial, onStale: (group: number) => void): void {
    for (let i = 0; i < groups.length; i++) {
      const cell = groups[i] * states.width + this.lane;
      const source = (start + i) * states.width + this.lane;
      if (from.cells[source] === 0 || states.cells[cell] === 0) continue;
      if (!Object.is(this.valueAt(states, cell), this.valueAt(from, source))) continue;
      states.cells[cell] -= from.cells[source];
      if (states.cells[cell] === 0) onStale(groups[i]);
    }
  }

  results(states: States, groups: Int32Array): Column {
    if (!this.text && !this.wide) {
      const { values } = laneColumn(states, this.lane + 1, groups);
      const ties = laneColumn(states, this.lane, groups).values;
      if (!ties.includes(0)) return numberColumn(values);
    }
    return buildColumn(this.type, groups.length, (i) => this.valueAt(states, groups[i] * states.width + this.lane));
  }

  private addNumbers({ cells, width }: States, { values, low, nulls }: NumberColumn, input: Input): void {
    const { lane, direction, wide } = this;
    const { rows, groups, count } = input;
    if (input.spread) {
      // For one group, a vector whose best falls short is ruled out several times as fast.
      const cell = groups[0] * width + lane;
      const ends = input.spread === "one group" && cells[cell] > 0 ? endsOf(values) : undefined;
      if (ends && !ends.hasNaN && (direction > 0 ? ends.most < cells[cell + 1] : ends.least > cells[cell + 1])) return;
      kernels.addToExtremes(values, low, nulls, groups, count, direction, wide, width, lane, cells);
      return;
    }
    const inputs = fetched(values, input);
    for (let i = 0; i < count; i++) {
      const cell = groups[i] * width + lane;
      const value = inputs[i];
      const isEmpty = cells[cell] === 0;
      const gain = direction * (value - cells[cell + 1]);
      if ((gain < 0 && !isEmpty) || (nulls !== null && nulls[rows[i]] === 1)) continue;
      if (isEmpty || gain > 0) {
        cells[cell] = 1;
        cells[cell + 1] = value + 0;
        if (wide) cells[cell + 2] = low === null ? 0 : low[rows[i]];
      } else {
        this.offer(cells, cell, 1, value, low === null ? 0 : low[rows[i]]);
      }
    }
  }

  private offer(cells: Float64Array, cell: number, ties: number, value: number, low: number): void {
    let gain = cells[cell] === 0 ? 1 : this.direction * compareNumbers(value, cells[cell + 1]);
    if (gain < 0) return;
    if (gain === 0 && this.wide) gain = this.direction * (low - cells[cell + 2]);
    if (gain === 0) {
      cells[cell] += ties;
    } else if (gain > 0) {
      cells[cell] = ties;
      cells[cell + 1] = value + 0;
      if (this.wide) cells[cell + 2] = low;
    }
  }

  private offerString(states: States, cell: number, ties: number, value: string): void {
    const gain = states.cells[cell] === 0 ? 1 : this.direction * compareStrings(value, stringAt(states, cell));
    if (gain < 0) return;
    states.cells[cell] = gain === 0 ? states.cells[cell] + ties : ties;
    setExtra(states, cell + 1, value);
  }

  private valueAt(states: States, cell: number): Value {
    if (states.cells[cell] === 0) return null;
    if (this.text) return stringAt(states, cell);
    const value = states.cells[cell + 1];
    return this.wide && !Number.isSafeInteger(value) ? BigInt(value) + BigInt(states.cells[cell + 2]) : value;
  }
}

function stringAt(states: States, cell: number): string {
  return String(states.extras?.get(cell + 1));
}
