/** Decoders of big-endian cells, which FITS and VOTable store alike. */
import { isUtf8 } from "node:buffer";
import { buildColumn, ColumnBuilder, codedColumn, numberColumn } from "../../shared/data/columns/column.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import { allocateText, copyBytes } from "../../shared/data/columns/texts.ts";
import type { DataType } from "../../shared/data/types.ts";
import { parseTimestamp } from "../../shared/data/values/timestamps.ts";
import { wholeTextDecoder } from "../common/text-decoding.ts";
import { type Decoder, withSentinel } from "./layout.ts";
import { quoted } from "./options.ts";

/** Where each row's cell of one column lies in `bytes`. */
export interface BinaryCells {
  readonly bytes: Buffer;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
}

export type BinaryDecoding = Decoder<BinaryCells>;

export function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

function numbers(type: DataType, read: (view: DataView, at: number) => number): BinaryDecoding {
  return {
    type,
    decode({ bytes, starts }) {
      const view = viewOf(bytes);
      const values = new Float64Array(starts.length);
      for (let row = 0; row < starts.length; row++) values[row] = read(view, starts[row]);
      return numberColumn(values);
    },
  };
}

export const UINT8 = numbers("int32", (view, at) => view.getUint8(at));
export const INT16 = numbers("int32", (view, at) => view.getInt16(at));
export const INT32 = numbers("int32", (view, at) => view.getInt32(at));
/** One bit in a byte of its own. Writers differ on which bit that is. */
export const BIT = numbers("bool", (view, at) => Number(view.getUint8(at) !== 0));

export const RAW_FLOAT32 = numbers("float", (view, at) => view.getFloat32(at));
export const RAW_FLOAT64 = numbers("double", (view, at) => view.getFloat64(at));

// Both standards make NaN the NULL of a floating-point column.
export const FLOAT32 = withSentinel(RAW_FLOAT32, Number.NaN);
export const FLOAT64 = withSentinel(RAW_FLOAT64, Number.NaN);

export const INT64: BinaryDecoding = {
  type: "int64",
  decode({ bytes, starts }) {
    const view = viewOf(bytes);
    const values = new Float64Array(starts.length);
    let low: Float64Array | null = null;
    for (let row = 0; row < starts.length; row++) {
      const upper = view.getInt32(starts[row]) * 2 ** 32;
      const lower = view.getUint32(starts[row] + 4);
      values[row] = upper + lower;
      if (Math.abs(values[row]) <= Number.MAX_SAFE_INTEGER) continue;
      low ??= new Float64Array(starts.length);
      low[row] = lower - (values[row] - upper);
    }
    return numberColumn(values, null, low);
  },
};

const LOGICALS = new Map(
  Object.entries({ T: 1, t: 1, 1: 1, F: 0, f: 0, 0: 0, "\0": null, " ": null, "?": null }).map(([letter, value]) => [
    letter.charCodeAt(0),
    value,
  ]),
);

export const LOGICAL: BinaryDecoding = {
  type: "bool",
  decode({ bytes, starts }, blame) {
    const builder = new ColumnBuilder("bool", starts.length);
    for (let row = 0; row < starts.length; row++) {
      const value = LOGICALS.get(bytes[starts[row]]);
      if (value === undefined) blame(row, `the byte ${bytes[starts[row]]}`, "is not T or F");
      builder.set(row, value ?? null);
    }
    return builder.column;
  },
};

/** A date and time in UTC, as text. */
export const TIMESTAMP: BinaryDecoding = {
  type: "timestamp",
  decode({ bytes, starts, ends }, blame) {
    return buildColumn("timestamp", starts.length, (row) => {
      if (starts[row] === ends[row] || bytes[starts[row]] === 0) return null;
      const text = bytes.toString("latin1", starts[row], ends[row]).split("\0", 1)[0].trim();
      const value = text === "" ? null : parseTimestamp(text);
      if (value === undefined) blame(row, quoted(text), "is not a timestamp");
      return value ?? null;
    });
  },
};

/** UTF-16 in which every character counts, so that a string may be empty, or end in a space. */
export const RAW_UTF16: BinaryDecoding = {
  type: "string",
  decode({ bytes, starts, ends }, blame) {
    const decoder = new TextDecoder("utf-16be", { fatal: true, ignoreBOM: true });
    return buildColumn("string", starts.length, (row) => {
      try {
        return decoder.decode(bytes.subarray(starts[row], ends[row]));
      } catch {
        blame(row, quoted(bytes.toString("latin1", starts[row], ends[row])), "is not utf-16be text");
        return null;
      }
    });
  },
};

/** A string ends at its first NUL, and spaces at its end are padding. An empty one is NULL. */
export function strings(encoding = "utf-8", unitBytes: 1 | 2 = 1): BinaryDecoding {
  const isUtf8Text = unitBytes === 1 && encoding === "utf-8";
  const decodeWhole = wholeTextDecoder(encoding);
  const advice = unitBytes === 1 ? "; name its encoding, such as windows-1252, with --encoding" : "";
  return {
    type: "string",
    decode({ bytes, starts, ends }, blame) {
      let room = 0;
      for (let row = 0; row < starts.length; row++) room += ends[row] - starts[row];
      // A byte of another encoding becomes at most three.
      const texts = allocateText(isUtf8Text ? room : 3 * room);
      const offsets = new Int32Array(starts.length + 1);
      let nulls: Uint8Array | null = null;
      let size = 0;
      for (let row = 0; row < starts.length; row++) {
        const start = starts[row];
        let end = start;
        let bits = 0;
        for (let at = start; at < ends[row]; at += unitBytes) {
          const unit = unitBytes === 1 ? bytes[at] : (bytes[at] << 8) | bytes[at + 1];
          if (unit === 0) break;
          if (unit !== 32) end = at + unitBytes;
          bits |= unit;
        }
        if ((unitBytes === 1 && bits < 128) || (isUtf8Text && isUtf8(bytes.subarray(start, end)))) {
          copyBytes(bytes, start, end, texts, size);
          size += end - start;
        } else {
          try {
            size += texts.write(decodeWhole(bytes.subarray(start, end)), size);
          } catch {
            blame(row, quoted(bytes.toString("latin1", start, end)), `is not ${encoding} text${advice}`);
          }
        }
        offsets[row + 1] = size;
        if (size > offsets[row]) continue;
        nulls ??= new Uint8Array(starts.length);
        nulls[row] = 1;
      }
      return codedColumn({ bytes: texts.subarray(0, size), offsets }, allRows(starts.length), nulls);
    },
  };
}
