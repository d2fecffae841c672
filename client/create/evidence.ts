import { type Column, isNull } from "../../shared/columns/column.ts";
import { angleUnitOf } from "../../shared/values/angles.ts";
import { showValue } from "../../shared/values/display.ts";
import { Kind, kindOfText } from "../../shared/values/text-kinds.ts";
import { type DataType, isInteger } from "../../shared/values/types.ts";

const WHOLE_NUMBERS = Kind.INTEGER | Kind.WIDE | Kind.HEX | Kind.WHOLE;
const FRACTIONS = Kind.REAL | Kind.COMMA | Kind.ANGLE;
const NUMBERS = WHOLE_NUMBERS | FRACTIONS | Kind.PADDED | Kind.HUGE;
const ID_NAME = /^id[_ ]|(?:^|[^a-z])(?:o|ev|obj|object|cand|source|src|exp|geoname)?id$/i;
const CAMEL_ID_NAME = /[a-z]I[dD]$/;
/** How the Arrow reader spells a decimal. */
const DECIMAL_DIGITS = /^-?\d+e-?\d+$/;

/** Some of a column's values. */
export interface Sighting {
  readonly column: Column;
  readonly type: DataType;
  /** Whether `type` is the writer's choice, and not just how the values were carried. */
  readonly isDeclared: boolean;
  /** 1 for a row that could not be read, and says nothing. */
  readonly ignored?: Uint8Array;
  placeOf(row: number): string;
}

/** What one column has held so far, and so the narrowest type that loses none of it. */
export class Evidence {
  private kinds = 0;
  /** The types that the files gave it where it had values, with `int64` for numbers of no declared type… */
  private readonly held = new Set<DataType>();
  /** …and where it had none. */
  private empty?: DataType;
  private values = 0;
  private words = 0;
  private firstWord?: string;
  private readonly angles;

  /** `sourceName` is the file's name for it. */
  constructor(
    readonly name: string,
    sourceName = name,
  ) {
    this.angles = angleUnitOf(sourceName) ?? angleUnitOf(name);
  }

  /** Whether it is a number column that shows the decimal mark to be a point. */
  get hasPoints(): boolean {
    return (this.kinds & Kind.REAL) !== 0 && (this.kinds & (Kind.COMMA | ~NUMBERS)) === 0;
  }

  /** Whether it is text because of a few values, and the first of them. */
  get strayWord(): string | undefined {
    return this.words * 10 <= this.values ? this.firstWord : undefined;
  }

  get isEmpty(): boolean {
    return this.kinds === 0 && this.empty === undefined && this.values === 0;
  }

  add(sighting: Sighting): void {
    const { column, type, isDeclared } = sighting;
    if (column.values.length === 0 || (column.nulls && !column.nulls.includes(0))) {
      if (isDeclared) this.empty ??= type;
    } else if (column.kind === "string") {
      this.addTexts(column.values, sighting);
    } else if (type === "double" && !isDeclared) {
      this.held.add("int64");
      this.kinds |= column.values.every(Number.isSafeInteger) ? Kind.INTEGER : Kind.REAL;
    } else {
      this.held.add(type);
      if (isInteger(type)) this.kinds |= column.low ? Kind.WIDE : Kind.INTEGER;
      else this.kinds |= type === "bool" ? Kind.BOOL : type === "timestamp" ? Kind.TIME : Kind.REAL;
    }
  }

  private addTexts(texts: readonly string[], { column, isDeclared, ignored, placeOf }: Sighting): void {
    this.held.add("string");
    // Nothing can change the type of a column of words, nor make them strays.
    if (this.words > 1000) {
      this.firstWord = undefined;
      return;
    }
    for (let row = 0; row < texts.length; row++) {
      if (isNull(column, row) || ignored?.[row]) continue;
      let kind = kindOfText(texts[row], this.angles);
      if (isDeclared && !(kind === Kind.ANGLE && this.angles)) kind = kindOfDeclared(texts[row]);
      this.kinds |= kind;
      this.values++;
      if (kind !== Kind.WORD) continue;
      this.words++;
      this.firstWord ??= `${showValue(texts[row], "string")} (${placeOf(row)})`;
    }
  }

  /** With `usesPoints`, the file's decimal mark is a point, and so `1,5` is no number. */
  attributeType(usesPoints: boolean): DataType {
    const { kinds, held } = this;
    const [only] = held;
    if (held.size === 1 && only !== "string" && only !== "int64") return only;
    if (kinds === 0) return this.empty ?? "string";
    if (kinds === Kind.BOOL) return "bool";
    if (kinds === Kind.TIME) return "timestamp";
    // A padded angle is no code, though.
    if (kinds & ~NUMBERS || kinds & (this.angles ? Kind.HUGE : Kind.HUGE | Kind.PADDED)) return "string";
    const isId = (ID_NAME.test(this.name) || CAMEL_ID_NAME.test(this.name)) && held.has("string");
    const mustBeExact = isId || (kinds & (Kind.WIDE | Kind.HEX)) !== 0;
    if (kinds & FRACTIONS) return mustBeExact || (usesPoints && kinds & Kind.COMMA) ? "string" : "double";
    if (mustBeExact) return "int64";
    return kinds & Kind.WHOLE || (this.angles && held.has("string")) ? "double" : "int64";
  }

  /** A dimension cannot be text, so a value that does not fit is left to be a bad row. Undefined if none would fit. */
  dimensionType(): DataType | undefined {
    const { kinds } = this;
    if (kinds === 0)
      return this.empty === "timestamp" ? "timestamp" : isInteger(this.empty ?? "double") ? "int64" : "double";
    if (kinds & Kind.TIME) return "timestamp";
    if (!(kinds & NUMBERS)) return undefined;
    return kinds & (FRACTIONS | Kind.WHOLE) || (this.angles && this.held.has("string")) ? "double" : "int64";
  }
}

/** A string in a typed file is a string, unless it stands in for a decimal. */
function kindOfDeclared(text: string): number {
  if (!DECIMAL_DIGITS.test(text)) return Kind.WORD;
  return /e-?0$/.test(text) ? kindOfText(text.replace(/e.*/, "")) : text.includes("e-") ? Kind.REAL : Kind.WORD;
}
