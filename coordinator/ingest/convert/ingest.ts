import { inDegrees, unitToConvert } from "../../../formats/common/position-units.ts";
import { sumOf, upTo } from "../../../shared/base/collections.ts";
import { fail } from "../../../shared/base/errors.ts";
import {
  asNumbers,
  type Column,
  constantColumn,
  counting,
  isNull,
  type NumberColumn,
  numberColumn,
  valueAt,
} from "../../../shared/data/columns/column.ts";
import { endsOf } from "../../../shared/data/columns/ends.ts";
import { KeyTable } from "../../../shared/data/columns/key-table.ts";
import { bytesOf, concatTables, numbersOf, sliceRows, type Table } from "../../../shared/data/columns/table.ts";
import { Op } from "../../../shared/data/net-effect.ts";
import { withNulls } from "../../../shared/data/null-texts.ts";
import {
  type ArraySchema,
  type Dimension,
  fieldsOf,
  identityColumns,
  indexOfName,
  isGuessed,
  isNullable,
} from "../../../shared/data/schema.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import { withSlots } from "../../../shared/data/tables.ts";
import { type DataType, isNumeric } from "../../../shared/data/types.ts";
import { AngleReader } from "../../../shared/data/values/angles.ts";
import { convertColumn } from "../../../shared/data/values/convert.ts";
import { showValue } from "../../../shared/data/values/display.ts";
import { findLostDigits } from "../../../shared/data/values/rounding.ts";
import { learnSpelling, type Spelling, spellingOf } from "../../../shared/data/values/spelling.ts";
import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import { learnFromBlock, OP_COLUMN } from "../../../shared/wire/protocol/batches.ts";
import { type ArrayEntry, bytesOfChunk } from "../../catalog/index.ts";
import type { AssignedBlock, Assignments } from "./assignments.ts";
import { adviceToAlter, type Converted, convertToGuessed, type IncomingColumn } from "./guessed.ts";
import { type ColumnMatch, matchColumns } from "./match-columns.ts";
import { type Blame, type Fault, Rejects } from "./rejects.ts";
import type { Origin, Outgrown, Slice } from "./slice.ts";

const SLICE_BYTES = 64 * 2 ** 20;
/** For so few rows, it is not worth finding out how wide the stored ones are. */
const FEW_ROWS = 64;
const SAMPLED_CHUNKS = 256;
const OP_OF_MODE = { insert: Op.INSERT, upsert: Op.UPSERT, ignore: Op.IGNORE, delete: Op.DELETE, changes: Op.SKIP };
const OP_OF_WORD = new Map<string, number>([
  ["insert", Op.INSERT],
  ["update", Op.UPSERT],
  ["delete", Op.DELETE],
]);
const NO_UPSERT = "a DUPLICATES array has no identity by which to replace a row";

export type Blocks = AsyncIterable<SourceBlock> | Iterable<SourceBlock>;

/** How to read a source. `null` and `assignments` edit its columns before they are matched to the array's. */
export interface Reading {
  readonly onError?: "abort" | "skip";
  readonly spelling?: Spelling;
  /** Further texts that stand for NULL. */
  readonly null?: readonly string[];
  readonly assignments?: Assignments;
}

/** Where data enters: checks a source's rows against the array, once, and gathers them into slices. */
export class Ingest {
  readonly notices = new Set<string>();
  readonly schema: ArraySchema;
  readonly rejects: Rejects;
  private spelling: Spelling;
  private file?: string;
  /** A slice is handed on once it has this many rows, though it is not full. That spares joining its blocks. */
  enoughRows = Infinity;
  private rowsSeen = 0;
  private readonly sources: Omit<Origin, "number">[] = [];

  constructor(
    private readonly array: Pick<ArrayEntry, "name" | "schema"> & Partial<Pick<ArrayEntry, "chunks">>,
    private readonly reading: Reading = {},
  ) {
    this.schema = array.schema;
    this.rejects = new Rejects(reading.onError === "skip");
    this.spelling = reading.spelling ?? {};
  }

