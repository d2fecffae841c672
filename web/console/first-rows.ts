/** Reads the beginning of a result in CSV, and hangs up on the rest, which stops the query on the nodes. */
import type { TextRows } from "../page/result-table.ts";

const MOST_ROWS = 1000;
const MOST_VALUES = 20_000;
const MOST_CHARACTERS = 4_000_000;

export interface FirstRows extends TextRows {
  readonly hasMore: boolean;
}

export async function readFirstRows(bytes: AsyncIterable<Uint8Array>): Promise<FirstRows> {
  // A value may begin with a byte-order mark of its own.
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const lines = new CsvLines();
  let characters = 0;
  let result: FirstRows = { names: [], rows: [], hasMore: false };
  for await (const part of bytes) {
    const text = decoder.decode(part, { stream: true });
    characters += text.length;
    lines.add(text);
    const [header = [], ...rows] = lines.complete;
    const most = Math.min(MOST_ROWS, Math.ceil(MOST_VALUES / header.length));
    const hasMore = rows.length > most || characters > MOST_CHARACTERS;
    result = { names: header.map((name) => name ?? ""), rows: rows.slice(0, most), hasMore };
    if (hasMore) break;
  }
  return result;
}

/** The coordinator's own CSV, in which NULL is an empty field and the empty string is `""`. */
class CsvLines {
  readonly complete: (string | null)[][] = [];
  private line: (string | null)[] = [];
  private field = "";
  private isQuoted = false;

  add(text: string): void {
    for (const part of text.split(/([",\n])/)) {
      if (this.complete.length > MOST_ROWS + 1) return;
      if (part === '"') this.isQuoted = !this.isQuoted;
      if (this.isQuoted || (part !== "," && part !== "\n")) this.field += part;
      else this.endField(part === "\n");
    }
  }

  private endField(endsLine: boolean): void {
    const { field } = this;
    this.line.push(field.startsWith('"') ? field.slice(1, -1).replaceAll('""', '"') : field || null);
    this.field = "";
    if (!endsLine) return;
    this.complete.push(this.line);
    this.line = [];
  }
}
