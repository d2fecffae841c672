import { valueAt } from "../../data/columns/column.ts";
import { compareValues } from "../../data/columns/order.ts";
import { RowList } from "../../data/columns/rows.ts";
import { narrow, type Value } from "../../data/types.ts";
import type { Ordered, Stretches } from "./ordered.ts";

/**
 * Where a row's frame begins and ends, as offsets from that row: in rows, in groups of peers, or in the values that order
 * the rows. `PRECEDING` is negative, `CURRENT ROW` is 0, and `UNBOUNDED` is infinite.
 */
export interface FrameSpec {
  readonly unit: "ROWS" | "GROUPS" | "RANGE";
  readonly start: number;
  readonly end: number;
}

/** The frame of each row. An empty one ends where it starts. */
export function framesOf(ordered: Ordered, { unit, start, end }: FrameSpec): Stretches {
  const starts = edgesAt(ordered, unit, start, 0);
  return { starts, ends: edgesAt(ordered, unit, end, 1).map((edge, row) => Math.max(edge, starts[row])) };
}

/** For each row, the first row at an offset from it. If `after` is 1, the first beyond that offset. */
function edgesAt(ordered: Ordered, unit: FrameSpec["unit"], offset: number, after: number): Int32Array {
  const { starts, ends } = ordered.partitions;
  if (!Number.isFinite(offset)) return offset < 0 ? starts : ends;
  const inPartition = (edge: number, row: number): number => Math.min(ends[row], Math.max(starts[row], edge));
  if (unit === "ROWS") return starts.map((_, row) => inPartition(row + offset + after, row));
  if (offset === 0) return after ? ordered.peers.ends : ordered.peers.starts;
  if (unit === "RANGE") return edgesByValue(ordered, offset, after);

  const firsts = new RowList();
  const groups = ordered.peers.starts.map((first, row) => {
    if (first === row) firsts.push(row);
    return firsts.length - 1;
  });
  const { rows } = firsts;
  return groups.map((group, row) => inPartition(rows[Math.max(0, group + offset + after)] ?? ordered.length, row));
}

/** The edges only move on from row to row. The frame of a row whose value is NULL has just its peers. */
function edgesByValue({ rows, order, partitions, peers }: Ordered, offset: number, after: number): Int32Array {
  const [{ column: index, descending, nullsFirst }] = order;
  const [column, sign] = [rows.column(index), descending ? -1 : 1];
  let edge = 0;
  return partitions.starts.map((start, row) => {
    const own = valueAt(column, row);
    if (own === null) return (after ? peers.ends : peers.starts)[row];
    const bound = shifted(own, sign * offset);
    const isBefore = (value: Value): boolean =>
      value === null ? nullsFirst : sign * compareValues(value, bound) < after;
    for (edge = Math.max(edge, start); edge < partitions.ends[row] && isBefore(valueAt(column, edge)); ) edge++;
    return edge;
  });
}

function shifted(value: NonNullable<Value>, offset: number): number | bigint {
  const sum = Number(value) + offset;
  const isWide = Math.max(Math.abs(sum), Math.abs(Number(value))) > Number.MAX_SAFE_INTEGER;
  const isWhole = Number.isInteger(offset) && (typeof value === "bigint" || Number.isSafeInteger(value));
  return isWide && isWhole ? narrow(BigInt(value) + BigInt(offset)) : sum;
}
