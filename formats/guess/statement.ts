import { fail } from "../../shared/base/errors.ts";
import { axisNamed, positionsAmong } from "../../shared/data/geometry/position-names.ts";
import { foldName, indexOfName } from "../../shared/data/schema.ts";
import { quoteName } from "../../shared/data/sql-names.ts";
import { type DataType, type Field, isInteger, isNumeric } from "../../shared/data/types.ts";
import { listed } from "../../shared/data/values/display.ts";
import type { AssignmentOutline } from "../../shared/wire/protocol/batches.ts";
import { unitToConvert } from "../common/position-units.ts";
import type { Evidence } from "./evidence.ts";
import { skippedNotice } from "./skipped-columns.ts";
import type { GuessOptions, Survey } from "./survey.ts";

/** Words that a statement, or a later query, could take for its own. */
const KEYWORDS =
  /^(?:select|from|where|and|or|not|as|on|when|then|else|distinct|if|view|null|true|false|case|primary|constraint)$/i;
const NAMES_LISTED = 40;

/**
 * The `CREATE ARRAY` or `CREATE TABLE` statement for what a survey has found: as it is `shown`, and as it is `run`, which marks the
 * guessed types.
 */
export function statementFor(
  array: string,
  { columns, skipped, obstacle }: Survey,
  assignments: readonly AssignmentOutline[],
  { dims, key = [], onNotice }: GuessOptions,
): { shown: string; run: string } {
  const names = columns.map(({ name }) => name);
  const named = (option: string, name: string): Evidence => {
    const why = skipped.get(foldName(name))?.why;
    if (why) fail("bad_input", `${option}: ${skippedNotice([{ name, why }])}`);
    // In a file that has both b and B, the name B stands for the column that has become B_2.
    const numbered = columns.find((column) => column.sourceName === name && column.name.startsWith(`${name}_`));
    return (
      columns.find((column) => column.name === name) ??
      numbered ??
      columns[indexOfName(columns, name)] ??
      fail("bad_input", `${option}: there is no column ${name}; there are ${listed(names, NAMES_LISTED)}`)
    );
  };
  const castOf = (name: string): DataType | undefined => assignments[indexOfName(assignments, name)]?.cast;
  const paired = new Set(positionsAmong(names).flatMap((position) => position.names.filter(axisNamed)));
  /** Positions are doubles, whatever the first files hold: the next may have fractions, or more digits. */
  const asPosition = (column: Evidence, type: DataType, isCoordinate: boolean): DataType => {
    const { name, sourceName, units } = column;
    const isNamed = isCoordinate ? (axisNamed(name) ?? axisNamed(sourceName)) : paired.has(name);
    const isConverted = [...units].some((unit) =>
      unitToConvert(unit, { name, sourceName, isCoordinate, neighbours: columns }),
    );
    return isNumeric(type) && (isNamed || isConverted) ? "double" : type;
  };
  const chosen = dims ?? positionIn(columns, obstacle);
  const dimensions = chosen.map((name) => named("--dims", name));
  const keyNames = key.map((name) => shown(named("--key", name).name));
  const axes = dimensions.map((column) => {
    const cast = castOf(column.name);
    const found =
      cast === "double" ? cast : (column.dimensionType() ?? fail("bad_input", `--dims: ${noDimension(column)}`));
    const type = cast && isInteger(cast) ? "int64" : asPosition(column, found, true);
    return `${shown(column.name)}:${type}=*,*`;
  });

  const others = columns.filter((column) => !dimensions.includes(column));
  const attributes = others.map((column) => {
    const { name, strayWord } = column;
    if (strayWord && !castOf(name))
      onNotice?.(`${name} is a string column because of ${strayWord}; if that stands for no value, give it to --null`);
    return { name: shown(name), type: castOf(name) ?? asPosition(column, column.attributeType(), false) };
  });
  const empty = others.filter(({ name, isEmpty }) => isEmpty && !castOf(name)).map(({ name }) => name);
  if (empty.length > 0) onNotice?.(`taken as strings, as they have no values: ${listed(empty, NAMES_LISTED)}`);
  if (axes.length === 0)
    onNotice?.(`${array} is a table, as no two columns are named like a position; for an array, name them with --dims`);
  const statement = definitionOf(shown(array), attributes, axes, keyNames);
  const guessed = names.filter((name) => !castOf(name)).map(shown);
  return {
    shown: `${statement};`,
    run: guessed.length > 0 ? `${statement} GUESSED (${guessed.join(", ")})` : statement,
  };
}

function definitionOf(
  array: string,
  attributes: readonly Field[],
  axes: readonly string[],
  key: readonly string[],
): string {
  const identity = key.length > 0 ? `KEY (${key.join(", ")})` : undefined;
  if (axes.length > 0) {
    const columns = attributes.map(({ name, type }) => `${name}:${type}`);
    return `CREATE ARRAY ${array} <${columns.join(", ")}> [${axes.join("; ")}] ${identity ?? "DUPLICATES"}`;
  }
  const columns = attributes.map(({ name, type }) => `${name} ${type === "float" ? "real" : type}`);
  return `CREATE TABLE ${array} (${[...columns, ...(identity ? [`PRIMARY ${identity}`] : [])].join(", ")})`;
}

/** None, if the file has no position. */
function positionIn(columns: readonly Evidence[], obstacle: string | undefined): readonly string[] {
  const firstIn = (some: readonly Evidence[]) => positionsAmong(some.map(({ name }) => name)).at(0)?.names;
  const found = firstIn(columns.filter((column) => column.dimensionType()));
  if (found) return found;
  const pair = firstIn(columns);
  const unfit = columns.find((column) => pair?.includes(column.name) && !column.dimensionType());
  if (unfit) fail("bad_input", `${pair?.join(" and ")} are named like a position, but ${noDimension(unfit)}`);
  if (!obstacle) return [];
  const names = listed(
    columns.map(({ name }) => name),
    NAMES_LISTED,
  );
  return fail(
    "bad_input",
    `${obstacle}. To load only its other columns, name the dimensions with --dims; they are ${names}`,
  );
}

function noDimension({ name, firstText }: Evidence): string {
  return `${name} holds neither numbers nor times, so it cannot be a dimension${firstText ? `: its first value is ${firstText}` : ""}`;
}

function shown(name: string): string {
  return /^[a-z_]\w*$/i.test(name) && !KEYWORDS.test(name) ? name : quoteName(name);
}
