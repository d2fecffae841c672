/**
 * Rows are *coincident* if they lie at one position, as the readings of a fixed sensor do. Such a group has the same
 * partners, so its first row searches for them all. The others get a copy of its result, and each partner gets the
 * group's sum. So n rows at one position cost n, not n².
 */
import type { Aggregator } from "../../shared/compute/aggregates/aggregator.ts";
import { emptyStates, type States, takeStates } from "../../shared/compute/aggregates/states.ts";
import type { Pairs, Side } from "../../shared/compute/shapes/shape.ts";
import { concatRows } from "../../shared/data/columns/rows.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { addInputs, inputsOf } from "./add-pairs.ts";
import type { Collector } from "./pairs.ts";
import type { Tally } from "./tally.ts";

const LEAST_ROWS = 8;

/**
 * Divides `rows` into coincident groups and the rest. Only neighbours are compared, which in a run's order is enough.
 */
export function findCoincident(
  coordinates: readonly Float64Array[],
  rows: Int32Array,
): { coincident: Int32Array[]; rest: Int32Array } {
  const areTogether = (i: number, j: number): boolean => {
    for (let axis = 0; axis < coordinates.length; axis++)
      if (coordinates[axis][rows[i]] !== coordinates[axis][rows[j]]) return false;
    return true;
  };
  const coincident: Int32Array[] = [];
  const others: Int32Array[] = [];
  let restStart = 0;
  for (let at = 0; at + LEAST_ROWS / 2 < rows.length; at += LEAST_ROWS / 2) {
    if (!areTogether(at, at + LEAST_ROWS / 2)) continue;
    let [from, to] = [at, at + 1];
    while (from > restStart && areTogether(at, from - 1)) from--;
    while (to < rows.length && areTogether(at, to)) to++;
    if (to - from < LEAST_ROWS) continue;
    others.push(rows.subarray(restStart, from));
    coincident.push(rows.subarray(from, to));
    restStart = to;
    at = to - LEAST_ROWS / 2;
  }
  return { coincident, rest: coincident.length > 0 ? concatRows([...others, rows.subarray(restStart)]) : rows };
}

/** Takes pairs of a leading row and the first of a group, and gives that row the sum of the whole group. */
export class CoincidentSums implements Collector {
  private readonly sums: States;
  /** The number of each coincident group, by its first row. */
  private readonly numbers: ReadonlyMap<number, number>;

  constructor(
    private readonly aggregator: Aggregator,
    private readonly lead: Side,
    private readonly coincident: readonly Int32Array[],
    private readonly tally: Tally,
  ) {
    this.sums = emptyStates(aggregator.width, coincident.length);
    this.numbers = new Map(coincident.map((rows, number) => [rows[0], number]));
  }

  add(left: Table, right: Table, pairs: Pairs): void {
    const [groups, firsts, table] =
      this.lead === 0 ? [pairs.left, pairs.right, right] : [pairs.right, pairs.left, left];
    const numbers = firsts.slice(0, pairs.count).map((first) => this.summed(table, first));
    this.tally.addSums(groups.subarray(0, pairs.count), takeStates(this.sums, numbers));
  }

  /** The group's number. It is summed only once it has a partner, as an aggregate's argument may fail. */
  private summed(table: Table, first: number): number {
    const { aggregator, sums } = this;
    const number = this.numbers.get(first) ?? 0;
    if (sums.cells[number * sums.width] > 0) return number;
    const rows = this.coincident[number];
    const groups = new Int32Array(rows.length).fill(number);
    const pairs = { left: rows, right: rows, count: rows.length };
    addInputs(aggregator, sums, inputsOf(aggregator, groups, table, table, pairs));
    sums.cells[number * sums.width] = rows.length;
    return number;
  }
}
