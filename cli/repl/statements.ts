/** Finding where statements end in text that is still being typed, which the coordinator's tokenizer would refuse. */

export interface Piece {
  readonly kind: "string" | "name" | "comment" | "end" | "code";
  readonly text: string;
  /** Whether more text would still belong to this string, quoted name or comment. */
  readonly isOpen: boolean;
}

/** A doubled quote reads as two strings side by side, which comes to the same. */
const PIECE = /'[^']*'?|"[^"]*"?|--[^\n]*|\/\*.*?(?:\*\/|$)|[^'";/-]+|./gs;

/** A semicolon between square brackets parts two dimensions, and so is code and not an end. */
export function piecesOf(sql: string): Piece[] {
  let isInBrackets = false;
  return (sql.match(PIECE) ?? []).map((text, i, all): Piece => {
    const isUnclosed = (mark: string): boolean => text.length < 2 * mark.length || !text.endsWith(mark);
    if (text[0] === "'" || text[0] === '"')
      return { kind: text[0] === "'" ? "string" : "name", text, isOpen: isUnclosed(text[0]) };
    if (text.startsWith("/*")) return { kind: "comment", text, isOpen: isUnclosed("*/") };
    if (text.startsWith("--")) return { kind: "comment", text, isOpen: i === all.length - 1 };
    const bracket = text.match(/[[\]]/g)?.at(-1);
    if (bracket) isInBrackets = bracket === "[";
    return { kind: text === ";" && !isInBrackets ? "end" : "code", text, isOpen: false };
  });
}

/** The complete statements in `sql`, and the start of the next, which is empty if only blanks and comments follow. */
export function splitStatements(sql: string): { statements: string[]; rest: string } {
  const statements: string[] = [];
  let rest = "";
  for (const { kind, text, isOpen } of piecesOf(sql)) {
    const isBlank = kind === "end" || (kind === "comment" && !isOpen) || text.trim() === "";
    if (rest === "" && isBlank) continue;
    rest += rest === "" ? text.trimStart() : text;
    if (kind !== "end") continue;
    statements.push(rest);
    rest = "";
  }
  return { statements, rest };
}

/** The same statement with no line breaks, other than those in strings and names. Comments are left out. */
export function onOneLine(sql: string): string {
  let [line, code] = ["", ""];
  const flat = (): string => code.replace(/\s+/g, " ");
  for (const { kind, text } of piecesOf(sql)) {
    if (kind === "string" || kind === "name") [line, code] = [line + flat() + text, ""];
    else code += kind === "comment" ? " " : text;
  }
  return (line + flat()).trim();
}
