/**
 * Finds the header of a file whose columns nobody has named.
 *
 * Titles and comments stand at the top, so the later lines show what a row is like: how it splits, and which of its
 * fields hold numbers or dates. The header is the line above the first such row that is most like a list of names.
 *
 *     Survey of 2024      a title: too few fields
 *     id,ra,dec           the header
 *     1,10.68,41.27       the first line that is like the later ones
 *     2,10.71,41.30
 */

import { isKnownUnit } from "../../shared/data/values/units.ts";
import { type Dialect, SPACES, splitHead } from "./text-rows.ts";

export interface Line {
  readonly cells: readonly string[];
  readonly isComment: boolean;
  /** From 0. */
  readonly index: number;
}

/** Commas and spaces come last, as they also occur within the values of files that the others split. */
const DELIMITERS = ["\t", ";", "|", ",", SPACES];
/** A number, a date, a time or an angle, or a word for a missing one. */
const VALUE = /^(?:[+\u2212-]?\.?\d(?:[\d\s.,:'/+-]|e[+-]?\d|T\d)*Z?|[+-]?inf(?:inity)?|nan?|#?n\/a|null|\\n)$/i;
const LONGEST_VALUE = 64;

/** The first lines split in one way, and the number of fields that its rows have. */
export interface Layout {
  readonly dialect: Dialect;
  readonly lines: readonly Line[];
  /** The later lines that have `width` fields. */
  readonly sample: readonly Line[];
  readonly width: number;
}

/** The ways to split the lines that give most rows the same number of fields, the likeliest first. */
export function layoutsOf(
  texts: readonly string[],
  { newline, quote }: Omit<Dialect, "delimiter">,
  given?: string,
): Layout[] {
  const text = texts.join(newline);
  return (given === undefined ? DELIMITERS : [given]).flatMap((delimiter) => {
    const dialect = { delimiter, newline, quote };
    const { rows, lines: starts } = splitHead(text, dialect);
    const lines = rows.map((cells, row): Line => {
      const index = starts[row];
      const isComment = /^#(?!N\/A\b)/i.test(texts[index] ?? "");
      if (!isComment) return { cells, isComment, index };
      return { cells: splitHead(texts[index].slice(1), dialect).rows[0] ?? [], isComment, index };
    });
    const filled = lines.filter((line) => isFilled(line) && !isRule(line.cells));
    const later = filled.slice(Math.floor(filled.length / 2));
    const widths = later.map(({ cells }) => cells.length).sort((a, b) => a - b);
    const width = widths[Math.floor(widths.length / 2)];
    const sample = later.filter(({ cells }) => cells.length === width);
    return sample.length > 0 && 2 * sample.length >= later.length ? [{ dialect, lines, sample, width }] : [];
  });
}

export function guessHeader(layouts: readonly Layout[]): { dialect: Dialect; line: Line } | undefined {
  const split = layouts.filter(({ width }) => width > 1);
  const whole = layouts.find(({ width }) => width === 1);
  for (const layout of whole ? [...split, whole] : split) {
    const line = headerIn(layout);
    if (line && isCredible(line, layout, split)) return { dialect: layout.dialect, line };
  }
  return undefined;
}

/** A title or a row can pass for names when it is split at its spaces, or not at all. */
function isCredible(line: Line, layout: Layout, split: readonly Layout[]): boolean {
  const isOnlyWay = split.every((other) => other === layout);
  if (layout.width === 1) return isOnlyWay || !/[\s;|,]/.test(line.cells[0].trim());
  if (layout.dialect.delimiter !== SPACES) return true;
  if (!isOnlyWay && line.cells.some((cell) => /[\t;|,]/.test(cell))) return false;
  return valueColumnsOf(layout).length > 0 || (isOnlyWay && line === layout.lines.find(isFilled));
}

function valueColumnsOf({ sample, width }: Layout): number[] {
  return Array.from({ length: width }, (_, i) => i).filter((i) => areValues(sample.map(({ cells }) => cells[i])));
}

function headerIn(layout: Layout): Line | undefined {
  const { lines, sample, width } = layout;
  const valueColumns = valueColumnsOf(layout);
  const isRow = ({ cells, isComment }: Line): boolean =>
    !isComment && cells.length === width && areValues(valueColumns.map((i) => cells[i]));
  const used = Math.max(...sample.map(({ cells }) => filledLength(cells)));
  const fits = ({ cells }: Line): boolean => {
    const named = cells.filter((cell) => cell.trim() !== "").length;
    return cells.length >= used && filledLength(cells) <= width && 2 * named >= used && named > 0;
  };
  // In a table of text alone nothing tells a row from a header, so it is the first line that is full, or nearly.
  if (valueColumns.length === 0)
    return lines.find((line) => !line.isComment && fits(line) && filledLength(line.cells) >= used);

  let best: { line: Line; score: number } | undefined;
  for (const [i, line] of lines.entries()) {
    if (isRow(line)) break;
    if (!fits(line) || line.cells.every((cell) => cell.trim() === "" || isValue(cell.trim()))) continue;
    if (isRule(line.cells) || (best && best.line === lines[i - 1] && areUnits(line.cells))) continue;
    const score =
      likenessToNames(line.cells) / used -
      (line.isComment ? 0.5 : 0) -
      (filledLength(lines[i + 1]?.cells ?? []) ? 0 : 0.1);
    // A line of unknown units follows its header, and a comment with the names ends the comments.
    if (!best || score > best.score || (score === best.score && (line.isComment || width === 1)))
      best = { line, score };
  }
  // A comment is prose unless each of its words could name a column.
  return best && !(best.line.isComment && best.line.cells.some((cell) => isValue(cell.trim()))) ? best.line : undefined;
}

/** Counts the different names. One of several words counts for a little less, as titles are made of those. */
function likenessToNames(cells: readonly string[]): number {
  const names = [...new Set(cells.map((cell) => cell.trim()))].filter((name) => name !== "" && !isValue(name));
  return names.reduce((sum, name) => sum + (/[\s:]/.test(name) ? 0.9 : 1), 0);
}

/** Whether most of the cells that are not empty hold a number, a date or the like. */
export function areValues(cells: readonly string[]): boolean {
  const filled = cells.map((cell) => cell.trim()).filter(Boolean);
  return 2 * filled.filter(isValue).length > filled.length;
}

/** Whether most of the cells that hold more than a dash are units. */
export function areUnits(cells: readonly string[]): boolean {
  const filled = cells.filter((cell) => /[^\s-]/.test(cell));
  return 2 * filled.filter(isKnownUnit).length > filled.length;
}

/** Whether a line is a row of dashes, as is drawn under a header. */
export function isRule(cells: readonly string[]): boolean {
  const text = cells.join("");
  return /^#?[-=+|:\s]*$/.test(text) && /--|==/.test(text);
}

function isFilled({ cells, isComment }: Line): boolean {
  return !isComment && filledLength(cells) > 0;
}

export function isValue(text: string): boolean {
  return text.length <= LONGEST_VALUE && VALUE.test(text);
}

function filledLength(cells: readonly string[]): number {
  return cells.findLastIndex((cell) => cell.trim() !== "") + 1;
}
