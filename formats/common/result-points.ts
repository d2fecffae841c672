/** The point of each row of a result, for the formats that maps read. */
import { fail } from "../../shared/base/errors.ts";
import { asNumbers, isNull } from "../../shared/data/columns/column.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { axisNamed, positionsAmong } from "../../shared/data/geometry/position-names.ts";
import { type Field, isNumeric } from "../../shared/data/types.ts";
import { toJson } from "../../shared/data/values/display.ts";

export interface PointOptions {
  /** The columns of the longitude and the latitude, in degrees. By default a pair with usual names. */
  readonly geometry?: readonly [string, string];
  readonly onNotice?: (notice: string) => void;
}

/** Longitudes within ±180, and latitudes. Both are NaN where a row has no position. */
export interface Points {
  readonly x: Float64Array;
  readonly y: Float64Array;
}

export class ResultPoints {
  /** The places of the position's columns among the fields. */
  readonly lon: number;
  readonly lat: number;
  private rows = 0;
  private unplaced = 0;
  private wrapped = 0;

  /** `format` is its name in messages. */
  constructor(
    private readonly format: string,
    private readonly fields: readonly Field[],
    private readonly options: PointOptions,
  ) {
    const [lon, lat] = (options.geometry ?? usualNamesIn(fields, format)).map((name) => placeOf(name, fields));
    if (lon === lat) fail("bad_input", `--geometry needs two columns, not ${fields[lon].name} twice`);
    if (axisNamed(fields[lon].name) === "latitude")
      fail("bad_input", `--geometry names the longitude first, and ${fields[lon].name} is named like a latitude`);
    if (axisNamed(fields[lat].name) === "longitude")
      fail("bad_input", `--geometry names the latitude second, and ${fields[lat].name} is named like a longitude`);
    [this.lon, this.lat] = [lon, lat];
  }

  /** The points of the result's next table. */
  next(table: Table): Points {
    const [x, y] = [this.degreesOf(table, this.lon, 360), this.degreesOf(table, this.lat, 90)];
    for (let row = 0; row < table.length; row++) {
      if (Number.isNaN(x[row]) || Number.isNaN(y[row])) {
        x[row] = y[row] = Number.NaN;
        this.unplaced++;
      } else if (Math.abs(x[row]) > 180) {
        x[row] = withinHalfTurn(x[row]);
        this.wrapped++;
      }
    }
    this.rows += table.length;
    return { x, y };
  }

  /** Tells of the rows whose point is missing or was moved. */
  finish(): void {
    const { rows, unplaced, wrapped, fields, lon } = this;
    const { onNotice } = this.options;
    const of = (count: number): string => `${count.toLocaleString("en-US")} of ${rows.toLocaleString("en-US")} rows`;
    if (unplaced > 0) onNotice?.(`the geometry is null in ${of(unplaced)}, for want of a position`);
    if (wrapped > 0)
      onNotice?.(`the geometry has ${fields[lon].name} moved by 360 degrees into -180..180 in ${of(wrapped)}`);
  }

  private degreesOf(table: Table, place: number, most: number): Float64Array {
    const { name, type } = this.fields[place];
    const column = asNumbers(table.columns[place]);
    const degrees = column.values.slice();
    for (let row = 0; row < table.length; row++) {
      if (isNull(column, row)) degrees[row] = Number.NaN;
      // A float becomes the number that it is shown as.
      else if (type === "float") degrees[row] = Number(toJson(degrees[row], type));
      if (Math.abs(degrees[row]) > most)
        fail(
          "bad_input",
          `row ${this.rows + row + 1}, column ${name}: ${degrees[row]} is outside -${most}..${most}; ` +
            `${this.format} takes degrees, and --geometry names the longitude first`,
        );
    }
    return degrees;
  }
}

/** The sum has no more decimals than the longitude had: 350.1 gives -9.9, and not -9.899999999999977. */
function withinHalfTurn(longitude: number): number {
  const [, decimals = ""] = String(longitude).split(".");
  return Number((longitude - 360 * Math.sign(longitude)).toFixed(decimals.length));
}

function findName(name: string, fields: readonly Field[]): number {
  const exact = fields.findIndex((field) => field.name === name);
  return exact >= 0 ? exact : fields.findIndex((field) => field.name.toLowerCase() === name.toLowerCase());
}

/** Names such as `x` and `y` do not count, because they are seldom degrees. */
function usualNamesIn(fields: readonly Field[], format: string): readonly string[] {
  return (
    positionsAmong(fields.map(({ name }) => name)).find(({ names }) => names.every(axisNamed))?.names ??
    fail("bad_input", `${format} needs a position: name two of ${namesOf(fields)} with --geometry lon,lat`)
  );
}

function placeOf(name: string, fields: readonly Field[]): number {
  const place = findName(name, fields);
  if (place < 0) fail("bad_input", `--geometry: the result has no column ${name}, only ${namesOf(fields)}`);
  if (!isNumeric(fields[place].type))
    fail("bad_input", `the column ${name} is of the type ${fields[place].type}, and a position needs numbers`);
  return place;
}

function namesOf(fields: readonly Field[]): string {
  return fields.map(({ name }) => name).join(", ");
}
