/** Sexagesimal angles, which become degrees: `12:30:45.6`, `12 30 45.6`, `12h30m45s`, `+41d16m09s`, `41°16′09″N`. */

import { axisNamed, isRightAscension } from "../geometry/position-names.ts";
import { angularUnitOf, DEGREES_PER_HOUR, isDegree } from "./units.ts";

/** What the first part of an angle counts. An hour is 15 degrees. */
export type AngleUnit = "hours" | "degrees";

const LONGEST_ANGLE = 64;
const SIGN = "([+\u2212\u2013-]?) ?";
const PART = String.raw`(\d{1,2}(?:[.,]\d*)?)`;
const BARE = new RegExp(String.raw`^${SIGN}(\d{1,3})()(?::| +)${PART}(?:(?::| +)${PART})? *([NSEW]?)$`);
const MARKED = new RegExp(
  String.raw`^${SIGN}(\d{1,3}(?:[.,]\d+)?) ?([hʰd°º]) *(?:${PART} ?[mᵐ′'’]? *(?:(?<!\d)${PART} ?(?:[sˢ″"”]|''|′′)?)?)? *([NSEW]?)$`,
);

/** The unit in which a column of this name is written when it has colons or spaces, if custom leaves no doubt. */
export function angleUnitOf(name: string): AngleUnit | undefined {
  if (/(?:^|[^a-z])hms$/i.test(name)) return "hours";
  if (/(?:^|[^a-z])dms$/i.test(name)) return "degrees";
  if (isRightAscension(name)) return /deg|dms/i.test(name) ? undefined : "hours";
  return axisNamed(name) && "degrees";
}

/** As `angleUnitOf`, but from the unit that a file states for the column. */
export function statedAngleUnit(written: string | undefined): AngleUnit | undefined {
  const unit = angularUnitOf(written);
  if (!unit || unit.isAlsoTime) return undefined;
  return isDegree(unit) ? "degrees" : unit.degrees === DEGREES_PER_HOUR * unit.count ? "hours" : undefined;
}

export interface Angle {
  readonly degrees: number;
  readonly unit: AngleUnit;
}

/**
 * `usual` is the unit of an angle that does not state one. Gives undefined if `text` does not look like an angle, and a
 * reason, which reads on from the text, if it looks like one and is none.
 */
export function parseAngle(text: string, usual?: AngleUnit): Angle | string | undefined {
  const parts = text.length > LONGEST_ANGLE ? null : (BARE.exec(text) ?? MARKED.exec(text));
  if (!parts) return undefined;
  const [, sign, first, mark, second, third, side] = parts;
  // 3d and 1h30m are more likely lengths of time.
  if (!usual && /[hd]/.test(mark) && third === undefined) return undefined;
  const unit = /[hʰ]/.test(mark) ? "hours" : mark || side ? "degrees" : usual;
  if (!unit)
    return "could be an angle in hours or in degrees: compute the column with --set and HMS_TO_DEGREES or DMS_TO_DEGREES";
  const given = [first, second, third].filter((part) => part !== undefined);
  if (given.slice(0, -1).some((part) => /[.,]/.test(part)))
    return "is not an angle: only its last part may have a fraction";
  const [whole, minutes = 0, seconds = 0] = given.map((part) => Number(part.replace(",", ".")));
  if (minutes >= 60 || seconds >= 60) return "is not an angle: its minutes and seconds must be below 60";
  if (side && (sign || unit === "hours")) return `is not an angle: ${side} goes with degrees that have no sign`;
  if (unit === "hours" && whole >= 24)
    return "is not a right ascension: its hours must be below 24. For degrees, use --set with DMS_TO_DEGREES";
  // The sign is the whole angle's, so that -00:30:00 is negative.
  const isNegative = (sign !== "" && sign !== "+") || side === "S" || side === "W";
  const degrees = (whole * 3600 + minutes * 60 + seconds) / (unit === "hours" ? 240 : 3600);
  return { degrees: isNegative ? 0 - degrees : degrees, unit };
}

/** Reads the angles of one column, and says how it took them. */
export class AngleReader {
  private known?: { readonly usual?: AngleUnit };
  private readonly told = new Set<AngleUnit>();

  /**
   * `names` are the column's, from the file's to the array's. The `unit` that the file states counts for more than they
   * do.
   */
  constructor(
    private readonly names: readonly string[],
    private readonly notices: Set<string>,
    private readonly unit?: string,
  ) {}

  /** It is worked out late, as most columns never hold an angle. */
  get usual(): AngleUnit | undefined {
    this.known ??= { usual: statedAngleUnit(this.unit) ?? this.names.map(angleUnitOf).find(Boolean) };
    return this.known.usual;
  }

  /** Degrees, or else as `parseAngle`. */
  read(text: string): number | string | undefined {
    const angle = parseAngle(text, this.usual);
    if (typeof angle !== "object") return angle;
    if (!this.told.has(angle.unit)) {
      this.told.add(angle.unit);
      this.notices.add(
        `${this.names[0]} is sexagesimal: its ${angle.unit}, minutes and seconds became decimal degrees`,
      );
    }
    return angle.degrees;
  }
}
