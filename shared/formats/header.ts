import { fail } from "../errors.ts";
import { foldName } from "../schema.ts";
import { type Dialect, SPACES, splitRows } from "./text-rows.ts";

const DELIMITERS = [",", "\t", ";", "|", SPACES];

/** How many lines of titles and comments may stand above the header. */
export const HEAD_LINES = 200;

export interface HeaderOptions {
  /** The names that a header would use: the array's columns. */
  readonly expected: readonly string[];
  /** The columns of a file that has no header. `_` skips one. */
  readonly columns?: readonly string[];
  readonly delimiter?: string;
}

export interface Header {
  readonly dialect: Dialect;
  /** Empty for a column to skip. */
  readonly names: readonly string[];
  /** Whether the header has spaces around its names. If so, those around the values are padding too. */
  readonly padded: boolean;
  /** Where the rows begin, and on which line. */
  readonly offset: number;
  readonly line: number;
}

/**
 * Finds the delimiter and the header in the first lines of a file: together they are the way to split a line
 * that names the most of the array's columns. Given `columns`, it is the first line that has that many fields.
 */
export function findHeader(head: string, options: HeaderOptions, source: string): Header {
  const newline = head.includes("\r") && !head.includes("\n") ? "\r" : "\n";
  const expected = new Set(options.expected.map(foldName));
  const { columns } = options;
  const lines = head.split(newline, HEAD_LINES);
  let best: (Header & { score: number }) | undefined;
  let offset = 0;
  for (const [index, line] of lines.entries()) {
    // In a file with no header, a first row may begin with #N/A.
    const isComment = line.startsWith("#") && !(columns && /^#N\/A\b/i.test(line));
    for (const delimiter of options.delimiter === undefined ? DELIMITERS : [options.delimiter]) {
      const dialect = { delimiter, newline } as const;
      const [cells = []] = splitRows(isComment ? line.slice(1) : line, dialect, 1, true).rows;
      const names = cells.map((cell) => cell.trim().replace(/^"(.*)"$/, "$1"));
      const padded = cells.some((cell) => cell !== cell.trim()) && !isComment;
      if (columns) {
        if (isComment || line.trim() === "" || cells.length !== columns.length) continue;
        return {
          dialect,
          names: columns.map((name) => (name === "_" ? "" : name)),
          padded: false,
          offset,
          line: index + 1,
        };
      }
      // Prose may mention the columns too, so a comment or a line split at spaces loses a tie.
      const matches = new Set(names.map(foldName).filter((name) => expected.has(name))).size;
      const score = matches - (isComment ? 0.2 : 0) - (delimiter === SPACES ? 0.4 : 0);
      if (matches > 0 && score > (best?.score ?? 0)) {
        best = { dialect, names, padded, offset: offset + line.length + 1, line: index + 2, score };
      }
    }
    if (columns && !isComment && /\d/.test(line) && !/[a-z]/i.test(line)) break;
    offset += line.length + 1;
  }
  if (best) return best;
  const first = (lines.find((line) => line.trim() !== "" && !line.startsWith("#")) ?? "").trim().slice(0, 100);
  if (columns)
    return fail(
      "bad_input",
      `${source} does not have the ${columns.length} columns that were named; it begins "${first}"`,
    );
  const wanted = options.expected.join(", ");
  return fail(
    "bad_input",
    `${source} has no header that names any of ${wanted}; it begins "${first}". If it has none, name its columns with --columns`,
  );
}
