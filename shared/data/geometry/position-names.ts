/**
 * The one list of what people call the coordinates of a position.
 *
 * A name is read as words: `pickup_latitude`, `decimalLatitude` and `DEJ2000` each have one word that names a
 * coordinate, and others that say whose it is or how it is written. A word such as `error` or `pm` makes the column
 * another quantity. Two columns are a pair if they differ only in the coordinate's word.
 */

export type Axis = "longitude" | "latitude";
export type Surface = "sky" | "earth" | "plane";

interface System {
  readonly surface: Surface;
  readonly words: readonly [longitude: string, latitude: string];
  /** Its words have everyday meanings too, so they name a position only as a pair, or beside a frame such as J2000. */
  readonly isVague?: boolean;
}

const EQUATORIAL: System = { surface: "sky", words: ["ra|rightascension", "declination|decl|dec|de"] };
const GEOGRAPHIC: System = { surface: "earth", words: ["longitude|long|lon|lng", "latitude|lat"] };
const GREEK: System = { surface: "sky", words: ["alpha", "delta"], isVague: true };

/** From the surest to the least sure. */
const SYSTEMS: readonly System[] = [
  EQUATORIAL,
  GEOGRAPHIC,
  { surface: "sky", words: ["glon|glong|lii", "glat|bii"] },
  { surface: "sky", words: ["elon|elong", "elat"] },
  GREEK,
  { surface: "plane", words: ["x", "y"], isVague: true },
  { surface: "sky", words: ["l", "b"], isVague: true },
];

const FRAMES = "[jb]?(?:2000|1950)|icrs|fk[45]";
/** Words that say how a coordinate is written or was measured. They may be joined to it, as in `RAdeg`. */
const NOTATIONS = `${FRAMES}|wgs(?:84)?|deg(?:rees?)?|dd|rad(?:ians?)?|hours?|hms|dms|str|sex|mean|stack|win|peak|\\d+`;
const FRAME = new RegExp(`^(?:${FRAMES})$`);
const NOTATION = new RegExp(NOTATIONS, "g");
const NEUTRAL = new RegExp(`^(?:${NOTATIONS}|decimal|coord|[a-z]|va)$`);
const COORDINATES = SYSTEMS.flatMap((system) =>
  system.words.map((words, side) => ({ system, side, pattern: new RegExp(`^(${words})((?:${NOTATIONS}){0,3})$`) })),
);

const OTHER_UNIT = /^(?:rad(?:ians?)?|h|hours?|hrs?|arcmin|arcsec|mas)$/;

function anyOf(...words: string[]): RegExp {
  return new RegExp(`^(?:${words.join("|")})$`);
}

/** With one of these words the column is an error, a motion or the like. */
const OTHER_QUANTITY = anyOf(
  "err(?:or)?s?|unc(?:ert(?:ainty)?)?|sig(?:ma)?|std(?:dev)?|rms|var|cov|corr|ivar|scatter|precision|accuracy",
  "pm|mu|rate|vel(?:ocity)?|speed|delta|diff|offset|shift|resid(?:ual)?|sep|distance|cos|sin|tan|co",
  "size|width|step|span|resolution|count|num|flag|is|has",
);
/** These do that only at the end: `cell_lat` is the latitude of a cell, and `lat_cell` is a cell. */
const OTHER_QUANTITY_SUFFIX = anyOf(
  "sd|acc|off|dist|res|range|scale|bin|cell|index|idx|id|name|type|units?|ref|dir|direction|hem(?:isphere)?|sign",
  "time|date|m|s|ms|us|ns|sec|seconds|minutes",
);
/** VizieR and others mark an error, a difference, a note or a flag by one letter in front. */
const OTHER_QUANTITY_PREFIX = /^[defnoqruv]$/;
const LONGEST_NAME = 128;

interface Coordinate {
  readonly system: System;
  /** 0 for the longitude, and 1 for the latitude. */
  readonly side: number;
  /** The name's other words. */
  readonly rest: readonly string[];
}

function wordsOf(name: string): string[] {
  return name
    .replace(/^\w:/, "")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .replace(/\br\.a\b/, "ra")
    .replace(/right[_ ]ascension/, "rightascension")
    .replace(/(?=latitude|longitude)/, " ")
    .split(/[^\p{L}\d]+/u)
    .filter(Boolean);
}

