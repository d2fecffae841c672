import { fail } from "../../shared/base/errors.ts";
import { withUniqueNames } from "../../shared/data/column-names.ts";
import { asNumbers, isNull } from "../../shared/data/columns/column.ts";
import { pickColumns, type Table } from "../../shared/data/columns/table.ts";
import { axisNamed, positionsAmong } from "../../shared/data/geometry/position-names.ts";
import { type Field, isNumeric } from "../../shared/data/types.ts";
import { toJson } from "../../shared/data/values/display.ts";
import { jsonObjects } from "../result-writers.ts";

export interface GeoJsonOptions {
  /** The columns of the longitude and the latitude, in degrees. By default a pair with usual names. */
  readonly geometry?: readonly [string, string];
  readonly onNotice?: (notice: string) => void;
}

/** Gives out a FeatureCollection of points, one to a line. The other columns are each point's properties. */
export async function* writeGeoJson(
  named: readonly Field[],
  tables: AsyncIterable<Table>,
  { geometry, onNotice }: GeoJsonOptions = {},
): AsyncGenerator<string> {
  const fields = withUniqueNames(named);
  const [lon, lat] = (geometry ?? usualNamesIn(fields)).map((name) => placeOf(name, fields));
  if (lon === lat) fail("bad_input", `--geometry needs two columns, not ${fields[lon].name} twice`);
  if (axisNamed(fields[lon].name) === "latitude")
    fail("bad_input", `--geometry names the longitude first, and ${fields[lon].name} is named like a latitude`);
  if (axisNamed(fields[lat].name) === "longitude")
    fail("bad_input", `--geometry names the latitude second, and ${fields[lat].name} is named like a longitude`);
  const others = [...fields.keys()].filter((place) => place !== lon && place !== lat);
  const otherFields = others.map((place) => fields[place]);
  let [rows, unplaced, wrapped] = [0, 0, 0];

  const degreesAt = (table: Table, place: number, row: number, most: number): number | undefined => {
    const { name, type } = fields[place];
    const column = asNumbers(table.columns[place]);
    if (isNull(column, row) || Number.isNaN(column.values[row])) return undefined;
    const degrees = Number(toJson(column.values[row], type));
    if (Math.abs(degrees) <= most) return degrees;
    return fail(
      "bad_input",
      `row ${rows + row + 1}, column ${name}: ${degrees} is outside -${most}..${most}; ` +
        "GeoJSON takes degrees, and --geometry names the longitude first",
    );
  };
  const geometryAt = (table: Table, row: number): string => {
    const [x, y] = [degreesAt(table, lon, row, 360), degreesAt(table, lat, row, 90)];
    if (x === undefined || y === undefined) {
      unplaced++;
      return "null";
    }
    if (Math.abs(x) > 180) wrapped++;
    return `{"type":"Point","coordinates":[${withinHalfTurn(x)},${y}]}`;
  };

  yield '{"type":"FeatureCollection","features":[';
  for await (const table of tables) {
    yield jsonObjects(otherFields, pickColumns(table, others))
      .map(
        (properties, row) =>
          `${rows + row > 0 ? "," : ""}\n{"type":"Feature","geometry":${geometryAt(table, row)},"properties":${properties}}`,
      )
      .join("");
    rows += table.length;
  }
  yield "\n]}\n";
  const of = (count: number): string => `${count.toLocaleString("en-US")} of ${rows.toLocaleString("en-US")} rows`;
  if (unplaced > 0) onNotice?.(`the geometry is null in ${of(unplaced)}, for want of a position`);
  if (wrapped > 0) onNotice?.(`${fields[lon].name} was moved by 360 degrees into -180..180 in ${of(wrapped)}`);
}

/** The sum has no more decimals than the longitude had: 350.1 gives -9.9, and not -9.899999999999977. */
function withinHalfTurn(longitude: number): number {
  if (Math.abs(longitude) <= 180) return longitude;
  const [, decimals = ""] = String(longitude).split(".");
  return Number((longitude - 360 * Math.sign(longitude)).toFixed(decimals.length));
}

function findName(name: string, fields: readonly Field[]): number {
  const exact = fields.findIndex((field) => field.name === name);
  return exact >= 0 ? exact : fields.findIndex((field) => field.name.toLowerCase() === name.toLowerCase());
}

/** Names such as `x` and `y` do not count, because they are seldom degrees. */
function usualNamesIn(fields: readonly Field[]): readonly string[] {
  return (
    positionsAmong(fields.map(({ name }) => name)).find(({ names }) => names.every(axisNamed))?.names ??
    fail("bad_input", `GeoJSON needs a position: name two of ${namesOf(fields)} with --geometry lon,lat`)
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
