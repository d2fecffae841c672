/**
 * The first k rows of a group in the order of their columns: `ARG_MIN`, `ARG_MAX` and `NEAREST k`.
 * Most rows lose one comparison with the last row kept. A group that loses a row that it kept is stale.
 *
 * Lanes: how many rows are kept, and then two for each column of each: its value, and its low part or `NULL_MARK`.
 * A string is the value cell's extra.
 */
import { buildColumn, type Column, isNull, numberColumn, stringAt } from "../../data/columns/column.ts";
import type { Frame } from "../../data/columns/frame.ts";
import { compareNumbers, compareStrings } from "../../data/columns/order.ts";
import { pickRows } from "../../data/columns/rows.ts";
import { type DataType, isWide } from "../../data/types.ts";
import type { Accumulator, AggregateFunction, Input, Partial } from "./aggregate.ts";
import { addLane } from "./count.ts";
import { emptyStates, type States, setExtra } from "./states.ts";

const NULL_MARK = Infinity;

export const argMin = argExtreme(1);
export const argMax = argExtreme(-1);

/**
 * Takes what the matches are ranked by, and then whatever is wanted of one. Its result is read through `Ranking.frame`.
 */
export const nearest: AggregateFunction = {
  countsRepeats: true,
  subtracts: false,
  resultType: () => "double",
  create: (types, lane, { count = 1 }) => new Nearest(types, lane, count),
};

/** Ranks rows by (by, value). A row in which either is NULL does not count. */
function argExtreme(direction: number): AggregateFunction {
  return {
    twoArguments: "a value, and what to rank it by",
    countsRepeats: false,
    subtracts: false,
    resultType: ([value]) => value,
    create([value, by], lane) {
      const ranking = new Ranking([by, value], lane, 1, direction, 2);
      return {
        width: ranking.width,
        add: (states, input) => ranking.add(states, { ...input, columns: input.columns.toReversed() }),
        merge: (states, partial) => ranking.merge(states, partial),
        retract: (states, partial, onStale) => ranking.retract(states, partial, onStale),
        results: (states, groups) => ranking.frame(states, groups, new Int32Array(groups.length)).column(1),
      };
    },
  };
}

class Ranking implements Accumulator {
  readonly width: number;
  protected readonly rowWidth: number;
  private readonly isText: readonly boolean[];
  private readonly hasText: boolean;
  /** The row that is being offered. */
  private readonly offered: States;

  /** `direction` is that of the first column. A row with a NULL among its first `required` columns does not count. */
  constructor(
    private readonly types: readonly DataType[],
    protected readonly lane: number,
    protected readonly count: number,
    private readonly direction: number,
    private readonly required: number,
  ) {
    this.rowWidth = 2 * types.length;
    this.width = 1 + count * this.rowWidth;
    this.isText = types.map((type) => type === "string");
    this.hasText = this.isText.includes(true);
    this.offered = emptyStates(this.rowWidth, 1);
  }

  add(states: States, { columns, rows, groups, count }: Input): void {
    const { cells, width } = states;
    const firsts = columns[0].kind === "number" ? columns[0].values : null;
    const last = this.width - this.rowWidth;
    for (let i = 0; i < count; i++) {
      const head = groups[i] * width + this.lane;
      const isFull = cells[head] === this.count && cells[head + last + 1] !== NULL_MARK;
      if (isFull && firsts !== null && this.direction * (firsts[rows[i]] - cells[head + last]) > 0) continue;
      if (this.load(columns, rows[i])) this.offer(states, head, this.offered, 0);
    }
  }

  merge(states: States, { groups, states: from, start }: Partial): void {
    for (let i = 0; i < groups.length; i++) {
      const source = (start + i) * from.width + this.lane;
      const head = groups[i] * states.width + this.lane;
      for (let rank = 0; rank < from.cells[source]; rank++) {
        if (!this.offer(states, head, from, source + 1 + rank * this.rowWidth)) break;
      }
    }
  }

  retract(states: States, { groups, states: from, start }: Partial, onStale: (group: number) => void): void {
    for (let i = 0; i < groups.length; i++) {
      const source = (start + i) * from.width + this.lane;
      const head = groups[i] * states.width + this.lane;
      const kept = states.cells[head];
      if (from.cells[source] === 0 || kept === 0) continue;
      if (this.compare(from, source + 1, states, head + 1 + (kept - 1) * this.rowWidth) > 0) continue;
      states.cells[head] = 0;
      onStale(groups[i]);
    }
  }

  results(states: States, groups: Int32Array): Column {
    return this.frame(states, groups, new Int32Array(groups.length)).column(0);
  }

  keptIn(states: States, group: number): number {
    return states.cells[group * states.width + this.lane];
  }

