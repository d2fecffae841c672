/** All that the maps ask of the cluster. */

import { quoteName, sqlName } from "../../shared/data/sql-names.ts";
import type { JsonValue } from "../../shared/data/values/display.ts";
import type { SqlResult } from "../../shared/wire/protocol/api.ts";
import { query } from "../cluster/api.ts";
import { isOrdinary, MOST_ORDINARY } from "../cluster/sql-text.ts";
import { areDegrees } from "./guess.ts";
import type { Source } from "./picture.ts";
import type { Axes, Axis, Extent, Grid, Point, Range } from "./space.ts";

const KINDS = new Map<JsonValue, Axis["kind"]>([
  ["int32", "integer"],
  ["int64", "integer"],
  ["float", "real"],
  ["double", "real"],
  ["timestamp", "time"],
  ["date", "time"],
]);

function fromOf(source: Source): string {
  return "name" in source ? sqlName(source.name) : `(${source.query}\n) AS result`;
}

/** The columns that are numbers or times. */
export async function fetchColumns(source: Source, signal: AbortSignal): Promise<Axis[]> {
  const described =
    "name" in source
      ? (await query(`DESCRIBE ${fromOf(source)}`, signal)).rows
      : (await query(`SELECT * FROM ${fromOf(source)} LIMIT 0`, signal)).columns.map(({ name, type }) => [name, type]);
  return described.flatMap(([column, type, role]) => {
    const [name, kind] = [String(column), KINDS.get(type)];
    const sql = kind === "time" ? `EPOCH(${quoteName(name)})` : quoteName(name);
    return kind ? { name, kind, isDimension: role === "dimension", sql } : [];
  });
}

/** Undefined if no row has a position. */
export async function fetchExtent(source: Source, [x, y]: Axes, signal: AbortSignal): Promise<Extent | undefined> {
  const rangesOf = async (terms: readonly string[]): Promise<Range[] | undefined> => {
    const items = terms.map((term) => `MIN(${term}), MAX(${term})`).join(", ");
    const sql = `SELECT ${items} FROM ${fromOf(source)} WHERE ${isOrdinary(x.sql)} AND ${isOrdinary(y.sql)}`;
    const [ends] = (await query(sql, signal)).rows;
    return ends[0] === null ? undefined : terms.map((_, i) => [Number(ends[2 * i]), Number(ends[2 * i + 1])]);
  };
  const [xs, ys] = (await rangesOf([x.sql, y.sql])) ?? [];
  if (!xs) return undefined;
  const width = ([low, high]: Range): number => high - low;
  const from = (least: number): string => `${x.sql} - 360 * FLOOR((${x.sql} / 360) + ${-least / 360})`;
  const turned = width(xs) > 180 && areDegrees({ x: xs, y: ys }) && (await rangesOf([from(0), from(-180)]));
  return { x: xs, y: ys, lon: (turned || [xs]).reduce((a, b) => (width(a) < width(b) ? a : b)) };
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

/** The columns in which a NaN or an infinity has been seen. Only those are filtered, as that slows a query by a fifth. */
const withOddValues = new Set<string>();

/** The nodes do the grouping, so only the cells travel. */
export async function fetchCells(
  source: Source,
  grid: Grid,
  measure: Measure | undefined,
  signal: AbortSignal,
): Promise<Cell[]> {
  const { sql } = grid;
  const items = [sql.row, sql.column, "COUNT(*)"];
  const measured = `${fromOf(source)}.${measure?.column.sql}`;
  const isFiltered = withOddValues.has(measured);
  if (measure) {
    const term = measure.column.sql;
    items.push(
      `${measure.aggregate}(CAST(${term} AS double))${isFiltered ? ` FILTER (WHERE ${isOrdinary(term)})` : ""}`,
    );
  }
  const named = items.map((item, i) => `${item} AS c${i}`).join(", ");
  const { rows } = await query(`SELECT ${named} FROM ${fromOf(source)} WHERE ${sql.where} GROUP BY 1, 2`, signal);
  if (measure && !isFiltered && rows.some(([, , , value]) => !(Math.abs(Number(value)) <= MOST_ORDINARY))) {
    withOddValues.add(measured);
    return fetchCells(source, grid, measure, signal);
  }
  return rows.map(([row, column, count, value = count]) => ({
    row: Number(row),
    column: Number(column),
    count: Number(count),
    value: Number(value ?? Number.NaN),
  }));
}

export function rowsOfCell(source: Source, { sql }: Grid, { row, column }: Cell): string {
  return `SELECT * FROM ${fromOf(source)}\nWHERE ${sql.where}\n  AND ${sql.row} = ${row}\n  AND ${sql.column} = ${column}`;
}

/** A row that has no position along these axes is left out. */
export function positionsIn({ columns, rows }: SqlResult, axes: Axes): Point[] {
  const places = axes.map((axis) => columns.findIndex(({ name }) => name === axis.name));
  return rows.flatMap((row): Point[] => {
    const [x, y] = places.map((place, i) =>
      axes[i].kind === "time" ? Date.parse(String(row[place])) / 1000 : Number(row[place] ?? Number.NaN),
    );
    return Number.isFinite(x + y) ? [[x, y]] : [];
  });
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
