import { messageOf } from "../../shared/base/errors.ts";
import type { Declared } from "../astro/layout.ts";
import { quoted, refuse } from "../astro/options.ts";
import { PARSERS, type TextType, textDecoder } from "../astro/text-cells.ts";
import { SERIALIZED_COLUMNS } from "../common/astropy-masks.ts";
import type { ReadOptions } from "../common/format.ts";

export interface EcsvHeader {
  readonly columns: readonly Declared<readonly string[]>[];
  readonly delimiter: " " | ",";
  readonly mayHaveMasks: boolean;
}

const TYPES: readonly (readonly [RegExp, TextType])[] = [
  [/^bool$/, "bool"],
  [/^(u?int(8|16)|int32)$/, "int32"],
  [/^(uint32|int64|int)$/, "int64"],
  [/^float(16|32|64|128)?$/, "double"],
  // Half of all uint64 values fit no type of ours, and their digits lose nothing.
  [/^(string|str|object|uint64|datetime64.*)$/, "string"],
];

/** `lines` are all those above the column names, each as it stands in the file. */
export async function parseEcsvHeader(lines: readonly string[], options: ReadOptions): Promise<EcsvHeader> {
  const { isMap, isPair, isSeq, LineCounter, parseDocument } = await import("yaml");
  // Lines that are not YAML stay as empty ones, so that its line numbers are the file's.
  const yaml = lines
    .map((line) => (/^\s*(##|# *%ECSV)/.test(line) ? "" : line.replace(/^\s*# ?/, "")))
    .join("\n")
    // astropy's parser lets the marker of a block of text stand right under its key. YAML wants it further in.
    .replace(/:(?= *\n *[|>][-+]? *\n)( *\n)/g, ":$1 ");
  const lineCounter = new LineCounter();
  const bad = (offset: number | undefined, why: string): never =>
    refuse(options, `line ${lineCounter.linePos(offset ?? 0).line || 1}`, why);
  const parse = () => {
    try {
      // With this schema a column may be named `null` or `1e3`. The check for repeated keys takes quadratic time.
      return parseDocument(yaml, { schema: "failsafe", uniqueKeys: false, prettyErrors: false, lineCounter });
    } catch (error) {
      return bad(0, `the header is not valid YAML: ${messageOf(error)}`);
    }
  };
  // Only nodes are read, so no alias is ever expanded.
  const { errors, contents } = parse();
  if (errors.length > 0) bad(errors[0].pos[0], `the header is not valid YAML: ${errors[0].message.slice(0, 200)}`);
  const valueIn = (node: unknown, key: string): unknown => (isMap(node) ? node.get(key) : undefined);

  const delimiter = valueIn(contents, "delimiter") ?? " ";
  if (delimiter !== " " && delimiter !== ",")
    return bad(0, `the header's delimiter is ${quoted(String(delimiter))}; ECSV allows a space or a comma`);
  const list = valueIn(contents, "datatype");
  if (!isSeq(list)) return bad(0, "the header has no datatype list of the columns");
  // astropy writes a TimeDelta as a plain number, and says in the metadata if that counts days.
  const meta = valueIn(contents, "meta");
  const entries: unknown[] = isSeq(meta) || isMap(meta) ? meta.items : [];
  const { value: described } = entries.filter(isPair).find(({ key }) => String(key) === SERIALIZED_COLUMNS) ?? {};
  const serialized = isMap(described) ? described.items : [];
  const durations = new Set(
    serialized
      .filter(
        ({ value }) => /\.TimeDelta$/.test(String(valueIn(value, "__class__"))) && valueIn(value, "format") === "jd",
      )
      .map(({ key }) => String(key)),
  );
  const columns = list.items.map((item, i) => {
    const offset = (isMap(item) ? item : list).range?.[0];
    const [name, datatype, subtype, unit] = ["name", "datatype", "subtype", "unit"].map((key) => valueIn(item, key));
    if (typeof name !== "string" || typeof datatype !== "string")
      return bad(offset, `column ${i + 1} of the header needs a name and a datatype`);
    if (typeof subtype === "string" && subtype.includes("[")) return { name, holds: `vector (${subtype})` };
    if (datatype.startsWith("complex")) return { name, holds: `complex number (${datatype})` };
    if (durations.has(name) && datatype.startsWith("float"))
      return { name, ...textDecoder("double", "", secondsOfDays) };
    const [, type] = TYPES.find(([pattern]) => pattern.test(datatype)) ?? [];
    return type
      ? { name, unit: typeof unit === "string" ? unit : undefined, ...textDecoder(type) }
      : bad(offset, `the column ${name} has the unknown datatype ${quoted(datatype)}`);
  });
  return { columns, delimiter, mayHaveMasks: yaml.includes(SERIALIZED_COLUMNS) };
}

function secondsOfDays(text: string): number | undefined {
  const days = PARSERS.double(text);
  return typeof days === "number" ? days * 86_400 : undefined;
}
