/**
 * Guesses the type of a new array's column from its values.
 *
 * Each value has a `Kind`, which is one bit. A column collects the bits of all its values, and its type is the
 * narrowest that loses none of them:
 *
 *     1, 2         int64
 *     1, 2.5       double
 *     007, 012     string, as leading zeros mark a code
 *     1, 2, many   string
 */
import { type Column, isNull, type StringColumn, stringAt, stringsOf } from "../../shared/data/columns/column.ts";
import type { Typing } from "../../shared/data/source.ts";
import { type DataType, isInteger } from "../../shared/data/types.ts";
import { angleUnitOf, statedAngleUnit } from "../../shared/data/values/angles.ts";
import { showValue } from "../../shared/data/values/display.ts";
import { Kind } from "../../shared/data/values/kinds.ts";
import { decimalMarkOf } from "../../shared/data/values/numbers.ts";
import { type PlainNumbers, plainNumbersOf, UNUSUAL } from "../../shared/data/values/plain-numbers.ts";
import { kindOfText } from "../../shared/data/values/text-kinds.ts";

const WHOLE_NUMBERS = Kind.INTEGER | Kind.WIDE | Kind.HEX | Kind.WHOLE;
const FRACTIONS = Kind.REAL | Kind.COMMA | Kind.ANGLE;
const NUMBERS = WHOLE_NUMBERS | FRACTIONS | Kind.PADDED | Kind.HUGE;
const ID_NAME = /^id[_ ]|(?:^|[^a-z])(?:o|ev|obj|object|cand|source|src|exp|geoname)?id$/i;
const CAMEL_ID_NAME = /[a-z]I[dD]$/;
/** Strings that may have been numbers in JSON: numbers that a double would change, and words for a missing number. */
const UNQUOTED = /^(?:-?\d{16,}|-?[\d.]{5,}e\+?\d+|NaN|-?Infinity|N\/?A|null)$/i;

/** Some of a column's values. */
export interface Sighting {
  readonly column: Column;
  readonly type: DataType;
  readonly typing: Typing;
  readonly unit?: string;
  /** 1 for a row that could not be read, and says nothing. */
  readonly ignored?: Uint8Array;
  placeOf(row: number): string;
}

/** What one column has held so far, and so the narrowest type that loses none of it. */
export class Evidence {
  private kinds = 0;
  /** The types that the files gave the column where it had values. Numbers of no declared type count as `int64`. */
  private readonly held = new Set<DataType>();
  /** The type that a file declared for the column while it had no values. */
  private empty?: DataType;
  private isText = false;
  private values = 0;
  private words = 0;
  private firstWord?: string;
  private inFile: { hasPoint: boolean; firstComma?: string } = { hasPoint: false };
  private angles;
  /** The column's first value that is no number, with its place. */
  firstText?: string;
  /** The units that the files state for the column. */
  readonly units = new Set<string>();

  /** `name` is the column's name in the array, and `sourceName` its name in the file. */
  constructor(
    readonly name: string,
    readonly sourceName = name,
  ) {
    this.angles = angleUnitOf(sourceName) ?? angleUnitOf(name);
  }

  /** Whether the column holds numbers, and shows that the current file's decimal mark is a point. */
  get showsPoints(): boolean {
    return this.inFile.hasPoint && !this.isText && (this.kinds & ~NUMBERS) === 0;
  }

  /** The first word, if the column is text only because a few of its values are words. */
  get strayWord(): string | undefined {
    return !this.isText && this.words * 4 <= this.values ? this.firstWord : undefined;
  }

  get isEmpty(): boolean {
    return this.kinds === 0 && this.empty === undefined && this.values === 0;
  }

  add(sighting: Sighting): void {
    const { column, type, typing, unit } = sighting;
    const isDeclared = typing === "declared";
    if (unit) this.units.add(unit);
    this.angles = statedAngleUnit(unit) ?? this.angles;
    if (column.length === 0 || (column.nulls && !column.nulls.includes(0))) {
      if (isDeclared) this.empty ??= type;
    } else if (column.kind === "string") {
      this.addTexts(column, sighting);
    } else if (type === "double" && !isDeclared) {
      this.held.add("int64");
      this.kinds |= column.values.every(Number.isSafeInteger) ? Kind.INTEGER : Kind.REAL;
    } else {
      this.held.add(type);
      if (isInteger(type)) this.kinds |= column.low ? Kind.WIDE : Kind.INTEGER;
      else this.kinds |= type === "bool" ? Kind.BOOL : type === "timestamp" ? Kind.TIME : Kind.REAL;
    }
  }