  async *slices(blocks: Blocks, mode: BatchMode, mostRows: number): AsyncGenerator<Slice> {
    if (mode === "upsert" && this.schema.identity.kind === "duplicates")
      fail("bad_input", `an upsert is refused: ${NO_UPSERT}`);
    this.rowsSeen = 0;
    let parts: Slice[] = [];
    let rows = 0;
    let bytes = 0;
    let fittingRows: number | undefined;
    for await (const { block, failures } of this.edited(blocks)) {
      if (mode !== "insert" && rows + block.table.length > FEW_ROWS) fittingRows ??= this.storedRowsInSlice();
      const sliceRowCount = Math.min(mostRows, fittingRows ?? Infinity);
      const match = matchColumns(block, this.schema, mode);
      for (const notice of match.notices) this.notices.add(notice);
      this.learn(block, match);
      for (let from = 0; from < block.table.length; ) {
        const part = this.check(
          { ...block, table: sliceRows(block.table, from, from + sliceRowCount - rows) },
          failures.map((failure) => ({ ...failure, row: failure.row - from })),
          match,
          mode,
        );
        parts.push(part);
        from += part.table.length;
        rows += part.table.length;
        bytes += bytesOf(part.table);
        const isFull = rows >= sliceRowCount || bytes >= SLICE_BYTES;
        if (!isFull && rows < this.enoughRows) continue;
        yield { ...this.joined(parts), isFull };
        [parts, rows, bytes] = [[], 0, 0];
      }
    }
    if (rows > 0) yield this.joined(parts);
  }

  /** Reads a row of a slice's `origins`. */
  originAt(origins: Table, row: number): Origin {
    return { ...this.sources[numbersOf(origins, 0)[row]], number: numbersOf(origins, 1)[row] };
  }

  /** The rows that a slice replaces or deletes are fetched, and may be far wider than its own. */
  private storedRowsInSlice(): number {
    let [rows, bytes, count] = [0, 0, 0];
    for (const chunk of this.array.chunks?.values() ?? []) {
      if (++count > SAMPLED_CHUNKS) break;
      [rows, bytes] = [rows + sumOf(chunk.runs, (run) => run.rows), bytes + bytesOfChunk(chunk)];
    }
    return bytes === 0 ? Infinity : Math.max(FEW_ROWS + 1, Math.floor((SLICE_BYTES * rows) / bytes));
  }

  private joined(parts: readonly Slice[]): Slice {
    if (parts.length === 1) return parts[0];
    const origins = concatTables(parts.map((part) => part.origins));
    let end = 0;
    const outgrown = parts.flatMap(({ outgrown = [], table }) => {
      end += table.length;
      return outgrown.map((each) => ({ ...each, start: end - table.length }));
    });
    const table = concatTables(parts.map((part) => part.table));
    const ops = Buffer.concat(parts.map((part) => part.ops));
    return { table, ops, outgrown, origins, originOf: (row) => this.originAt(origins, row) };
  }

  private async *edited(blocks: Blocks): AsyncGenerator<AssignedBlock> {
    const { spelling = {}, null: nulls, assignments } = this.reading;
    for await (const given of blocks) {
      if (given.fields.length === 0 && given.table.length === 0) continue;
      if (given.file !== this.file) [this.file, this.spelling, this.rowsSeen] = [given.file, spelling, 0];
      this.spelling = given.spelling ?? this.spelling;
      const block = withNulls(given, nulls);
      if (assignments) {
        this.spelling = learnFromBlock(this.spelling, block, fieldsOf(this.schema), assignments.outlines);
        yield* assignments.apply(block, this.spelling, this.notices);
      } else {
        yield { block, failures: [] };
      }
    }
  }

