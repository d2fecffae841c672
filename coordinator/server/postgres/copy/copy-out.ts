import { isNull } from "../../../../shared/data/columns/column.ts";
import { tableOfRows } from "../../../../shared/data/columns/table.ts";
import type { Field } from "../../../../shared/data/types.ts";
import { escapeOf } from "../../../../shared/data/values/backslashes.ts";
import { type RowWriter, rowWriter, writeText } from "../values/rows.ts";
import type { Outbox } from "../wire/outbox.ts";
import { BINARY_HEADER, type CopyFormat } from "./format.ts";

const LINE_FEED = 10;

/** `kind` says which way the rows go. */
export function announceCopy(outbox: Outbox, kind: "G" | "H", fields: readonly Field[], format: CopyFormat): void {
  const code = Number(format.kind === "binary");
  outbox.message(kind, () => {
    outbox.int8(code).int16(fields.length);
    for (const _ of fields) outbox.int16(code);
  });
}

/** Sends a `COPY … TO STDOUT`. `send` sends its rows, and may ask for a writer of other types if those change. */
export async function copyOut<T>(
  outbox: Outbox,
  fields: readonly Field[],
  format: CopyFormat,
  send: (writerFor: (fields: readonly Field[]) => RowWriter) => Promise<T>,
): Promise<T> {
  announceCopy(outbox, "H", fields, format);
  const copy = format.kind === "binary" ? binaryCopy(outbox) : textCopy(outbox, fields, format);
  const result = await send(copy.writerFor);
  copy.finish?.();
  outbox.message("c");
  return result;
}

interface Copy {
  writerFor(fields: readonly Field[]): RowWriter;
  finish?(): void;
}

/** Clients expect the header in one message with the first row. */
function binaryCopy(outbox: Outbox): Copy {
  let header = Buffer.from(BINARY_HEADER, "latin1");
  const send = (write: () => void): void =>
    outbox.message("d", () => {
      for (const byte of header) outbox.int8(byte);
      header = header.subarray(0, 0);
      write();
    });
  return { writerFor: (fields) => rowWriter(outbox, fields, [1], send), finish: () => send(() => outbox.int16(-1)) };
}

function textCopy(outbox: Outbox, named: readonly Field[], format: CopyFormat): Copy {
  const { kind, delimiter, quote, escape: escaping } = format;
  const specials = `${delimiter}\r\n${kind === "csv" ? quote : "\\\b\f\t\v"}`;
  const isSpecial = Uint8Array.from({ length: 256 }, (_, byte) => Number(specials.includes(String.fromCharCode(byte))));
  const reserved =
    kind === "csv" ? [format.null, ...(named.length === 1 ? ["\\."] : [])].map((text) => Buffer.from(text)) : [];
  const isPlain = (start: number): boolean => {
    const { bytes, size } = outbox;
    for (let at = start; at < size; at++) if (isSpecial[bytes[at]]) return false;
    for (const text of reserved)
      if (text.length === size - start && text.compare(bytes, start, size) === 0) return false;
    return true;
  };
  const escaped = (text: string): string =>
    kind === "csv"
      ? quote + text.replace(/./gs, (each) => (each === quote || each === escaping ? escaping + each : each)) + quote
      : text.replace(/./gs, (each) => (specials.includes(each) ? escapeOf(each) : each));
  const writerFor =
    (fields: readonly Field[]): RowWriter =>
    ({ columns }, row) =>
      outbox.message("d", () => {
        for (let i = 0; i < fields.length; i++) {
          if (i > 0) outbox.int8(delimiter.charCodeAt(0));
          const start = outbox.size;
          if (isNull(columns[i], row)) outbox.add(format.null);
          else writeText(outbox, columns[i], row, fields[i].type);
          if (isNull(columns[i], row) || isPlain(start)) continue;
          const text = outbox.bytes.toString("utf8", start, outbox.size);
          outbox.size = start;
          outbox.add(escaped(text));
        }
        outbox.int8(LINE_FEED);
      });
  if (format.hasHeader)
    writerFor(named)(
      tableOfRows(
        named.map(() => "string"),
        [named.map(({ name }) => name)],
      ),
      0,
    );
  return { writerFor };
}