  private addTexts(column: StringColumn, { typing, ignored, placeOf }: Sighting): void {
    this.held.add("string");
    // After this many words the column is text whatever follows, and the words are no strays.
    if (this.words > 1000) {
      this.firstWord = undefined;
      return;
    }
    const { inFile } = this;
    const honoured = this.honouredKinds(column, typing);
    const plain = ignored ? undefined : plainNumbersOf(column);
    if (plain) this.addPlain(plain, honoured !== undefined);
    if (plain && !(plain.seen & UNUSUAL)) return;
    const isMostlyPlain = plain && plain.seen !== UNUSUAL;
    const texts = isMostlyPlain ? undefined : stringsOf(column);
    const quoted = (row: number): string => `${showValue(stringAt(column, row), "string")} (${placeOf(row)})`;
    for (let row = 0; row < column.length; row++) {
      if (isNull(column, row) || ignored?.[row] || (plain && plain.kinds[row] !== UNUSUAL)) continue;
      const text = texts ? texts[row] : stringAt(column, row);
      const kind = kindOfText(text, this.angles);
      this.kinds |= kind;
      if (honoured !== undefined && !(kind & honoured)) this.isText = true;
      this.values++;
      if (kind & (Kind.REAL | Kind.WHOLE)) inFile.hasPoint ||= decimalMarkOf(text.trim()) === ".";
      if (kind === Kind.COMMA) inFile.firstComma ??= quoted(row);
      if (kind !== Kind.WORD) continue;
      this.words++;
      this.firstWord ??= quoted(row);
      this.firstText ??= this.firstWord;
    }
  }

  /** Takes in all the plain numbers of a column at once. None of them gives another type to one that `isText`. */
  private addPlain({ kinds, seen, showsPoint }: PlainNumbers, isText: boolean): void {
    let count = kinds.length;
    if (seen & UNUSUAL || kinds.includes(0))
      for (let row = 0; row < kinds.length; row++) if (kinds[row] === 0 || kinds[row] === UNUSUAL) count--;
    this.values += count;
    this.kinds |= seen & ~UNUSUAL;
    this.isText ||= isText && count > 0;
    this.inFile.hasPoint ||= showsPoint;
  }

  /**
   * For a column that its file calls text: the kinds of value that may still give it another type. Undefined if any
   * may.
   */
  private honouredKinds(column: StringColumn, typing: Typing): number | undefined {
    if (typing === "declared") return this.angles ? Kind.ANGLE : 0;
    return typing === "json" && !stringsOf(column).some((text) => UNQUOTED.test(text))
      ? Kind.ANGLE | Kind.TIME
      : undefined;
  }

  /** Each file has its own decimal mark. If this file `usesPoints`, a value such as `1,5` was a word and no number. */
  endFile(usesPoints: boolean): void {
    if (usesPoints && this.inFile.firstComma) {
      this.kinds |= Kind.WORD;
      this.firstWord ??= this.inFile.firstComma;
    }
    this.inFile = { hasPoint: false };
  }

  attributeType(): DataType {
    const { kinds, held } = this;
    const [only] = held;
    if (held.size === 1 && only !== "string" && only !== "int64") return only;
    if (this.isText) return "string";
    if (kinds === 0) return this.empty ?? "string";
    if (kinds === Kind.BOOL) return "bool";
    if (kinds === Kind.TIME) return "timestamp";
    // Leading zeros mark a code, unless they line up angles.
    const isCode = kinds & Kind.PADDED && !(this.angles && kinds & FRACTIONS);
    if (kinds & (~NUMBERS | Kind.HUGE) || isCode) return "string";
    const isId = (ID_NAME.test(this.name) || CAMEL_ID_NAME.test(this.name)) && held.has("string");
    const mustBeExact = isId || (kinds & (Kind.WIDE | Kind.HEX)) !== 0;
    if (kinds & FRACTIONS) return mustBeExact ? "string" : "double";
    return kinds & Kind.WHOLE && !mustBeExact ? "double" : "int64";
  }

  /** A dimension cannot be text, so a value that does not fit is left to be a bad row. Undefined if none would fit. */
  dimensionType(): DataType | undefined {
    const { kinds } = this;
    if (kinds === 0 ? this.empty === "timestamp" : kinds & Kind.TIME) return "timestamp";
    if (kinds !== 0 && !(kinds & NUMBERS)) return undefined;
    // That the first positions were whole degrees says nothing of the next.
    if (this.angles) return "double";
    return (kinds === 0 ? isInteger(this.empty ?? "double") : !(kinds & (FRACTIONS | Kind.WHOLE))) ? "int64" : "double";
  }
}