  private learn({ table }: SourceBlock, match: ColumnMatch): void {
    const columns = fieldsOf(this.schema).flatMap(({ name, type }, i) =>
      match.columns[i] < 0 ? [] : [{ name: this.sourceNameOf(name), column: table.columns[match.columns[i]], type }],
    );
    this.spelling = learnSpelling(this.spelling, columns);
    if (this.spelling.commaColumns)
      this.notices.add("the numbers have decimal commas, so in a column that has them a point separates thousands");
  }

  private sourceNameOf(name: string): string {
    return this.reading.assignments?.sourceNameOf(name) ?? name;
  }

  private check(block: SourceBlock, failures: AssignedBlock["failures"], match: ColumnMatch, mode: BatchMode): Slice {
    const { table } = block;
    const faults = new Map<number, Fault>();
    const blame: Blame = (row, fault) => faults.has(row) || faults.set(row, fault);
    if (match.problem >= 0) {
      for (let row = 0; row < table.length; row++) {
        const reason = valueAt(table.columns[match.problem], row);
        if (reason) blame(row, { reason: String(reason) });
      }
    }
    const ops =
      match.op < 0 ? new Uint8Array(table.length).fill(OP_OF_MODE[mode]) : this.opsOf(table.columns[match.op], blame);
    const targets = fieldsOf(this.schema);
    const identity = identityColumns(this.schema);
    for (const { name, row, fault } of failures) {
      const target = indexOfName(targets, name);
      const isNeeded = ops[row] !== Op.DELETE || target < 0 || identity.includes(target);
      if (row >= 0 && row < table.length && isNeeded) blame(row, fault);
    }
    const converted = match.columns.map((source, target) => this.convert(block, source, target, ops, blame));
    const columns = converted.map(({ column }) => column);
    const outgrown = converted.flatMap((each) => each.outgrown ?? []);

    const origins = this.originsOf(block, match);
    const originOf = (row: number): Origin => this.originAt(origins, row);
    for (const [row, fault] of [...faults].sort(([a], [b]) => a - b)) {
      this.rejects.add(originOf(row), fault);
      ops[row] = Op.SKIP;
    }
    return { table: withSlots(this.schema, { columns, length: table.length }), ops, outgrown, origins, originOf };
  }

  private originsOf({ fields, table, file }: SourceBlock, match: ColumnMatch): Table {
    const { length } = table;
    const unit = fields[match.line]?.type === "double" ? "line" : "row";
    const last = this.sources.at(-1);
    if (!last || last.file !== file || last.unit !== unit) this.sources.push({ file, unit });
    const numbers = unit === "line" ? numbersOf(table, match.line) : counting(this.rowsSeen + 1, length);
    this.rowsSeen += length;
    return { columns: [constantColumn("double", length, this.sources.length - 1), numberColumn(numbers)], length };
  }

  private opsOf(words: Column, blame: Blame): Uint8Array {
    const distinct = new KeyTable();
    const numbers = distinct.intern({ columns: [words], length: words.length });
    const [spelled] = distinct.keys.columns;
    const meant = upTo(distinct.size).map((i) => OP_OF_WORD.get(String(valueAt(spelled, i)).trim().toLowerCase()));
    const hasNoUpsert = this.schema.identity.kind === "duplicates";
    const ops = new Uint8Array(words.length);
    for (let row = 0; row < ops.length; row++) {
      const op = meant[numbers[row]];
      ops[row] = op === undefined || (op === Op.UPSERT && hasNoUpsert) ? Op.SKIP : op;
      if (ops[row] !== Op.SKIP) continue;
      const reason = op === undefined ? "is not insert, update or delete" : `is refused: ${NO_UPSERT}`;
      blame(row, { column: OP_COLUMN, value: showValue(valueAt(words, row), "string"), reason });
    }
    return ops;
  }

