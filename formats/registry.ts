import { readArrow, readArrowFile } from "./arrow/reader.ts";
import type { Format, StreamFormat } from "./common/format.ts";
import { readDelimited } from "./csv/reader.ts";
import { looksLikeEcsv, readEcsv } from "./ecsv/reader.ts";
import { looksLikeFits, readFits } from "./fits/reader.ts";
import { looksLikeIpac, readIpac } from "./ipac/reader.ts";
import { readNdjson } from "./json/ndjson.ts";
import { looksLikeVoTable, readVoTable } from "./votable/reader.ts";

/** Tests the first bytes, each taken as one character. */
function begins(pattern: RegExp): (head: Buffer) => boolean {
  return (head) => pattern.test(head.toString("latin1"));
}

function beginsWithBytes(...choices: string[]): (head: Buffer) => boolean {
  return (head) => choices.some((hex) => head.toString("hex", 0, hex.length / 2) === hex);
}

const NDJSON_NAMES = /\.(ndjson|jsonl|geojson[ls])$/i;

const readJson: StreamFormat["read"] = async function* (bytes, options) {
  yield* (await import("./json/reader.ts")).readJson(bytes, options);
};

/** What the entries for two layouts of one format have in common. */
const ARROW = { name: "Arrow", extensions: /\.(arrows?|arrow_file|feather|ipc|stream)$/i, typing: "declared" } as const;
const JSON_DOCUMENT = { name: "JSON", typing: "json", read: readJson } as const;

const DELIMITED: Format = {
  name: "delimited text",
  extensions: /\.(csv|tsv|psv)$/i,
  typing: "none",
  read: readDelimited,
};

export const FORMATS: readonly Format[] = [
  DELIMITED,
  {
    name: "Parquet",
    extensions: /\.((geo)?parquet|parq|pq)$/i,
    typing: "declared",
    isPartitioned: true,
    hasOneSchema: true,
    // A page header follows, which is no text; a CSV file may well have a first column PAR1.
    looksLike: beginsWithBytes("5041523115"),
    async *readIndexed(file, options) {
      yield* (await import("./parquet/reader.ts")).readParquet(file, options);
    },
  },
  { ...ARROW, looksLike: beginsWithBytes("ffffffff"), read: (bytes) => readArrow(bytes) },
  { ...ARROW, looksLike: begins(/^ARROW1\0/), hasOneSchema: true, readIndexed: readArrowFile },
  { name: "NDJSON", extensions: NDJSON_NAMES, typing: "json", read: readNdjson },
  { ...JSON_DOCUMENT, extensions: /\.(geo)?json$/i, looksLike: begins(/^(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"/) },
  // An array that was saved under NDJSON's name.
  { ...JSON_DOCUMENT, extensions: NDJSON_NAMES, looksLike: begins(/^(\xef\xbb\xbf)?\s*\[\s*\{\s*"/) },
  {
    name: "FITS",
    extensions: /\.(fits?|fts|fz)$/i,
    looksLike: looksLikeFits,
    typing: "declared",
    hasOneSchema: true,
    read: readFits,
  },
  {
    name: "VOTable",
    extensions: /\.(vot|votable|xml)$/i,
    looksLike: looksLikeVoTable,
    typing: "declared",
    read: readVoTable,
  },
  // Some archives name it .csv, which plain text keeps unless the first line says otherwise.
  { name: "ECSV", extensions: /\.e?csv$/i, looksLike: looksLikeEcsv, typing: "declared", read: readEcsv },
  { name: "IPAC", extensions: /\.(tbl|ipac)$/i, looksLike: looksLikeIpac, typing: "declared", read: readIpac },
  {
    name: "a Feather file of version 1",
    extensions: ARROW.extensions,
    looksLike: begins(/^FEA1\0/),
    advice: "write it again with a current pandas or pyarrow",
  },
  { name: "a spreadsheet", extensions: /\.(xls[xmb]?|ods|numbers)$/i, advice: "save the sheet as CSV, and load that" },
  {
    name: "a zip archive or a spreadsheet",
    extensions: /\.zip$/i,
    looksLike: beginsWithBytes("504b0304", "d0cf11e0"),
    advice: "unpack an archive, or save a sheet as CSV, and load that",
  },
  {
    name: "an archive, or compressed with something other than gzip",
    extensions: /\.(tar|tgz|7z|rar|bz2|xz|zst|lz4)$/i,
    looksLike: beginsWithBytes("28b52ffd", "fd377a585a00", "04224d18", "377abcaf"),
    advice: "unpack it first, or pipe it in and give - as the file",
  },
  {
    name: "a Shapefile or a GeoPackage",
    extensions: /\.(shp|dbf|gpkg)$/i,
    advice: "convert it to GeoParquet or GeoJSON, with ogr2ogr or GeoPandas",
  },
];

/** How JSON, XML and IPAC tables begin, whose first line may not yet show what they are. */
const OPENING = /^(\xef\xbb\xbf)?([\s[{]*$|\s*<|\|[^\n]*\n[^\n]*$)/;

/** Whether the first bytes of a live source are enough for `formatOf`. */
export function showsFormat(head: Buffer): boolean {
  if (FORMATS.some((format) => format.looksLike?.(head))) return true;
  return begins(/[\r\n]/)(head) && !begins(OPENING)(head);
}

/** Picks a file's format by its name, and by its first bytes where the name leaves a choice. */
export function formatOf(path: string, head: Buffer): Format {
  const name = path.replace(/\.gz$/i, "");
  const named = FORMATS.filter(({ extensions }) => extensions.test(name));
  return (named.length > 0 ? named : FORMATS).find((format) => format.looksLike?.(head)) ?? named[0] ?? DELIMITED;
}
