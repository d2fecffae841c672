import { messageOf } from "../../shared/base/errors.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { checkRowLength, type ReadOptions } from "../common/format.ts";
import { parseJsonLine } from "../common/json-numbers.ts";
import { decodeText } from "../common/text-decoding.ts";
import { JsonRows } from "./json-rows.ts";

/** Reads a JSON object from each line. A line that is not one is a bad row. Gives at least one block. */
export function readNdjson(bytes: AsyncIterable<Uint8Array>, options: ReadOptions): AsyncGenerator<SourceBlock> {
  return readJsonLines(decodeText(bytes, options), options);
}

export async function* readJsonLines(texts: AsyncIterable<string>, options: ReadOptions): AsyncGenerator<SourceBlock> {
  const rows = new JsonRows(options);
  let line = 1;
  let open = "";
  for await (const text of texts) {
    for (const [i, piece] of text.split("\n").entries()) {
      if (i > 0) {
        addLine(rows, open, line++);
        open = "";
        if (rows.isFull) yield rows.take();
      }
      open += piece;
      checkRowLength(open.length, line, options);
    }
    if (options.eager && rows.length > 0) yield rows.take();
  }
  addLine(rows, open, line);
  if (!rows.hasGiven || rows.length > 0) yield rows.take();
}

function addLine(rows: JsonRows, text: string, line: number): void {
  if (text.trim() === "") return;
  let row: unknown;
  try {
    row = parseJsonLine(text);
  } catch (error) {
    rows.endRow(`is not valid JSON: ${messageOf(error)}`, text.length, line);
    return;
  }
  rows.add(row, text.length, line);
}
