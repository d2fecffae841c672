/** For each reader of files: the name that chooses it, and ways to make an input for it. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFits } from "../../formats/fits/writer.ts";
import { writeVoTable } from "../../formats/votable/writer.ts";
import { tableOfRows } from "../../shared/data/columns/table.ts";
import { DATA_TYPES } from "../../shared/data/types.ts";
import { ASTRO_MAKERS, edited } from "./astro-files.ts";
import { mutated } from "./support.ts";

const FOLDER = join(import.meta.dirname, "../cases/loading/files");

const POINT =
  '{"type":"Feature","id":1,"properties":{"a":[1],"s":"é\\n"},"geometry":{"type":"Point","coordinates":[1,2]}}';
const DOCUMENTS = [
  `{"type":"FeatureCollection","crs":{"properties":{"name":"EPSG:4326"}},"features":[\n${POINT},\n${POINT}]}`,
  '[{"a":12345678901234567890,"b":null},\n{"a":-1.5e3,"b":true,"c":{"d":[]}}]',
  '{\n"features":{"a":1},"b":1}\n{\n"b":2}',
];
const JSON_MARKS = [
  ...'"\\{}[]:,\n-.e0',
  "null",
  '"features":',
  '"type":"Feature",',
  '"type":"FeatureCollection",',
  "[],",
];

const LINES = [
  '{"a":1,"s":"é\\u0041","t":null}\n{"a":12345678901234567890,"x":NaN,"l":[{}]}\r\n',
  `${POINT}\n${POINT}\n`,
];
const DELIMITED = [
  'id,s,x\n1,"a ""b""\nc",1.5\r\n2,,-2e3\n3,é,\n',
  "\ufeff# a title\nid;ra;dec\n;deg;deg\n1;1,5;-2,5\n2;3,25;4\n",
  'id\ts\tt\n1\t5" disk\t2024-01-02\n2\t"b"\t2024-01-03T04:05:06Z\n',
  "id  x    y\n 1  2.5  3\n 2  4.5  6\n",
];
const DELIMITED_MARKS = [...'",;|\t #\r\n\0-.e', '""', "\r\n", "😀", "Total", "9".repeat(20)];

/** The files of the loading cases, which pandas, pyarrow, GeoPandas and astropy wrote. */
function samples(pattern) {
  return readdirSync(FOLDER)
    .filter((name) => pattern.test(name))
    .sort()
    .map((name) => readFileSync(join(FOLDER, name)));
}

function ofBytes(files) {
  return (dice) => mutated(dice.pick(files), dice);
}

function ofTexts(texts, marks) {
  return texts.map((text) => (dice) => edited(text, dice, marks));
}

async function exported(write) {
  const fields = DATA_TYPES.map((type) => ({ name: type, type }));
  const table = tableOfRows(DATA_TYPES, [[1, 2, 3, 4.5, 6.5, "é🌍", 7], DATA_TYPES.map(() => null)]);
  const parts = [];
  for await (const part of write(fields, [table], () => undefined)) parts.push(Buffer.from(part));
  return Buffer.concat(parts);
}

function ofAstro(format, pattern, ...others) {
  return [...ASTRO_MAKERS[format], ofBytes([...samples(pattern), ...others])];
}

/** Without the magic before it, the stream in an Arrow file is read as a stream. */
const ARROW_STREAMS = samples(/\.(feather|arrow)$/).map((file) =>
  file.subarray(8, -10 - file.readInt32LE(file.length - 10)),
);

export const READERS = {
  FITS: { file: "f.fits", makers: ofAstro("FITS", /\.fits$/, await exported(writeFits)) },
  VOTable: { file: "f.vot", makers: ofAstro("VOTable", /\.vot$/, await exported(writeVoTable)) },
  ECSV: { file: "f.ecsv", makers: ofAstro("ECSV", /\.ecsv$/) },
  IPAC: { file: "f.tbl", makers: ofAstro("IPAC", /\.tbl$/) },
  JSON: { file: "f.json", makers: ofTexts(DOCUMENTS, JSON_MARKS) },
  NDJSON: { file: "f.ndjson", makers: ofTexts(LINES, JSON_MARKS) },
  CSV: { file: "f.csv", makers: ofTexts(DELIMITED, DELIMITED_MARKS) },
  Parquet: { file: "f.parquet", makers: [ofBytes(samples(/\.parquet$/))] },
  Feather: { file: "f.feather", makers: [ofBytes(samples(/\.(feather|arrow)$/))] },
  Arrow: { file: "f.arrows", makers: [ofBytes(ARROW_STREAMS)] },
};
