import { checkLimit } from "../../shared/base/limits.ts";
import { buildColumn } from "../../shared/data/columns/column.ts";
import { foldName } from "../../shared/data/schema.ts";
import { RESERVED_PREFIX, type SourceBlock } from "../../shared/data/source.ts";
import type { DataType } from "../../shared/data/types.ts";
import { blockOfColumns, lineColumn, type NamedColumn, problemColumns } from "../common/blocks.ts";
import { type ReadOptions, sourceOf } from "../common/format.ts";
import { wantsPoints } from "../common/geometry.ts";
import { checkCrs, flattenFeature, isFeature, isFeatureCollection, isObject } from "./geojson.ts";

type Scalar = string | number | boolean;

/** The first block shows which columns there are, and what they hold, so blocks are large. */
const BLOCK_CHARACTERS = 2 ** 20;
/** A row has a value in every column that any row has had, so a little text can make very many. */
const BLOCK_VALUES = 2 ** 22;

/** Gathers JSON objects, or GeoJSON features, into blocks. A key that a row lacks is NULL. */
export class JsonRows {
  /** Every key so far. Rows without a value are holes. */
  private readonly values = new Map<string, Scalar[]>();
  private readonly nested = new Map<string, string>();
  private readonly expected: Set<string>;
  private readonly wantsPoints: boolean;
  private problems: string[] = [];
  private lines: number[] = [];
  private characters = 0;
  length = 0;
  /** Whether `take` has been called. */
  hasGiven = false;

  constructor(private readonly options: ReadOptions) {
    this.expected = new Set(options.expected.map(foldName));
    this.wantsPoints = wantsPoints(options);
  }

  get isFull(): boolean {
    return this.characters >= BLOCK_CHARACTERS || this.length * this.values.size >= BLOCK_VALUES;
  }

  /** Adds a row whose text was `characters` long. Without `line`, errors name a row by its number. */
  add(row: unknown, characters: number, line?: number): void {
    let problem: string | undefined;
    if (isFeature(row)) {
      this.checkCrs(row);
      this.checkCrs(row.geometry);
      const wrongGeometry = flattenFeature(row, (name, value) => this.put(name, value));
      if (this.wantsPoints) problem = wrongGeometry;
    } else if (isFeatureCollection(row)) {
      problem = "is a whole FeatureCollection, which is read only as a .geojson file";
    } else if (isObject(row)) {
      for (const name in row) this.put(name, row[name]);
    } else {
      problem = `is ${kindOf(row)}, not an object with a key for each column`;
    }
    this.endRow(problem, characters, line);
  }

  /** Checks the coordinate system of a feature, of its geometry, or of the collection that holds it. */
  checkCrs(object: unknown): void {
    if (this.wantsPoints) checkCrs(object, sourceOf(this.options));
  }

  /** `problem` completes a sentence that begins "the row". */
  endRow(problem: string | undefined, characters: number, line?: number): void {
    if (problem !== undefined) this.problems[this.length] = problem;
    if (line !== undefined) this.lines.push(line);
    this.characters += characters;
    this.length++;
  }

  /** The rows since the last call. */
  take(): SourceBlock {
    const { length, problems } = this;
    const columns: NamedColumn[] = [];
    const add = (name: string, values: readonly Scalar[]): void => {
      const type = typeOf(values);
      const convert = type === "string" ? String : Number;
      const column = buildColumn(type, length, (row) => (values[row] === undefined ? null : convert(values[row])));
      columns.push({ name, type, column });
    };
    const unreadable = [...this.nested].map(([name, type]) => ({ name, type }));
    for (const [name, values] of this.values) {
      if (!this.nested.has(name)) add(name, values);
      values.length = 0;
    }
    // With no good row to show the columns, the error would be that they are missing, and not what is wrong.
    if (Object.keys(problems).length === length) {
      const given = new Set(columns.map(({ name }) => foldName(name)));
      for (const name of this.options.expected) if (!given.has(foldName(name))) add(name, []);
    }
    columns.push(...problemColumns(problems, length));
    if (this.lines.length > 0) columns.push(lineColumn(this.lines));
    [this.problems, this.lines, this.characters, this.length] = [[], [], 0, 0];
    this.hasGiven = true;
    return { ...blockOfColumns(columns, length), file: this.options.file, unreadable };
  }

  private put(name: string, value: unknown): void {
    let values = this.values.get(name);
    if (!values) {
      if (name.startsWith(RESERVED_PREFIX)) return;
      checkLimit(this.values.size + 1, "sourceColumns", `${sourceOf(this.options)}: the number of columns`);
      this.values.set(name, (values = []));
    }
    if (typeof value === "string" && /\p{Surrogate}/u.test(value)) {
      this.cannotStore(name, "a string that is not well-formed Unicode");
    } else if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") {
      values[this.length] = value;
    } else if (value !== null) {
      this.cannotStore(name, kindOf(value));
    }
  }

  /** A value that cannot be stored makes a bad row if the array has its column. Any other such column is left out. */
  private cannotStore(name: string, kind: string): void {
    if (this.expected.has(foldName(name)))
      this.problems[this.length] ??= `has ${kind} as its ${name}, which cannot be stored`;
    else if (!this.nested.has(name)) this.nested.set(name, kind.replace(/^an? /, "JSON "));
  }
}

function kindOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "an array";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

/** A column of mixed types is sent as text, which loses nothing, for the coordinator to check. */
function typeOf(values: readonly Scalar[]): DataType {
  let type: DataType | undefined;
  for (const value of values) {
    if (value === undefined) continue;
    if (typeof value === "string" || (type && (type === "bool") !== (typeof value === "boolean"))) return "string";
    if (typeof value === "boolean") type = "bool";
    else type = type !== "double" && Number.isSafeInteger(value) ? "int64" : "double";
  }
  return type ?? "string";
}