  /** For each i, the row at `ranks[i]` in `groups[i]` and then its rank from 1, or NULLs if the group has too few. */
  frame(states: States, groups: Int32Array, ranks: Int32Array): Frame {
    const columns: Column[] = [];
    return {
      length: groups.length,
      column: (index) => (columns[index] ??= this.column(states, groups, ranks, index)),
      subset: (rows) => this.frame(states, pickRows(groups, rows), pickRows(ranks, rows)),
    };
  }

  private column(states: States, groups: Int32Array, ranks: Int32Array, index: number): Column {
    const { cells, width } = states;
    if (index === this.types.length)
      return buildColumn("int64", ranks.length, (i) =>
        ranks[i] < this.keptIn(states, groups[i]) ? ranks[i] + 1 : null,
      );
    /** The cell of each value, or −1 for a NULL. */
    const places = groups.map((group, i) => {
      const head = group * width + this.lane;
      const cell = head + 1 + ranks[i] * this.rowWidth + 2 * index;
      return ranks[i] < cells[head] && cells[cell + 1] !== NULL_MARK ? cell : -1;
    });
    if (this.isText[index]) return buildColumn("string", places.length, (i) => textAt(states, places[i]));
    const values = new Float64Array(places.length);
    const wide = isWide(this.types[index]);
    let nulls: Uint8Array | null = null;
    let low: Float64Array | null = null;
    for (let i = 0; i < places.length; i++) {
      if (places[i] < 0) (nulls ??= new Uint8Array(places.length))[i] = 1;
      else values[i] = cells[places[i]];
      if (wide && !Number.isSafeInteger(values[i])) (low ??= new Float64Array(places.length))[i] = cells[places[i] + 1];
    }
    return numberColumn(values, nulls, low);
  }

  /** Copies a row of `columns` into `offered`. Returns false if a NULL means that the row does not count. */
  private load(columns: readonly Column[], row: number): boolean {
    const { cells } = this.offered;
    for (let index = 0; index < columns.length; index++) {
      const column = columns[index];
      const unknown = isNull(column, row);
      if (unknown && index < this.required) return false;
      if (column.kind === "string") setExtra(this.offered, 2 * index, stringAt(column, row));
      else cells[2 * index] = column.values[row] + 0;
      cells[2 * index + 1] = unknown ? NULL_MARK : column.low === null ? 0 : column.low[row];
    }
    return true;
  }

  /**
   * Inserts the row at `source` of `from` among the rows kept after `head`. Returns false if it is not among the first
   * k.
   */
  private offer(states: States, head: number, from: States, source: number): boolean {
    const { rowWidth } = this;
    const kept = states.cells[head];
    const end = head + this.width;
    let at = head + 1 + kept * rowWidth;
    for (; at > head + 1 && this.compare(from, source, states, at - rowWidth) < 0; at -= rowWidth) {
      if (at < end) this.copy(states, at - rowWidth, states, at);
    }
    if (at === end) return false;
    this.copy(from, source, states, at);
    states.cells[head] = Math.min(this.count, kept + 1);
    return true;
  }

  private copy(from: States, source: number, to: States, target: number): void {
    for (let lane = 0; lane < this.rowWidth; lane++) to.cells[target + lane] = from.cells[source + lane];
    if (!this.hasText) return;
    for (let lane = 0; lane < this.rowWidth; lane += 2) setExtra(to, target + lane, from.extras?.get(source + lane));
  }

  /** NULL is the greatest value. */
  private compare(a: States, i: number, b: States, j: number): number {
    for (let lane = 0; lane < this.rowWidth; lane += 2) {
      const aLow = a.cells[i + lane + 1];
      const bLow = b.cells[j + lane + 1];
      let order = +(aLow === NULL_MARK) - +(bLow === NULL_MARK);
      if (order === 0 && aLow !== NULL_MARK) {
        order = this.isText[lane >> 1]
          ? compareStrings(textAt(a, i + lane) ?? "", textAt(b, j + lane) ?? "")
          : compareNumbers(a.cells[i + lane], b.cells[j + lane]) || aLow - bLow;
      }
      if (order !== 0) return lane === 0 ? this.direction * order : order;
    }
    return 0;
  }
}

export class Nearest extends Ranking {
  constructor(types: readonly DataType[], lane: number, count: number) {
    super(types, lane, count, 1, 0);
  }

  /** `Aggregator.retract` has just subtracted the count of pairs. This restores it, as a search that stops early never counted them all. */
  override retract(states: States, partial: Partial, onStale: (group: number) => void): void {
    addLane(states, 0, partial, 1);
    super.retract(states, partial, onStale);
  }

  /** The distance of the group's last match, beyond which none can matter. Infinity if it has too few. */
  reachOf({ cells, width }: States, group: number): number {
    const head = group * width + this.lane;
    return cells[head] === this.count ? cells[head + this.width - this.rowWidth] : Infinity;
  }
}

function textAt(states: States, cell: number): string | null {
  const extra = states.extras?.get(cell);
  return typeof extra === "string" ? extra : null;
}
