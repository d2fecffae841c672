/** The units that files state for their columns. */

/** `count` of this unit make `degrees` degrees: 3600 and 1 for arcseconds. A single factor would round 1/3600. */
export interface AngularUnit {
  readonly degrees: number;
  readonly count: number;
  /** Set if the unit, such as `h:m:s`, is for sexagesimal text and not for plain numbers. */
  readonly isSexagesimal?: boolean;
  /** Set if the unit may as well be one of time. */
  readonly isAlsoTime?: boolean;
}

export const DEGREES_PER_HOUR = 15;

const ANGULAR_UNITS: readonly (readonly [RegExp, AngularUnit])[] = [
  [/^(?:(?:decimal|arc) ?)?(?:deg(?:ree)?s?|[°º])(?: ?(?:north|east|n|e))?$/, { degrees: 1, count: 1 }],
  [/^(?:d+|deg)[: ]?m+[: ]?s+(?:\.s+)?$/, { degrees: 1, count: 1, isSexagesimal: true }],
  [/^h+[: ]?m+[: ]?s+(?:\.s+)?$/, { degrees: DEGREES_PER_HOUR, count: 1, isSexagesimal: true }],
  [/^hour ?angles?$/, { degrees: DEGREES_PER_HOUR, count: 1 }],
  [/^(?:decimal ?)?(?:h|hrs?|hours?)$/, { degrees: DEGREES_PER_HOUR, count: 1, isAlsoTime: true }],
  [/^rad(?:ian)?s?$/, { degrees: 180 / Math.PI, count: 1 }],
  [/^(?:mrad|milliradians?)$/, { degrees: 180 / Math.PI, count: 1e3 }],
  [/^(?:[uµμ]rad|microradians?)$/, { degrees: 180 / Math.PI, count: 1e6 }],
  [/^(?:mdeg|millidegrees?)$/, { degrees: 1, count: 1e3 }],
  [/^(?:[uµμ]deg|microdegrees?)$/, { degrees: 1, count: 1e6 }],
  [/^(?:arc ?min(?:ute)?s?|amin)$/, { degrees: 1, count: 60 }],
  [/^(?:arc ?sec(?:ond)?s?|asec)$/, { degrees: 1, count: 3600 }],
  [/^(?:mas|m(?:illi)?arcsec(?:ond)?s?)$/, { degrees: 1, count: 3.6e6 }],
  [/^(?:[uµμ]as|(?:[uµμ]|micro)arcsec(?:ond)?s?)$/, { degrees: 1, count: 3.6e9 }],
  [/^(?:gon|grads?|gradians?)$/, { degrees: 9, count: 10 }],
  // Garmin's devices count half a turn as 2^31.
  [/^semicircles?$/, { degrees: 180, count: 2 ** 31 }],
];

/** A factor in front, as FITS, VOTable and CDS write it: `10**-7`, `10^(-7)`, `10-7`, `1e-7` or `0.001`. */
const FACTOR = /^(?:10(?:\*\*|\^|(?=[+-]))\(?([+-]?\d{1,2})\)?|(\d+(?:\.\d+)?(?:e[+-]?\d{1,2})?))[ *.]?/;
const OTHER_UNITS =
  /^(?:[kcmnuµμ]?(?:m|s|g|jy|pc|hz|pa|w|v|mag)|hpa|mbar|dbar|k|°? ?[cf]|deg ?[cf]|degrees? ?(?:c|celsius)|%|percent|meters?|metres?|ft|sec(?:ond)?s?|min|d|days?|yr|utc|[m]?jd|pix(?:els?)?|ct|counts?)$/;
const LONGEST_UNIT = 40;

function normalised(unit: string): string {
  return unit
    .trim()
    .toLowerCase()
    .replace(/^["'[(](.*)["'\])]$/, "$1")
    .replace(/[_ ]+|(?<=[a-z])-(?=[a-z])/g, " ")
    .trim();
}

export function angularUnitOf(written: string | undefined): AngularUnit | undefined {
  if (written === undefined || written.length > LONGEST_UNIT) return undefined;
  const text = normalised(written);
  const [factor = "", power, number = power ? `1e${power}` : "1"] = FACTOR.exec(text) ?? [];
  const [, unit] = ANGULAR_UNITS.find(([pattern]) => pattern.test(text.slice(factor.length))) ?? [];
  const scale = Number(number);
  if (!unit || scale === 0) return undefined;
  return scale >= 1
    ? { ...unit, degrees: unit.degrees * scale }
    : { ...unit, count: unit.count * Number((1 / scale).toPrecision(15)) };
}

export function isDegree({ degrees, count }: AngularUnit): boolean {
  return degrees === count;
}

/** Whether a text is a common unit, or a quotient of two. With a number in front, as in `41°`, it is a value. */
export function isKnownUnit(text: string): boolean {
  const isSimple = (part: string): boolean => angularUnitOf(part) !== undefined || OTHER_UNITS.test(part.trim());
  return text.length <= LONGEST_UNIT && !/\d/.test(text) && normalised(text).split("/").every(isSimple);
}
