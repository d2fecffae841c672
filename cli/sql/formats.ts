export const FORMATS = [
  "table",
  "csv",
  "json",
  "ndjson",
  "arrow",
  "feather",
  "parquet",
  "geojson",
  "geoparquet",
  "fits",
  "votable",
] as const;

export type Format = (typeof FORMATS)[number];

export const FORMAT_BY_EXTENSION = new Map<string, Format>([
  [".txt", "table"],
  [".csv", "csv"],
  [".json", "json"],
  [".ndjson", "ndjson"],
  [".jsonl", "ndjson"],
  [".arrow", "feather"],
  [".feather", "feather"],
  [".arrows", "arrow"],
  [".parquet", "parquet"],
  [".geojson", "geojson"],
  [".geoparquet", "geoparquet"],
  [".fits", "fits"],
  [".fit", "fits"],
  [".vot", "votable"],
  [".votable", "votable"],
]);

export function isBinary(format: Format): boolean {
  return ["arrow", "feather", "parquet", "geoparquet", "fits"].includes(format);
}

/** How a result is to be written. */
export interface Presentation {
  readonly format: Format;
  readonly geometry?: readonly [string, string];
  readonly escapeFormulas?: boolean;
  /** For a table that a person reads: the rows after so many are not fetched, and long values are cut. */
  readonly mostRows?: number;
}
