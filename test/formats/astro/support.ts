import { FORMATS } from "../../../formats/registry.ts";
import { valueAt } from "../../../shared/data/columns/column.ts";
import { LINE_COLUMN, PROBLEM_COLUMN } from "../../../shared/data/source.ts";

export const ASTRO_FORMATS = FORMATS.filter(({ name }) => ["FITS", "VOTable", "ECSV", "IPAC"].includes(name));

export const formatNamed = (name) => ASTRO_FORMATS.find((format) => format.name === name);

export async function* partsOf(content, size = 65_536) {
  const bytes = Buffer.from(content);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

/** All that a reader gives. `problems` are [row, reason], with rows from 1. */
export async function read(format, content, { size, ...options } = {}) {
  const result = { types: {}, columns: {}, lines: [], problems: [], notices: [], rows: 0, blocks: 0 };
  const given = { file: "f", expected: [], onNotice: (notice) => result.notices.push(notice), ...options };
  for await (const { fields, table, unreadable } of formatNamed(format).read(partsOf(content, size), given)) {
    for (const [i, { name, type }] of fields.entries()) {
      const values = Array.from({ length: table.length }, (_, row) => valueAt(table.columns[i], row));
      if (name === LINE_COLUMN) result.lines = result.lines.concat(values);
      else if (name === PROBLEM_COLUMN)
        result.problems.push(...values.flatMap((reason, row) => (reason ? [[result.rows + row + 1, reason]] : [])));
      else [result.types[name], result.columns[name]] = [type, (result.columns[name] ?? []).concat(values)];
    }
    result.unreadable = Object.fromEntries(unreadable.map(({ name, type }) => [name, type]));
    result.rows += table.length;
    result.blocks++;
  }
  return result;
}

/** The message with which a reader refuses `content` as bad input. */
export async function refusalOf(format, content, options) {
  const error = await read(format, content, options).then(
    () => new Error("it was read"),
    (thrown) => thrown,
  );
  if (error.code !== "bad_input") throw error;
  return error.message;
}

export const hex = (text) => Buffer.from(text.replace(/\s/g, ""), "hex");

const padded = (bytes, fill) => Buffer.concat([bytes, Buffer.alloc((2880 - (bytes.length % 2880)) % 2880, fill)]);

/** One header and its data. A string is quoted, unless it comes in an array. */
export function unit(keywords, data = Buffer.alloc(0)) {
  const cards = Object.entries(keywords).map(([keyword, value]) => {
    const text = typeof value === "string" ? `'${value.replaceAll("'", "''").padEnd(8)}'` : String(value).padStart(20);
    return `${keyword.padEnd(8)}= ${text} / it's a comment`.padEnd(80).slice(0, 80);
  });
  return Buffer.concat([padded(Buffer.from(`${cards.join("")}END`), 32), padded(data, 0)]);
}

export const PRIMARY = { SIMPLE: ["T"], BITPIX: 8, NAXIS: 0 };

/** `columns` maps each name to its TFORM, or to its keywords without their numbers. */
export function tableUnit(columns, rows, keywords = {}) {
  const described = Object.entries(columns).flatMap(([name, column], i) =>
    Object.entries({ TTYPE: name, ...(typeof column === "string" ? { TFORM: column } : column) }).map(
      ([keyword, value]) => [keyword + (i + 1), value],
    ),
  );
  const shape = { BITPIX: 8, NAXIS: 2, NAXIS1: rows[0]?.length, NAXIS2: rows.length, PCOUNT: 0, GCOUNT: 1 };
  return unit(
    {
      XTENSION: "BINTABLE",
      ...shape,
      TFIELDS: Object.keys(columns).length,
      ...Object.fromEntries(described),
      ...keywords,
    },
    Buffer.concat(rows.map((row) => Buffer.from(row))),
  );
}

export const fits = (...units) => Buffer.concat([unit(PRIMARY), ...units]);

/** `fields` maps each name to `datatype`, `datatype[arraysize]` or either with `=null`. */
export function voTable(fields, data, after = "") {
  const elements = Object.entries(fields).map(([name, spec]) => {
    const [, datatype, size, missing] = /^(\w+)(?:\[(.*)\])?(?:=(.*))?$/.exec(spec);
    const values = missing ? `<VALUES null="${missing}"/>` : "";
    return `<FIELD name="${name}" datatype="${datatype}"${size ? ` arraysize="${size}"` : ""}>${values}</FIELD>`;
  });
  return `<?xml version="1.0"?>\n<VOTABLE><RESOURCE><TABLE>${elements.join("")}<DATA>\n${data}</DATA></TABLE>${after}</RESOURCE></VOTABLE>\n`;
}

/** In `voTable`, the first row is on line 3. */
export const tableData = (...rows) =>
  `<TABLEDATA>${rows.map((cells) => `<TR>${cells.map((cell) => `<TD>${cell}</TD>`).join("")}</TR>\n`).join("")}</TABLEDATA>`;

export const stream = (kind, bytes) =>
  `<${kind}><STREAM encoding="base64">${bytes.toString("base64").replace(/.{61}/g, "$&\n")}</STREAM></${kind}>`;

/** `columns` maps each name to its datatype. The column names are on line 4 + columns + `more` lines. */
export function ecsv(columns, body, more = []) {
  const declared = Object.entries(columns).map(([name, type]) => `- {name: ${name}, datatype: ${type}}`);
  return ["%ECSV 1.0", "---", "datatype:", ...declared, ...more].map((line) => `# ${line}\n`).join("") + body;
}