  private convert(
    block: SourceBlock,
    source: number,
    target: number,
    ops: Uint8Array,
    blame: Blame,
  ): { column: Column; outgrown?: Outgrown } {
    const targets = fieldsOf(this.schema);
    const { name, type } = targets[target];
    const given = block.table.columns[source] ?? constantColumn(type, ops.length, null);
    if (name === "") return { column: given };
    const { type: from = type, unit: stated } = block.fields[source] ?? {};
    const identifies = identityColumns(this.schema).includes(target);
    const dimension = this.schema.dimensions.at(target);
    const sourceName = this.sourceNameOf(name);
    const route = { sourceName, name, isCoordinate: dimension?.type === "double", neighbours: targets };
    const unit = isNumeric(type) ? unitToConvert(stated, route) : undefined;
    const show = (row: number): string =>
      showValue(valueAt(given, row), from) + (unit && !isNull(given, row) ? ` (${stated})` : "");
    const refuse = (row: number, reason: string): void => {
      if (identifies || ops[row] !== Op.DELETE) blame(row, { column: sourceName, value: show(row), reason });
    };
    const spelling = spellingOf(this.spelling, sourceName);
    const angles = given.kind === "string" ? new AngleReader([sourceName, name], this.notices, stated) : undefined;
    const incomingOf = (column: Column, columnType: DataType): IncomingColumn => ({
      given: column,
      from: columnType,
      convert: (values, to, onBad) => convertColumn(values, columnType, to, onBad, spelling, angles),
      refuse,
      isId: (identifies && this.schema.identity.kind === "key") || /id$/i.test(name),
      advice: (advised) => adviceToAlter(this.array.name ?? "", name, advised),
    });
    let incoming = incomingOf(given, from);
    if (unit) {
      incoming = incomingOf(inDegrees(given, from, incoming.convert(given, "double", refuse), unit, refuse), "double");
      if (!unit.isSexagesimal) this.notices.add(`${sourceName} is in ${stated?.trim()}, and was converted to degrees`);
    }
    const { column, needs } = (isGuessed(this.schema, target) ? convertToGuessed : convertToDeclared)(incoming, type);
    if (column.nulls && !isNullable(this.schema, target)) {
      for (let row = 0; row < ops.length; row++)
        if (isNull(column, row)) refuse(row, "is not allowed: the column must have a value");
    }
    if (dimension) checkBounds(asNumbers(column), dimension, ops, refuse);
    return { column, outgrown: needs && { column: target, start: 0, needs, show } };
  }
}

/** Whoever declares a `float` or a `double` asks for rounding, but an integer keeps every digit. */
function convertToDeclared({ given, from, convert, refuse }: IncomingColumn, type: DataType): Converted {
  const column = convert(given, type, refuse);
  if (type === "int64") findLostDigits(given, from, column, refuse);
  return { column };
}

function checkBounds(
  { values, low: residues }: NumberColumn,
  { type, low, high }: Dimension,
  ops: Uint8Array,
  refuse: (row: number, reason: string) => void,
): void {
  const widest = type === "double" ? Number.MAX_VALUE : 2 ** 53;
  const [least, most] = [low ?? -widest, high ?? widest];
  const ends = endsOf(values);
  if (ends.least >= least && ends.most <= most && !ends.hasNaN && !residues) return;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (value >= least && value <= most && (residues === null || residues[row] === 0)) continue;
    if (!Number.isFinite(value)) {
      refuse(row, "is not allowed: a dimension must be finite");
    } else if (Math.abs(value) > widest || residues?.[row]) {
      refuse(row, `is outside what a dimension can hold, ${showValue(-widest, type)}..${showValue(widest, type)}`);
    } else if (ops[row] !== Op.DELETE) {
      // A row outside the bounds is simply not there to be deleted.
      const [from, to] = [low, high].map((bound) => (bound === null ? "*" : showValue(bound, type)));
      refuse(row, `is outside ${from}..${to}`);
    }
  }
}
