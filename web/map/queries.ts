/** All that the maps ask of the cluster. */
import type { JsonValue } from "../../shared/data/values/display.ts";
import { query } from "../cluster/api.ts";
import { isOrdinary, quoteName } from "../cluster/sql-text.ts";
import type { Axes, Axis, Grid, Range } from "./space.ts";

const KINDS = new Map<JsonValue, Axis["kind"]>([
  ["int32", "integer"],
  ["int64", "integer"],
  ["float", "real"],
  ["double", "real"],
  ["timestamp", "time"],
  ["date", "time"],
]);

/** The columns of an array or view that are numbers or times. */
export async function fetchColumns(source: string, signal: AbortSignal): Promise<Axis[]> {
  const { rows } = await query(`DESCRIBE ${quoteName(source)}`, signal);
  return rows.flatMap(([column, type, role]) => {
    const [name, kind] = [String(column), KINDS.get(type)];
    const sql = kind === "time" ? `EPOCH(${quoteName(name)})` : quoteName(name);
    return kind ? { name, kind, isDimension: role === "dimension", sql } : [];
  });
}

export interface Extent {
  readonly x: Range;
  readonly y: Range;
  /** Of x as a longitude. A field across 0° or 180° is narrow in only one of the two ways of counting. */
  readonly lon: Range;
}

/** Undefined if no row has a position. */
export async function fetchExtent(source: string, [x, y]: Axes, signal: AbortSignal): Promise<Extent | undefined> {
  const from = (least: number): string => `${x.sql} - 360 * FLOOR((${x.sql} / 360) + ${-least / 360})`;
  const terms = [x.sql, y.sql, from(0), from(-180)].flatMap((term) => [`MIN(${term})`, `MAX(${term})`]);
  const sql = `SELECT ${terms.join(", ")} FROM ${quoteName(source)} WHERE ${isOrdinary(x.sql)} AND ${isOrdinary(y.sql)}`;
  const [ends] = (await query(sql, signal)).rows;
  if (ends[0] === null) return undefined;
  const [xs, ys, east, both] = [0, 2, 4, 6].map((i): Range => [Number(ends[i]), Number(ends[i + 1])]);
  return { x: xs, y: ys, lon: east[1] - east[0] < both[1] - both[0] ? east : both };
}

/** What a cell's colour stands for, if not the count of its rows. */
export interface Measure {
  readonly aggregate: "AVG" | "MAX";
  readonly column: Axis;
}

export interface Cell {
  readonly row: number;
  readonly column: number;
  readonly count: number;
  /** NaN if none of its rows has a finite value. */
  readonly value: number;
}

/** The nodes do the grouping, so only the cells travel. */
export async function fetchCells(
  source: string,
  { sql }: Grid,
  measure: Measure | undefined,
  signal: AbortSignal,
): Promise<Cell[]> {
  const items = [sql.row, sql.column, "COUNT(*)"];
  if (measure) {
    const { aggregate, column } = measure;
    items.push(`${aggregate}(CAST(${column.sql} AS double)) FILTER (WHERE ${isOrdinary(column.sql)})`);
  }
  const named = items.map((item, i) => `${item} AS c${i}`).join(", ");
  const { rows } = await query(`SELECT ${named} FROM ${quoteName(source)} WHERE ${sql.where} GROUP BY 1, 2`, signal);
  return rows.map(([row, column, count, value = count]) => ({
    row: Number(row),
    column: Number(column),
    count: Number(count),
    value: Number(value ?? Number.NaN),
  }));
}

export interface Chunk {
  readonly id: number;
  /** Null for a view chunk that was lost. */
  readonly home: string | null;
  /** Null for a chunk of aggregates. */
  readonly rows: number | null;
  readonly bytes: number | null;
  /** By the name of a dimension. Empty for a chunk that holds groups by their hash. */
  readonly bounds: ReadonlyMap<string, Range>;
}

export const MOST_CHUNKS = 5000;

export async function fetchChunks(source: string, signal: AbortSignal): Promise<Chunk[]> {
  const sql = `SELECT chunk, home, rows, bytes, bounds FROM sys.chunks WHERE name = $1
    ORDER BY rows DESC, chunk LIMIT ${MOST_CHUNKS}`;
  const numberOf = (end: number | string): number => (typeof end === "string" ? Date.parse(end) / 1000 : end);
  const { rows: found } = await query(sql, signal, [source]);
  const chunks = found.map(([id, home, rows, bytes, text]): Chunk => {
    const bounds: Record<string, (number | string)[]> = JSON.parse(String(text ?? "{}"));
    return {
      id: Number(id),
      home: home === null ? null : String(home),
      rows: rows === null ? null : Number(rows),
      bytes: bytes === null ? null : Number(bytes),
      bounds: new Map(Object.entries(bounds).map(([name, [low, high]]) => [name, [numberOf(low), numberOf(high)]])),
    };
  });
  return chunks.sort((a, b) => a.id - b.id);
}
