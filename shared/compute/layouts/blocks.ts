import { entryOf, firstWhere, upTo } from "../../base/collections.ts";
import { type Column, isNull, valueAt } from "../../data/columns/column.ts";
import { endsOf } from "../../data/columns/ends.ts";
import { compareCells, compareValues } from "../../data/columns/order.ts";
import type { Table } from "../../data/columns/table.ts";
import type { Stretch } from "../../data/runs/stretches.ts";
import { columnsIn, type Expression } from "../expressions/expression.ts";
import { type Key, type Sought, soughtBy } from "../indexes/sought.ts";

/** A *zone* sums up the values of one column in one block. */
interface Zone {
  /** Absent if all is NULL. */
  readonly ends?: readonly [least: Key, greatest: Key];
  readonly hasNull: boolean;
}

const ZONE_BYTES = 100;
/** A longer list of values rules out little, and is not worth sending for that. */
const MOST_KEYS = 1024;

/** Whether the least and greatest values of blocks could rule some of them out for `condition`. */
export function limitsBlocks(condition: Expression): boolean {
  if (condition.kind === "and") return condition.args.some(limitsBlocks);
  if (condition.kind === "or") return condition.args.length <= MOST_KEYS && condition.args.every(limitsBlocks);
  return !(condition.kind === "in" && condition.values.length > MOST_KEYS) && limitOf(condition) !== null;
}

/**
 * A table whose rows are cut into blocks, with the least and the greatest value of every column in each. Those of a
 * column are found when it is first asked about.
 */
export class Blocks {
  /** Called with the bytes that a column's zones take, when they are computed. */
  onGrowth?: (bytes: number) => void;
  private readonly zones = new Map<number, Zone[]>();

  constructor(
    readonly table: Table,
    /** Where each block ends. */
    private readonly ends: readonly number[],
  ) {}

  /** Cuts `table` into blocks of `rows` rows each, in the order that it has. */
  static every(rows: number, table: Table): Blocks {
    const ends = upTo(Math.ceil(table.length / rows)).map((block) => Math.min(table.length, (block + 1) * rows));
    return new Blocks(table, ends);
  }

  /** The blocks in which some row may meet the condition. */
  where(condition: Expression): Stretch[] {
    const { ends } = this;
    const mayHold = this.test(condition);
    const stretches: [number, number][] = [];
    for (let block = 0; block < ends.length; block++) {
      if (!mayHold(block)) continue;
      const [from, last] = [ends[block - 1] ?? 0, stretches.at(-1)];
      if (last?.[1] === from) last[1] = ends[block];
      else stretches.push([from, ends[block]]);
    }
    return stretches;
  }

  private test(condition: Expression): (block: number) => boolean {
    if (condition.kind === "and" || condition.kind === "or") {
      const tests = condition.args.map((arg) => this.test(arg));
      const quantifier = condition.kind === "and" ? "every" : "some";
      return (block) => tests[quantifier]((test) => test(block));
    }
    const limit = limitOf(condition);
    if (!limit || limit.column >= this.table.columns.length) return () => true;
    const zones = this.zonesOf(limit.column);
    return (block) => mayMeet(zones[block], limit.sought);
  }

  private zonesOf(column: number): Zone[] {
    const { table, ends } = this;
    return entryOf(this.zones, column, () => {
      this.onGrowth?.(ZONE_BYTES * ends.length);
      return ends.map((end, block) => zoneOf(table.columns[column], ends[block - 1] ?? 0, end));
    });
  }
}

/** A cache for `limitOf`, as one condition is tried on the blocks of many runs. */
const limits = new WeakMap<Expression, { column: number; sought: Sought } | null>();

/** The values of one column that a comparison allows, with its keys in order. */
function limitOf(condition: Expression): { column: number; sought: Sought } | null {
  return entryOf(limits, condition, () => {
    const [column] = columnsIn(condition);
    const sought = column === undefined ? undefined : soughtBy(condition, column);
    return sought ? { column, sought: { ...sought, keys: sought.keys.toSorted(compareValues) } } : null;
  });
}

function mayMeet({ ends, hasNull }: Zone, { keys, ranges, nulls }: Sought): boolean {
  if (nulls && hasNull) return true;
  if (!ends) return false;
  const [least, greatest] = ends;
  const first = firstWhere(0, keys.length, (key) => compareValues(keys[key], least) >= 0);
  if (first < keys.length && compareValues(keys[first], greatest) <= 0) return true;
  return ranges.some(
    ({ low, high }) =>
      (!low || Math.sign(compareValues(greatest, low.key)) >= +low.isOpen) &&
      (!high || Math.sign(compareValues(high.key, least)) >= +high.isOpen),
  );
}

function zoneOf(column: Column, from: number, to: number): Zone {
  if (column.kind === "number" && !column.low && !column.nulls)
    return { ends: numberEndsOf(column.values.subarray(from, to)), hasNull: false };
  let [least, greatest, hasNull] = [-1, -1, false];
  for (let row = from; row < to; row++) {
    if (isNull(column, row)) {
      hasNull = true;
    } else {
      if (least < 0 || compareCells(column, row, column, least) < 0) least = row;
      if (greatest < 0 || compareCells(column, row, column, greatest) > 0) greatest = row;
    }
  }
  return { ends: least < 0 ? undefined : [valueAt(column, least) ?? 0, valueAt(column, greatest) ?? 0], hasNull };
}

/** NaN is the greatest number. Where there is nothing else, the least is given too low, which is safe. */
function numberEndsOf(values: Float64Array): [number, number] {
  const { least, most, hasNaN } = endsOf(values);
  return [least, hasNaN ? Number.NaN : most];
}
