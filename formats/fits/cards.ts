/** Writes a FITS header: cards of 80 ASCII characters. */
import { CARD_BYTES, RECORD_BYTES } from "./header.ts";

/** What is left of a card after the keyword, `= ` and two quotes. */
const LONGEST_TEXT = 68;
const COMMENT_CHARACTERS = 70;

/** Why a text would not come back from a card as it is. Undefined if it would. */
export function obstacleTo(text: string): string | undefined {
  if (/[^ -~]/.test(text)) return "holds only printable ASCII";
  if (text === "" || text !== text.trim()) return "drops blanks around a text";
  if (text.replaceAll("'", "''").length > LONGEST_TEXT) return `holds texts of up to ${LONGEST_TEXT} characters`;
  // astropy takes that for the end of the text and the start of a comment.
  return /' *\//.test(text) ? "is misread if a slash follows an apostrophe" : undefined;
}

/** A text must have no `obstacleTo` it. */
export function card(keyword: string, value: string | number | bigint | true): string {
  const shown =
    typeof value === "string"
      ? `'${value.replaceAll("'", "''").padEnd(8)}'`
      : String(value === true ? "T" : value).padStart(20);
  return `${keyword.padEnd(8)}= ${shown}`;
}

/** A line of ASCII as comments. A backslash after a full one tells astropy that the line goes on. */
export function comments(line: string): string[] {
  if (line.length <= COMMENT_CHARACTERS) return [`COMMENT ${line}`];
  return [`COMMENT ${line.slice(0, COMMENT_CHARACTERS)}\\`, ...comments(line.slice(COMMENT_CHARACTERS))];
}

/** What fills the last record after so many bytes. */
export function paddingAfter(bytes: number, fill: string | number): Buffer {
  return Buffer.alloc((RECORD_BYTES - (bytes % RECORD_BYTES)) % RECORD_BYTES, fill);
}

export function headerOf(cards: readonly string[]): Buffer {
  const bytes = Buffer.from([...cards, "END"].map((text) => text.padEnd(CARD_BYTES)).join(""), "latin1");
  return Buffer.concat([bytes, paddingAfter(bytes.length, " ")]);
}