function coordinateNamed(name: string): Coordinate | undefined {
  if (name.length > LONGEST_NAME) return undefined;
  const words = wordsOf(name);
  const found = words.flatMap((text, at) =>
    COORDINATES.flatMap(({ system, side, pattern }) => {
      const [, word, joined] = pattern.exec(text) ?? [];
      if (!word) return [];
      const [before, after] = [words.slice(0, at), [...(joined.match(NOTATION) ?? []), ...words.slice(at + 1)]];
      return [{ system, side, word, before, after, rest: [...before, ...after] }];
    }),
  );
  const sure = found.filter(({ system }) => !system.isVague);
  // In `dec_lat` the first word is short for decimal, and in `latitude_de_depart` the second is French.
  const geographic = sure.filter(({ system }) => system === GEOGRAPHIC);
  const candidates = [geographic, sure, found].find((list) => list.length > 0);
  if (candidates?.length !== 1) return undefined;
  const [{ system, side, word, before, after, rest }] = candidates;
  if (rest.some((other) => OTHER_QUANTITY.test(other))) return undefined;
  if (after.some((other) => OTHER_QUANTITY_SUFFIX.test(other))) return undefined;
  if (OTHER_QUANTITY_PREFIX.test(before.at(-1) ?? "")) return undefined;
  if (word === "long" && !after.every((other) => NEUTRAL.test(other))) return undefined;
  const needsPlainName = system.isVague || word === "de" || word === "elong";
  if (needsPlainName && !rest.every((other) => NEUTRAL.test(other)) && !hasFrame(rest)) return undefined;
  return { system, side, rest };
}

function hasFrame(words: readonly string[]): boolean {
  return words.some((word) => FRAME.test(word));
}

function angleNamed(name: string): Coordinate | undefined {
  const coordinate = coordinateNamed(name);
  const isSure = !coordinate?.system.isVague || (coordinate.system === GREEK && hasFrame(coordinate.rest));
  return isSure ? coordinate : undefined;
}

/** Which axis of a sphere a column is, if its name alone leaves no doubt. A right ascension is a longitude. */
export function axisNamed(name: string): Axis | undefined {
  const angle = angleNamed(name);
  return angle && (angle.side === 0 ? "longitude" : "latitude");
}

/** Whether the name is that of a right ascension, which unlike other longitudes is often written in hours. */
export function isRightAscension(name: string): boolean {
  const angle = angleNamed(name);
  return angle?.side === 0 && (angle.system === EQUATORIAL || angle.system === GREEK);
}

/** Whether the name says that the column is not in degrees, as `ra_rad` does. */
export function namesOtherUnit(name: string): boolean {
  return coordinateNamed(name)?.rest.some((word) => OTHER_UNIT.test(word)) ?? false;
}

export interface Position {
  /** The longitude, or x, comes first. */
  readonly names: readonly [string, string];
  readonly surface: Surface;
  /** Whether other words say whose position it is, as in `sun_ra`. */
  readonly isQualified: boolean;
}

/**
 * The pairs of columns that are named like a position, the likeliest to be the row's own first. `ra_rad` is in none.
 */
export function positionsAmong(names: readonly string[]): Position[] {
  const coordinates = names.flatMap((name) => {
    const coordinate = namesOtherUnit(name) ? undefined : coordinateNamed(name);
    return coordinate
      ? [{ ...coordinate, name, pair: `${SYSTEMS.indexOf(coordinate.system)} ${coordinate.rest}` }]
      : [];
  });
  const latitudes = new Map(coordinates.toReversed().flatMap(({ side, pair, name }) => (side ? [[pair, name]] : [])));
  // `sun_ra` is the position of something else, if the row has a plain `lon` too.
  const isQualified = ({ rest }: Coordinate): number => Number(!rest.every((word) => NEUTRAL.test(word)));
  return coordinates
    .filter(({ side }) => side === 0)
    .sort(
      (a, b) =>
        isQualified(a) - isQualified(b) ||
        SYSTEMS.indexOf(a.system) - SYSTEMS.indexOf(b.system) ||
        a.rest.length - b.rest.length,
    )
    .flatMap((longitude) => {
      const { name, pair, system } = longitude;
      const latitude = latitudes.get(pair);
      return latitude
        ? [{ names: [name, latitude], surface: system.surface, isQualified: isQualified(longitude) === 1 }]
        : [];
    });
}

/** The likeliest pair on a sphere that the column `name` makes with one of `columns`. */
export function positionWith(name: string, columns: readonly { readonly name: string }[]): Position | undefined {
  if (!coordinateNamed(name)) return undefined;
  return positionsAmong(columns.map((column) => column.name)).find(
    ({ names, surface }) => surface !== "plane" && names.includes(name),
  );
}
