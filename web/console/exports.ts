/** The ways in which a result leaves the page. Both forms of text are for spreadsheets, so text is kept from being a formula. */
import { escapeFormula } from "../../shared/data/values/formulas.ts";
import { FRAMES_TYPE } from "../../shared/wire/protocol/frames.ts";
import { framedBytes, sendSql } from "../cluster/api.ts";
import { element } from "../page/dom.ts";
import type { TextRows } from "../page/result-table.ts";

export const FILE_FORMATS = {
  // Without a byte-order mark, Excel does not take the file for UTF-8.
  CSV: { type: "text/csv;formulas=escaped", name: "result.csv", start: "\uFEFF" },
  Parquet: { type: "application/vnd.apache.parquet", name: "result.parquet", start: "" },
} as const;

export type FileFormat = (typeof FILE_FORMATS)[keyof typeof FILE_FORMATS];

/** Bytes are handed to the browser in pieces of this size, which it may then keep on disk. */
const PIECE_BYTES = 2 ** 24;
const RELEASE_MS = 60_000;

export function tabSeparated({ names, rows }: TextRows): string {
  const fieldOf = (value: string | null): string => {
    const text = String(escapeFormula(value) ?? "");
    return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return [names, ...rows].map((row) => `${row.map(fieldOf).join("\t")}\n`).join("");
}

/** Runs the query again, and saves its result once that has arrived whole. Returns the version that it read. */
export async function download(
  sql: string,
  { type, name, start }: FileFormat,
  signal: AbortSignal,
  onProgress: (bytes: number) => void,
): Promise<string | null> {
  const response = await sendSql({ sql, readOnly: true }, `${type}, ${FRAMES_TYPE}`, signal);
  const pieces = [new Blob([start])];
  const held: BlobPart[] = [];
  let bytes = 0;
  for await (const part of framedBytes(response)) {
    held.push(part.slice());
    onProgress((bytes += part.length));
    if (bytes >= pieces.length * PIECE_BYTES) pieces.push(new Blob(held.splice(0)));
  }
  const href = URL.createObjectURL(new Blob([...pieces, ...held], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), RELEASE_MS);
  return response.headers.get("arrayview-version");
}
